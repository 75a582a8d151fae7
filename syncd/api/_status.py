"""`status` and `retire`."""

from __future__ import annotations

import datetime
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from syncd.api._report import RootInfo, root_info
from syncd.api._shared import items_of, open_workspace, without_passwords
from syncd.errors import SyncdError, problem_of
from syncd.model import Problem, Role, Verdict
from syncd.places import Places, current_folder
from syncd.progress import Progress
from syncd.text import hide_passwords

if TYPE_CHECKING:
    from syncd.engine.status import Overview
    from syncd.sync.machines import MachineStatus

_QUIET_SECONDS = 3 * 86400


@dataclass
class RootSummary(RootInfo):
    files: int
    skills: int
    unsaved: int
    problems: int


@dataclass
class ProjectSummary:
    id: str
    identity: str
    path: Path | None
    """None while the project is not on this machine."""
    roots: list[str]


@dataclass
class DestinationSummary:
    name: str
    location: str
    role: Role
    standing: Literal["current", "unconfirmed", "behind", "failed"]
    commit: str | None
    confirmed: float | None
    last_drill: float | None
    error: str | None


@dataclass
class MachineSummary:
    name: str
    id: str
    verdict: Verdict
    time: float
    this_machine: bool
    quiet: bool


@dataclass
class DaemonSummary:
    running: bool
    pid: int | None
    started: float | None
    mode: str | None


@dataclass
class DaySummary:
    date: datetime.date
    commits: int
    verdict: Verdict | None


@dataclass
class Status:
    safe: bool
    """Whether every destination holds all that is on this machine. There may still be warnings."""
    safety: Literal["safe", "this-machine-only", "unconfirmed", "partly-safe", "not-safe"]
    verdict: Verdict
    """What `verify` would say, if the destinations are as they were last seen."""
    headline: str
    warnings: list[str]
    commit: str | None
    committed: float | None
    roots: list[RootSummary]
    projects: list[ProjectSummary]
    destinations: list[DestinationSummary]
    machines: list[MachineSummary]
    daemon: DaemonSummary
    days: list[DaySummary]
    unsaved: list[Problem]
    problems: list[Problem]
    notes: list[Problem]
    next: list[str]


@dataclass
class MachineInfo:
    name: str
    id: str


@dataclass
class RetireResult:
    retired: MachineInfo


@dataclass
class RetireManyResult:
    retired: list[MachineInfo]


def status(*, places: Places | None = None, progress: Progress | None = None) -> Status:
    """Says whether everything is safe, offline. Whatever stops it from looking is a problem, not an error."""
    from syncd.engine.status import Overview, overview
    from syncd.roots.given import Given

    try:
        with open_workspace(places, progress, create=False) as workspace:
            found = overview(workspace, Given.read(workspace.places), current_folder())
    except (SyncdError, OSError) as error:
        found = Overview(time.time(), problems=[problem_of(error)])
    return _status(found)


def retire(machine: str, *, places: Places | None = None, progress: Progress | None = None) -> RetireResult:
    """Takes another machine, given by name or id, off the list. No file is deleted."""
    from syncd.engine import retiring

    with open_workspace(places, progress) as workspace:
        retired = retiring.retire(workspace, machine)
    return RetireResult(MachineInfo(retired.name, retired.id))


def retire_many(
    machines: str | Sequence[str] = (),
    *,
    silent: str | None = None,
    confirm: Callable[[list[MachineSummary]], bool] | None = None,
    places: Places | None = None,
    progress: Progress | None = None,
) -> RetireManyResult:
    """Retires the machines named, and with `silent`, such as `30d`, all that have not been heard from for so long.

    `confirm` is asked about the silent ones. If it says no, or a name is wrong, that is an error and nothing changes.
    """
    from syncd.engine import retiring

    def ask(found: list[MachineStatus]) -> bool:
        return confirm is None or confirm([_machine(each, time.time()) for each in found])

    with open_workspace(places, progress) as workspace:
        retired = retiring.retire_many(workspace, items_of(machines), silent, ask)
    return RetireManyResult([MachineInfo(each.name, each.id) for each in retired])


def _machine(each: MachineStatus, now: float) -> MachineSummary:
    return MachineSummary(each.name, each.id, each.verdict, each.time, each.is_here, now - each.time > _QUIET_SECONDS)


def _status(found: Overview) -> Status:
    from syncd.engine.headline import headline, next_step, warnings

    step = next_step(found)
    return Status(
        safe=found.safety.value == "safe",
        safety=found.safety.value,
        verdict=found.verdict,
        headline=hide_passwords(headline(found)),
        warnings=[hide_passwords(warning) for warning in warnings(found)],
        commit=found.commit,
        committed=found.committed,
        roots=[
            RootSummary(
                **vars(root_info(each.root)),
                files=each.files,
                skills=each.skills,
                unsaved=each.unsaved,
                problems=each.problems,
            )
            for each in found.roots
        ],
        projects=[ProjectSummary(each.id, each.identity, each.path, list(each.roots)) for each in found.projects],
        destinations=[
            DestinationSummary(
                name=copy.name,
                location=hide_passwords(copy.address.location),
                role=copy.address.role,
                standing=copy.standing.value,
                commit=copy.commit,
                confirmed=copy.confirmed,
                last_drill=copy.drilled,
                error=hide_passwords(copy.error.message) if copy.error else None,
            )
            for copy in found.copies
            if copy.address
        ],
        machines=[_machine(each, found.now) for each in found.machines],
        daemon=DaemonSummary(found.daemon.running, found.daemon.pid, found.daemon.started, found.daemon.mode),
        days=[DaySummary(day.date, day.commits, day.verdict) for day in found.days],
        unsaved=without_passwords(found.unsaved),
        problems=without_passwords(found.all_problems),
        notes=without_passwords(found.notes),
        next=[step] if step else [],
    )
