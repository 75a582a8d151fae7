"""The daily backup, the weekly drill and repacking. A run that was missed is made up."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable
from datetime import datetime
from enum import StrEnum

import schedule

from syncd.state.file import Cache, fields_of
from syncd.state.kinds import LastRuns

_DAY = 86400


class Job(StrEnum):
    BACKUP = "backup"
    DRILL = "drill"
    REPACK = "repack"

    @property
    def days(self) -> int:
        return 1 if self is Job.BACKUP else 7


class Timers:
    """`request` only asks another thread, so no job can raise here and starve the others."""

    def __init__(self, file: Cache[LastRuns], request: Callable[[Job], None]) -> None:
        self._file, self._scheduler = file, schedule.Scheduler()
        now, done = time.time(), fields_of(file.read())
        for job in Job:
            timer = self._scheduler.every(job.days).days.do(request, job)
            timer.next_run = datetime.fromtimestamp(min(done[job] or now, now) + job.days * _DAY)
        with contextlib.suppress(OSError):
            file.update(**{job.value: now for job in Job if done[job] is None})

    def run_pending(self) -> None:
        for timer in self._scheduler.jobs:
            # After the clock is set back, schedule would wait for it to catch up.
            if timer.next_run and timer.next_run.timestamp() - time.time() > timer.interval * _DAY + 7200:
                timer.next_run = datetime.now()
        self._scheduler.run_pending()

    def finished(self, job: Job) -> None:
        self._file.update(**{job.value: time.time()})
