"""The library and the agents' folders on this machine, by their places in the repository."""

from __future__ import annotations

import functools
import os

from syncd.config.names import clashing_root
from syncd.files.layout import Placed
from syncd.files.skill_folders import skills_in
from syncd.hosts.agents import LIBRARY
from syncd.hosts.installed import Installed, installed, shared_root
from syncd.hosts.managers import Managers
from syncd.model import Kind, Root, Scope
from syncd.places import Places
from syncd.store.share_records import EVERYONE, name_of
from syncd.system import system
from syncd.text import nfc
from syncd.workspace import Workspace

_LOCK_FILES = ("agents/.skill-lock.json", "agents/state/.skill-lock.json")


def is_among(agent: Installed, audience: frozenset[str]) -> bool:
    return agent.name in audience or (agent.is_first and EVERYONE in audience)


def local_root(places: Places) -> Root:
    """It takes the library's part for the sources that stay on this machine."""
    return Root(places.local_folder.name, places.local_folder / "skills", Kind.SKILLS)


class Library:
    """It remembers what it has seen, so it serves one plan."""

    def __init__(self, workspace: Workspace, *, adds: bool) -> None:
        """`adds` says whether a known place that is not there yet may become a root."""
        is_local = workspace.places.is_local
        self.workspace, self._adds = workspace, adds and not is_local
        self.root = local_root(workspace.places) if is_local else shared_root(workspace.homes, LIBRARY)
        self.agents = installed(workspace.homes, workspace.places)
        self.lock_files = [shared_root(workspace.homes, each).path for each in _LOCK_FILES]
        self.managers = Managers(workspace.places, self.lock_files)
        self._known: dict[str, Root] = {}
        self.path_of = functools.cache(self._path_of)
        self.placed = functools.cache(self._placed)
        self.on_disk = functools.cache(self._on_disk)
        self.path = self.path_of(self.root)
        self._readers = {agent.name for agent in self.agents if any(map(self.is_library, agent.folders))}

    def _path_of(self, root: Root) -> str | None:
        """None for a place that is not shared with other machines, and is not to be."""
        workspace = self.workspace
        if path := workspace.layout.repository_path(system.real_path(root.path)):
            placed = workspace.layout.owner(path)
            return path if placed and placed.root.scope is Scope.SHARED and not placed.root.project else None
        is_free = not os.path.lexists(root.path) and not clashing_root(root.name, workspace.config.roots)
        if not (self._adds and is_free and root.scope is Scope.SHARED) or workspace.skips(root.path):
            return None
        self._known[root.name] = root
        return root.name

    def _placed(self, root: Root) -> Placed:
        """The root that holds a known place, or is to."""
        path = self.path_of(root)
        assert path
        return self.workspace.layout.owner(path) or Placed(root, root.name, system.real_path(root.path))

    def new_roots(self, tree: str | None) -> list[Root]:
        """The places that are no roots yet, and for which a tree has something."""
        return [root for name, root in self._known.items() if self.workspace.store.trees.get(tree, name)]

    def is_library(self, root: Root) -> bool:
        return root == self.root or (self.path is not None and self.path_of(root) == self.path)

    def is_read_by(self, agent: Installed) -> bool:
        return agent.name in self._readers

    def _on_disk(self, root: Root) -> dict[str, list[str]]:
        """By name, the paths of the skills in a folder."""
        found: dict[str, list[str]] = {}
        for inner, skill_file in skills_in(root.path):
            found.setdefault(nfc(name_of(inner)), []).extend([nfc(inner)] if skill_file else [])
        return found

    def loaded(self, agent: Installed, root: Root, name: str) -> list[str]:
        """The paths in a folder at which an agent finds a skill."""
        return [inner for inner in self.on_disk(root).get(name, ()) if agent.agent.nests or "/" not in inner]
