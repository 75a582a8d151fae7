"""Prints a diff in colour."""

from __future__ import annotations

import click

from syncd.cli import output
from syncd.text import visible

_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def escaped(line: str) -> str:
    return "\t".join(map(visible, line.split("\t")))


def print_diff(diff: str) -> None:
    """One file's diff. Past its two header lines, `---` is a line that was removed."""
    lines = diff.split("\n")
    shown = [output.paint(escaped(line), bold=True) for line in lines[:2]]
    shown += [output.paint(escaped(line), _COLOURS.get(line[:1])) for line in lines[2:]]
    click.echo("\n".join(shown))
