"""`task start` and `task done`. With `--hook` they never come this way: see task_hook.py."""

from __future__ import annotations

import json
import os
import sys
from dataclasses import replace

import click

from syncd.cli import output
from syncd.cli.backup import message_option
from syncd.cli.report import show_report
from syncd.cli.session import open_workspace
from syncd.errors import SyncdError, problem_of
from syncd.model import Problem, Report, Verdict
from syncd.places import Places

_hook_option = click.option(
    "--hook",
    metavar="AGENT",
    expose_value=False,
    help="Run as a hook of claude, codex or gemini: read its JSON, work in the background, and always exit 0.",
)


@click.group()
def task() -> None:
    """Mark where a task starts and ends, so that its changes are one commit under its summary.

    \b
    Examples:
      syncd task start
      syncd task done -m "Teach java-dev about JUnit 5"
    """


@task.command()
@_hook_option
@output.json_option
def start(as_json: bool) -> None:
    """Bring in the remote's changes, waiting 3 seconds at most, and open a task.

    \b
    Example:
      syncd task start
    """
    from syncd.tasks import jobs, open_tasks

    cwd = os.getcwd()
    is_fresh = jobs.start(Places.find(), open_tasks.key_for(None, "", cwd), cwd)
    if as_json:
        output.print_json({"open": True, "fresh": is_fresh})
    elif is_fresh:
        output.say("Task started.")
    else:
        output.say("Task started, but other machines' changes are not in yet; `syncd sync` waits for them or says why.")


@task.command()
@message_option
@_hook_option
@output.json_option
@click.argument("command", nargs=-1, type=click.UNPROCESSED, metavar="[-- COMMAND...]")
def done(message: str | None, as_json: bool, command: tuple[str, ...]) -> int:
    """Save and deliver the task's changes under its summary.

    With a command, the summary is recorded only if it exits 0; otherwise its exit code is passed on. The files are
    saved either way.

    \b
    Examples:
      syncd task done -m "Teach java-dev about JUnit 5"
      syncd task done -m "Fix the date parser" -- pytest -q
    """
    from syncd.engine import task as steps
    from syncd.engine.backup import current_folder
    from syncd.summaries.message import Source
    from syncd.tasks import open_tasks

    places, cwd = Places.find(), current_folder()
    code, cause = steps.run_command(command, stdout=sys.stderr if as_json else None) if command else (0, "")
    summary = None if code else steps.summary_of(message or "", Source.MESSAGE, None, command)
    try:
        with open_workspace(as_json) as workspace:
            closing = open_tasks.hand_over(places, open_tasks.key_for(None, "", str(cwd)), str(cwd))
            report = steps.finish_and_deliver(workspace, summary, closing, cwd)
    except (SyncdError, OSError) as error:  # it must not take the place of the command's exit code
        report = Report(Verdict.FAIL, problems=[problem_of(error)])
    if code:
        what = f"could not be run ({cause})" if cause else f"exited with {code}"
        note = Problem("", "command-failed", f"the command {what}, so no summary was recorded", "mend it and try again")
        report = replace(report, notes=[*report.notes, note])
    verdict_code = show_report("task", report, as_json, str(places.home))
    return code or verdict_code


@task.command(hidden=True)
def work() -> int:
    """The detached half of a hook. Its job comes on standard input."""
    values = json.loads(sys.stdin.buffer.read().decode("utf-8", "surrogatepass"))
    from syncd.engine import task as steps
    from syncd.tasks.jobs import Job

    return 0 if steps.work(Places.find(), Job(**values)) else 1
