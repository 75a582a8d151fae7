"""Aliases: known places that lead, through a link, to a root or into one."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from syncd.checks.paths import unsafe_because
from syncd.config.names import name_fault
from syncd.hosts.agent_memory import AgentMemory
from syncd.hosts.checkouts import came_with_clone, has_cloned_link
from syncd.hosts.homes import Home, homes, roots_of
from syncd.hosts.imports import imported_root
from syncd.hosts.presets import IN_PROJECT, PRESETS, in_project
from syncd.model import Root, is_within
from syncd.roots.imported import imports_of
from syncd.roots.manage import covering_root
from syncd.roots.project_ids import project_id_of
from syncd.roots.project_plan import project_root
from syncd.system import system
from syncd.workspace import Workspace


def place_named(workspace: Workspace, name: str) -> Root | None:
    """The root that an agent or a project on this machine would have under a name. A repository has no say in it."""
    if name_fault(name):
        return None
    if project_id := project_id_of(name):
        inner = name.split("/", 2)[2]
        known = _in_projects(workspace, lambda top: [inner] if inner in IN_PROJECT else [], project_id)
    else:
        known = (
            root for home in homes(workspace.places, workspace.config.homes, name) for root in _in_home(home, name)
        )
    return next((root for root in known if root.name == name), None)


def _in_home(home: Home, name: str) -> Iterator[Root]:
    yield from roots_of(home)
    if root := imported_root(home, home.path / name.removeprefix(f"{home.label}/"), as_alias=True):
        yield root


def _in_projects(workspace: Workspace, names: Callable[[Path], list[str]], only: str | None = None) -> Iterator[Root]:
    """In the first checkout of each, which is the one whose roots are shared."""
    present = (each for each in reversed(workspace.config.projects) if only in (None, each.id))
    tops = {each.id: each.path for each in present if each.id and os.path.isdir(each.path)}
    memory = AgentMemory(workspace.places, workspace.homes, ())
    for project_id, top in tops.items():
        yield from (project_root(project_id, name, top / IN_PROJECT[name].path, top) for name in names(top))
        yield project_root(project_id, "claude-memory", memory.claude_default(top), top)


def aliases_here(workspace: Workspace) -> Iterator[tuple[Root, str]]:
    """Each known place that is an alias on this disk, with its target."""
    installed = (home for home in workspace.homes if home.outside or os.path.isdir(home.path))
    in_homes = (root for home in installed for root in roots_of(home))
    return _aliases_among(workspace, (*in_homes, *_in_projects(workspace, in_project)))


def behind_alias(workspace: Workspace, path: str) -> str | None:
    """Where a path of the repository leads on this disk, if it lies in an alias. Nothing is written at such a path."""
    places = () if workspace.layout.owner(path) else aliases_here(workspace)
    return next((to + path[len(root.name) :] for root, to in places if path.startswith(f"{root.name}/")), None)


def all_aliases_here(workspace: Workspace) -> Iterator[tuple[Root, str]]:
    """With the files that are imported, which hold no skills and take longer to find."""
    yield from aliases_here(workspace)
    yield from _aliases_among(
        workspace, (root for home in workspace.homes for root in imports_of(workspace, home).places)
    )


def _aliases_among(workspace: Workspace, places: Iterable[Root]) -> Iterator[tuple[Root, str]]:
    own = {placed.root.path for placed in workspace.layout.roots}
    for known in places:
        if known.path in own or not os.path.exists(known.path):
            continue
        placed = covering_root(workspace, known.path)
        if placed and not known.path.is_relative_to(placed.root.path):  # else that root holds the link itself
            path = workspace.layout.repository_path(system.real_path(known.path)) or ""
            yield known, placed.root.name + path.removeprefix(placed.prefix)


def local_target(roots: Iterable[Root], target: str) -> Path | None:
    """None unless its root is among these."""
    root = None if unsafe_because(target) else next((each for each in roots if is_within(target, each.name)), None)
    return root.path / target[len(root.name) + 1 :] if root else None


def suits(workspace: Workspace, known: Root, target: Path) -> bool:
    """Whether a link may be made: to what is saved anyway, and not where a project's own link would put it."""
    top = known.project
    if workspace.layout.is_private(str(target)) or (top and has_cloned_link(known.path, top, workspace.places.env)):
        return False
    return PRESETS[known.preset or ""].is_file == target.is_file() and covering_root(workspace, target) is not None


def comes_with_project(workspace: Workspace, known: Root) -> bool:
    """Whether the project's git tracks the link, and so makes and removes it."""
    if not (top := known.project):
        return False
    links = (each for each in (known.path, *known.path.parents) if top in each.parents and system.is_link(each))
    return any(came_with_clone(link, top, workspace.places.env) for link in links)
