"""The local half of the cycle: scan, check, commit, apply."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from syncd.model import Problem
from syncd.state.sync import State
from syncd.store import records
from syncd.sync.arrivals import apply_main
from syncd.sync.intake import Release
from syncd.sync.late_writes import merge_late_writes
from syncd.sync.observe import NO_RELEASE, survey
from syncd.sync.projects import follow_projects
from syncd.sync.snapshot import commit_survey, unapplied
from syncd.sync.writing import recover
from syncd.workspace import Workspace

if TYPE_CHECKING:
    from syncd.summaries.message import Summary

_PASSES = 5


@dataclass
class Saved:
    commit: str | None = None
    has_files: bool = False
    files: int = 0
    """Like `bytes` and `followed`, it covers all roots only if `is_whole`."""
    bytes: int = 0
    followed: dict[str, str] = field(default_factory=dict)
    is_whole: bool = False
    committed: bool = False
    """Whether changes to the user's files made a commit."""
    applied: set[str] = field(default_factory=set)
    problems: list[Problem] = field(default_factory=list)
    notes: list[Problem] = field(default_factory=list)


def save(
    workspace: Workspace, summary: Summary | None = None, focus: Collection[str] | None = None, *, rehash: bool = False
) -> Saved:
    with workspace.locked() as state:
        return settle(workspace, state, summary, focus, rehash=rehash)


def settle(
    workspace: Workspace,
    state: State,
    summary: Summary | None = None,
    focus: Collection[str] | None = None,
    *,
    rehash: bool = False,
    release: Release = NO_RELEASE,
) -> Saved:
    """Makes disk and `main` agree, under the lock. Whatever it writes, it reads back in a further pass."""
    store, saved = workspace.store, Saved()
    records.check_format(store, store.tree_of(state.head))
    recover(workspace, state)
    follow_projects(workspace, state)
    for _ in range(_PASSES):
        stranded = merge_late_writes(workspace, state)
        if focus is not None:
            focus = {*focus, *unapplied(workspace, state)}
        surveyed = survey(workspace, state, focus, keep=True, rehash=rehash, release=release)
        saved.committed |= commit_survey(workspace, state, surveyed, None if saved.committed else summary)
        found = surveyed.found
        written = apply_main(workspace, state, found, release)
        saved.files, saved.bytes, saved.is_whole = found.files, found.bytes, surveyed.is_whole
        saved.followed |= found.followed
        saved.applied.update(written.applied)
        saved.problems = stranded + found.problems + written.problems
        saved.notes = list(dict.fromkeys(saved.notes + found.notes + written.notes))
        if not written.applied and not written.surprises:
            break
        focus, rehash = None if focus is None else written.applied, False
    remedy = "run the command again"
    saved.problems += [Problem(path, "busy", "not written: it keeps changing", remedy) for path in written.surprises]
    saved.commit, saved.has_files = state.head, has_files(workspace, state)
    return saved


def has_files(workspace: Workspace, state: State) -> bool:
    return any(workspace.store.trees.get(state.base, placed.prefix) for placed in workspace.layout.roots)
