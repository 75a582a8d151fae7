"""The result of every operation that ends with a verdict."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from syncd.api._shared import without_passwords
from syncd.model import Depth, Kind, Outcome, Problem, Report, Root, Scope, Verdict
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
    )


def _destination(outcome: Outcome) -> DestinationResult:
    return DestinationResult(
        name=outcome.name,
        verdict=Verdict.OK if outcome.holds_snapshot else Verdict.FAIL,
        depth=outcome.depth,
        error=hide_passwords(outcome.error.message) if outcome.error else None,
        last_drill=outcome.last_drill,
        this_machine_only=outcome.this_machine_only,
    )
