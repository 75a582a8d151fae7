"""`log`, `diff`, `show` and `rollback`."""

from __future__ import annotations

import itertools
import sys
from typing import TYPE_CHECKING

import click

from syncd.cli import output
from syncd.cli.columns import BOLD, DIM, safe, styled
from syncd.cli.completion import complete_target
from syncd.cli.diffs import escaped, print_diff
from syncd.cli.report import show_problems
from syncd.cli.session import open_workspace
from syncd.merge.encoding import as_text
from syncd.text import count, size, visible

if TYPE_CHECKING:
    from syncd.engine.history.timeline import Revision
    from syncd.engine.rollback import RolledBack

_MOST_FILES = 30

at_option = click.option(
    "--at", metavar="REV_OR_DATE", help="A commit, or a date: yesterday, '2 days ago', 2026-12-01."
)


@click.command()
@click.argument("target", required=False, shell_complete=complete_target)
@click.option("-n", "--limit", type=click.IntRange(0, 10**9), metavar="N", help="Entries to show; 0 for all.")
@click.option("-v", "--verbose", is_flag=True, help="Show whole summaries, every file and every folded commit.")
@click.option("-p", "--patch", is_flag=True, help="Show what each entry changed, as a diff.")
@output.json_option
def log(target: str | None, limit: int | None, verbose: bool, patch: bool, as_json: bool) -> None:
    """Show history, newest first, with automatic commits folded under their task.

    TARGET is a skill's name, a local path or a repository path, and may have been deleted. A terminal gets the
    latest 20 entries, and a pipe gets them all.

    \b
    Examples:
      syncd log
      syncd log java-dev -p
      syncd log ~/.claude/CLAUDE.md -n 5
    """
    from syncd.cli import timeline as view
    from syncd.engine.compare import changed_by
    from syncd.engine.history.naming import find
    from syncd.engine.history.timeline import Timeline

    if limit is None:
        limit = 20 if sys.stdout.isatty() and not as_json else 0
    with open_workspace(as_json, create=False) as workspace:
        head = workspace.require_history().head
        assert head
        path = find(workspace, head, target) if target is not None else None
        events = Timeline(workspace.store, head, path).events(min(2 * limit or 500, 500))
        shown = itertools.islice(events, limit or None)
        if as_json:
            output.print_json([view.event_json(event) for event in shown])
            return
        if path:
            click.echo(f"History of {styled(safe(path), BOLD)}\n")
        days = itertools.groupby(shown, lambda event: view.moment(event.revision).date())
        for number, (day, group) in enumerate(days):
            click.echo("\n" * bool(number) + view.day_heading(day))
            for event in group:
                click.echo("\n".join(view.event_lines(event, path, full=verbose)))
                for file in changed_by(workspace, event.revisions) if patch else ():
                    print_diff([*view.diff_lines(file), ""])
        if next(events, None):
            click.echo(styled("\nThere is more: `-n 0` shows it all.", DIM))


@click.command()
@click.argument("target", required=False, shell_complete=complete_target)
@at_option
@output.json_option
def diff(target: str | None, at: str | None, as_json: bool) -> None:
    """Show unsaved changes, or the latest change if there are none.

    With --at, it shows all that has changed since then. A file that is held for a secret is named, never printed.

    \b
    Examples:
      syncd diff
      syncd diff java-dev --at '2 days ago'
    """
    from syncd.cli import timeline as view
    from syncd.engine.compare import Span, compare

    with open_workspace(as_json, create=False) as workspace:
        found = compare(workspace, target, at)
        workspace.progress.close()
        if as_json:
            files = [
                {"path": file.path, "change": view.what(file.change), "diff": "\n".join(view.diff_lines(file))}
                for file in found.files
            ]
            commits = [revision.node.sha for revision in found.revisions]
            problems = [output.problem_json(problem) for problem in found.problems]
            output.print_json(
                {"span": found.span, "path": found.path, "commits": commits, "files": files, "problems": problems}
            )
            return
        if found.span is Span.LATEST:
            output.say(f"Nothing is unsaved. Latest change: {_describe(found.revisions)}")
        else:
            output.say("Unsaved changes:" if found.span is Span.UNSAVED else f"Changes since {at}:")
        is_empty = not found.problems
        for file in found.files:
            click.echo()
            print_diff(view.diff_lines(file))
            is_empty = False
        if is_empty:
            output.say("No file differs.")
        show_problems("problem", found.problems)


def _describe(change: list[Revision]) -> str:
    from syncd.cli.timeline import moment
    from syncd.engine.history.latest import subject_of

    if not change:
        return "none"
    newest, commits = change[0], len({revision.node.sha for revision in change})
    facts = [newest.node.sha[:7] + f" and {commits - 1:,} more" * (commits > 1), f"{moment(newest):%Y-%m-%d %H:%M}"]
    return f"{subject_of(change)} ({', '.join([*facts, newest.message.machine_name or 'outside syncd'])})"


@click.command()
@click.argument("target", shell_complete=complete_target)
@at_option
@output.json_option
def show(target: str, at: str | None, as_json: bool) -> None:
    """Print a file as it was saved; for a skill, its SKILL.md.

    A pipe gets the exact bytes. A terminal gets text, with control characters spelt out.

    \b
    Examples:
      syncd show java-dev --at yesterday
      syncd show memory/MEMORY.md --at 4be1c07 > old.md
    """
    from syncd.engine.compare import version

    with open_workspace(as_json, create=False) as workspace:
        found = version(workspace, target, at)
    if as_json:
        import base64

        facts = {"path": found.path, "commit": found.commit, "deleted": found.is_deleted, "size": len(found.data)}
        output.print_json(facts | {"text": as_text(found.data), "base64": base64.b64encode(found.data).decode()})
        return
    if found.is_deleted:
        output.say(f"{found.path} was deleted. This is its last version; `syncd rollback` brings it back.", err=True)
    if not sys.stdout.isatty():
        click.echo(found.data, nl=False)
    elif (text := as_text(found.data)) is None:
        output.say(f"{found.path} is binary, {size(len(found.data))}. Redirect the output to a file to get it.")
    else:
        click.echo("\n".join(map(escaped, text.replace("\r\n", "\n").removesuffix("\n").split("\n"))))


@click.command()
@click.argument("target", shell_complete=complete_target)
@at_option
@output.json_option
def rollback(target: str, at: str | None, as_json: bool) -> int:
    """Undo the latest change to a skill or file, as a new commit.

    A change is a task, or a run of automatic commits under 10 minutes apart, and never the creation. Repeat it to go
    further back. It also brings back what was deleted, and replaces an edit that broke a skill.

    \b
    Examples:
      syncd rollback java-dev
      syncd rollback memory/MEMORY.md --at yesterday
    """
    from syncd.cli import timeline as view
    from syncd.engine import rollback as engine

    with open_workspace(as_json) as workspace:
        done = engine.rollback(workspace, target, at)
    if as_json:
        output.print_json(
            {
                "path": done.path,
                "commit": done.commit,
                "undone": list(dict.fromkeys(revision.node.sha for revision in done.undone)),
                "files": view.changes_json(done.changes),
                "undo": done.undo,
                "problems": [output.problem_json(problem) for problem in done.problems],
                "notes": [output.problem_json(note) for note in done.notes],
            }
        )
    else:
        _print_rollback(done, at)
    return 3 if done.problems else 0


def _print_rollback(done: RolledBack, at: str | None) -> None:
    from syncd.cli.timeline import what

    if not done.changes:
        output.say(f"Nothing to roll back: {done.path} is as it was at {at}.")
    else:
        where = f" to {at}" * bool(at) + " in history, but not wholly on this disk" * bool(done.problems)
        click.echo(styled(safe(f"Rolled back {done.path}{where}."), BOLD))
    for undone in [*done.holds, *([_describe(done.undone)] if done.undone else [])]:
        output.say(f"undid    {undone}")
    for path, change in itertools.islice(done.changes.items(), _MOST_FILES):
        output.say(f"{what(change):7}  {path}")
    if len(done.changes) > _MOST_FILES:
        output.say(f"         and {count(len(done.changes) - _MOST_FILES, 'more file')}; --json lists them all")
    show_problems("note", done.notes)
    show_problems("problem", done.problems)
    if done.undo:
        click.echo(f"To undo this: {visible(done.undo)}")
