"""Compares the disk with the snapshot, and changes neither."""

from __future__ import annotations

from collections.abc import Iterator

from syncd.files import displaced
from syncd.files.apply import holds
from syncd.model import Problem, parents
from syncd.roots.discover import undiscovered
from syncd.roots.given import Given
from syncd.roots.manage import covering_root
from syncd.state.sync import State
from syncd.sync.observe import survey
from syncd.sync.save import Saved, has_files
from syncd.sync.snapshot import unapplied
from syncd.workspace import Workspace

UNSAVED = "unsaved"
_REMEDY = "run `syncd backup`"


def look(workspace: Workspace, given: Given | None = None, *, rehash: bool = False) -> Saved:
    """Takes no lock. Whatever is on the disk and not in the snapshot is a problem with the code `unsaved`."""
    state = workspace.store.peek()
    workspace.align(state)
    found = survey(workspace, state, keep=False, rehash=rehash).found
    trees, main = workspace.store.trees, workspace.store.tree_of(state.head)
    problems = list(found.problems)
    for path, (old, new) in found.changes.items():
        if trees.file(main, path) != new:
            what = "deleted" if not new else "changed" if old else "added"
            problems.append(Problem(path, UNSAVED, f"{what} since the last snapshot", _REMEDY))
    problems += _unapplied(workspace, state, {*found.changes, *(problem.path for problem in problems)}, found.followed)
    problems += _uncovered(workspace, state, given)
    notes = [note for note in found.notes if note.code != "invalid-skill"]
    return Saved(
        state.head,
        has_files(workspace, state),
        found.files,
        found.bytes,
        found.followed,
        True,
        problems=problems,
        notes=notes,
    )


def _unapplied(workspace: Workspace, state: State, reported: set[str], followed: dict[str, str]) -> Iterator[Problem]:
    for root, assets in state.held_in.items():
        reported.update(assets)
        message = "deletions that were made in the repository outside syncd are held"
        yield Problem(root, "incoming-deletions-held", message, "run `syncd restore` or `syncd accept --all`")
    for path, change in unapplied(workspace, state).items():
        placed, line = workspace.layout.owner(path), (path, *parents(path))
        waits = change.new is not None and not followed.keys().isdisjoint(line)
        if placed and not waits and reported.isdisjoint(line) and workspace.rules(placed).covers(placed.inner(path)):
            yield Problem(path, "not-applied", "the snapshot has another version than this disk", _REMEDY)


def _uncovered(workspace: Workspace, state: State, given: Given | None) -> Iterator[Problem]:
    paths = [root.path for root in undiscovered(workspace)]
    paths += [
        path for path in ((given.memory, *given.skills) if given else ()) if path and not covering_root(workspace, path)
    ]
    for path in dict.fromkeys(paths):
        yield Problem(workspace.places.tilde(path), UNSAVED, "it has never been backed up", _REMEDY)
    for each in state.displaced:
        if (local := displaced.location(each, workspace.places.displaced)) and not holds(local, each.seen):
            yield Problem(each.path, UNSAVED, "written to while it was being replaced", _REMEDY)
