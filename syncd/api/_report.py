"""The result of every operation that ends with a verdict."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from syncd.api._shared import without_passwords
from syncd.model import Depth, Kind, Moved, Outcome, Problem, Report, Root, Scope, Verdict
from syncd.text import hide_passwords


@dataclass
class RootInfo:
    name: str
    path: Path
    kind: Kind
    scope: Scope


@dataclass
class DestinationResult:
    name: str
    verdict: Verdict
    """OK if it holds the snapshot, or else FAIL."""
    depth: Depth | None
    error: str | None
    last_drill: float | None
    this_machine_only: bool


@dataclass
class ChangedAsset:
    """A skill, or a file outside any skill."""

    path: str
    change: Literal["added", "changed", "deleted"]
    is_skill: bool


@dataclass
class ArrivedAsset(ChangedAsset):
    machine: str | None
    """Where the change was made, if that is known. An asset that several machines changed is listed for each."""
    is_here: bool
    """False if its root has no place on this machine, so that only the store got it."""


@dataclass
class BackupResult:
    verdict: Verdict
    commit: str | None
    files: int
    bytes: int
    roots: list[RootInfo]
    destinations: list[DestinationResult]
    problems: list[Problem]
    """Those of this machine, then one for each destination that has an error."""
    notes: list[Problem]
    next: list[str]
    saved: list[ChangedAsset] = field(default_factory=list, kw_only=True)
    sent: list[ChangedAsset] = field(default_factory=list, kw_only=True)
    """What was saved earlier, and reached the remote only now."""
    arrived: list[ArrivedAsset] = field(default_factory=list, kw_only=True)
    written: list[ChangedAsset] = field(default_factory=list, kw_only=True)
    """What a restore with no source put back."""
    new_roots: list[str] = field(default_factory=list, kw_only=True)
    dry_run: bool = field(default=False, kw_only=True)
    """If so, the rest says what a sync would do, and the verdict only whether something would stand in its way."""

    @property
    def local_problems(self) -> list[Problem]:
        """The problems, less those of the destinations."""
        return self.problems[: len(self.problems) - sum(each.error is not None for each in self.destinations)]


def root_info(root: Root) -> RootInfo:
    return RootInfo(root.name, root.path, root.kind, root.scope)


def backup_result(report: Report) -> BackupResult:
    return BackupResult(
        verdict=report.verdict,
        commit=report.commit,
        files=report.files,
        bytes=report.bytes,
        roots=[root_info(root) for root in report.roots],
        destinations=[_destination(outcome) for outcome in report.destinations],
        problems=without_passwords(report.all_problems),
        notes=without_passwords(report.notes),
        next=[hide_passwords(step) for step in report.next_steps],
        saved=_assets(report.news.saved),
        sent=_assets(report.news.sent),
        arrived=[ArrivedAsset(*each) for each in report.news.arrived],
        written=_assets(report.news.written),
        new_roots=list(report.news.new_roots),
        dry_run=report.news.dry_run,
    )


def _assets(moved: Iterable[Moved]) -> list[ChangedAsset]:
    return [ChangedAsset(each.path, each.change, each.is_skill) for each in moved]


def _destination(outcome: Outcome) -> DestinationResult:
    return DestinationResult(
        name=outcome.name,
        verdict=Verdict.OK if outcome.holds_snapshot else Verdict.FAIL,
        depth=outcome.depth,
        error=hide_passwords(outcome.error.message) if outcome.error else None,
        last_drill=outcome.last_drill,
        this_machine_only=outcome.this_machine_only,
    )
