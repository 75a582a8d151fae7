"""Answers "is everything safe?" from the disk and from what this machine remembers. No lock, no network."""

from __future__ import annotations

import functools
import time
from collections import Counter
from dataclasses import dataclass, field
from datetime import date, timedelta
from enum import StrEnum
from pathlib import Path

from syncd import locks
from syncd.codes import Code
from syncd.engine.destination_status import BRIEFLY, Copy, Standing, copy_of, one_disk_notes
from syncd.engine.prepare import take_folders, unsaved_from
from syncd.errors import SyncdError, problem_of
from syncd.files.access import unwritable
from syncd.model import SKILL_FILE, Kind, Problem, Root, Verdict
from syncd.roots.given import Given
from syncd.roots.projects import ProjectPlace, describe_projects
from syncd.roots.uncovered import uncovered_notes
from syncd.sources import local
from syncd.store import queries, records
from syncd.store.commits import read_commit
from syncd.sync import machines
from syncd.sync.late_summaries import still_unsaved, unsaved_summaries
from syncd.sync.left_out import left_out_notes
from syncd.sync.machines import MachineStatus
from syncd.sync.report import NOTHING, build_report
from syncd.sync.targets import targets_of
from syncd.tasks.ledger_notes import ledger_notes
from syncd.workspace import Workspace

DAYS = 14


class Safety(StrEnum):
    SAFE = "safe"
    LOCAL = "this-machine-only"
    UNCONFIRMED = "unconfirmed"
    PARTLY = "partly-safe"
    UNSAFE = "not-safe"


@dataclass(frozen=True)
class RootStatus:
    root: Root
    files: int
    skills: int
    unsaved: int
    problems: int


@dataclass(frozen=True)
class Daemon:
    running: bool = False
    pid: int | None = None
    started: float | None = None
    mode: str | None = None


@dataclass(frozen=True)
class Day:
    date: date
    commits: int
    verdict: Verdict | None


@dataclass(frozen=True)
class Overview:
    now: float
    commit: str | None = None
    committed: float | None = None
    has_files: bool = False
    roots: list[RootStatus] = field(default_factory=list)
    projects: list[ProjectPlace] = field(default_factory=list)
    copies: list[Copy] = field(default_factory=list)
    machines: list[MachineStatus] = field(default_factory=list)
    daemon: Daemon = Daemon()
    days: list[Day] = field(default_factory=list)
    unsaved: list[Problem] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    notes: list[Problem] = field(default_factory=list)
    verdict: Verdict = Verdict.FAIL
    """What `verify` would say, if the destinations are as they were last seen."""

    @property
    def all_problems(self) -> list[Problem]:
        return self.problems + [copy.error for copy in self.copies if copy.error]

    @property
    def safety(self) -> Safety:
        standings = {copy.standing for copy in self.copies}
        if not self.has_files or standings.isdisjoint((Standing.CURRENT, Standing.UNCONFIRMED)):
            return Safety.UNSAFE
        if self.unsaved or self.problems or not standings.isdisjoint((Standing.BEHIND, Standing.FAILED)):
            return Safety.PARTLY
        if Standing.UNCONFIRMED in standings:
            return Safety.UNCONFIRMED
        return Safety.SAFE if any(copy.is_elsewhere for copy in self.copies) else Safety.LOCAL


def overview(workspace: Workspace, given: Given, cwd: Path | None = None) -> Overview:
    take_folders(workspace, given, cwd)
    store, seen, now = workspace.store, unsaved_from(workspace, given, cwd), time.time()
    copies = {target: copy_of(target, seen.commit) for target in targets_of(workspace)}
    seen.problems += filter(None, (_summaries_problem(workspace, copy) for copy in copies.values()))
    store.close()  # drops the trees that were built only to be compared, which running git would write
    head = read_commit(store, seen.commit) if seen.commit else None
    tree = head.tree if head else None
    records.check_format(store, tree)
    report = build_report(workspace, seen, {target: copy.outcome for target, copy in copies.items()})
    unsaved = [problem for problem in seen.problems if problem.code == Code.UNSAVED]
    problems = [problem for problem in (*workspace.problems, *seen.problems) if problem.code != Code.UNSAVED]
    is_copied = head and any(copy.is_elsewhere for copy in copies.values())
    notes = [*report.notes, *(one_disk_notes(workspace) if is_copied else ())]
    notes += [*ledger_notes(workspace, tree), *uncovered_notes(workspace), *local.notes(workspace.places)]
    notes += left_out_notes(workspace, tree)
    for placed in workspace.layout.roots:
        if found := unwritable(placed):  # skills may be read-only on purpose, but memory never is
            (problems if placed.root.kind is Kind.MEMORY else notes).append(found)
    if not seen.has_files and not unsaved and not problems:
        problems.append(NOTHING)
    daemon, trouble = _daemon(workspace)
    return Overview(
        now,
        seen.commit,
        head.time if head else None,
        seen.has_files,
        _roots(workspace, seen.commit, unsaved, problems),
        describe_projects(workspace, tree),
        list(copies.values()),
        [*filter(None, [machines.this_machine(workspace)]), *machines.other_machines(workspace)],
        daemon,
        _days(workspace, seen.commit, now),
        unsaved,
        problems + trouble,
        list(dict.fromkeys(notes)),
        report.verdict,
    )


def _roots(workspace: Workspace, head: str | None, unsaved: list[Problem], problems: list[Problem]) -> list[RootStatus]:
    by_prefix, owner = workspace.layout.by_prefix, functools.cache(workspace.layout.owner)

    def by_root(paths: list[str]) -> Counter[str]:
        placed = (by_prefix.get(path) or owner(path.rpartition("/")[0]) for path in paths)
        return Counter(each.prefix for each in placed if each)

    paths = queries.paths_in(workspace.store, head) if head else []
    trees, main = workspace.store.trees, workspace.store.tree_of(head)
    of_skills = (placed.prefix for placed in workspace.layout.roots if placed.root.kind is Kind.SKILLS)
    linked = [link for prefix in of_skills for link in trees.links_in(main, prefix) if not link.endswith(".md")]
    skills = linked + [path for path in paths if path.endswith("/" + SKILL_FILE)]
    is_left_out = workspace.left_out.holds
    counts = (
        by_root([path for path in paths if not is_left_out(path)]),
        by_root([path for path in skills if not is_left_out(path)]),
        by_root([problem.path for problem in unsaved]),
        by_root([problem.path for problem in problems]),
    )
    return [RootStatus(placed.root, *(each[placed.prefix] for each in counts)) for placed in workspace.layout.roots]


def _summaries_problem(workspace: Workspace, copy: Copy) -> Problem | None:
    """Only the disk of a folder that has a backup and no error has just answered, and it may stop at any time."""
    try:
        path = unsaved_summaries(workspace, copy.address, BRIEFLY) if copy.commit and not copy.error else None
    except (SyncdError, OSError) as error:
        cause = problem_of(error)
        return Problem(copy.name, cause.code, "its summaries could not be read", "check that disk")
    return still_unsaved(path) if path else None


def _daemon(workspace: Workspace) -> tuple[Daemon, list[Problem]]:
    """Its file outlives the daemon, so only the lock says that it runs."""
    lock = workspace.places.daemon_lock
    if not lock.exists() or not locks.is_held(lock):
        return Daemon(), []
    known = workspace.files.daemon.read()
    daemon, error = Daemon(True, known.pid, known.started, known.mode), known.error
    return daemon, [Problem("daemon", Code.DAEMON_FAILING, error, "see `syncd service logs`")] if error else []


def _days(workspace: Workspace, head: str | None, now: float) -> list[Day]:
    if not head:
        return []
    times = queries.commit_times(workspace.store, head, now - (DAYS + 1) * 86400)
    commits = Counter(date.fromtimestamp(min(when, now)) for when in times)
    verdicts = machines.daily_verdicts(workspace)
    days = [date.fromtimestamp(now) - timedelta(days=back) for back in reversed(range(DAYS))]
    return [Day(day, commits[day], verdicts.get(day.isoformat())) for day in days]
