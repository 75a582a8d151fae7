"""What every command prints with. Users' text goes through `visible` before it reaches a terminal."""

from __future__ import annotations

import json
import os
import sys

import click

from syncd.model import Problem, Verdict
from syncd.text import hide_passwords, visible

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON value and nothing else.")

COLOURS = {Verdict.OK: "green", Verdict.PARTIAL: "yellow", Verdict.FAIL: "red"}
_LABEL_COLOURS = {"error": "red", "problem": "yellow", "note": "cyan"}


def paint(text: str, colour: str | None = None, *, bold: bool = False, dim: bool = False) -> str:
    """click.echo removes the styling again when the output is not a terminal."""
    if os.environ.get("NO_COLOR"):
        return text
    return click.style(text, fg=colour, bold=bold or None, dim=dim or None)


def say(text: str = "", *, err: bool = False) -> None:
    """Prints one line of plain text."""
    click.echo(visible(hide_passwords(text)), err=err)


def print_json(value: object) -> None:
    click.echo(json.dumps(value, default=str))


def problem_json(problem: Problem) -> dict[str, object]:
    return {
        "path": hide_passwords(problem.path),
        "line": problem.line,
        "code": problem.code,
        "message": hide_passwords(problem.message),
        "remedy": hide_passwords(problem.remedy),
    }


def print_problem(label: str, problem: Problem, *, err: bool = False) -> None:
    place = problem.path + (f":{problem.line}" if problem.line else "")
    words = "; ".join(filter(None, (problem.message, problem.remedy)))
    text = visible(hide_passwords("  ".join(filter(None, (place, words)))))
    click.echo(f"{paint(label.ljust(7), _LABEL_COLOURS.get(label))}  {text}", err=err)


def at_terminal() -> bool:
    """Whether a person can be asked."""
    return bool(sys.stdin and sys.stdin.isatty() and sys.stderr.isatty())
