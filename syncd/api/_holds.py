"""Conflicts and holds."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

from syncd.api._history import FileDiff, kind_of
from syncd.api._shared import enter, open_for, open_workspace, without_passwords
from syncd.model import GITLINK, Changes, Problem, blob_id, is_within
from syncd.places import Places
from syncd.progress import Progress

if TYPE_CHECKING:
    from syncd.store.trees import Objects

_MOST_FILES = 20


@dataclass
class ConflictInfo:
    path: str
    reason: str
    detail: str
    machine: str
    stored_at: str
    diff: str
    """From the current version to the one that is set aside."""
    version: str
    """A digest of all sides at this path, for `Action.seen`."""
    current: str | None
    """None if it is binary or deleted."""
    other: str | None
    is_deleted: bool
    combined: str | None
    """The text that an edit starts from. None if the sides cannot be combined, or edited as plain text."""
    choices: list[str]
    """Those of keep, other, both and edit that can work."""


@dataclass
class HoldInfo:
    path: str
    code: str
    message: str
    remedy: str
    line: int | None
    version: str
    """A digest of what is held, for `Action.seen`. It also tells apart two holds of one path."""
    files: list[FileDiff]
    """From the saved version to what is held. Secrets are redacted."""
    more: int
    """The number of further files."""
    can_accept: bool
    can_put_back: bool


@dataclass
class ResolveResult:
    resolved: list[str]
    problems: list[Problem]


@dataclass
class ReleasedHold:
    path: str
    code: str


@dataclass
class AcceptResult:
    accepted: list[ReleasedHold]


def conflicts(*, places: Places | None = None, progress: Progress | None = None) -> list[ConflictInfo]:
    """The conflicts that wait to be settled."""
    listed = _conflicts(places := enter(places), progress)
    return listed + (_conflicts(places.local, progress) if places.has_local() else [])


def _conflicts(places: Places, progress: Progress | None) -> list[ConflictInfo]:
    from syncd.engine import conflicts as engine
    from syncd.engine.diffs import unified
    from syncd.merge.encoding import as_text

    listed = []
    with open_workspace(places, progress, create=False) as workspace:
        store, state = workspace.store, workspace.store.peek()
        for _, group in itertools.groupby(engine.conflicts(workspace, state), lambda each: each.aside.path):
            first = engine.foremost(found := list(group))
            choices, combined = engine.options(workspace, state, first)
            for conflict in found:
                aside, is_due = conflict.aside, conflict in first
                current, other = (
                    store.read(conflict.current.sha) if conflict.current else b"",
                    store.read(aside.version.sha),
                )
                listed.append(
                    ConflictInfo(
                        path=aside.path,
                        reason=aside.reason.value,
                        detail=aside.detail,
                        machine=conflict.machine,
                        stored_at=f"{conflict.folder}/version",
                        diff="\n".join(unified(current, other, "current (--keep)", "set aside (--other)")),
                        version=engine.version_of(found),
                        current=as_text(current) if conflict.current else None,
                        other=as_text(other),
                        is_deleted=not conflict.current,
                        combined=combined if is_due else None,
                        choices=[choice.value for choice in choices if is_due],
                    )
                )
    return listed


def holds(*, places: Places | None = None, progress: Progress | None = None) -> list[HoldInfo]:
    """What waits for a person's word on this machine. It takes no lock, and changes nothing."""
    from syncd.engine.actions.held import held_in
    from syncd.sync.unsaved import preview

    listed = []
    with open_workspace(places, progress, create=False) as workspace:
        state = workspace.store.peek()
        observed, plan = preview(workspace, state)
        for held in held_in(workspace, state, observed, plan):
            problem, shown = without_secrets(held.problem), dict(sorted(held.changes.items())[:_MOST_FILES])
            listed.append(
                HoldInfo(
                    path=problem.path,
                    code=problem.code.value,
                    message=problem.message,
                    remedy=problem.remedy,
                    line=problem.line,
                    version=held.version,
                    files=diffs_of(observed.contents, shown),
                    more=len(held.changes) - len(shown),
                    can_accept=held.can_accept,
                    can_put_back=held.can_put_back,
                )
            )
    return listed


def diffs_of(objects: Objects, changes: Changes) -> list[FileDiff]:
    from syncd.checks.names import redact_name
    from syncd.engine.diffs import file_diff

    found = []
    for path, change in changes.items():
        old, new = (objects.read(each.sha) if each and each.mode != GITLINK else b"" for each in change)
        is_read = bool(new) or not change.new or change.new.sha == blob_id(b"")  # a preview keeps only so much
        lines = file_diff(name := redact_name(path), change, old, new if is_read else None)
        found.append(FileDiff(name, kind_of(change), "\n".join(lines)))
    return found


def without_secrets(problem: Problem) -> Problem:
    """A file's name may be what it is held for."""
    from syncd.checks.secrets import redact

    (clean,) = without_passwords([problem])
    return replace(clean, path=redact(clean.path), message=redact(clean.message), remedy=redact(clean.remedy))


def resolve(
    target: str,
    choice: Literal["keep", "other", "both", "edit"],
    *,
    edit: Callable[[str, bytes], bytes] | None = None,
    places: Places | None = None,
    progress: Progress | None = None,
) -> ResolveResult:
    """Settles every conflict at or under the target. `edit` gets a path and both versions combined."""
    import syncd.engine.conflicts

    chosen = syncd.engine.conflicts.Choice(choice)
    if choice == "edit" and edit is None:
        raise ValueError("the choice 'edit' needs the callback edit")
    with open_for(target, places, progress) as workspace:
        paths, saved = syncd.engine.conflicts.resolve(workspace, target, chosen, edit or (lambda path, data: data))
    problems = [problem for problem in saved.problems if any(is_within(path, problem.path) for path in paths)]
    return ResolveResult(paths, without_passwords(problems))


def accept(
    target: str,
    *,
    confirm_secret: Callable[[Problem], bool] | None = None,
    places: Places | None = None,
    progress: Progress | None = None,
) -> AcceptResult:
    """Releases the hold on a target. A secret is released only if `confirm_secret` agrees."""
    if not target:
        raise ValueError("name a target, or call accept_all")
    return _accept(target, confirm_secret, places, progress)


def accept_all(*, places: Places | None = None, progress: Progress | None = None) -> AcceptResult:
    """Releases all held deletions and broken skills, but no secret, link or missing root."""
    return _accept(None, None, places, progress)


def _accept(
    target: str | None, confirm: Callable[[Problem], bool] | None, places: Places | None, progress: Progress | None
) -> AcceptResult:
    import syncd.engine.holds

    with open_workspace(places, progress) as workspace:
        released = syncd.engine.holds.accept(workspace, target, confirm or (lambda secret: False))
    return AcceptResult([ReleasedHold(hold.path, hold.code) for hold in released])
