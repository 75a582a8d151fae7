"""Adopts projects, and says where each one is."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from syncd.config import Config
from syncd.errors import SyncdError, problem_of
from syncd.hosts.checkouts import checkout_around, checkout_at, folders_up, work_trees
from syncd.hosts.presets import IN_PROJECT
from syncd.model import Problem, Root, Scope
from syncd.roots.ledgers import PLANS, PRESET, hide_from_git
from syncd.roots.manage import add_roots
from syncd.roots.plan import RootChange, is_there
from syncd.roots.project_ids import (
    Register,
    identities_of,
    is_outdated,
    missing_project_records,
    project_id_of,
    remember,
    sightings,
)
from syncd.roots.project_plan import ProjectPlan
from syncd.state.sync import State
from syncd.store import records
from syncd.workspace import Workspace

Finder = Callable[[ProjectPlan], object]
_SIGNS = (PLANS, *(preset.path for preset in IN_PROJECT.values()))


@dataclass(frozen=True)
class ProjectPlace:
    id: str
    identity: str
    path: Path | None
    """None while its memory waits for the project to appear on this machine."""
    roots: tuple[str, ...]


def adopt_current(workspace: Workspace, cwd: Path) -> None:
    """Not under the lock."""
    if not workspace.config.discover:
        return
    try:
        # The memory beside a gate may be among what was missed, so here a failure lowers the verdict.
        failures = update_projects(workspace, lambda plan: plan.take(projects_around(plan, cwd))).failures
        workspace.notes = [note for note in workspace.notes if note not in failures]
        workspace.problems += failures
    except (SyncdError, OSError) as error:
        cause = problem_of(error)
        message = f"this project's folders could not be added: {cause.message}"
        workspace.problems.append(Problem(workspace.places.tilde(cwd), "project-unreadable", message, cause.remedy))


def unadopted(workspace: Workspace, cwd: Path) -> list[Path]:
    """The folders that exist and that `adopt_current` would add. It writes nothing."""
    plan, saved = plan_projects(workspace, workspace.store.peek()), {root.path for root in workspace.config.roots}
    added = plan.take(projects_around(plan, cwd)).added if plan.adds else []
    return [root.path for root in added if root.path not in saved and is_there(root.path)]


def add_project(workspace: Workspace, folder: Path) -> tuple[ProjectPlace, list[Root]]:
    """Any folder can be a project. One inside a repository means that repository, unless it has known folders."""
    real, home = Path(os.path.realpath(folder)), Path(os.path.realpath(workspace.places.home))
    if not os.path.isdir(real):
        raise SyncdError("no-such-project", "there is no such folder", "check the path", str(folder))
    if home.is_relative_to(real):
        message = "the home folder, or one above it, cannot be a project"
        raise SyncdError("home-as-project", message, "name the project's own folder", str(folder))
    checkout = checkout_around(real, home)
    if checkout and (checkout.path == real or not _has_signs(real)):
        real = checkout.main
    workspace.change_config(lambda config: replace(config, skip=tuple(path for path in config.skip if path != real)))
    plan = update_projects(workspace, lambda plan: plan.take([real]), adds=True)
    for failure in plan.failures:
        raise SyncdError(failure.code, failure.message, failure.remedy, str(folder))
    project = plan.projects[real]
    place = next(each for each in describe_projects(workspace, plan.tree) if each.path == project.path)
    return place, [root for root in workspace.config.roots if root.name in place.roots]


def project_holding(workspace: Workspace, path: Path) -> tuple[str, Path] | None:
    """Adopts the project that a folder lies in. Returns its id, and the top of the work tree that has the folder."""
    if checkout_at(path):  # a repository of its own, which is no part of any around it
        return None
    plan = plan_projects(workspace, workspace.store.peek())
    around = projects_around(plan, path.parent)
    if not around:
        return None
    plan = update_projects(workspace, lambda plan: plan.take(around[:1]))
    project = plan.projects.get(around[0])
    tops = [top for top, _ in work_trees(around[0]) if path.parent.is_relative_to(top)]
    return (project.id, max(tops)) if project and project.id and tops else None


def projects_around(plan: ProjectPlan, start: Path) -> list[Path]:
    """Nearest first. Above the repository that a folder lies in, only `.superagent/` marks a project."""
    start, home = Path(os.path.realpath(start)), Path(os.path.realpath(plan.workspace.places.home))
    own = plan.workspace.layout.off_limits
    folders = [folder for folder in folders_up(start, home) if str(folder) not in own]
    found, is_inside = [], True
    for folder in folders:
        checkout = checkout_at(folder)
        is_near = is_inside and (checkout or folder in plan.projects or os.path.isdir(folder / PLANS))
        if is_near or os.path.isdir(folder / ".superagent") or (folder == start and _has_signs(folder)):
            found.append(checkout.main if checkout else folder)
        is_inside = is_inside and not checkout
    found = [folder for folder in found if not home.is_relative_to(folder)]
    is_plain = start in folders and start not in found and not checkout_at(start)
    if is_plain and (plan.has_memory(start) or (not found and plan.is_awaited(start))):
        found.insert(0, start)
    return list(dict.fromkeys(found))


def _has_signs(folder: Path) -> bool:
    return any(os.path.exists(f"{folder}/{sign}") for sign in (".superagent", *_SIGNS))


def plan_projects(workspace: Workspace, state: State, *, adds: bool | None = None) -> ProjectPlan:
    adds = workspace.config.discover if adds is None else adds
    return ProjectPlan(workspace, workspace.store.tree_of(state.head), state.base, adds=adds)


def update_projects(workspace: Workspace, find: Finder, *, adds: bool | None = None) -> ProjectPlan:
    """Takes the store's lock only for what needs it, and then plans again."""
    plan = plan_projects(workspace, workspace.store.peek(), adds=adds)
    find(plan)
    if not any(change.old for change in plan.changes) and not _has_new_alias(plan):
        _apply(workspace, plan, None)
        return plan
    with workspace.locked() as state:
        return update_locked(workspace, state, find, adds=adds)


def update_locked(workspace: Workspace, state: State, find: Finder, *, adds: bool | None = None) -> ProjectPlan:
    plan = plan_projects(workspace, state, adds=adds)
    find(plan)
    _apply(workspace, plan, state)
    if edits := missing_project_records(workspace, workspace.store.tree_of(state.head)):
        from syncd.sync.commit import commit_edits
        from syncd.sync.messages import for_command

        names = ", ".join(sorted({path.split("/")[2] for path in edits}))
        commit_edits(workspace, state, edits, for_command(workspace, f"Record an identity of {names}"))
    return plan


def follow_projects(workspace: Workspace, state: State) -> None:
    """Under the lock, before a scan: a folder may hold another repository by now, whose files are not these roots'."""
    if not workspace.config.projects:
        return
    seen, home = sightings(workspace), Path(os.path.realpath(workspace.places.home))
    changed = []
    for project in workspace.config.projects:
        folder = Path(os.path.realpath(project.path))
        is_now_a_link = folder != project.path and project.path in seen
        if is_now_a_link or (folder in seen and is_outdated(seen[folder], project, folder, home)):
            changed.append(folder)
    if changed:
        update_locked(workspace, state, lambda plan: plan.take(changed))
        workspace.align(state)


def _has_new_alias(plan: ProjectPlan) -> bool:
    for path, project in plan.projects.items():
        recorded = plan.register.identities.get(project.id or "") if path in plan.sighted else None
        if recorded and not project.identity and not set(plan.sighted[path].identities).issubset(recorded):
            return True
    return False


def _apply(workspace: Workspace, plan: ProjectPlan, state: State | None) -> None:
    """A project's id is stored after its roots have taken it, so an interrupted run is planned again."""
    remember(workspace, plan.sighted)
    fresh: list[Root] = []
    for change in plan.changes:
        if change.old:
            from syncd.sync.rehome import rehome

            assert state
            add_roots(workspace, fresh)
            fresh = []
            rehome(workspace, state, change)
        elif change.new:
            fresh.append(change.new)
            if change.new.preset == PRESET and not os.path.lexists(change.new.path):
                with contextlib.suppress(OSError):  # writing the ledger will fail too, and that is reported
                    hide_from_git(change.new)
    add_roots(workspace, fresh)
    if plan.projects != plan.known:
        workspace.change_config(lambda config: _with_projects(config, plan))
    notes = [*plan.notes, *plan.warnings, *plan.failures, *(_unshared(workspace, each) for each in plan.changes)]
    said = {*workspace.notes, *workspace.problems}
    workspace.notes += [note for note in dict.fromkeys(notes) if note and note not in said]


def _with_projects(config: Config, plan: ProjectPlan) -> Config:
    """Keeps what another process has added since the plan was made."""
    projects = {Path(os.path.realpath(project.path)): project for project in config.projects}
    projects |= {path: project for path, project in plan.projects.items() if project != plan.known.get(path)}
    kept = (project for path, project in projects.items() if path in plan.projects or path not in plan.known)
    return replace(config, projects=tuple(kept))


def _unshared(workspace: Workspace, change: RootChange) -> Problem | None:
    root = change.new
    if root is None or root.project is None or root.scope is Scope.SHARED:
        return None
    message = "backed up for this machine only, because another checkout of the project has the shared one"
    remedy = f"`syncd add {workspace.places.tilde(root.path)} --name {root.name}` shares it under this name"
    return Problem(root.name, "machine-scope", message, remedy)


def describe_projects(workspace: Workspace, tree: str | None) -> list[ProjectPlace]:
    """Those on this machine, then those that wait."""
    register, seen = Register(workspace, tree), sightings(workspace)
    home = Path(os.path.realpath(workspace.places.home))
    folders = {project.path for project in workspace.config.projects}
    found = []
    for project in workspace.config.projects:
        if project.id and os.path.isdir(project.path):
            others = folders - {project.path}
            own = (root for root in workspace.config.roots if project_id_of(root.name) == project.id)
            names = tuple(sorted(root.name for root in own if root.project not in others))
            identities = identities_of(project, seen.get(Path(os.path.realpath(project.path))), home)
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
