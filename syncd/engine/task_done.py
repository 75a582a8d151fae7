"""`task done` as a person or a script runs it: the check, then the save under the summary."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import IO

from syncd.codes import Code
from syncd.engine.task import finish_and_deliver, run_command, summary_of
from syncd.errors import SyncdError, problem_of
from syncd.model import Problem, Report, Verdict
from syncd.places import Places, current_folder
from syncd.progress import Progress
from syncd.summaries.message import Source
from syncd.tasks import open_tasks
from syncd.workspace import Workspace


def task_done(
    places: Places, progress: Progress | None, message: str, command: Sequence[str], stdout: IO[str] | None
) -> tuple[Report, int]:
    """Returns the report and the command's exit code. The files are saved even if the command fails."""
    cwd = current_folder()
    code, cause = run_command(command, stdout=stdout) if command else (0, "")
    summary = None if code else summary_of(message, Source.MESSAGE, None, command)
    try:
        with Workspace(places, progress) as workspace:
            task = open_tasks.hand_over(places, open_tasks.key_for(None, "", str(cwd)), str(cwd))
            report = finish_and_deliver(workspace, summary, task, cwd)
    except (SyncdError, OSError) as error:  # it must not take the place of the command's exit code
        report = Report(Verdict.FAIL, problems=[problem_of(error)])
    if code:
        what = f"could not be run ({cause})" if cause else f"exited with {code}"
        note = Problem(
            "", Code.COMMAND_FAILED, f"the command {what}, so no summary was recorded", "mend it and try again"
        )
        report = replace(report, notes=[*report.notes, note])
    return report, code
