"""The part of the backup that an agent in one project may know: what the user shares, and that project's own."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Iterator
from pathlib import Path

from syncd.destinations.urls import as_path
from syncd.engine.history.project_names import project_of
from syncd.files.layout import Placed
from syncd.hosts.agent_memory import AUTO_MEMORY, is_memory_place
from syncd.hosts.checkouts import checkout_around, folders_up
from syncd.hosts.presets import IMPORTED, USER_PRESETS, home_of
from syncd.model import Kind, Problem, Scope, parents, with_parents
from syncd.roots.projects import describe_projects
from syncd.store import queries, records
from syncd.system import system
from syncd.workspace import Workspace

_CLOSED = (".syncd", "projects", "machines")
_WORD = r"[^\s`'\",;()]"
_IN_CLOSED = re.compile(rf"(?<![\w/.-])(?:projects|machines)/{_WORD}+")


class View:
    """`sees` is the one rule. The rest applies it to places on the disk, and to sentences."""

    def __init__(self, workspace: Workspace, cwd: Path | None) -> None:
        self._workspace, self._head = workspace, workspace.store.peek().head
        self._home = Path(system.real_path(workspace.places.home))
        self._projects = {Path(system.real_path(each.path)): each.id for each in workspace.config.projects}
        self._tops = self._tops_of(Path(system.real_path(cwd))) if cwd else []
        self.projects = {found for top in self._tops if (found := self._projects.get(top))}
        """The ids of the current project."""
        self._roots = self._judge_roots()
        self._above_hidden = with_parents(path for path, is_seen in self._roots.items() if not is_seen)
        self.sees = functools.cache(self._sees)

    def _sees(self, path: str) -> bool:
        """Whether a repository path is in view. A folder is only if all that it holds is."""
        if path in self._above_hidden:
            return False
        if (root := next((each for each in (path, *parents(path)) if each in self._roots), None)) is not None:
            return self._roots[root]
        return project_of(path) in self.projects or path.partition("/")[0] not in _CLOSED

    def _tops_of(self, real: Path) -> list[Path]:
        """The projects that a place belongs to: the nearest, and those around it in the same repository."""
        checkout = checkout_around(real, self._home)
        if not checkout:
            return [each for each in folders_up(real, self._home) if self._is_plain_project(each)][:1]
        inner = real.relative_to(checkout.path)
        spellings = (top / each for each in (inner, *inner.parents) for top in (checkout.path, checkout.main))
        return [*(each for each in spellings if each in self._projects), checkout.main]

    def _is_plain_project(self, folder: Path) -> bool:
        return folder in self._projects or os.path.isdir(folder / ".superagent")

    def _is_own(self, top: Path) -> bool:
        return top in self._tops or self._projects.get(top) in self.projects

    def _judge_roots(self) -> dict[str, bool]:
        """Those outside `projects/`, since a name there does not say whose they are."""
        workspace, store, found = self._workspace, self._workspace.store, dict[str, bool]()
        for record in records.roots(store, store.tree_of(self._head), empty=True):
            if record.path.partition("/")[0] not in _CLOSED:
                place = self._home / record.place[2:] if record.place.startswith("~/") else None
                found[record.path] = self._owner(record.name, record.preset, record.kind, place) is not False
        for placed in workspace.layout.roots:
            if not project_of(placed.prefix):
                root = placed.root
                is_own = self._owner(root.name, root.preset, root.kind, root.path)
                is_general = found.get(placed.prefix, True) if root.scope is Scope.SHARED else self._is_loaded(placed)
                found[placed.prefix] = is_general if is_own is None else is_own
        has_moves = self._head and store.trees.get(store.tree_of(self._head), "projects")
        for _, old, new in reversed(queries.moves_after(store, None, self._head) if self._head and has_moves else []):
            if old not in found and (project_of(new) or new in found):  # its history goes where the root went
                found[old] = found.get(new, project_of(new) in self.projects)
        return found

    def _owner(self, name: str, preset: str | None, kind: Kind, place: Path | None) -> bool | None:
        """Whether a root is this project's or another's. None if it is no project's."""
        if preset in USER_PRESETS or name.endswith(f"/{AUTO_MEMORY}"):
            return None
        is_of_project = (preset or "").startswith("project/")
        if place and (is_of_project or kind is not Kind.SKILLS):
            real = Path(system.real_place(place))
            if any(is_memory_place(home, real) for home in self._workspace.homes):
                return False
            tops = self._tops_of(real.parent)
            if tops and (is_of_project or kind is Kind.MEMORY or tops[0] in self._projects):
                return self._is_own(tops[0])
        return False if is_of_project else None

    def _is_loaded(self, placed: Placed) -> bool:
        """Whether a root of this machine alone is a known folder in a home that the calling agent's variables name."""
        places, root = self._workspace.places, placed.root
        homes = (home_of(each.agent, places.env, places.home) for each in self._workspace.homes if each.is_first)
        return root.preset in (*USER_PRESETS, IMPORTED) and any(map(root.path.is_relative_to, homes))

    def may_tell(self, problem: Problem) -> bool:
        return self.covers(problem.path) and self.may_say(f"{problem.message} {problem.remedy}")

    def covers(self, path: str) -> bool:
        """For what a problem is about: a repository path, a place on the disk, a destination, or nothing."""
        workspace = self._workspace
        if not (path.startswith("~") or os.path.isabs(path)):
            return self.sees(path) and self.may_say(path)
        local = workspace.places.expand(path)
        if stored := workspace.layout.reached_as(local):
            return self.sees(stored)
        real, places = Path(system.real_path(local)), workspace.places
        general = [
            str(places.data),
            str(places.config_dir),
            *(as_path(each.location) for each in workspace.destinations),
        ]
        if any(real.is_relative_to(system.real_path(each)) for each in general if os.path.isabs(each)):
            return True
        for home in workspace.homes:
            if local.is_relative_to(home.path):
                return not (home.agent.shelf and local.is_relative_to(home.path / home.agent.shelf))
        tops = self._tops_of(real)
        return self._is_own(tops[0]) if tops else real == self._home

    def may_say(self, text: str) -> bool:
        """Whether a text names no other project, and no root that is out of view."""
        paths = (each.rstrip(".:") for each in _IN_CLOSED.findall(text))
        return all(map(self.sees, paths)) and not self._hidden_names.search(text)

    @functools.cached_property
    def _hidden_names(self) -> re.Pattern[str]:
        names = "|".join(map(re.escape, sorted(set(self._names_of_others()) - {""})))
        return re.compile(rf"(?<![\w/.-])(?:{names})(?:(?<=/)|(?![\w-]))" if names else "(?!)")

    def _names_of_others(self) -> Iterator[str]:
        workspace = self._workspace
        places = [each.root.path for each in workspace.layout.roots if not self.sees(each.prefix)]
        for project in describe_projects(workspace, workspace.store.tree_of(self._head), deleted=True):
            if project.id not in self.projects:
                yield from (project.id, project.identity)
                if project.path and not any(top.is_relative_to(project.path) for top in self._tops):
                    places.append(project.path)
        yield from (spelt for place in places for spelt in (str(place), workspace.places.tilde(place)))
        yield from (f"{path}/" for path, is_seen in self._roots.items() if not is_seen)
