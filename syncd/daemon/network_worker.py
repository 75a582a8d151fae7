"""The daemon's second thread: it serves the remote and sends errands to the others, so no commit waits for any."""

from __future__ import annotations

import contextlib
import math
import os
import threading
import time
from collections.abc import Callable

from syncd.codes import Code
from syncd.daemon import pacing
from syncd.daemon.logs import Changes, log
from syncd.daemon.rounds import describe, refresh
from syncd.daemon.timers import Job
from syncd.engine.destination_status import Standing, copy_of
from syncd.errors import SyncdError
from syncd.model import Outcome, Report, Verdict
from syncd.roots.given import Given
from syncd.state.alerts import Topic
from syncd.sync import alerts, machines
from syncd.sync.cycle import Cycle
from syncd.sync.housekeeping import tidy_store
from syncd.sync.lanes import Lanes
from syncd.sync.proof import Target
from syncd.sync.targets import Remote
from syncd.sync.visits import Errands, has_timed_out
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
        self._lanes = Lanes(self._signal)
        self._sending: Cycle | None = None
        """The round's cycle, for as long as the remote may be keeping it."""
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
            self._signal.notify_all()

    def announce_commit(self, *, now: bool) -> None:
        """If the remote is keeping this thread, the other targets get the commit without it."""
        self.request(now=now)
        with self._signal:
            if self._sending:
                self._sending.send_early(self._lanes)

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
                if report := self._round(jobs, is_last=stopping):
                    self._errors.log([outcome.error for outcome in report.destinations if outcome.error])
                    public = [note for note in report.notes if note.code == Code.PUBLIC_REMOTE]
                    self._notes.log(self._workspace.notes + public)
                    alerts.of_caller(self._workspace, Topic.DAEMON)
            except Exception as error:
                report = Report(Verdict.FAIL, problems=[describe(error)])
                self._errors.log(report.problems)
                alerts.of_run(self._workspace.places, Topic.DAEMON, report.problems[0].code)
                with contextlib.suppress(SyncdError):  # a busy lock must not end this thread
                    machines.record(self._workspace, report, None)
                self._next_poll, self._retries = time.monotonic() + min(self._poll, 30), {}
            self._sending = None
            self._workspace.store.close()
            if stopping:
                return
            if report:
                self._on_report(report)

    def _due(self) -> float:
        if self._now_wanted or self._stopping:
            return 0
        if self._push_wanted:
            return max(self._spacing.next_allowed(), 0)
        retries = (when for target, (_, when) in self._retries.copy().items() if not self._lanes.is_busy(target))
        return min((self._next_poll, *retries))

    def _round(self, jobs: set[Job], *, is_last: bool) -> Report | None:
        """None if the next round falls due while a target has yet to answer. That round takes the answer."""
        workspace, deep = self._workspace, Job.DRILL in jobs
        refresh(workspace, self._given)
        cycle = Cycle(workspace, TaskNarrator(workspace), deep=deep, learn=self._learn)
        is_thorough = deep or Job.BACKUP in jobs
        if not is_thorough:
            cycle.recall = self._recall
        # The main thread saves what changes. While it fails, a verdict needs a look of its own.
        focus = None if is_thorough or workspace.files.daemon.read().error else ()
        cycle.save(focus, rehash=focus is None and cycle.is_drilling())

        def wait(errands: Errands) -> bool:
            self._sending, self.delivered = None, cycle.saved.commit
            with self._signal:
                targets = {*cycle.outcomes, *errands}
                self._retries = {target: retry for target, retry in self._retries.items() if target in targets}
            self._plan(pushed=cycle.pushed, arrived=cycle.arrived)
            silent = {target: last for target in errands if has_timed_out(last := self._last.get(target)) and last}
            awaited = [errand for target, errand in errands.items() if target not in silent]
            cycle.outcomes |= silent
            return self._lanes.wait(awaited, (lambda: math.inf) if is_last else self._due)

        self._sending = cycle
        is_served = cycle.serve(self._lanes, wait)
        if cycle.saved.applied:
            log.info("applied %d changes from other machines", len(cycle.saved.applied))
        report, telling = cycle.conclude(self._lanes) if is_served else (None, [])
        if is_last:
            self._lanes.wait(telling)
        self._keep_house(jobs)
        return report

    def _recall(self, target: Target, commit: str | None) -> Outcome | None:
        """A failure stands until its retry is due, and a proof for as long as `status` would rely on it."""
        last = self._last.get(target)
        if retry := self._retries.get(target):
            return last if time.monotonic() < retry[1] else None
        if not last or last.error or isinstance(target, Remote) or target.is_drill_due():
            return None
        if target.address and target.workspace.deadline_of(target.address).was_silent:
            return None
        copy = copy_of(target, commit)
        return last if copy.standing is Standing.CURRENT and (target.address or copy.commit == commit) else None

    def _learn(self, target: Target, outcome: Outcome) -> None:
        """No round waits for a target that has timed out, so its return needs a round of its own."""
        with self._signal:
            if has_timed_out(self._last.get(target)) and not has_timed_out(outcome) and not isinstance(target, Remote):
                self.request(now=True)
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
        self._next_poll = now + (
            interval if remote and not self._workspace.disks.is_near(remote.location) else _LOCAL_POLL
        )

    def _keep_house(self, jobs: set[Job]) -> None:
        if Job.REPACK in jobs and not tidy_store(self._workspace, fully=True):
            jobs.discard(Job.REPACK)
            with self._signal:
                self._jobs.add(Job.REPACK)
        for job in jobs:
            log.info("ran the scheduled %s", job)
            self._on_job(job)
