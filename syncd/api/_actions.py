"""Changes that a person sees first: `plan_action`, then `apply_action`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from syncd.api._history import ChangedFile, FileDiff
from syncd.model import Problem


@dataclass(frozen=True)
class Action:
    kind: Literal["rollback", "resolve", "accept", "put-back", "forget", "share", "unshare", "update", "undo"]
    target: str = ""
    """Taken exactly: a path in the backup, a commit, a skill's name to share, or a source's name."""
    at: str = ""
    """The commit to roll back to, or the source's commit that was reviewed."""
    choice: str = ""
    """How a conflict is settled: keep, other, both or edit."""
    text: str = ""
    """The edited file, or the entry to forget."""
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


@dataclass
class ActionResult:
    summary: str
    files: list[ChangedFile]
    problems: list[Problem]
    notes: list[Problem]
    undo: Action | None
    """None if nothing was changed."""
