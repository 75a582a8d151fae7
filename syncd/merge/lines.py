"""The three-way line merge for skills, scripts and any other text whose meaning syncd does not know."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from syncd.merge.matching import differences, is_subsequence


class Lines(NamedTuple):
    """A merge that kept both sides of every clash, and whether there was one."""

    lines: list[str]
    conflict: bool


class _Edit(NamedTuple):
    start: int
    end: int
    lines: tuple[str, ...]
    ours: bool


def merge_lines(base: list[str], ours: list[str], theirs: list[str]) -> Lines:
    if ours in (base, theirs):
        return Lines(theirs, False)
    if theirs == base:
        return Lines(ours, False)
    if not base:
        return Lines(_overlay(theirs, ours), True)
    merged: list[str] = []
    conflict = False
    done = 0
    for start, end, edits in _touching(sorted(_edits(base, ours, True) + _edits(base, theirs, False))):
        part = _merge_region(base, start, end, edits)
        merged += base[done:start] + part.lines
        conflict |= part.conflict
        done = end
    return Lines(merged + base[done:], conflict)


def _edits(base: list[str], side: list[str], ours: bool) -> list[_Edit]:
    return [_Edit(a, b, tuple(side[c:d]), ours) for a, b, c, d in differences(base, side)]


def _touching(edits: list[_Edit]) -> Iterator[tuple[int, int, list[_Edit]]]:
    group: list[_Edit] = []
    end = 0
    for edit in edits:
        if group and edit.start > end:
            yield group[0].start, end, group
            group = []
        group.append(edit)
        end = max(end, edit.end)
    yield group[0].start, end, group


def _apply(base: list[str], start: int, end: int, edits: list[_Edit]) -> list[str]:
    lines: list[str] = []
    for edit in edits:
        lines += base[start : edit.start]
        lines += edit.lines
        start = edit.end
    return lines + base[start:end]


def _merge_region(base: list[str], start: int, end: int, edits: list[_Edit]) -> Lines:
    if len(edits) == 1:
        return Lines(list(edits[0].lines), False)
    ours = _apply(base, start, end, [edit for edit in edits if edit.ours])
    theirs = _apply(base, start, end, [edit for edit in edits if not edit.ours])
    if ours == theirs:
        return Lines(ours, False)
    pieces = sorted({piece[:3]: piece for edit in edits for piece in _line_by_line(edit)}.values())
    if _independent(pieces):
        return Lines(_apply(base, start, end, pieces), False)
    if is_subsequence(theirs, ours):
        return Lines(ours, True)
    return Lines(theirs if is_subsequence(ours, theirs) else theirs + ours, True)


def _line_by_line(edit: _Edit) -> list[_Edit]:
    if edit.end - edit.start != len(edit.lines):
        return [edit]
    return [_Edit(at, at + 1, (line,), edit.ours) for at, line in enumerate(edit.lines, edit.start)]


def _independent(edits: list[_Edit]) -> bool:
    """Whether edits that touch can all be made with no doubt about their order, and no line made twice."""
    for first, second in pairwise(edits):
        if first.end > second.start:
            return False
        for one, other in ((first, second), (second, first)):
            if one.start == one.end and first.end == second.start and other.end - other.start != len(other.lines):
                return False
    ours = {line for edit in edits if edit.ours for line in edit.lines if line.strip()}
    return not any(line in ours for edit in edits if not edit.ours for line in edit.lines)


def _overlay(first: list[str], second: list[str]) -> list[str]:
    lines: list[str] = []
    done = 0
    for hunk in differences(first, second):
        lines += first[done : hunk.end] + second[hunk.new_start : hunk.new_end]
        done = hunk.end
    return lines + first[done:]
