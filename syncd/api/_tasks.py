"""Marks where a task starts and ends."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import IO

from syncd.api._report import BackupResult, backup_result
from syncd.api._shared import OPTIONAL, enter, items_of
from syncd.places import Places
from syncd.progress import Progress


@dataclass
class StartTaskResult:
    open: bool
    fresh: bool
    """Whether the other machines' changes came in before the wait was over."""


@dataclass
class FinishTaskResult(BackupResult):
    command_exit_code: int | None = field(default=None, metadata=OPTIONAL)


def start_task(*, places: Places | None = None) -> StartTaskResult:
    """Brings in the remote's changes, waiting 3 seconds at most, and opens a task in the current folder."""
    from syncd.state.git_version import require_git
    from syncd.tasks import jobs, open_tasks

    cwd, places = os.getcwd(), places or Places.find()
    require_git(places, remember=False)
    return StartTaskResult(True, jobs.start(places, open_tasks.key_for(None, "", cwd), cwd))


def finish_task(
    message: str | None = None,
    *,
    command: Sequence[str] = (),
    command_output: IO[str] | None = None,
    places: Places | None = None,
    progress: Progress | None = None,
) -> FinishTaskResult:
    """Saves and delivers the task's changes under `message`, which is recorded only if `command` exits 0."""
    from syncd.engine.task_done import task_done

    report, code = task_done(enter(places), progress, message or "", items_of(command), command_output)
    return FinishTaskResult(**vars(backup_result(report)), command_exit_code=code if command else None)
