"""Lays a unified diff out as rows, in one column or in two."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

_HUNK = re.compile(r"@@ -(\d+)\S* \+(\d+)")


class Line(NamedTuple):
    kind: Literal["same", "removed", "added", "gap", "remark"]
    old: int | None = None
    new: int | None = None
    text: str = ""
    changed: tuple[int, int] = (0, 0)
    """The part of the text in which it differs from the line that it replaces, or that replaces it."""


def name_of(diff: str) -> str:
    old, new, *_ = [*diff.split("\n", 2), ""]
    return (old if new == "+++ /dev/null" else new)[len("+++ b/") :]


def lines(diff: str) -> list[Line]:
    return [line for left, right in _runs(diff) for line in (left if left is right else left + right)]


def pairs(diff: str) -> list[tuple[Line | None, Line | None]]:
    return [pair for left, right in _runs(diff) for pair in itertools.zip_longest(left, right)]


def _runs(diff: str) -> Iterator[tuple[list[Line], list[Line]]]:
    """What the two sides have in each stretch. It is one list where they agree."""
    for is_change, group in itertools.groupby(_parsed(diff), lambda line: line.kind in ("removed", "added")):
        run = list(group)
        if not is_change:
            yield run, run
            continue
        left, right = ([line for line in run if line.kind == kind] for kind in ("removed", "added"))
        for at in range(min(len(left), len(right))):
            left[at], right[at] = _marked(left[at], right[at])
        yield left, right


def _parsed(diff: str) -> Iterator[Line]:
    old = new = 0
    for row in diff.split("\n")[2:]:
        if hunk := _HUNK.match(row):
            old, new = map(int, hunk.groups())
            if max(old, new) > 1:
                yield Line("gap")
        elif row.startswith("-"):
            yield Line("removed", old, None, row[1:])
            old += 1
        elif row.startswith("+"):
            yield Line("added", None, new, row[1:])
            new += 1
        elif row.startswith(" "):
            yield Line("same", old, new, row[1:])
            old, new = old + 1, new + 1
        else:
            yield Line("remark", text=row)


def _marked(old: Line, new: Line) -> tuple[Line, Line]:
    """Lines that have little in common get no mark."""
    start = _common(old.text, new.text)
    tail = _common(old.text[start:][::-1], new.text[start:][::-1])
    if 3 * (start + tail) < min(len(old.text), len(new.text)):
        return old, new
    return old._replace(changed=(start, len(old.text) - tail)), new._replace(changed=(start, len(new.text) - tail))


def _common(one: str, other: str) -> int:
    return sum(itertools.takewhile(bool, map(str.__eq__, one, other)))
