"""Stands between an action's plan and its commit, so that what is shown and what is done come from one place."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from syncd.engine.actions.undo import Way, keep_receipt
from syncd.engine.effect import Effect, unsaved_among
from syncd.engine.rollback import unwritten
from syncd.model import Changes, Findings, Problem
from syncd.store.trees import Objects
from syncd.sync.report import Saved
from syncd.workspace import Workspace

LOCAL = "local/"
"""Begins the id of a receipt in the store of local sources."""

F = TypeVar("F")


class Stopped(Exception):
    """Ends the command before its commit. It is no `SyncdError`, which an update would note down as its source's."""


class Words(NamedTuple):
    title: str
    steps: list[str]
    summary: str
    """For when it is done."""


@dataclass(frozen=True)
class Shown:
    title: str
    steps: list[str]
    summary: str
    changes: Changes
    problems: list[Problem]
    notes: list[Problem]
    seal: str | None


class Gate(Generic[F]):
    def __init__(self, seal: str | None, describe: Callable[[Objects, Changes], list[F]]) -> None:
        """With no seal it lets nothing through. `describe` is called while the contents are at hand."""
        self._seal, self._describe = seal, describe
        self.shown: Shown | None = None
        self.files: list[F] = []
        self.backup_files: list[F] = []
        self.receipt: str | None = None
        self.outcome = Findings()
        self._on_disk: list[str] = []

    def confirm(
        self,
        workspace: Workspace,
        effect: Effect,
        words: Words,
        *,
        differences: Changes | None = None,
        way: Way = Way.PLAIN,
        turns: int = 0,
        first_title: str | None = None,
    ) -> None:
        """`differences` are shown if nothing can be done."""
        seal = effect.seal
        steps = words.steps if seal else [] if effect.problems else ["There is nothing to change."]
        changes = effect.files if seal else differences or {}
        self.shown = Shown(words.title, steps, words.summary, changes, effect.problems, effect.notes, seal)
        if self._seal is None:
            self.files = self._describe(effect.objects, changes)
            self.backup_files = self._describe(effect.objects, effect.backup_files)
            raise Stopped
        if seal != self._seal:
            raise Stopped
        self.outcome = Findings(list(effect.problems), list(effect.notes))
        self._on_disk = list(effect.disk) if turns else []
        sha = keep_receipt(workspace, effect, first_title or words.title, way, turns)
        self.receipt = (LOCAL if workspace.places.is_local else "") + sha

    def conclude(self, workspace: Workspace, saved: Saved) -> None:
        """Keeps what the save after the action found wrong with its files. A hold that an undo wanted is no fault."""
        assert self.shown
        self.outcome.problems += unsaved_among(saved, self.shown.changes, but=self._on_disk)
        with workspace.locked() as state:
            self.outcome.problems += unwritten(
                workspace, state, saved, self.shown.changes.keys() - self._on_disk, "changed"
            )
