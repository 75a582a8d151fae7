"""`search`, `blame` and `forget`."""

from __future__ import annotations

import itertools
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial

import click

from syncd import api
from syncd.cli import output
from syncd.cli.columns import BOLD, DIM, keep_end, room, safe, styled, wrap
from syncd.cli.completion import complete_target
from syncd.cli.progress import progress_for
from syncd.cli.prompts import confirm
from syncd.cli.report import show_problems
from syncd.codes import Code
from syncd.dates import moment
from syncd.errors import SyncdError
from syncd.model import Problem
from syncd.places import Places
from syncd.text import count, shorten, width

_MOST_MATCHES = 100
_MOST_ROWS = 3
_MARGIN = len("12345  ")

target_argument = click.argument("target", required=False, shell_complete=complete_target)


@click.command()
@click.argument("text")
@target_argument
@click.option("--history", is_flag=True, help="Also find text that is gone.")
@click.option("--regex", is_flag=True, help="TEXT is a regular expression.")
@output.json_option
def search(text: str, target: str | None, history: bool, regex: bool, as_json: bool) -> None:
    """Find text in every agent's memory and skills.

    Case does not matter. Projects that are not on this machine are searched too.

    \b
    Examples:
      syncd search 'force push'
      syncd search staging . --history
      syncd search --regex 'port \\d+'
    """
    found = api.search(text, target, history=history, regex=regex, progress=progress_for(as_json))
    for note in found.notes:
        output.print_problem("note", note, err=True)
    if as_json:
        output.print_json(found)
    elif not found:
        hint = "" if history else " `--history` also finds text that is gone."
        output.say(f"No line {'has ever matched' if history else 'matches'}.{hint}", err=not sys.stdout.isatty())
    elif sys.stdout.isatty():
        click.echo("\n".join(_matches(found, "" if regex else text)))
    else:
        click.echo("\n".join(map(_plain, found)))


def _plain(match: api.SearchMatch) -> str:
    gone = f"  [gone: {_who(match.gone)}: {match.gone.subject}; see `{match.recover}`]" if match.gone else ""
    return safe(f"{match.path}:{match.line}: {_untabbed(match.text)}{gone}")


def _matches(found: Sequence[api.SearchMatch], text: str) -> Iterator[str]:
    places = Places.find()
    live, gone = [each for each in found if not each.gone], [each for each in found if each.gone]
    shown = [*live[:_MOST_MATCHES], *gone[:_MOST_MATCHES]]
    for _, group in itertools.groupby(shown, lambda each: (each.path, each.recover)):
        first, *_ = matches = list(group)
        name = safe(places.tilde(first.local_path) if first.local_path else first.path)
        remark = "  gone" if first.gone else "" if first.local_path else "  not on this machine"
        yield styled(name, BOLD) + styled(remark, "yellow")
        for match in matches:
            yield from _numbered(match.line, _excerpt(match.text, text))
        if first.gone:
            yield from _aside(f"went: {_who(first.gone)}: {first.gone.subject}")
            yield from _aside(f"to get it back, copy it from `{first.recover}`")
        yield ""
    now = (
        f"{count(len(live), 'line')} in {count(len({each.path for each in live}), 'file')}" if live else "No line today"
    )
    past = f", and {count(len(gone), 'line')} in history" if gone else ""
    more = f" The first {len(shown):,} are shown; a pipe gets them all." if len(shown) < len(found) else ""
    yield from wrap(f"{now}{past}.{more}", room())


def _excerpt(line: str, text: str) -> str:
    """The part around the match, of a line that is too long to read."""
    line, most = line.strip(), (_MOST_ROWS - 1) * (room() - _MARGIN)
    start = max(line.lower().find(next(iter(text.lower().split()), "")), 0) if width(line) > most else 0
    return shorten(keep_end(line[:start], most // 3) + line[start:], most)


def _untabbed(line: str) -> str:
    return line.expandtabs(4)


def _numbered(number: int, line: str) -> Iterator[str]:
    text = safe(_untabbed(line))
    indent = " " * min(len(text) - len(text.lstrip(" ")), 20)
    for row, part in enumerate(wrap(text.strip(" "), room() - _MARGIN - len(indent))):
        yield f"{styled('' if row else f'{number:5}', DIM):5}  {indent}{part}".rstrip()


def _aside(text: str) -> Iterator[str]:
    return (" " * _MARGIN + styled(line, DIM) for line in wrap(safe(text), room() - _MARGIN))


def _who(made: api.Authorship) -> str:
    if made.commit is None or made.time is None:
        return f"on {made.machine}"
    who = ", ".join(filter(None, (made.machine or "outside syncd", made.agent)))
    return f"{made.commit[:7]} {moment(made.time):%Y-%m-%d %H:%M} {who}"


@click.command()
@click.argument("target", shell_complete=complete_target)
@output.json_option
def blame(target: str, as_json: bool) -> None:
    """Show which task on which machine first wrote each line.

    It looks through merges, renames, and moves within and between files.

    \b
    Examples:
      syncd blame MEMORY.md
      syncd blame java-dev
      syncd blame ~/.claude/CLAUDE.md | grep -i 'force push'
    """
    lines = api.blame(target, progress=progress_for(as_json))
    if as_json:
        output.print_json(lines)
    elif not lines:
        output.say("The file is empty.")
    elif sys.stdout.isatty():
        click.echo("\n".join(_blamed(lines)))
    else:
        click.echo(
            "\n".join(safe(f"{each.line}: {_untabbed(each.text)}  [{_who(each)}: {each.subject}]") for each in lines)
        )


def _blamed(lines: Sequence[api.BlamedLine]) -> Iterator[str]:
    """A blank line goes with the one above it."""
    yield styled(safe(lines[0].path), BOLD)
    last = None
    for each in lines:
        if each.text.strip() and (each.commit, each.first_path) != last:
            last = each.commit, each.first_path
            first = f" (in {each.first_path})" if each.first_path != each.path else ""
            yield from (styled(line, "cyan") for line in wrap(safe(f"{_who(each)}: {each.subject}{first}"), room()))
        yield from _numbered(each.line, each.text)


@click.command()
@click.argument("text")
@target_argument
@click.option("--dry-run", is_flag=True, help="Show the entries, and change nothing.")
@click.option("--yes", is_flag=True, help="Remove them without asking.")
@output.json_option
def forget(text: str, target: str | None, dry_run: bool, yes: bool, as_json: bool) -> int:
    """Remove the memory entries that hold a text, on every machine.

    An entry is a bullet or a paragraph with its indented lines, a table row, or a line of a log. They are shown
    first, and history keeps them.

    \b
    Examples:
      syncd forget 'force push'
      syncd forget staging MEMORY.md --yes
    """
    progress = progress_for(as_json)
    run = partial(api.forget, text, target, progress=progress)
    result = shown = run(dry_run=True)
    if yes and shown.entries and not dry_run:
        result = shown = run()
    if not as_json:
        _show_entries(shown)
    if not shown.entries:
        raise SyncdError(Code.NO_MATCH, "no entry in memory holds that text", "`syncd search` looks in every file")
    if not (yes or dry_run):
        if as_json or not confirm(progress, f"Forget {_entries(shown)}?"):
            return _refuse(shown, as_json, Problem("", Code.NOT_CONFIRMED, "nothing was changed", "--yes removes them"))
        result = run(confirm=lambda plan: _tally(plan) <= _tally(shown))
        if not result.commit:
            raise SyncdError(Code.CHANGED, "memory has changed since, so nothing was removed", "run the command again")
    if as_json:
        output.print_json(result)
    else:
        show_problems("note", [note for note in result.notes if note not in shown.notes])
        _conclude(result)
    return 3 if result.problems else 0


def _tally(result: api.ForgetResult) -> Counter[tuple[str, str]]:
    return Counter((each.path, each.text) for each in result.entries)


def _entries(result: api.ForgetResult) -> str:
    number, files = len(result.entries), len({each.path for each in result.entries})
    return f"{number:,} {'entry' if number == 1 else 'entries'} in {count(files, 'file')}"


def _show_entries(result: api.ForgetResult) -> None:
    for path, entries in itertools.groupby(result.entries, lambda each: each.path):
        click.echo(styled(safe(path), BOLD))
        for entry in entries:
            for number, line in enumerate(entry.text.split("\n"), entry.line):
                click.echo("\n".join(_numbered(number, line)))
        click.echo()
    show_problems("note", result.notes)


def _refuse(result: api.ForgetResult, as_json: bool, problem: Problem) -> int:
    result.problems.append(problem)
    output.print_json(result) if as_json else output.print_problem("error", problem, err=True)
    return 1


def _conclude(result: api.ForgetResult) -> None:
    show_problems("problem", result.problems)
    if not result.commit:
        output.say(f"Would forget {_entries(result)}. Nothing was changed.")
        return
    sent = "Other machines get this at their next sync." if result.sent else "This has not reached other machines yet."
    output.say_wrapped(f"Forgot {_entries(result)}. {sent}")
    output.say_wrapped(f"To undo it: `{result.undo}`")
    output.say_wrapped(
        f"History still holds the text. To purge it, with these files' earlier versions: `{result.purge}`"
    )
