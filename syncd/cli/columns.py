"""Lays text out for a terminal, in any script. Importing rich for this would double the time of a short command."""

from __future__ import annotations

import os
import re
import shutil
import sys
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import click

from syncd.text import hide_passwords, shorten, visible, width

DIM, BOLD = "dim", "bold"
_GAP = "  "
_NARROWEST = 12
_UNLIMITED = 10_000
_WORD = re.compile(r"(?:`[^`]*`|\S)+")
_PIECE = r"(?:[\u3040-\u9fff]|[^\u3040-\u9fff]+)[，。、；：！？）]*"  # slow to compile, so not at import


class Cell(NamedTuple):
    text: str
    style: str | None = None
    """A colour, DIM or BOLD."""


def room(*, err: bool = False) -> int:
    """Only a terminal has an edge: what goes to a pipe is never cut or wrapped."""
    return max(shutil.get_terminal_size().columns, 40) if (sys.stderr if err else sys.stdout).isatty() else _UNLIMITED


def paint(text: str, colour: str | None = None, *, bold: bool = False, dim: bool = False) -> str:
    """click.echo removes the styling again when the output is not a terminal."""
    if os.environ.get("NO_COLOR"):
        return text
    return click.style(text, fg=colour, bold=bold or None, dim=dim or None)


def safe(text: str) -> str:
    return visible(hide_passwords(text))


def styled(text: str, style: str | None) -> str:
    if not style or not text:
        return text
    return paint(text, bold=style == BOLD, dim=style == DIM) if style in (BOLD, DIM) else paint(text, style)


def table(rows: Sequence[Sequence[Cell]], *, paths: Sequence[int] = (), indent: str = "  ") -> Iterator[str]:
    """To make the rows fit, the columns listed in `paths` lose their start, the widest first."""
    texts = [[safe(cell.text) for cell in row] for row in rows]
    widths = [max(map(width, column)) for column in zip(*texts, strict=True)]
    for _ in range(len(indent) + sum(each + len(_GAP) for each in widths if each) - len(_GAP) - room()):
        widest = max(paths, key=widths.__getitem__, default=None)
        if widest is None or widths[widest] <= _NARROWEST:
            break
        widths[widest] -= 1
    for row, line in zip(rows, texts, strict=True):
        cut = [keep_end(text, most) for text, most in zip(line, widths, strict=True)]
        cells = zip(row, cut, widths, strict=True)
        padded = (styled(text, cell.style) + " " * (most - width(text)) for cell, text, most in cells if most)
        yield (indent + _GAP.join(padded)).rstrip()


def keep_end(text: str, columns: int) -> str:
    return shorten(text[::-1], columns)[::-1] if width(text) > columns else text


def wrap(text: str, columns: int) -> list[str]:
    """Never breaks a path, or a command in backticks, so that either can be copied."""
    if width(text) <= columns:
        return [text]
    lines = [""]
    for word in _WORD.findall(text):
        # Chinese has no spaces, and may break after any character.
        pieces = [word] if re.search(r"[/\\`]", word) else re.findall(_PIECE, word)
        for number, piece in enumerate(pieces):
            longer = lines[-1] + (" " if lines[-1] and not number else "") + piece
            if width(longer) <= columns or not lines[-1]:
                lines[-1] = longer
            else:
                lines.append(piece)
    return lines


def wrap_after(lead: str, text: str, columns: int) -> list[str]:
    """Two spaces part the text from `lead`, a path or a command that stays whole even if it has spaces."""
    if not lead or not text:
        return [lead] if lead else wrap(text, columns)
    first, *rest = wrap(f"`{'x' * max(width(lead) - 1, 0)}` {text}", columns)
    return [f"{lead}  {first.partition(' ')[2]}".rstrip(), *rest]


def say_labelled(label: str, text: str, indent: int, colour: str | None = None) -> None:
    for number, line in enumerate(wrap(safe(text), room() - indent)):
        start = ("" if number else label).ljust(indent)
        click.echo((paint(start, colour) if colour else start) + line)
