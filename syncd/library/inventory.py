"""Who loads which skill, from where, and what is wrong with it. It goes by the disk, so it needs no backup."""

from __future__ import annotations

import fnmatch
import functools
import os
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from syncd.checks.advice import text_field
from syncd.checks.frontmatter import read_frontmatter
from syncd.checks.loaders import LOADERS
from syncd.checks.secrets import redact
from syncd.checks.skill import why_dropped
from syncd.files.contents import read_or_none
from syncd.files.skill_folders import digest_of, skills_in
from syncd.hosts.installed import Installed
from syncd.hosts.presets import PRESETS
from syncd.model import Root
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
    place: Path
    real: str
    via: Via
    flag: Flag | None = None
    detail: str = ""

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


class _Found(NamedTuple):
    root: Root
    inner: str
    skill_file: str | None
    real: str


class Inventory:
    def __init__(self, library: Library, state: State, followed: Mapping[str, str]) -> None:
        """`followed` has the real folders of the followed skills, with their sources."""
        store = library.workspace.store
        self._library, self._state, self._shares = library, state, Shares(store, store.tree_of(state.head))
        self._followed = followed
        self._limit = library.workspace.config.max_file_size
        self._listed = functools.cache(self._list)
        self._read = functools.cache(lambda file: read_or_none(file, self._limit))
        self._declared = functools.cache(self._name_in)
        self._dropped = functools.cache(self._why_dropped)

    def rows(self, agents: Sequence[Installed], *, whole_library: bool) -> list[Row]:
        """Copies are compared across all agents, also those that are not asked about."""
        library, found, ways = self._library, self._by_name(), dict[str, list[Way]]()
        for agent in agents:
            for way in self._ways(agent):
                ways.setdefault(nfc(way.place.name), []).append(way)
        names = (
            name for name, each in found.items() if name in ways or (whole_library and each[0].root == library.root)
        )
        return [self._row(name, found[name], ways.get(name, [])) for name in sorted(names, key=str.casefold)]

    def real_folders(self, names: Collection[str] | None) -> dict[str, list[str]]:
        """Those of each skill of these names, or of every skill."""
        found = self._by_name()
        wanted = found if names is None else filter(found.__contains__, map(nfc, names))
        return {name: list(dict.fromkeys(each.real for each in found[name] if each.skill_file)) for name in wanted}

    def _by_name(self) -> dict[str, list[_Found]]:
        library, found = self._library, dict[str, list[_Found]]()
        for root in dict.fromkeys((library.root, *(root for agent in library.agents for root in agent.folders))):
            for each in self._listed(root):
                found.setdefault(nfc(name_of(each.inner)), []).append(each)
        return found

    def _list(self, root: Root) -> list[_Found]:
        own = PRESETS[root.preset or ""].leave_out
        listed = (
            each
            for each in skills_in(root.path)
            if not any(fnmatch.fnmatch(each[0].split("/")[0], glob) for glob in own)
        )
        return [_Found(root, inner, file, system.real_path(root.path / inner)) for inner, file in listed]

    def _ways(self, agent: Installed) -> Iterator[Way]:
        """One real folder counts once, by however many paths the agent comes to it."""
        folders = sorted(agent.folders, key=lambda root: not self._library.is_library(root))
        listed = (each for root in folders[::-1] for each in self._listed(root))
        deepest_first = sorted(listed, key=lambda each: -each.inner.count("/"))
        found = {(each.real, name_of(each.inner)): each for each in deepest_first}
        seen = [each for each in found.values() if agent.agent.nests or agent.name in LOADERS or "/" not in each.inner]
        ways = {each: self._way(agent, each) for each in seen}
        names = {each: self._listed_as(agent, each) for each, way in ways.items() if way.loads}
        times = Counter(name for name, _ in {(name, each.real) for each, name in names.items()})
        for each, way in ways.items():
            is_twice = way.loads and times[names[each]] > 1
            yield way._replace(flag=Flag.TWICE, detail=f"another skill is called {names[each]}") if is_twice else way

    def _way(self, agent: Installed, found: _Found) -> Way:
        place = found.root.path / found.inner
        way = Way(agent.name, place, found.real, self._via(agent, found))
        if not found.skill_file:
            return way._replace(flag=Flag.DANGLING, detail=f"it links to {system.read_link(place)}, which is not there")
        if "/" in found.inner and not agent.agent.nests:
            return way._replace(flag=Flag.DROPPED, detail="it is in a subfolder, where this agent does not look")
        if way.via is Via.LINK and PRESETS[found.root.preset or ""].ignores_links:
            return way._replace(flag=Flag.DROPPED, detail="this agent may not follow a link")
        judge = agent.agent.name if agent.agent.name in LOADERS else ""
        why = self._dropped(judge, os.path.join(found.real, found.skill_file))
        return way._replace(flag=Flag.DROPPED, detail=why) if why else way

    def _via(self, agent: Installed, found: _Found) -> Via:
        if self._library.is_library(found.root):
            return Via.LIBRARY
        if found.root != agent.own and not found.root.name.startswith(f"{agent.name}/"):
            return Via.OTHER
        if system.is_link(found.root.path / found.inner):
            return Via.LINK
        return Via.COPY if self._is_stand_in(found) else Via.OWN

    def _is_stand_in(self, found: _Found) -> bool:
        return f"{self._library.path_of(found.root)}/{nfc(found.inner)}" in self._state.copies

    def _why_dropped(self, agent: str, file: str) -> str | None:
        if (data := self._read(file)) is None:
            return "its SKILL.md cannot be read"
        return why_dropped(agent, data, Path(file).as_posix(), is_link=system.is_link(file))

    def _listed_as(self, agent: Installed, found: _Found) -> str:
        """Claude goes by the folder's name."""
        declared = agent.agent.name != "claude" and self._declared(os.path.join(found.real, found.skill_file or ""))
        return declared or nfc(name_of(found.inner))

    def _name_in(self, file: str) -> str:
        value = read_frontmatter(self._read(file) or b"").fields.get("name")
        return value.text if value else ""

    def _row(self, name: str, found: list[_Found], ways: list[Way]) -> Row:
        library, there = self._library, [each for each in found if each.skill_file]
        reals = {each.real for each in there if not self._is_stand_in(each)}
        differs = len(reals) > 1 and len({digest_of(real, self._limit) for real in reals}) > 1
        flags = {way.flag for way in ways} | {Flag.DIFFERS if differs else None}
        first = next((each for each in there if not system.is_link(each.root.path / each.inner)), (there or found)[0])
        is_shared = bool(self._shares.audience(name)) and any(library.is_library(each.root) for each in there)
        manager = library.managers.of_skill(first.root.path, first.inner) if there else None
        if not manager and not library.is_library(first.root):
            manager = library.managers.of_place(first.root.path)
        if library.workspace.layout.is_kept_local(first.real):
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
            self._description(first),
        )

    def _saved_at(self, found: _Found) -> str | None:
        workspace = self._library.workspace
        if workspace.layout.is_kept_local(found.real):
            return f"{local_root(workspace.places).name}/{nfc(os.path.basename(found.real))}"
        path = workspace.layout.repository_path(found.real) or workspace.layout.reached_as(
            found.root.path / found.inner
        )
        return path if path and workspace.store.trees.get(self._shares.tree, path) else None

    def _description(self, found: _Found) -> str | None:
        data = self._read(os.path.join(found.real, found.skill_file)) if found.skill_file else None
        value = text_field(read_frontmatter(data or b""), "description")
        return redact(value.text) if value else None
