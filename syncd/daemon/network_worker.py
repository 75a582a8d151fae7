"""The daemon's second thread: everything that can hang, so that a commit never waits for it."""

from __future__ import annotations

import math
import os
import threading
import time
from collections.abc import Callable

from syncd.daemon import pacing
from syncd.daemon.logs import Changes, log
from syncd.daemon.rounds import describe, refresh
from syncd.daemon.timers import Job
from syncd.engine.backup import delivery_for
from syncd.model import Address, Outcome, Report, Role, Verdict
from syncd.roots.given import Given
from syncd.store import upkeep
from syncd.sync import targets as proof
from syncd.sync.cycle import route
from syncd.sync.housekeeping import tidy_store
from syncd.sync.save import save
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
        self._retries: dict[Address | None, tuple[int, float]] = {}
        """Per destination that fails: how often it has, and when to try again."""
        self._proved: dict[Address | None, tuple[str | None, Outcome]] = {}
        self._errors = Changes("problem")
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
            except Exception as error:
                report = Report(Verdict.FAIL, problems=[describe(error)])
                self._errors.log(report.problems)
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
        thorough = deep or Job.BACKUP in jobs
        refresh(workspace, self._given)
        delivery = delivery_for(workspace, save(workspace, None, None if thorough else (), rehash=deep))
        delivery.deep = deep
        addresses = route(workspace)
        self._retries = {address: retry for address, retry in self._retries.items() if address in addresses}
        for address in addresses:
            if thorough or self._needs_visit(address, delivery.saved.commit):
                delivery.visit(address)
                self._learn(address, delivery.saved.commit, delivery.outcomes.get(address))
            elif address in self._proved:
                delivery.outcomes[address] = self._proved[address][1]
        self.delivered = delivery.saved.commit
        self._plan(pushed=delivery.pushed, arrived=delivery.arrived)
        if delivery.saved.applied:
            log.info("applied %d changes from other machines", len(delivery.saved.applied))
        report = delivery.conclude()
        self._keep_house(jobs)
        return report

    def _needs_visit(self, address: Address | None, commit: str | None) -> bool:
        if address in self._retries:
            return time.monotonic() >= self._retries[address][1]
        is_remote = address is not None and address.role is Role.REMOTE
        last = self._proved.get(address)
        is_behind = last is None or last[0] != commit or last[1].error is not None
        return is_remote or is_behind or proof.drill_is_due(self._workspace, address)

    def _learn(self, address: Address | None, commit: str | None, outcome: Outcome | None) -> None:
        if outcome:
            self._proved[address] = (commit, outcome)
        if outcome and outcome.error:
            failures = self._retries.get(address, (0, 0))[0] + 1
            self._retries[address] = (failures, time.monotonic() + pacing.backoff(failures))
        else:
            self._retries.pop(address, None)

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
        fully = Job.REPACK in jobs
        if (jobs or upkeep.is_untidy(self._workspace.store)) and not tidy_store(self._workspace, fully=fully):
            jobs.discard(Job.REPACK)
        for job in jobs:
            log.info("ran the scheduled %s", job)
            self._on_job(job)
