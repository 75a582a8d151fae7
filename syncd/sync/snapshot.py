"""Commits what a survey found."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from syncd.checks.brake import has_shrunk
from syncd.model import FILE, Aside, AsideReason, Changes, Entry, Problem
from syncd.state.sync import State
from syncd.store import records
from syncd.sync.commit import Edits, commit_tree, merge_onto, missing_root_records, set_aside
from syncd.sync.observe import Survey
from syncd.workspace import Workspace

if TYPE_CHECKING:
    from syncd.summaries.message import Summary


def unapplied(workspace: Workspace, state: State) -> Changes:
    """How `main` differs from the base, in this machine's roots."""
    trees, main = workspace.store.trees, workspace.store.tree_of(state.head)
    changes: Changes = {}
    for placed in workspace.layout.roots:
        changes |= trees.diff(state.base, main, placed.prefix)
    return changes


def commit_survey(workspace: Workspace, state: State, survey: Survey, summary: Summary | None) -> bool:
    """Merges the local changes onto `main` and moves the base with it. Says whether the user's files made a commit."""
    store, changes = workspace.store, survey.found.changes
    main = store.tree_of(state.head)
    edits = _broken_edits(workspace, main, survey.broken)
    if not changes and not edits:
        return False
    from syncd.sync import messages

    def joining(path: str) -> bool:
        placed = workspace.layout.owner(path)
        if placed and placed.preset.bundled:  # a skill that was left out while nobody had changed it
            return store.trees.get(state.base, path) is None
        return placed is not None and store.trees.get(state.base, placed.prefix) is None

    theirs = unapplied(workspace, state)
    if changes:
        edits |= merge_onto(workspace, changes, theirs, state.head, joining)
        edits |= set_aside(workspace, _stale_rewrites(workspace, state, changes))
        survey.found.notes += _shrunk(workspace, changes)
        message = messages.for_changes(workspace, state, changes, survey.renames, summary)
    else:
        skills = [aside.path.rpartition("/")[0] for aside in survey.broken]
        subject = f"Set aside a broken edit of {skills[0].rpartition('/')[2]}" if skills else "Drop a broken edit"
        message = messages.for_command(workspace, subject, skills)
    tree = store.trees.edit(main, edits)
    tree = store.trees.edit(tree, missing_root_records(workspace, tree))
    state.base = store.trees.edit(state.base, _base_edits(workspace, state, changes, tree, in_step=not theirs))
    if tree == main:
        return False
    commit_tree(workspace, state, tree, [state.head] if state.head else [], message)
    return bool(changes)


def _base_edits(workspace: Workspace, state: State, changes: Changes, tree: str | None, *, in_step: bool) -> Edits:
    """When there was nothing to merge with, the base can share the trees that were just built for `main`."""
    if not in_step:
        return {path: change.new for path, change in changes.items()}
    trees, prefixes = workspace.store.trees, workspace.layout.by_prefix
    return {prefix: new for prefix in prefixes if (new := trees.get(tree, prefix)) != trees.get(state.base, prefix)}


def _broken_edits(workspace: Workspace, main: str | None, broken: list[Aside]) -> Edits:
    """Every scan meets all of this machine's broken edits, so a record that it did not meet is settled."""
    wanted = {(aside.path, aside.version): aside for aside in broken}
    edits = Edits()
    for stored in records.asides(workspace.store, main):
        is_ours = stored.aside.reason is AsideReason.BROKEN and stored.machine_id == workspace.machine.id
        if is_ours and not wanted.pop((stored.aside.path, stored.aside.version), None):
            edits[stored.folder] = None
    return edits | set_aside(workspace, wanted.values())


def _stale_rewrites(workspace: Workspace, state: State, changes: Changes) -> Iterator[Aside]:
    """An agent that writes a file from a copy read before lines arrived drops them without knowing."""
    read = workspace.store.read
    for path in state.arrivals.keys() & changes.keys():
        from syncd.merge.stale import drops_arrivals

        *earlier, last = state.arrivals.pop(path)
        old, new = changes[path]
        if old and new and old.sha == last:
            stale = next((sha for sha in earlier if drops_arrivals(read(sha), read(last), read(new.sha))), None)
            if stale:
                detail = "a rewrite dropped lines that had just arrived from another machine"
                yield Aside(path, AsideReason.STALE_REWRITE, detail, old, Entry(FILE, stale))


def _shrunk(workspace: Workspace, changes: Changes) -> Iterator[Problem]:
    for path, (old, new) in changes.items():
        if old and new and workspace.layout.is_memory(path):
            before, after = (len(workspace.store.read(entry.sha)) for entry in (old, new))
            if has_shrunk(before, after):
                message = f"saved, but it shrank from {before:,} to {after:,} bytes"
                yield Problem(path, "memory-shrank", message, f"if that was not meant, run `syncd rollback {path}`")
