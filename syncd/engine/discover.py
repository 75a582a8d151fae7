"""Makes roots of the known folders that have appeared on this machine."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from syncd.engine.roots import add_roots, covering_root, free_name
from syncd.engine.workspace import Workspace
from syncd.files.layout import folders_above
from syncd.hosts.homes import homes, roots_of
from syncd.model import Problem, Root, Scope


def discover(workspace: Workspace) -> list[Root]:
    """Returns the new roots."""
    add_roots(workspace, new := undiscovered(workspace))
    for root in new:
        if root.scope is Scope.MACHINE:
            why = "Codex regenerates it" if root.name == "codex/memories" else "it is not the first of its kind"
            command = f"syncd add {workspace.places.tilde(root.path)} --name {root.name}"
            message = f"backed up for this machine only, because {why}"
            workspace.notes.append(Problem(root.name, "machine-scope", message, f"`{command}` shares it"))
    return new


def undiscovered(workspace: Workspace) -> list[Root]:
    if not workspace.config.discover:
        return []
    known = {*workspace.config.skip, *(root.path for root in workspace.config.roots)}
    fresh = [root for root in _candidates(workspace) if root.path not in known and _is_there(root.path)]
    new: dict[str, Root] = {}
    # Where one known folder is a link to another, the real one becomes the root.
    for root in sorted(fresh, key=lambda root: os.path.realpath(root.path) != str(root.path)):
        real = os.path.realpath(root.path)
        if covering_root(workspace, root.path) or real in new or real in folders_above(str(workspace.places.home)):
            continue
        if (name := free_name(workspace, root.name, new.values())) != root.name:
            root = replace(root, name=name, scope=Scope.MACHINE)
        new[real] = root
    return list(new.values())


def lookouts(workspace: Workspace) -> list[Path]:
    """The paths whose change or appearance may mean a new root. The daemon stats them every few seconds."""
    return [home.path for home in homes(workspace.places, workspace.config.homes)]


def _candidates(workspace: Workspace) -> Iterator[Root]:
    for home in homes(workspace.places, workspace.config.homes):
        if os.path.isdir(home.path):
            yield from roots_of(home)


def _is_there(path: Path) -> bool:
    """A folder that cannot be read is there: it must become a problem, not go unnoticed."""
    try:
        os.stat(path)
    except OSError as error:
        return isinstance(error, PermissionError)
    return True
