"""`task start` and `task done`. With `--hook` they never come this way: see task_hook.py."""

from __future__ import annotations

import sys

import click

from syncd import api
from syncd.cli import output
from syncd.cli.backup import message_option
from syncd.cli.progress import progress_for
from syncd.cli.report import show_report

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
    result = api.start_task()
    if as_json:
        output.print_json(result)
    elif result.fresh:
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
    result = api.finish_task(
        message, command=command, command_output=sys.stderr if as_json else None, progress=progress_for(as_json)
    )
    verdict_code = show_report("task", result, as_json)
    return result.command_exit_code or verdict_code


@task.command(hidden=True)
def work() -> int:
    """The detached half of a hook. Its job comes on standard input."""
    job = sys.stdin.buffer.read()  # first, since the hook waits until it has been taken
    from syncd.api.internal import run_hook_job

    return 0 if run_hook_job(job) else 1
