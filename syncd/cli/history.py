"""`log`, `diff`, `show` and `rollback`."""

from __future__ import annotations

import itertools
import sys

import click

from syncd import api
from syncd.api.internal import stream_log
from syncd.cli import output, timeline
from syncd.cli.columns import BOLD, DIM, safe, styled
from syncd.cli.completion import complete_target
from syncd.cli.patches import escaped, print_diff
from syncd.cli.progress import progress_for
from syncd.cli.report import show_problems
from syncd.dates import moment
from syncd.text import count, size, visible

_MOST_FILES = 30

at_option = click.option(
    "--at", metavar="REV_OR_DATE", help="A commit, or a date: yesterday, '2 days ago', 2026-12-01."
)


@click.command()
@click.argument("target", required=False, shell_complete=complete_target)
@click.option("-n", "--limit", type=click.IntRange(0, 10**9), metavar="N", help="Entries to show; 0 for all.")
@click.option("-v", "--verbose", is_flag=True, help="Show whole summaries, every file and every folded commit.")
@click.option("-p", "--patch", is_flag=True, help="Show what each entry changed, as a diff.")
@click.option("--machine", metavar="NAME", help="Only what this machine did.")
@click.option("--agent", metavar="NAME", help="Only this agent's tasks.")
@output.json_option
def log(
    target: str | None,
    limit: int | None,
    verbose: bool,
    patch: bool,
    machine: str | None,
    agent: str | None,
    as_json: bool,
) -> None:
    """Show history, newest first, with automatic commits folded under their task.

    TARGET is a skill, a project or a path, and may have been deleted. Given a commit, the list starts there. A terminal
    gets the latest 20 entries, and a pipe gets them all.

    \b
    Examples:
      syncd log
      syncd log java-dev -p
      syncd log --machine laptop --agent codex
      syncd log .              this project's memory
      syncd log ~/.claude/CLAUDE.md -n 5
    """
    if as_json:
        output.print_json(api.log(target, limit=limit or None, machine=machine, agent=agent))
        return
    if limit is None:
        limit = 20 if sys.stdout.isatty() else 0
    with stream_log(target, limit, patch, machine, agent, progress_for()) as (path, entries):
        if path:
            click.echo(f"History of {styled(safe(path), BOLD)}\n")
        number = -1
        shown = itertools.islice(entries, limit or None)
        for number, (day, group) in enumerate(itertools.groupby(shown, lambda each: moment(each.time).date())):
            click.echo(("\n" if number else "") + timeline.day_heading(day))
            for entry in group:
                click.echo("\n".join(timeline.entry_lines(entry, path, full=verbose)))
                for file in entry.diffs:
                    print_diff(file.diff + "\n")
        if number < 0 and (machine is not None or agent is not None):
            output.say("No entry matches. `syncd log` shows the machine and the agent of each.")
        if next(entries, None):
            click.echo(styled("\nThere is more: `-n 0` shows it all.", DIM))


@click.command()
@click.argument("target", required=False, shell_complete=complete_target)
@at_option
@output.json_option
def diff(target: str | None, at: str | None, as_json: bool) -> None:
    """Show unsaved changes, or the latest change if there are none.

    With --at, it shows all that has changed since then, and given a commit, what that changed. A file that is held for
    a secret is named, never printed.

    \b
    Examples:
      syncd diff
      syncd diff 4be1c07
      syncd diff java-dev --at '2 days ago'
    """
    result = api.diff(target, at=at, progress=progress_for(as_json))
    if as_json:
        output.print_json(result)
        return
    if result.span == "latest":
        latest = _describe(result.latest, result.commits) if result.latest else "none"
        output.say_wrapped(f"Nothing is unsaved. Latest change: {latest}")
    elif result.latest:
        output.say_wrapped(_describe(result.latest, result.commits))
    else:
        output.say("Unsaved changes:" if result.span == "unsaved" else f"Changes since {at}:")
    for file in result.files:
        click.echo()
        print_diff(file.diff)
    if not result.files and not result.problems:
        output.say("No file differs.")
    show_problems("problem", result.problems)


def _describe(change: api.ChangeSummary, commits: list[str]) -> str:
    others = len(set(commits)) - 1
    named = change.commit[:7] + (f" and {others:,} more" if others else "")
    when = f"{moment(change.time):%Y-%m-%d %H:%M}"
    return f"{change.subject} ({named}, {when}, {change.machine or 'outside syncd'})"


@click.command()
@click.argument("target", shell_complete=complete_target)
@at_option
@output.json_option
def show(target: str, at: str | None, as_json: bool) -> None:
    """Print a file as it was saved; for a skill, its SKILL.md; for a commit, its message and changes.

    A pipe gets the exact bytes. A terminal gets text, with control characters spelt out.

    \b
    Examples:
      syncd show java-dev --at yesterday
      syncd show 4be1c07
      syncd show memory/MEMORY.md --at 4be1c07 > old.md
    """
    found = api.show(target, at=at, progress=progress_for(as_json))
    if as_json:
        output.print_json(found)
        return
    if found.deleted:
        output.say(f"{found.path} was deleted. This is its last version; `syncd rollback` brings it back.", err=True)
    if not sys.stdout.isatty():
        click.echo(found.data, nl=False)
    elif found.text is None:
        output.say(f"{found.path} is binary, {size(found.size)}. Redirect the output to a file to get it.")
    else:
        click.echo("\n".join(map(escaped, found.text.replace("\r\n", "\n").removesuffix("\n").split("\n"))))


@click.command()
@click.argument("target", shell_complete=complete_target)
@at_option
@output.json_option
def rollback(target: str, at: str | None, as_json: bool) -> int:
    """Undo the latest change to a skill or file, as a new commit.

    A change is a task, or a run of automatic commits under 10 minutes apart, and never the creation. Repeat it to go
    further back. It also brings back what was deleted, and replaces an edit that broke a skill.

    Given a commit from `syncd log`, it undoes just that entry and keeps all later edits, or else does nothing.

    \b
    Examples:
      syncd rollback java-dev
      syncd rollback 4be1c07
      syncd rollback memory/MEMORY.md --at yesterday
    """
    done = api.rollback(target, at=at, progress=progress_for(as_json))
    output.print_json(done) if as_json else _print_rollback(done, at)
    return 3 if done.problems else 0


def _print_rollback(done: api.RollbackResult, at: str | None) -> None:
    if not done.files and not done.undo:
        output.say(f"Nothing to roll back: {done.path} is as it was at {at}.")
    else:
        where = f" to {at}" if at else ""
        where += " in history, but not wholly on this disk" if done.problems else ""
        click.echo(styled(safe(f"Rolled back {done.path or done.undone[0][:7]}{where}."), BOLD))
    for hold in done.undone_holds:
        output.say(f"undid    {hold}")
    if done.undone_change:
        output.print_row("undid", "", _describe(done.undone_change, done.undone))
    for file in done.files[:_MOST_FILES]:
        output.say(f"{file.change:7}  {file.path}")
    if len(done.files) > _MOST_FILES:
        output.say(f"         and {count(len(done.files) - _MOST_FILES, 'more file')}; --json lists them all")
    show_problems("note", done.notes)
    show_problems("problem", done.problems)
    if done.undo:
        click.echo(f"To undo this: {visible(done.undo)}")
