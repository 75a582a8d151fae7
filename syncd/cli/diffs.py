"""Shows the difference between two versions of a file."""

from __future__ import annotations

import difflib

import click

from syncd.cli import output
from syncd.merge.encoding import as_text
from syncd.text import visible

_MOST_LINES = 200_000
_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def unified(old: bytes, new: bytes, old_label: str, new_label: str) -> list[str]:
    before, after = as_text(old), as_text(new)
    header = [f"--- {old_label}", f"+++ {new_label}"]
    if before is None or after is None or before.count("\n") + after.count("\n") > _MOST_LINES:
        return [*header, f"Binary or very long: {len(old):,} bytes against {len(new):,}"]
    lines = list(difflib.unified_diff(_lines(before), _lines(after), old_label, new_label, lineterm=""))
    return lines or [*header, "Only the mode, the line ends or the encoding differ"]


def _lines(text: str) -> list[str]:
    """`splitlines` would also split at form feeds and the like, and so hide them."""
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []


def escaped(line: str) -> str:
    return "\t".join(map(visible, line.split("\t")))


def print_diff(lines: list[str]) -> None:
    """One file's diff. Past its two header lines, `---` is a line that was removed."""
    shown = [output.paint(escaped(line), bold=True) for line in lines[:2]]
    shown += [output.paint(escaped(line), _COLOURS.get(line[:1])) for line in lines[2:]]
    click.echo("\n".join(shown))
