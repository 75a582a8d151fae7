"""Conflicts and holds."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from syncd.api._shared import enter, open_for, open_workspace, without_passwords
from syncd.model import Problem, is_within
from syncd.places import Places
from syncd.progress import Progress


@dataclass
class ConflictInfo:
    path: str
    reason: str
    detail: str
    machine: str
    stored_at: str
    diff: str
    """From the current version to the one that is set aside."""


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
    import syncd.engine.conflicts
    from syncd.engine.diffs import unified

    listed = []
    with open_workspace(places, progress, create=False) as workspace:
        store = workspace.store
        for conflict in syncd.engine.conflicts.conflicts(workspace, store.peek()):
            aside = conflict.aside
            current = store.read(conflict.current.sha) if conflict.current else b""
            lines = unified(current, store.read(aside.version.sha), "current (--keep)", "set aside (--other)")
            stored_at = f"{conflict.folder}/version"
            listed.append(
                ConflictInfo(
                    aside.path, aside.reason.value, aside.detail, conflict.machine, stored_at, "\n".join(lines)
                )
            )
    return listed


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
    from syncd.engine import holds

    with open_workspace(places, progress) as workspace:
        released = holds.accept(workspace, target, confirm or (lambda secret: False))
    return AcceptResult([ReleasedHold(hold.path, hold.code) for hold in released])
