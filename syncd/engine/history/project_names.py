"""Which project a folder or a name means, and where the repository keeps that project."""

from __future__ import annotations

import re
from pathlib import Path

from syncd.hosts.checkouts import checkout_at
from syncd.roots.projects import describe_projects
from syncd.system import system
from syncd.text import nfc
from syncd.workspace import Workspace

_PROJECT = re.compile(r"(machines/[^/]+/)?projects/([^/]+)")


def project_of(path: str) -> str | None:
    """The id of the project that a repository path lies in."""
    return match[2] if (match := _PROJECT.match(path)) else None


def project_around(workspace: Workspace, local: Path) -> tuple[Path, list[str]] | None:
    """The top of the work tree that a place lies in, and its project's folders in the repository, the shared one first.

    A second checkout keeps its memory for this machine alone, and so has only that folder.
    """
    ids = {Path(system.real_path(project.path)): project.id for project in workspace.config.projects}
    real = Path(system.real_path(local))
    for top in (real, *real.parents) if ids else ():
        checkout = checkout_at(top)
        main = checkout.main if checkout and top not in ids else top
        if project_id := ids.get(main):
            own = (placed.prefix for placed in workspace.layout.roots if placed.root.project in (top, main))
            folders = {match[0] for match in map(_PROJECT.match, own) if match}
            return top, sorted(folders, reverse=True) or [f"projects/{project_id}"]
        if checkout:
            break
    return None


def project_names(workspace: Workspace, tree: str | None) -> dict[str, set[str]]:
    """Each project goes by its id, its folder's name, its address and the end of that. Some names fit several."""
    names: dict[str, set[str]] = {}
    for project in describe_projects(workspace, tree):
        folder = nfc(project.path.name) if project.path else project.id
        for name in (project.id, folder, project.identity, project.identity.rpartition("/")[2]):
            names.setdefault(name, set()).add(project.id)
    return names
