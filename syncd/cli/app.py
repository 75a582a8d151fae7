"""The table of commands, and the one place where an error becomes output and an exit code."""

from __future__ import annotations

import importlib
import io
import os
import sys

import click

from syncd import __version__
from syncd.cli import output
from syncd.codes import Code
from syncd.errors import SyncdError, problem_of
from syncd.model import Problem
from syncd.system import system

# A command's module is imported only when it runs. The function has the command's name, or ends in `_command`.
COMMANDS = {
    "init": "setup",
    "backup": "backup",
    "sync": "backup",
    "verify": "backup",
    "restore": "restore",
    "status": "status",
    "run": "run",
    "service": "service",
    "add": "roots",
    "remove": "roots",
    "skip": "roots",
    "skills": "skills",
    "share": "share",
    "unshare": "share",
    "follow": "sources",
    "update": "sources",
    "unfollow": "sources",
    "propose": "sources",
    "destination": "destination",
    "log": "history",
    "diff": "history",
    "show": "history",
    "rollback": "history",
    "search": "trace",
    "blame": "trace",
    "forget": "trace",
    "conflicts": "holds",
    "resolve": "holds",
    "accept": "holds",
    "validate": "validate",
    "hooks": "hooks",
    "task": "task",
    "key": "key",
    "move": "move",
    "export": "move",
    "retire": "status",
    "doctor": "doctor",
    "uninstall": "uninstall",
    "completion": "completion",
}
VERDICT_COMMANDS = ("backup", "verify", "sync", "restore")


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = importlib.import_module(f"syncd.cli.{COMMANDS[cmd_name]}")
        command: click.Command = getattr(module, f"{cmd_name}_command", None) or getattr(module, cmd_name)
        return command


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="syncd", message="%(prog)s %(version)s")
def app() -> None:
    """Sync and back up the skills and memory of AI coding agents, in a private git repository.

    \b
    Examples:
      syncd init git@example.com:me/agent-files.git     set up the first machine
      syncd service install                             keep it in step from now on
      syncd restore git@example.com:me/agent-files.git  set up another machine
      syncd backup -m "Teach java-dev about JUnit 5"    save now, and get a verdict
    """


def run(args: list[str]) -> int:
    """Runs a command line. A command returns its exit code, or None for 0."""
    system.prepare_output()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    try:
        # Given the arguments, click does not expand `*`, `~` and variables on Windows, as it would even in a message.
        return int(app.main(args, prog_name="syncd", standalone_mode=False) or 0)
    except click.ClickException as error:
        error.show()
        if args and args[0] in VERDICT_COMMANDS:
            _fail(args, Problem("", Code.USAGE, error.format_message(), f"see `syncd {args[0]} --help`"))
        return error.exit_code
    except (click.Abort, KeyboardInterrupt):
        _fail(args, Problem("", Code.INTERRUPTED, "interrupted", "run the command again; it goes on where it stopped"))
        return 130
    except (SyncdError, OSError) as error:
        _fail(args, problem_of(error))
    except Exception as error:
        if os.environ.get("SYNCD_DEBUG"):
            raise
        remedy = "this is a bug in syncd; set SYNCD_DEBUG=1 for a traceback to report"
        _fail(args, Problem("", Code.INTERNAL_ERROR, f"{type(error).__name__}: {error}", remedy))
    return 1


def _fail(args: list[str], problem: Problem) -> None:
    as_json = "--json" in args
    if args and args[0] in VERDICT_COMMANDS:
        from syncd.api.internal import failed_backup
        from syncd.cli.report import show_report

        show_report(args[0], failed_backup(problem), as_json)
    else:
        output.print_error(problem, as_json)
