"""Merges memory that is a flat list: JSON lines, and entries separated by `§`."""

from __future__ import annotations

from collections import Counter
from itertools import groupby

from syncd.merge.additions import join_items
from syncd.merge.lines import Lines, merge_lines
from syncd.merge.markdown import Outline
from syncd.merge.matching import differences
from syncd.merge.reorders import moved_lines
from syncd.merge.weave import Side, plan, weave

_SEPARATOR = "§"


def merge_items(base: list[str], ours: list[str], theirs: list[str]) -> Lines:
    """An item may have several lines, and two edits of different lines in it make one item."""
    mine, other = Side(ours, differences(base, ours)), Side(theirs, differences(base, theirs))
    _, disputed = plan(base, mine, other)
    unmet = Counter(item for addition in other.additions.values() for item in addition.lines)
    for addition in mine.additions.values():
        fresh = []
        for item in addition.lines:
            unmet[item] -= 1
            if unmet[item] < 0:
                fresh.append(item)
        addition.lines[:] = fresh

    def both(index: int, their: list[str], our: list[str]) -> list[str]:
        inner = merge_lines(*(item.split("\n") for item in (base[index], our[0], their[0])))
        if inner.conflict:
            return join_items(their, our)
        disputed.discard(index)
        return ["\n".join(inner.lines)]

    merged = weave(base, mine, other, lambda their, our, _: their.lines + our.lines, both)
    for side, rival in ((mine, theirs), (other, ours)):
        if moved := moved_lines(base, side.lines, side.hunks):
            removed = moved.difference(rival)
            merged = [item for item in merged if item not in removed]
    return Lines(merged, bool(disputed))


def is_separated(path: str, *versions: list[str]) -> bool:
    if "/hermes/memories/" in "/" + path:
        return True
    return any(_SEPARATOR in lines and not Outline(lines).in_fence(lines.index(_SEPARATOR)) for lines in versions)


def merge_separated(base: list[str], ours: list[str], theirs: list[str]) -> Lines:
    """Hermes refuses a file that splitting, stripping and joining would change."""
    entries, conflict = merge_items(_entries(base), _entries(ours), _entries(theirs))
    return Lines(f"\n{_SEPARATOR}\n".join(entries).split("\n") if entries else [], conflict)


def _entries(lines: list[str]) -> list[str]:
    groups = groupby(lines, key=lambda line: line.strip() == _SEPARATOR)
    return [entry for separator, group in groups if not separator and (entry := "\n".join(group).strip())]
