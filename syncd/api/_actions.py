"""Changes that a person sees first: `plan_action`, then `apply_action`."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass, field
from typing import Literal

from syncd.api._history import ChangedFile, FileDiff, kind_of
from syncd.api._holds import diffs_of, without_secrets
from syncd.api._shared import open_for, open_workspace
from syncd.codes import Code
from syncd.engine.actions.gate import LOCAL, Gate, Stopped
from syncd.engine.actions.perform import Order, check, perform
from syncd.engine.effect import changed
from syncd.errors import SyncdError
from syncd.model import Changes, Exact, Problem
from syncd.places import Places
from syncd.progress import Progress
from syncd.store.trees import Objects

_MOST_FILES = 200
_OVERTAKEN = (Code.ENTANGLED, Code.NOTHING_TO_UNDO, Code.NO_CONFLICT, Code.NO_HOLD, Code.UNKNOWN_TARGET, Code.UNSAVED)
"""An action that has a seal had a plan, so these mean that something has changed since."""


@dataclass(frozen=True)
class Action:
    kind: Literal["rollback", "resolve", "accept", "put-back", "forget", "share", "unshare", "update", "undo"]
    target: str = ""
    """Taken exactly: a path in the backup, a commit, a skill's name to share, or a source's name."""
    at: str = ""
    """The commit to roll back to, the source's commit that was reviewed, or the number of the line to forget."""
    choice: str = ""
    """How a conflict is settled: keep, other, both or edit."""
    text: str = ""
    """The edited file, or the line to forget."""
    agent: str = ""
    """The one agent to share with, or to take from."""
    source: str = ""
    """The agent whose copy is shared, where copies differ."""
    seen: str = ""
    """The `version` of the conflict or hold, as it was shown."""


@dataclass
class ActionPlan:
    title: str
    steps: list[str]
    """What will happen, in sentences."""
    files: list[FileDiff]
    problems: list[Problem]
    notes: list[Problem]
    seal: str | None
    """A digest of all that the plan rests on. None if there is nothing that can be done."""
    backup_files: list[FileDiff] = field(default_factory=list)
    """Those of `files` that change otherwise in the backup than on this disk, with the backup's diff."""


@dataclass
class ActionResult:
    summary: str
    files: list[ChangedFile]
    problems: list[Problem]
    notes: list[Problem]
    undo: Action | None
    """None if nothing was changed."""


def plan_action(action: Action, *, places: Places | None = None, progress: Progress | None = None) -> ActionPlan:
    """What the action would do. It saves the disk first, and changes nothing else."""
    gate = Gate(None, _files)
    _run(action, gate, places, progress)
    shown = gate.shown
    assert shown
    problems, notes = _clean(shown.problems), _clean(shown.notes)
    return ActionPlan(shown.title, shown.steps, gate.files, problems, notes, shown.seal, gate.backup_files)


def apply_action(
    action: Action, seal: str, *, places: Places | None = None, progress: Progress | None = None
) -> ActionResult:
    """Does what the plan with this seal said. If the plan is now another, it raises `changed` and does nothing."""
    if not isinstance(seal, str) or not seal:
        raise SyncdError(Code.USAGE, "the action has no seal", "look at its plan first")
    gate = Gate(seal, lambda objects, changes: list[FileDiff]())
    try:
        _run(action, gate, places, progress)
    except SyncdError as error:
        if gate.shown or error.code not in _OVERTAKEN:
            raise
        raise changed(error.problem.path) from error
    shown = gate.shown
    if not shown or not gate.receipt:
        raise changed()
    files = [ChangedFile(path, kind_of(change)) for path, change in shown.changes.items()]
    undo = Action("undo", gate.receipt)
    return ActionResult(shown.summary, files, _clean(gate.outcome.problems), _clean(gate.outcome.notes), undo)


def _run(action: Action, gate: Gate[FileDiff], places: Places | None, progress: Progress | None) -> None:
    try:
        order = check(Order(**vars(action)))
        is_path = order.kind in ("rollback", "resolve", "forget")
        workspace = open_for(Exact(order.target) if is_path else None, places, progress)
        if order.kind == "undo" and order.target.startswith(LOCAL) and workspace.places.has_local():
            workspace = open_workspace(workspace.places.local, progress)
        with workspace, contextlib.suppress(Stopped):
            perform(workspace, order, gate)
    except SyncdError as error:
        raise SyncdError(**vars(without_secrets(error.problem))) from None
    if workspace.places.is_local and gate.receipt:
        from syncd.sources.local import give_links

        with open_workspace(places, progress, create=False) as workspace:
            gate.outcome.notes += give_links(workspace)


def _files(objects: Objects, changes: Changes) -> list[FileDiff]:
    """Past a limit a file is only named. What a browser would not show is spelt out."""
    from syncd.checks.risks import spelt_out

    items = list(changes.items())
    shown = diffs_of(objects, dict(items[:_MOST_FILES]))
    for each in shown:
        each.diff = spelt_out(each.diff)
    return shown + [FileDiff(path, kind_of(change), "") for path, change in items[_MOST_FILES:]]


def _clean(problems: list[Problem]) -> list[Problem]:
    return list(dict.fromkeys(map(without_secrets, problems)))
