"""Reads the daemon's log, across the turning over of its file."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path


def tail(path: Path, lines: int) -> Iterator[list[str]]:
    """First the last lines, then each time those that were added since."""
    reader = _new_lines(path)
    yield [*next(_new_lines(path.with_name(path.name + ".1"))), *next(reader)][-lines:]
    yield from reader


def _new_lines(path: Path) -> Iterator[list[str]]:
    """Each time, the whole lines that were added since the last. A file that was rotated is read to its end first."""
    while True:
        try:
            with open(path, "rb") as file:
                rest, is_current = b"", True
                while is_current:
                    is_current = path.exists() and os.path.samestat(path.stat(), os.fstat(file.fileno()))
                    *whole, rest = (rest + file.read()).split(b"\n")
                    yield [line.decode("utf-8", "replace").rstrip("\r") for line in whole]
        except FileNotFoundError:
            yield []
