"""What only the command line needs. Nothing here is promised.

An agent's hook comes through this module, so it imports nothing until it is asked.
"""

from __future__ import annotations

import contextlib
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from syncd.api import BackupResult, LogEntry, Problem, Progress


def failed_backup(problem: Problem) -> BackupResult:
    """The result of a command that must end with a verdict, and did not get far enough to have one."""
    from syncd.api._report import backup_result
    from syncd.model import Report, Verdict

    return backup_result(Report(Verdict.FAIL, problems=[problem]))


def stream_log(
    target: str | None, expected: int | None, patch: bool, machine: str | None, agent: str | None, progress: Progress
) -> contextlib.AbstractContextManager[tuple[str | None, Iterator[LogEntry]]]:
    """Like `log`, for printing entries as they are read. It also gives the target's repository path."""
    from syncd.api._history import open_log
    from syncd.engine.history.timeline import Wanted

    return open_log(target, expected, patch, Wanted(machine, agent), None, progress)


def follow_service_log(lines: int) -> Iterator[str]:
    """The end of the daemon's log, then each line as it is written."""
    from syncd.engine.daemon_log import tail
    from syncd.places import Places

    for batch in tail(Places.find().log, lines):
        yield from batch
        time.sleep(0.3)


def names_to_complete(kind: Literal["target", "root", "machine"], typed: str) -> list[str]:
    """Those that start with what was typed. There are none if syncd cannot read its files."""
    from syncd.api._shared import open_workspace
    from syncd.engine import completion
    from syncd.errors import SyncdError

    with contextlib.suppress(SyncdError, OSError), open_workspace(None, create=False) as workspace:
        if kind == "target":
            names = completion.targets(workspace, typed)
        else:
            names = completion.roots(workspace) if kind == "root" else completion.machines(workspace)
        return sorted({name for name in names if name.startswith(typed)})
    return []


def run_daemon(debounce: float, poll: float) -> int:
    """Returns the signal that stopped it."""
    from syncd.daemon import main
    from syncd.places import Places

    return main.run_daemon(Places.find(), debounce, poll)


def run_agent_hook(step: str, agent: str, message: str, event: str | None, command: tuple[str, ...]) -> str:
    """Returns what the hook prints."""
    from syncd.engine import agent_hook

    return agent_hook.run(step, agent, message, event, command)


def agent_hook_silence(agent: str) -> str:
    from syncd.engine import agent_hook

    return agent_hook.silence(agent)


def run_hook_job(job: bytes) -> bool:
    """Does the work that a hook has handed to this process. Says whether that went well."""
    import json

    from syncd.engine.task import work
    from syncd.places import Places
    from syncd.tasks.jobs import Job

    return work(Places.find(), Job(**json.loads(job.decode("utf-8", "surrogatepass"))))
