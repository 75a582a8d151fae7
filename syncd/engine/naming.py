"""Turns what a user names, a local path, a repository path or a skill, into a repository path."""

from __future__ import annotations

import os
from collections.abc import Iterable

from syncd.engine.workspace import Workspace
from syncd.errors import SyncdError
from syncd.model import SKILL_FILE, parents
from syncd.text import nfc


def by_place(workspace: Workspace, target: str) -> list[str]:
    """The repository paths that a target means if it is read as a local path or as a path from a root's name."""
    local, layout = workspace.places.expand(target), workspace.layout
    for placed in sorted(layout.roots, key=lambda placed: -len(placed.real)):
        for top in (placed.root.path, placed.real):
            if local.is_relative_to(top):
                return [nfc(f"{placed.prefix}/{local.relative_to(top).as_posix()}".removesuffix("/."))]
    found = [layout.repository_path(os.path.realpath(local))]
    name = nfc(target).strip("/")
    found += [
        placed.prefix + name[len(placed.root.name) :]
        for placed in layout.roots
        if f"{name}/".startswith(placed.root.name + "/")
    ]
    return [path for path in found if path]


def choose(workspace: Workspace, target: str, paths: Iterable[str], missing: SyncdError) -> str:
    """The one path, among `paths` and the folders above them, that the target means."""
    paths = set(paths)
    known = paths | {parent for path in paths for parent in parents(path)}
    name = nfc(target).strip("/")
    if exact := next((path for path in (name, *by_place(workspace, target)) if path in known), None):
        return exact
    matches = sorted(path for path in known if path.endswith("/" + name))
    matches = [path for path in matches if f"{path}/{SKILL_FILE}" in paths] or matches
    if len(matches) > 1:
        raise SyncdError("ambiguous", f"`{target}` could mean {', '.join(matches[:20])}", "give one of these in full")
    if not matches:
        raise missing
    return matches[0]
