"""The list of roots."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

import syncd.engine.skip
from syncd.api._report import RootInfo, root_info
from syncd.api._shared import open_workspace, without_passwords
from syncd.engine import manage_projects, manage_roots
from syncd.model import Kind, Problem, Scope
from syncd.places import Places
from syncd.progress import Progress
from syncd.system import system


@dataclass
class ProjectInfo:
    id: str
    identity: str
    path: Path | None


@dataclass
class AddRootResult:
    roots: list[RootInfo]


@dataclass
class AddProjectResult:
    project: ProjectInfo
    roots: list[RootInfo]
    notes: list[Problem]


@dataclass
class RemoveRootResult:
    removed: RootInfo
    """For a project, its folder, named as in the repository."""
    roots: list[RootInfo] = field(default_factory=list)
    """All the roots that were removed."""


@dataclass
class SkipResult:
    skipped: Path
    listed_in: list[Path]
    """Among the config, and the ignore files of the folders that it lies in or is reached from."""
    still_saved: list[RootInfo]
    """The roots inside it."""


def add_root(
    path: str | Path,
    *,
    name: str | None = None,
    kind: Kind | str | None = None,
    scope: Scope | str | None = None,
    places: Places | None = None,
    progress: Progress | None = None,
) -> AddRootResult:
    """Looks after a folder or a file. Given a root that exists, it changes its name, kind or scope."""
    kind = Kind(kind) if kind else None
    scope = Scope(scope) if scope else None
    with open_workspace(places, progress) as workspace:
        return AddRootResult(
            [root_info(manage_roots.add_root(workspace, workspace.places.expand(path), name, kind, scope))]
        )


def add_project(
    folder: str | Path, *, places: Places | None = None, progress: Progress | None = None
) -> AddProjectResult:
    """Looks after a project's memory, skills and ledgers."""
    with open_workspace(places, progress) as workspace:
        project, roots = manage_projects.add_project(workspace, workspace.places.expand(folder))
    info = ProjectInfo(project.id, project.identity, project.path)
    return AddProjectResult(info, [root_info(root) for root in roots], without_passwords(workspace.notes))


def remove_root(
    root: str | Path, *, places: Places | None = None, progress: Progress | None = None
) -> RemoveRootResult:
    """Stops looking after a root or a project, given by name or path. Nothing is deleted anywhere."""
    with open_workspace(places, progress) as workspace:
        if named := manage_roots.remove_root(workspace, str(root)):
            return RemoveRootResult(root_info(named), [root_info(named)])
        project = manage_projects.project_named(workspace, str(root))
        roots = manage_projects.remove_project(workspace, project)
    assert project.path
    whole = RootInfo(f"projects/{project.id}", project.path, Kind.FILES, Scope.SHARED)
    return RemoveRootResult(whole, [root_info(each) for each in roots])


def skip(path: str | Path, *, places: Places | None = None, progress: Progress | None = None) -> SkipResult:
    """Leaves a path out on purpose, and silences its `not-covered` note. Nothing is deleted anywhere."""
    with open_workspace(places, progress) as workspace:
        skipped = workspace.places.expand(path)
        listed_in = syncd.engine.skip.skip(workspace, skipped)
        inside = (
            root
            for root in workspace.config.roots
            if Path(system.spelt(root.path)).is_relative_to(system.spelt(skipped))
        )
        return SkipResult(skipped, listed_in, [root_info(root) for root in inside])
