"""The daemon's second thread: everything that can hang, so that a commit never waits for it."""

from __future__ import annotations

import contextlib
import math
import os
import threading
import time
from collections.abc import Callable

from syncd.daemon import pacing
from syncd.daemon.logs import Changes, log
from syncd.daemon.rounds import describe, refresh
from syncd.daemon.timers import Job
from syncd.engine.destination_status import Standing, copy_of
from syncd.errors import SyncdError
from syncd.model import Outcome, Report, Verdict
from syncd.roots.given import Given
from syncd.sync import machines
from syncd.sync.cycle import Cycle
from syncd.sync.housekeeping import tidy_store
from syncd.sync.proof import Target
from syncd.sync.targets import Remote
from syncd.tasks.narrator import TaskNarrator
from syncd.workspace import Workspace

_LOCAL_POLL = 300


class NetworkWorker(threading.Thread):
    def __init__(
        self,
        workspace: Workspace,
        given: Given,
        poll: float,
        on_report: Callable[[Report], None],
        on_job: Callable[[Job], None],
    ) -> None:
        super().__init__(name="network", daemon=True)
        self._workspace, self._given, self._poll = workspace, given, poll
        self._on_report, self._on_job = on_report, on_job
        self._signal = threading.Condition()
        self._push_wanted = self._now_wanted = self._stopping = False
        self._jobs: set[Job] = set()
        self._spacing, self._next_poll, self._active_until = pacing.Spacing(), 0.0, 0.0
        self._retries: dict[Target, tuple[int, float]] = {}
        """Per destination that fails: how often it has, and when to try again."""
        self._last: dict[Target, Outcome] = {}
        self._errors, self._notes = Changes("problem"), Changes("note")
        self.delivered: str | None = None
        """The commit that the last round ended with."""

    def request(self, *, now: bool = False, job: Job | None = None, stop: bool = False) -> None:
        """Asks for a round: when the spacing of pushes allows, or `now`."""
        with self._signal:
            self._push_wanted, self._now_wanted = True, self._now_wanted or now
            self._stopping |= stop
            self._jobs |= {job} if job else set()
            self._signal.notify()

    def forget_failures(self) -> None:
        """After a sleep or a change of config, what failed may well work."""
        self._retries = {}
        self.request(now=True)

    def run(self) -> None:
        while True:
            with self._signal:
                while (wait := self._due() - time.monotonic()) > 0:
                    self._signal.wait(wait)
                jobs, stopping = self._jobs, self._stopping
                self._jobs, self._push_wanted, self._now_wanted = set(), False, False
            try:
                report = self._round(jobs)
                self._errors.log([outcome.error for outcome in report.destinations if outcome.error])
                self._notes.log(self._workspace.notes)
            except Exception as error:
                report = Report(Verdict.FAIL, problems=[describe(error)])
                self._errors.log(report.problems)
                with contextlib.suppress(SyncdError):  # a busy lock must not end this thread
                    machines.record(self._workspace, report, {})
                self._next_poll, self._retries = time.monotonic() + min(self._poll, 30), {}
            self._workspace.store.close()
            if stopping:
                return
            self._on_report(report)

    def _due(self) -> float:
        if self._now_wanted or self._stopping:
            return 0
        if self._push_wanted:
            return max(self._spacing.next_allowed(), 0)
        return min((self._next_poll, *(when for _, when in list(self._retries.values()))))

    def _round(self, jobs: set[Job]) -> Report:
        workspace, deep = self._workspace, Job.DRILL in jobs
        refresh(workspace, self._given)
        cycle, recalled = Cycle(workspace, TaskNarrator(workspace), deep=deep), set()

        def recall(target: Target, commit: str | None) -> Outcome | None:
            if outcome := self._recall(target, commit):
                recalled.add(target)
            return outcome

        is_thorough = deep or Job.BACKUP in jobs
        if not is_thorough:
            cycle.recall = recall
        # The main thread saves what changes. While it fails, a verdict needs a look of its own.
        report = cycle.run(None if is_thorough or workspace.files.daemon.read().error else ())
        self._retries = {target: retry for target, retry in self._retries.items() if target in cycle.outcomes}
        for target in cycle.outcomes.keys() - recalled:
            self._learn(target, cycle.outcomes[target])
        self.delivered = cycle.saved.commit
        self._plan(pushed=cycle.pushed, arrived=cycle.arrived)
        if cycle.saved.applied:
            log.info("applied %d changes from other machines", len(cycle.saved.applied))
        self._keep_house(jobs)
        return report

    def _recall(self, target: Target, commit: str | None) -> Outcome | None:
        """A failure stands until its retry is due, and a proof for as long as `status` would rely on it."""
        last = self._last.get(target)
        if retry := self._retries.get(target):
            return last if time.monotonic() < retry[1] else None
        if not last or last.error or isinstance(target, Remote) or target.is_drill_due():
            return None
        copy = copy_of(target, commit)
        return last if copy.standing is Standing.CURRENT and (target.address or copy.commit == commit) else None

    def _learn(self, target: Target, outcome: Outcome) -> None:
        self._last[target] = outcome
        if outcome.error:
            failures = self._retries.get(target, (0, 0))[0] + 1
            self._retries[target] = (failures, time.monotonic() + pacing.backoff(failures))
        else:
            self._retries.pop(target, None)

    def _plan(self, *, pushed: bool, arrived: bool) -> None:
        now, remote = time.monotonic(), self._workspace.config.remote
        is_network = remote is not None and not os.path.isabs(remote.location)
        # With no destination each round audits the store, which is as little worth doing every second.
        if (pushed and is_network) or not self._workspace.destinations:
            self._spacing.spend(now)
        if arrived:
            self._active_until = now + pacing.ACTIVE_FOR
        interval = min(self._poll, pacing.ACTIVE_POLL if now < self._active_until else math.inf)
        self._next_poll = now + (interval if is_network else _LOCAL_POLL)

    def _keep_house(self, jobs: set[Job]) -> None:
        if Job.REPACK in jobs and not tidy_store(self._workspace, fully=True):
            jobs.discard(Job.REPACK)
        for job in jobs:
            log.info("ran the scheduled %s", job)
            self._on_job(job)
