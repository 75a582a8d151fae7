"""The roots and the backup folder that a caller names in flags or variables."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from syncd.errors import SyncdError
from syncd.hosts.presets import IN_PROJECT, PROJECT_PRESETS
from syncd.model import SKILL_FILE, Address, Kind, Problem, Role, Root, Scope
from syncd.places import Places
from syncd.roots.manage import add_roots, check_place, covering_root, free_name, known_root_at
from syncd.roots.project_plan import project_root
from syncd.sync.projects import project_holding
from syncd.text import count, slug
from syncd.workspace import Workspace


@dataclass(frozen=True)
class Given:
    memory: Path | None = None
    skills: tuple[Path, ...] = ()
    backup_root: Path | None = None

    @classmethod
    def read(
        cls, places: Places, memory: str | None = None, skills: Sequence[str] = (), backup_root: str | None = None
    ) -> Given:
        """A flag beats an `SA_` variable, which beats the plain one."""
        env = places.env
        memory = memory or env.get("SA_MEMORY_DIR") or env.get("MEMORY_DIR")
        backup_root = backup_root or env.get("SA_BACKUP_ROOT") or env.get("BACKUP_ROOT")
        skills = skills or env.get("SKILL_DIR", "").split(os.pathsep)
        return cls(
            places.expand(memory) if memory else None,
            tuple(places.expand(path) for path in skills if path),
            places.expand(backup_root) if backup_root else None,
        )


def take_roots(workspace: Workspace, given: Given) -> None:
    """They are remembered, because a service does not see the shell's environment. A path that is wrong is not."""
    wanted = [(given.memory, Kind.MEMORY)] if given.memory else []
    for path, kind in wanted + [(path, Kind.SKILLS) for path in given.skills]:
        placed = covering_root(workspace, path)
        if placed and (path.exists() or placed.real == os.path.realpath(path)):
            continue
        try:
            check_place(workspace, path)
        except SyncdError as error:
            workspace.problems.append(error.problem)
            continue
        root = known_root_at(workspace, path) or _in_project(workspace, path, kind)
        if covering_root(workspace, path):  # it is a known folder of a project, which has just been adopted
            continue
        root = root or (_memory_root if kind is Kind.MEMORY else _skills_root)(workspace, path)
        add_roots(workspace, [replace(root, name=free_name(workspace, root.name))])
    placed = covering_root(workspace, given.memory) if given.memory else None
    if placed and (tracked := workspace.rules(placed).tracked):
        message = f"{count(len(tracked), 'file')} here tracked by the project's git, and left to it"
        note = Problem(
            placed.prefix, "left-to-git", message, "commit them there, or untrack them with `git rm --cached`"
        )
        workspace.notes += [note] if note not in workspace.notes else []


def _in_project(workspace: Workspace, path: Path, kind: Kind) -> Root | None:
    """Memory inside a project is named by its place there, so that each checkout on each machine agrees."""
    real = Path(os.path.realpath(path.parent), path.name)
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
    return root if free_name(workspace, root.name) == root.name else replace(root, scope=Scope.MACHINE)


def _memory_root(workspace: Workspace, path: Path) -> Root:
    if free_name(workspace, "memory") == "memory":
        return Root("memory", path, Kind.MEMORY)
    name = free_name(workspace, f"memory-{slug(path.parent.name if path.name == 'memory' else path.name)}")
    message = "a further memory folder is backed up for this machine only"
    workspace.notes.append(Problem(name, "machine-scope", message, f"`syncd add {path} --name {name}` shares it"))
    return Root(name, path, Kind.MEMORY, Scope.MACHINE)


def _skills_root(workspace: Workspace, path: Path) -> Root:
    if (path / SKILL_FILE).is_file():
        return Root(f"skill/{slug(path.name)}", path, Kind.SKILLS)
    if free_name(workspace, "skills") == "skills":
        return Root("skills", path, Kind.SKILLS)
    return Root(f"skills-{slug(path.parent.name if path.name == 'skills' else path.name)}", path, Kind.SKILLS)


def take_backup_root(workspace: Workspace, given: Given) -> Address | None:
    """For this call alone, unless the config has it already."""
    if not given.backup_root:
        return None
    real = os.path.realpath(given.backup_root)
    folders = [address for address in workspace.destinations if address.role is Role.FOLDER]
    if known := next((address for address in folders if os.path.realpath(address.location) == real), None):
        return known
    taken = {address.name for address in workspace.destinations}
    name = next(name for name in ("folder", *(f"folder-{n + 2}" for n in range(len(taken)))) if name not in taken)
    workspace.extra_destinations.append(Address(name, str(given.backup_root), Role.FOLDER))
    workspace.refresh()
    return workspace.extra_destinations[-1]
