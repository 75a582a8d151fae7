"""Adds and removes roots: those that appear, those that a call names, and those that the user manages."""

from __future__ import annotations

import itertools
import os
from dataclasses import replace
from pathlib import Path

from syncd.codes import Code
from syncd.config import Config
from syncd.config.names import clashing_root, name_fault
from syncd.engine.manage_projects import project_holding
from syncd.errors import SyncdError
from syncd.files.contents import has_skills
from syncd.files.layout import prefix_of
from syncd.files.whereabouts import is_still_there
from syncd.hosts.checkouts import checkout_at, work_trees
from syncd.hosts.presets import IN_PROJECT, MEMORY_NAMES, PRESETS, PROJECT_PRESETS, USER_PRESETS
from syncd.model import SKILL_FILE, Kind, Problem, Root, Scope
from syncd.roots.discover import in_homes
from syncd.roots.given import Given
from syncd.roots.manage import (
    add_roots,
    as_before_loss,
    check_place,
    covering_root,
    free_name,
    is_place_in_project,
    known_root_at,
    refuse_bare_repository,
    removed_names,
)
from syncd.roots.plan import RootChange, RootPlan
from syncd.roots.project_plan import ProjectPlan, project_root
from syncd.roots.projects import lies_in_project, projects_around
from syncd.sync.base import Base
from syncd.sync.projects import update_projects
from syncd.sync.rehome import rehome
from syncd.system import shell, system
from syncd.text import count, nfc, slug
from syncd.workspace import Workspace


def discover(workspace: Workspace, cwd: Path | None = None) -> list[Root]:
    """Not under the lock. Returns the new roots. A project that seems gone may have moved to `cwd`."""
    add_roots(workspace, new := in_homes(workspace))
    if new:  # a link may lead into a part of those that they leave out
        add_roots(workspace, inner := in_homes(workspace))
        new += inner
    for root in new:
        if root.scope is Scope.MACHINE:
            why = "Codex regenerates it" if root.name == "codex/memories" else "it is not the first of its kind"
            command = f"syncd add {shell.quote(workspace.places.tilde(root.path))} --name {shell.quote(root.name)}"
            message = f"backed up for this machine only, because {why}"
            workspace.notes.append(Problem(root.name, Code.MACHINE_SCOPE, message, f"`{command}` shares it"))

    def find(plan: ProjectPlan) -> None:
        is_any_gone = not all(map(os.path.isdir, plan.projects))
        plan.everywhere(projects_around(plan, cwd) if cwd and plan.adds and is_any_gone else ())

    return new + update_projects(workspace, find).added


def take_roots(workspace: Workspace, given: Given) -> None:
    """They are remembered, because a service does not see the shell's environment. A path that is wrong is not."""
    wanted = [(given.memory, Kind.MEMORY)] if given.memory else []
    for path, kind in wanted + [(path, Kind.SKILLS) for path in given.skills]:
        placed = covering_root(workspace, path)
        if placed and (path.exists() or placed.real == system.real_path(path)):
            continue
        try:
            check_place(workspace, path)
            refuse_bare_repository(path)
        except SyncdError as error:
            workspace.problems.append(error.problem)
            continue
        root = known_root_at(workspace, path) or _in_project(workspace, path, kind)
        if covering_root(workspace, path):  # it is a known folder of a project, which has just been adopted
            continue
        if before := as_before_loss(workspace, path, root):
            add_roots(workspace, [before])
            continue
        root = root or (_memory_root if kind is Kind.MEMORY else _skills_root)(workspace, path)
        add_roots(workspace, [replace(root, name=free_name(workspace, root.name))])
    placed = covering_root(workspace, given.memory) if given.memory else None
    if placed and (tracked := workspace.rules(placed).tracked):
        message = f"{count(len(tracked), 'file')} here tracked by the project's git, and left to it"
        note = Problem(
            placed.prefix, Code.LEFT_TO_GIT, message, "commit them there, or untrack them with `git rm --cached`"
        )
        workspace.note_once(note)


def _in_project(workspace: Workspace, path: Path, kind: Kind) -> Root | None:
    """Memory inside a project is named by its place there, so that each checkout on each machine agrees."""
    real = Path(system.real_place(path))
    found = project_holding(workspace, real) if kind is Kind.MEMORY else None
    if found is None:
        return None
    project_id, top = found
    inner = real.relative_to(top).as_posix()
    if known := next((name for name, preset in IN_PROJECT.items() if preset.path == inner), None):
        root = project_root(project_id, known, real, top)
    else:
        name = "-".join(map(slug, inner.split("/")[-4:]))
        name = f"own-{name}" if name in (*PROJECT_PRESETS, "ledgers") else name
        root = Root(f"projects/{project_id}/{name}", real, Kind.MEMORY, project=top)
    return _own_if_taken(workspace, root)


def _own_if_taken(workspace: Workspace, root: Root) -> Root:
    """A project's second checkout is not merged with the first, nor with one that is gone."""
    if free_name(workspace, root.name) == root.name:
        return root
    state, stem = workspace.store.peek(), prefix_of(own := replace(root, scope=Scope.MACHINE), workspace.machine)
    for prefix, (place, _) in state.former.items():
        is_same = place == system.real_path(root.path) and is_still_there(place, state.marks.get(prefix))
        if is_same and prefix.startswith(f"{stem}-"):
            return replace(own, name=root.name + prefix.removeprefix(stem))
    return RootPlan(workspace, workspace.store.tree_of(state.head), None, adds=True).spare(root)


def _memory_root(workspace: Workspace, path: Path) -> Root:
    if free_name(workspace, "memory") == "memory" and not lies_in_project(workspace, path):
        return Root("memory", path, Kind.MEMORY)
    name = free_name(workspace, f"memory-{slug(path.parent.name if path.name == 'memory' else path.name)}")
    message = "a further memory folder is backed up for this machine only"
    workspace.notes.append(
        Problem(
            name, Code.MACHINE_SCOPE, message, f"`syncd add {shell.quote(path)} --name {shell.quote(name)}` shares it"
        )
    )
    return Root(name, path, Kind.MEMORY, Scope.MACHINE)


def _skills_root(workspace: Workspace, path: Path) -> Root:
    if (path / SKILL_FILE).is_file():
        return Root(f"skill/{slug(path.name)}", path, Kind.SKILLS)
    if free_name(workspace, "skills") == "skills":
        return Root("skills", path, Kind.SKILLS)
    return Root(f"skills-{slug(path.parent.name if path.name == 'skills' else path.name)}", path, Kind.SKILLS)


def add_root(workspace: Workspace, path: Path, name: str | None, kind: Kind | None, scope: Scope | None) -> Root:
    """Given a folder that is a root already, changes its name, kind or scope."""
    check_place(workspace, path)
    covering = covering_root(workspace, path, strict=True)
    if covering and covering.real != system.real_path(path):
        message = f"it is already saved, as part of the root {covering.root.name}"
        raise SyncdError(Code.INSIDE_ROOT, message, "roots never nest; nothing needs doing", str(path))
    if not covering:
        refuse_bare_repository(path)
    old = covering.root if covering else None
    root = (
        old or known_root_at(workspace, path) or _known_in_project(workspace, path) or Root("", path, _guess_kind(path))
    )
    others = [each for each in workspace.config.roots if each != old]
    if name:
        name = nfc(name).strip("/")
        if fault := name_fault(name) or (clashing_root(name, others) and "is taken by another root"):
            raise SyncdError(Code.BAD_NAME, f"the name `{name}` {fault}", "choose another with --name")
        if old and name != old.name and clashing_root(name, [old]):
            message = f"the name `{name}` lies inside or around the present one, `{old.name}`"
            raise SyncdError(Code.BAD_NAME, message, "choose another with --name")
        preset = name if name in USER_PRESETS else root.preset
        root = replace(
            root, name=name, scope=Scope.SHARED, preset=preset, kind=PRESETS[preset].kind if preset else root.kind
        )
    elif not old and (before := as_before_loss(workspace, path, root)):
        root = before
    elif not old:
        wanted = root.name or (nfc(path.name) if not name_fault(nfc(path.name)) else slug(path.name))
        root = replace(root, name=free_name(workspace, wanted))
    root = replace(root, kind=kind or root.kind, scope=scope or root.scope)
    if not old:
        add_roots(workspace, [root])
    elif old != root and old in workspace.config.roots:
        with workspace.locked() as state:
            rehome(workspace, state, RootChange(old, root, carries=True, others_follow=False))
    return root


def _known_in_project(workspace: Workspace, path: Path) -> Root | None:
    real = Path(system.real_place(path))
    for project in workspace.config.projects:
        for (top, _), (name, preset) in itertools.product(work_trees(project.path), IN_PROJECT.items()):
            if project.id and real == top / preset.path:
                return _own_if_taken(workspace, project_root(project.id, name, real, top))
    return None


def _guess_kind(path: Path) -> Kind:
    if path.name in MEMORY_NAMES or "memor" in path.name.lower() or (path / "MEMORY.md").is_file():
        return Kind.MEMORY
    is_skills = "skill" in path.name.lower() or has_skills(path)
    return Kind.SKILLS if is_skills else Kind.FILES


def remove_root(workspace: Workspace, name_or_path: str) -> Root | None:
    """Deletes nothing: not on this disk, and not in the repository. Returns None if there is no such root."""
    roots, path = workspace.config.roots, workspace.places.expand(name_or_path)
    root = next((each for each in roots if name_or_path in (each.name, prefix_of(each, workspace.machine))), None)
    root = root or next((each for each in roots if system.is_same_name(each.path, path)), None)
    if root is None:
        return None

    # On the list, the folder of a project would keep all of that project out.
    is_project = checkout_at(root.path) or any(each.path == root.path for each in workspace.config.projects)
    is_project = is_project and not is_place_in_project(root.path)
    is_skipped = not is_project or root.preset or root.project or known_root_at(workspace, root.path)

    def remove(config: Config) -> Config:
        skip = (*config.skip, root.path) if is_skipped and root.path not in config.skip else config.skip
        return replace(config, roots=tuple(each for each in config.roots if each != root), skip=skip)

    with workspace.locked() as state:
        workspace.change_config(remove)
        Base(workspace.store.trees, state).shelve(prefix_of(root, workspace.machine))
        workspace.files.removed_roots.update(names=sorted({*removed_names(workspace), root.name}))
    return root
