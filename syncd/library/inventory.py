"""Who loads which skill, from where, and what is wrong with it. It goes by the disk, so it needs no backup."""

from __future__ import annotations

import fnmatch
import functools
import os
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from syncd.checks.loaders import LOADERS
from syncd.checks.names import redact_name
from syncd.files.skill_folders import digest_of, skill_file_in, skills_in
from syncd.hosts.checkouts import names_in
from syncd.hosts.installed import Installed
from syncd.hosts.presets import PRESETS
from syncd.library.skill_files import UNTESTED, skill_file
from syncd.model import SKILL_FILE, Root
from syncd.roots.library import Library, local_root
from syncd.state.sync import State
from syncd.store.share_records import Shares, name_of
from syncd.system import system
from syncd.text import nfc


class Via(StrEnum):
    LIBRARY = "library"
    LINK = "link"
    COPY = "copy"
    """It stands in for a link."""
    OWN = "own"
    OTHER = "other"
    """Another agent's folder."""


class Flag(StrEnum):
    DANGLING = "dangling"
    DROPPED = "dropped"
    DIFFERS = "differs"
    TWICE = "twice"


class Way(NamedTuple):
    """A place at which an agent looks, and finds a skill or a link to one."""

    agent: str
    folder: Path
    inner: str
    via: Via
    flag: Flag | None = None
    detail: str = ""

    @property
    def place(self) -> Path:
        return self.folder / self.inner

    @property
    def loads(self) -> bool:
        return self.flag not in (Flag.DANGLING, Flag.DROPPED)


class Row(NamedTuple):
    name: str
    source: str
    """The source that it is followed from, or else the known folder that has the real one."""
    is_shared: bool
    manager: str | None
    ways: list[Way]
    flags: list[Flag]
    path: str | None
    description: str | None
    is_local: bool


class _Found(NamedTuple):
    root: Root
    inner: str
    name: str
    real: str
    is_link: bool
    skill_file: str | None
    """Its path in the real folder."""


class Inventory:
    def __init__(self, library: Library, state: State, followed: Mapping[str, str]) -> None:
        """`followed` has the real folders of the followed skills, with their sources."""
        store = library.workspace.store
        self._library, self._state, self._shares = library, state, Shares(store, store.tree_of(state.head))
        self._followed = followed
        self._limit = library.workspace.config.max_file_size
        self._listed = functools.cache(self._list)
        self._real_folder = functools.cache(system.real_path)
        self._resolved = functools.cache(self._resolve)
        self._file_in = functools.cache(skill_file_in)
        self._read = functools.cache(lambda file: skill_file(file, self._limit))
        self._is_link = functools.cache(system.is_link)
        self._children = functools.cache(self._list_children)

    def rows(self, agents: Sequence[Installed], *, whole_library: bool) -> list[Row]:
        """Copies are compared across all agents, also those that are not asked about."""
        library, found, ways = self._library, self._by_name(), dict[str, list[Way]]()
        for agent in agents:
            for name, way in self._ways(agent):
                ways.setdefault(name, []).append(way)
        names = (
            name for name, each in found.items() if name in ways or (whole_library and each[0].root == library.root)
        )
        return [self._row(name, found[name], ways.get(name, [])) for name in sorted(names, key=str.casefold)]

    def real_folders(self, names: Collection[str] | None) -> dict[str, list[str]]:
        """Those of each skill of these names, or of every skill."""
        found = self._by_name(None if names is None else frozenset(map(nfc, names)))
        return {name: list(dict.fromkeys(each.real for each in found[name] if each.skill_file)) for name in found}

    def _by_name(self, only: frozenset[str] | None = None) -> dict[str, list[_Found]]:
        library, found = self._library, dict[str, list[_Found]]()
        for root in dict.fromkeys((library.root, *(root for agent in library.agents for root in agent.folders))):
            for each in self._listed(root) if only is None else self._list(root, only):
                found.setdefault(each.name, []).append(each)
        return found

    def _list(self, root: Root, only: frozenset[str] | None = None) -> list[_Found]:
        def file_in(local: str) -> str | None:
            if (
                only is not None
                and nfc(local.rpartition(os.sep)[2]) not in only
                and os.access(local + os.sep + SKILL_FILE, os.F_OK)
            ):
                return SKILL_FILE  # it is not wanted, and nothing below a skill is another
            return self._file_in(self._resolved(local)[0])

        own, found = PRESETS[root.preset or ""].leave_out, []
        top = os.path.join(self._real_folder(str(root.path)), "")
        is_own = re.compile("|".join(fnmatch.translate(os.path.normcase(glob)) for glob in own) or "(?!)").match
        for inner, file in skills_in(top, file_in=file_in):
            name = nfc(name_of(inner))
            if (only is None or name in only) and not is_own(os.path.normcase(inner.partition("/")[0])):
                real, is_link = self._resolved(top + inner.replace("/", os.sep))
                in_real = file and real + os.sep + file
                found.append(_Found(root, inner, name, real, is_link, in_real))
        return found

    def _resolve(self, local: str) -> tuple[str, bool]:
        """Its real path, and whether it is a link. Thousands lie in a few folders, and most links lead to those."""
        folder, _, name = local.rpartition(os.sep)
        if not self._is_link(local):
            return os.path.join(self._real_folder(folder), name), False
        above, _, name = system.read_link(local).rpartition("/")
        hop = self._children(folder, above).get(name) if above else None
        return hop if hop and not self._is_link(hop) else system.real_path(local), True

    def _list_children(self, folder: str, relative: str) -> dict[str, str]:
        top = os.path.join(self._real_folder(os.path.join(folder, relative)), "")
        return {name: top + name for name in names_in(Path(top))}

    def _ways(self, agent: Installed) -> Iterator[tuple[str, Way]]:
        """Each with its skill's name. One real folder counts once, by however many paths the agent comes to it."""
        folders = sorted(agent.folders, key=lambda root: not self._library.is_library(root))
        listed = [
            (each, via) for root in folders[::-1] for via in [self._via(agent, root)] for each in self._listed(root)
        ]
        listed.sort(key=lambda pair: -pair[0].inner.count("/"))
        found = {(pair[0].real, name_of(pair[0].inner)): pair for pair in listed}
        sees_nested = agent.agent.nests or agent.name in LOADERS
        ways = [
            (each, self._way(agent, each, via)) for each, via in found.values() if sees_nested or "/" not in each.inner
        ]
        names = [self._listed_as(agent, each) if way.loads else None for each, way in ways]
        times = Counter(name for name, _ in {(name, each.real) for (each, _), name in zip(ways, names, strict=True)})
        for (each, way), name in zip(ways, names, strict=True):
            if name is not None and times[name] > 1:
                yield each.name, way._replace(flag=Flag.TWICE, detail=f"another skill is called {redact_name(name)}")
            else:
                yield each.name, way

    def _way(self, agent: Installed, found: _Found, via: Via) -> Way:
        if via is Via.OWN:
            via = Via.LINK if found.is_link else Via.COPY if self._is_stand_in(found) else via
        way = Way(agent.name, found.root.path, found.inner, via)
        if not found.skill_file:
            detail = f"it links to {system.read_link(way.place)}, which is not there"
            return way._replace(flag=Flag.DANGLING, detail=detail)
        if "/" in found.inner and not agent.agent.nests:
            return way._replace(flag=Flag.DROPPED, detail="it is in a subfolder, where this agent does not look")
        if via is Via.LINK and PRESETS[found.root.preset or ""].ignores_links:
            return way._replace(flag=Flag.DROPPED, detail="this agent may not follow a link")
        why = self._read(found.skill_file).dropped.get(agent.agent.name if agent.agent.name in LOADERS else UNTESTED)
        return way._replace(flag=Flag.DROPPED, detail=why) if why else way

    def _via(self, agent: Installed, root: Root) -> Via:
        """For all of a folder. An agent's own may still hold links and copies."""
        if self._library.is_library(root):
            return Via.LIBRARY
        return Via.OWN if root == agent.own or root.name.startswith(f"{agent.name}/") else Via.OTHER

    def _is_stand_in(self, found: _Found) -> bool:
        copies = self._state.copies
        return bool(copies) and f"{self._library.path_of(found.root)}/{nfc(found.inner)}" in copies

    def _listed_as(self, agent: Installed, found: _Found) -> str:
        """Claude goes by the folder's name."""
        return (agent.agent.name != "claude" and self._read(found.skill_file).name) or found.name

    def _row(self, name: str, found: list[_Found], ways: list[Way]) -> Row:
        library, there = self._library, [each for each in found if each.skill_file]
        reals = {each.real for each in there if not self._is_stand_in(each)}
        differs = len(reals) > 1 and len({digest_of(real, self._limit) for real in reals}) > 1
        flags = {way.flag for way in ways} | {Flag.DIFFERS if differs else None}
        first = next((each for each in there if not each.is_link), (there or found)[0])
        is_shared = bool(self._shares.audience(name)) and any(library.is_library(each.root) for each in there)
        manager = library.managers.of_skill(first.root.path, first.inner) if there else None
        if not manager and not library.is_library(first.root):
            manager = library.managers.of_place(first.root.path)
        if is_local := library.workspace.layout.is_kept_local(first.real):
            is_shared, manager = True, None
        source = next(filter(None, (self._followed.get(each.real) for each in there)), first.root.name)
        return Row(
            name,
            source,
            is_shared,
            manager,
            ways,
            [flag for flag in Flag if flag in flags],
            self._saved_at(first),
            self._read(first.skill_file).description if first.skill_file else None,
            is_local,
        )

    def _saved_at(self, found: _Found) -> str | None:
        workspace = self._library.workspace
        if workspace.layout.is_kept_local(found.real):
            return f"{local_root(workspace.places).name}/{nfc(os.path.basename(found.real))}"
        path = workspace.layout.repository_path(found.real) or workspace.layout.reached_as(
            found.root.path / found.inner
        )
        return path if path and workspace.store.trees.get(self._shares.tree, path) else None
