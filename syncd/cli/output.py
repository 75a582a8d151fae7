"""What every command prints with. Users' text goes through `visible` before it reaches a terminal."""

from __future__ import annotations

import sys

import click

from syncd import api
from syncd.cli.columns import paint as paint
from syncd.cli.columns import room, safe, wrap, wrap_after
from syncd.errors import Ambiguous, SyncdError
from syncd.model import Problem, Verdict
from syncd.system import system
from syncd.text import width

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON value and nothing else.")

COLOURS = {Verdict.OK: "green", Verdict.PARTIAL: "yellow", Verdict.FAIL: "red"}
_LABEL = 9
_MOST_CHOICES = 10
_LABEL_COLOURS = {"error": "red", "problem": "yellow", "note": "cyan"}


def say(text: str = "", *, err: bool = False) -> None:
    """Prints one line of plain text."""
    click.echo(safe(text), err=err)


def say_wrapped(text: str) -> None:
    click.echo("\n".join(wrap(safe(text), room())))


def print_json(result: object) -> None:
    click.echo(api.to_json(result))


def print_error(problem: Problem, as_json: bool) -> None:
    if as_json:
        print_json(SyncdError(problem.code, problem.message, problem.remedy, problem.path, problem.line))
    else:
        print_problem("error", problem, err=True)


def print_choices(error: Ambiguous) -> None:
    print_row("error", "", f"`{error.target}` could mean any of these; {error.problem.remedy}", err=True)
    for choice in error.choices[:_MOST_CHOICES]:
        print_row("", choice, "", err=True)
    if more := len(error.choices[_MOST_CHOICES:]):
        print_row("", "", f"and {more:,} more", err=True)


def print_problem(label: str, problem: Problem, *, err: bool = False) -> None:
    """Where it needs more than one line, the remedy starts its own."""
    place, space = safe(problem.path + (f":{problem.line}" if problem.line else "")), room(err=err) - _LABEL
    message, remedy = safe(problem.message), safe(problem.remedy)
    lines = ["  ".join(filter(None, (place, "; ".join(filter(None, (message, remedy))))))]
    if width(lines[0]) > space:
        lines = wrap_after(place, message + (";" if remedy else ""), space) + (wrap(remedy, space) if remedy else [])
    _print_labelled(label, lines, err)


def print_row(label: str, lead: str, text: str, *, err: bool = False) -> None:
    """A line of a report. `lead` is a name or a command, which is never broken."""
    _print_labelled(label, wrap_after(safe(lead), safe(text), room(err=err) - _LABEL), err)


def _print_labelled(label: str, lines: list[str], err: bool) -> None:
    start = f"{paint(label.ljust(_LABEL - 2), _LABEL_COLOURS.get(label))}  "
    click.echo(start + ("\n" + " " * _LABEL).join(lines), err=err)


def at_terminal() -> bool:
    """Whether a person can be asked."""
    return system.is_terminal(sys.stdin) and system.is_terminal(sys.stderr)
