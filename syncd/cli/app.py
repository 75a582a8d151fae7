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
from syncd.errors import Ambiguous, SyncdError
from syncd.model import Problem
from syncd.system import system
from syncd.text import did_you_mean, visible

# By task, each command with its module and its line in the help. A module is imported only when its command runs.
# The function has the command's name, or ends in `_command`.
GROUPS = {
    "Every day": {
        "status": ("status", "Say whether everything is safe, and what needs attention"),
        "sync": ("backup", "Exchange changes with your other machines"),
        "backup": ("backup", "Save everything now, and end with a verdict"),
        "ui": ("ui", "Open a page with history, conflicts, memory and skills"),
        "log": ("history", "List what changed, when and on which machine"),
        "diff": ("history", "Show unsaved changes, or what a commit changed"),
        "show": ("history", "Print a file as it was saved"),
        "rollback": ("history", "Undo a change, or bring back what was deleted"),
    },
    "Trace a memory": {
        "search": ("trace", "Find text in all memory and skills"),
        "blame": ("trace", "Say which task and machine wrote each line"),
        "forget": ("trace", "Remove memory entries from every machine"),
    },
    "When something needs attention": {
        "conflicts": ("holds", "List the edits that clash"),
        "resolve": ("holds", "Settle a conflict"),
        "accept": ("holds", "Let a held change through"),
        "doctor": ("doctor", "Find what is wrong, and say how to mend it"),
        "verify": ("backup", "Test a restore from every destination"),
        "validate": ("validate", "Check skills, and look for secrets"),
    },
    "Set up a machine": {
        "init": ("setup", "Find the agents' folders, and start syncing them"),
        "restore": ("restore", "Set this machine up from a backup, or put back what was lost"),
        "service": ("service", "Keep syncing in the background"),
        "hooks": ("hooks", "Connect an agent to syncd, or have git check each commit"),
        "completion": ("completion", "Print the script for a shell's tab completion"),
        "retire": ("status", "Take machines that are gone off the list"),
        "uninstall": ("uninstall", "Remove the service and the hooks, and keep all files"),
    },
    "Choose what is saved, and where": {
        "add": ("roots", "Look after a folder, a file or a project"),
        "remove": ("roots", "Stop looking after one, and delete nothing"),
        "skip": ("roots", "Leave a path out on purpose"),
        "destination": ("destination", "List, add and remove the places that hold copies"),
        "key": ("key", "Manage the passphrase and the recovery key"),
        "move": ("move", "Change to a new remote, encrypt, or purge a file"),
        "export": ("move", "Write the history as a plain git repository"),
    },
    "Share and follow skills": {
        "skills": ("skills", "List every skill, and which agents load it"),
        "share": ("share", "Give skills or instructions to all agents"),
        "unshare": ("share", "Take shared skills or instructions back"),
        "follow": ("sources", "Get skills from someone's repository"),
        "update": ("sources", "Review and take the changes to followed skills"),
        "unfollow": ("sources", "Stop following a repository"),
        "propose": ("sources", "Offer your edits of a followed skill to its source"),
    },
    "For scripts": {
        "task": ("task", "Mark the start and the end of a task"),
        "mcp": ("mcp", "Serve backup, search and history to an agent, over MCP"),
        "run": ("run", "Run the daemon in the foreground"),
    },
}
COMMANDS = {name: module for group in GROUPS.values() for name, (module, _) in group.items()}
_OTHER_WORDS = {
    **dict.fromkeys(("push", "pull", "fetch"), "sync"),
    **dict.fromkeys(("commit", "save"), "backup"),
    **dict.fromkeys(("undo", "revert"), "rollback"),
    **dict.fromkeys(("find", "grep"), "search"),
    "history": "log",
    "clone": "restore",
    "rm": "remove",
    "help": "--help",
    "version": "--version",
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

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in COMMANDS and not args[0].startswith("-") and not ctx.resilient_parsing:
            other = _OTHER_WORDS.get(args[0].lower())
            hint = did_you_mean(other or args[0], [other] if other else COMMANDS, "`syncd {}`")
            ctx.fail(f"No such command '{visible(args[0])}'" + (f"; {hint}" if hint else "."))
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        widest = max(map(len, COMMANDS))
        for title, group in GROUPS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(widest), summary) for name, (_, summary) in group.items()])


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="syncd", message="%(prog)s %(version)s")
def app() -> None:
    """Sync and back up the skills and memory of AI coding agents, in a private git repository.

    \b
    Examples:
      syncd init git@example.com:me/agents.git     set up the first machine
      syncd service install                        keep it in step from now on
      syncd restore git@example.com:me/agents.git  set up another machine
      syncd log --help                             more on any command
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
        _fail(args, KeyboardInterrupt())
        return 130
    except Ambiguous as error:
        _fail(args, error.problem) if "--json" in args else output.print_choices(error)
    except Exception as error:
        if os.environ.get("SYNCD_DEBUG") and not isinstance(error, SyncdError | OSError):
            raise
        _fail(args, error)
    return 1


def _fail(args: list[str], cause: Problem | BaseException) -> None:
    from syncd.api.showing import problem_in

    problem = cause if isinstance(cause, Problem) else problem_in(cause)
    as_json = "--json" in args
    if args and args[0] in VERDICT_COMMANDS:
        from syncd.api.internal import failed_backup
        from syncd.cli.report import show_report

        show_report(args[0], failed_backup(problem), as_json)
    else:
        output.print_error(problem, as_json)
