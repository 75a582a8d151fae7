"""Brings the disk up to `main`: decides which differences to apply, and has them written."""

from __future__ import annotations

import fnmatch
import os
from collections.abc import Iterator

from syncd.files.layout import Placed
from syncd.files.scan import Found
from syncd.model import Changes, Problem, parents
from syncd.state.sync import State
from syncd.sync.brake import Brake
from syncd.sync.intake import Release
from syncd.sync.observe import renames_in
from syncd.sync.snapshot import unapplied
from syncd.sync.writing import Writer, Written
from syncd.workspace import Workspace


def apply_main(workspace: Workspace, state: State, found: Found, release: Release) -> Written:
    """`found` is a scan that looked at every path in which `main` differs from the base."""
    changes, result = unapplied(workspace, state), Written()
    state.unbraked = [path for path in state.unbraked if path in changes and not changes[path].new]
    result.problems += _brake(workspace, state, changes, release)
    blocked = _no_opinion(workspace, state, found)
    if blocked:
        changes = {path: change for path, change in changes.items() if blocked.isdisjoint((path, *parents(path)))}
    if changes:
        Writer(workspace, state, found.followed, result).write(changes)
    for path in result.applied:
        old, new = changes[path]
        if old and new and (placed := workspace.layout.owner(path)) and placed.preset.limits:
            result.notes += over_read_limit(placed, path, workspace.store.read(new.sha))
    return result


def _brake(workspace: Workspace, state: State, changes: Changes, release: Release) -> Iterator[Problem]:
    if not state.unbraked:
        state.held_in = {}
        return
    renames, brake = renames_in(workspace, changes), Brake(workspace.store.trees, state, release)
    for placed in workspace.layout.roots:
        if problem := brake.incoming(placed, changes, renames):
            yield problem


def _no_opinion(workspace: Workspace, state: State, found: Found) -> set[str]:
    """Paths at and under which the disk is left alone."""
    blocked = {problem.path for problem in found.problems if problem.code != "deletions-held"}
    blocked.update(asset for assets in state.held_out.values() for asset in assets)
    blocked.update(note.path for note in found.notes if note.code == "special-file")
    for placed in found.missing:
        project = placed.root.project
        if (project and not project.is_dir()) or (
            not os.path.isdir(os.path.dirname(placed.real)) and os.path.islink(placed.root.path)
        ):
            blocked.add(placed.prefix)
    return blocked


def over_read_limit(placed: Placed, path: str, data: bytes) -> Iterator[Problem]:
    for limit in placed.preset.limits:
        if fnmatch.fnmatchcase(placed.inner(path), limit.glob):
            sizes = (
                ("lines", len(data.splitlines()), limit.lines),
                ("bytes", len(data), limit.bytes),
                ("characters", len(data.decode("utf-8", "replace")), limit.characters),
            )
            for unit, size, most in sizes:
                if most and size > most:
                    message = f"it has {size:,} {unit}, and its agent reads only {most:,}"
                    yield Problem(path, "memory-too-long", message, "shorten it, or move entries to other files")
                    return
