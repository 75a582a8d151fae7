"""Finds the projects on this machine, and says where each one is."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

from syncd.codes import Code
from syncd.hosts.checkouts import checkout_at, folders_up, is_cut_off, lost_work_trees
from syncd.hosts.presets import in_project
from syncd.model import Problem
from syncd.roots.ledgers import PLANS
from syncd.roots.manage import skips_project
from syncd.roots.project_ids import Register, identities_of, project_id_of, sightings
from syncd.roots.project_plan import ProjectPlan
from syncd.state.sync import State
from syncd.store import records
from syncd.system import shell, system
from syncd.workspace import Workspace


@dataclass(frozen=True)
class ProjectPlace:
    id: str
    identity: str
    path: Path | None
    """None while its memory waits for the project to appear on this machine."""
    roots: tuple[str, ...]


def unadopted(workspace: Workspace, cwd: Path) -> list[Path]:
    """The folders that exist and that `adopt_current` would add. It writes nothing."""
    plan = plan_projects(workspace, workspace.store.peek())
    if not plan.adds:
        return []
    plan.take(projects_around(plan, cwd))
    workspace.note_once(*plan.warnings)
    return [root.path for root in plan.uncovered]


def name_unsaved_project(workspace: Workspace, cwd: Path) -> None:
    """An OK from a project's folder must not seem to cover a project that is left out."""
    if skips_project(workspace, cwd):
        message, remedy = (
            "this project is on `skip`, so nothing new in it is saved",
            "`syncd add --project` takes it in",
        )
        workspace.notes.append(Problem(workspace.places.tilde(cwd), Code.IGNORED, message, remedy))
    config, home = workspace.config, Path(system.real_path(workspace.places.home))
    known = {*map(Path, workspace.layout.skipped), *(project.path for project in config.projects)}
    lost = lost_work_trees(Path(system.real_path(cwd)), home) - known if config.discover or config.projects else ()
    for top in sorted(filter(has_signs, lost)):
        shown = workspace.places.tilde(top)
        remedy = f"run `git worktree repair {shell.quote(top)}` in its project, or add it to `skip` in the config"
        workspace.problems.append(Problem(shown, Code.DROPPED, "not saved: git has lost track of it", remedy))


def projects_around(plan: ProjectPlan, start: Path) -> list[Path]:
    """Nearest first. Above the repository that a folder lies in, only `.superagent/` marks a project."""
    start, home = Path(system.real_path(start)), Path(system.real_path(plan.workspace.places.home))
    own = plan.workspace.layout.off_limits
    folders = [folder for folder in folders_up(start, home) if str(folder) not in own]
    found, is_inside = [], True
    for folder in folders:
        checkout = checkout_at(folder)
        is_near = is_inside and (checkout or folder in plan.projects or os.path.isdir(folder / PLANS))
        if is_near or os.path.isdir(folder / ".superagent") or (folder == start and has_signs(folder)):
            found.append(checkout.main if checkout else folder)
        is_inside = is_inside and not checkout
    found = [folder for folder in found if not home.is_relative_to(folder)]
    is_plain = start in folders and start not in found and not checkout_at(start)
    if is_plain and (plan.has_memory(start) or (not found and plan.is_awaited(start))):
        found.insert(0, start)
    return list(dict.fromkeys(found))


def lies_in_project(workspace: Workspace, path: Path) -> bool:
    """Even in one that is skipped or that git has lost track of. A repository of its own lies in none."""
    real = Path(system.real_place(path))
    if checkout_at(real):
        return False
    plan = plan_projects(workspace, workspace.store.peek(), adds=False)
    return bool(projects_around(plan, real.parent)) or any(map(is_cut_off, real.parents))


def has_signs(folder: Path) -> bool:
    return any(os.path.exists(f"{folder}/{sign}") for sign in (".superagent", PLANS)) or bool(in_project(folder))


def plan_projects(workspace: Workspace, state: State, *, adds: bool | None = None) -> ProjectPlan:
    adds = workspace.config.discover if adds is None else adds
    return ProjectPlan(workspace, workspace.store.tree_of(state.head), state.base, adds=adds)


def describe_projects(workspace: Workspace, tree: str | None, *, deleted: bool = False) -> list[ProjectPlace]:
    """Those on this machine, then those that wait. With `deleted`, one whose folder is gone is still on it."""
    register, seen = Register(workspace, tree), sightings(workspace)
    home = Path(system.real_path(workspace.places.home))
    folders = {project.path for project in workspace.config.projects}
    found = []
    for project in workspace.config.projects:
        if project.id and (deleted or os.path.isdir(project.path)):
            others = folders - {project.path}
            own = (root for root in workspace.config.roots if project_id_of(root.name) == project.id)
            names = tuple(sorted(root.name for root in own if root.project not in others))
            identities = identities_of(project, seen.get(Path(system.real_path(project.path))), home)
            label = identities[-1] if identities else register.label(project.id)
            found.append(ProjectPlace(project.id, label, project.path, names))
    waiting: dict[str, list[str]] = {}
    for record in records.roots(workspace.store, tree):
        project_id = project_id_of(record.path)
        if project_id and not _is_mapped(workspace, record.path) and all(place.id != project_id for place in found):
            waiting.setdefault(project_id, []).append(record.path)
    return found + [ProjectPlace(key, register.label(key), None, tuple(names)) for key, names in waiting.items()]


def _is_mapped(workspace: Workspace, path: str) -> bool:
    """Whether the user has given a project's root a place of their own choosing."""
    placed = workspace.layout.by_prefix.get(path)
    return placed is not None and placed.root.project is None
