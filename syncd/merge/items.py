"""Merges memory that is a flat list: JSON lines, and entries separated by `§`."""

from __future__ import annotations

from collections import Counter
from itertools import groupby

from syncd.merge.additions import join_items
from syncd.merge.likeness import is_telling
from syncd.merge.lines import Lines, merge_lines
from syncd.merge.markdown import Outline, has_words
from syncd.merge.matching import differences
from syncd.merge.reorders import moved_lines
from syncd.merge.weave import Side, plan, weave

SEPARATOR = "§"


def merge_items(base: list[str], ours: list[str], theirs: list[str]) -> Lines:
    """An item may have several lines, and two edits of it make one item if they leave any line in common."""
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
        if not inner.conflict:
            disputed.discard(index)
        elif not any(map(has_words, set(our[0].split("\n")) & set(their[0].split("\n")))):
            return join_items(their, our)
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
    return any(SEPARATOR in lines and not Outline(lines).in_fence(lines.index(SEPARATOR)) for lines in versions)


def merge_separated(base: list[str], ours: list[str], theirs: list[str]) -> Lines:
    """Hermes refuses a file that splitting, stripping and joining would change."""
    entries, conflict = merge_items(_entries(base), _entries(ours), _entries(theirs))
    merged = _lines(entries)
    if _repeats_the_base(base, ours, theirs, merged):
        by_line = merge_lines(base, ours, theirs)
        return Lines(_lines(_entries(by_line.lines)), conflict or by_line.conflict)
    removed = set(base) - (set(ours) & set(theirs))
    return Lines(merged, conflict or any(map(is_telling, removed.intersection(merged))))


def _repeats_the_base(base: list[str], ours: list[str], theirs: list[str], merged: list[str]) -> bool:
    """An entry that one side split or joined has no counterpart, so the other side's edit keeps a second copy."""
    old, mine, other = Counter(base), Counter(ours), Counter(theirs)
    twice = (line for line, times in Counter(merged).items() if times > 1)
    return any(old[line] == mine[line] == other[line] == 1 and has_words(line) for line in twice)


def _lines(entries: list[str]) -> list[str]:
    return f"\n{SEPARATOR}\n".join(entries).split("\n") if entries else []


def _entries(lines: list[str]) -> list[str]:
    groups = groupby(lines, key=lambda line: line.strip() == SEPARATOR)
    return [entry for separator, group in groups if not separator and (entry := "\n".join(group).strip())]
