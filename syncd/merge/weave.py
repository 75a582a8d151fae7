"""Lays two sides' changes over one base so that nothing added or edited is lost.

Each side's hunks become a fate for every base line that it changed, and additions at the places between lines.
Only a line with two different fates is a conflict.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from syncd.merge.likeness import ALIKE, likeness
from syncd.merge.markdown import has_words
from syncd.merge.matching import Hunk

_WINDOW = 8
_COMPARISONS = 20_000


class Addition(NamedTuple):
    lines: list[str]
    origin: int
    end: int
    """Where the lines begin and end in their own side's file."""


class _Pair(NamedTuple):
    """The lines of a side that stand where one base line stood."""

    start: int
    end: int
    alike: bool


@dataclass
class Side:
    lines: list[str]
    hunks: list[Hunk]
    entry_end: Callable[[int, int], int] = lambda start, _limit: start + 1
    """Given a start and a limit in `lines`: where the entry that begins at the start ends."""
    goes_on: Callable[[int], bool] = lambda _place: False
    """Whether the entry before a place in `lines` continues after it."""
    whole: frozenset[Hunk] = frozenset()
    """Hunks that may be divided only between entries."""
    fates: dict[int, list[str]] = field(default_factory=dict)
    additions: dict[int, Addition] = field(default_factory=dict)
    pairs: dict[int, _Pair] = field(default_factory=dict)

    def added(self) -> set[str]:
        return {line for hunk in self.hunks for line in self.lines[hunk.new_start : hunk.new_end]}

    def paired(self, index: int) -> list[str] | None:
        pair = self.pairs.get(index)
        return self.lines[pair.start : pair.end] if pair else None


def plan(base: list[str], ours: Side, theirs: Side) -> tuple[set[str], set[int]]:
    """Fills in both sides. Returns the lines that both added, and the base lines that they disagree on."""
    shared = set(filter(has_words, ours.added() & theirs.added()))
    for side, other in ((ours, theirs), (theirs, ours)):
        _pair_lines(base, side, other)
    for side, other in ((ours, theirs), (theirs, ours)):
        for hunk in side.hunks:
            _place(side, other, hunk, shared)
    disputed = set()
    for index in ours.fates.keys() & theirs.fates.keys():
        if _disagree(index, ours, theirs, shared):
            disputed.add(index)
        elif ours.paired(index) == theirs.paired(index) and ours.fates[index] != theirs.fates[index]:
            # One edit made twice, which one side already holds among its additions.
            ours.fates[index] = theirs.fates[index] = []
    dropped = {i for i in ours.fates.keys() | theirs.fates.keys() if not (ours.fates.get(i) or theirs.fates.get(i))}
    for side in (ours, theirs):
        _close_up(side, dropped)
    return shared, disputed


def weave(
    base: list[str],
    ours: Side,
    theirs: Side,
    join: Callable[[Addition, Addition, str], list[str]],
    both: Callable[[int, list[str], list[str]], list[str]],
) -> list[str]:
    """`join` takes their addition, ours and the line above; `both` a base index, their version and ours."""
    merged: list[str] = []
    done = 0
    for index in sorted({*ours.fates, *theirs.fates, *ours.additions, *theirs.additions}):
        merged += base[done:index]
        done = index
        mine, other = ours.additions.get(index), theirs.additions.get(index)
        if mine and other:
            merged += join(other, mine, merged[-1] if merged else "")
        elif addition := mine or other:
            merged += addition.lines
        if index in ours.fates or index in theirs.fates:
            my_fate, their_fate = ours.fates.get(index), theirs.fates.get(index)
            if my_fate and their_fate and my_fate != their_fate:
                merged += both(index, their_fate, my_fate)
            else:
                merged += my_fate or their_fate or []
            done = index + 1
    return merged + base[done:]


def _pair_lines(base: list[str], side: Side, other: Side) -> None:
    busy = {place for hunk in other.hunks for place in range(hunk.start, hunk.end + 1)}
    budget = _COMPARISONS
    for hunk in side.hunks:
        a, b, c, d = hunk
        if a == b or c == d or busy.isdisjoint(range(a, b + 1)):
            continue
        loose = a
        for index in range(a, b):
            if budget <= 0 or c == d or hunk in side.whole:
                break
            window = range(c, min(d, c + _WINDOW))
            budget -= len(window)
            score, best = max((likeness(base[index], side.lines[j]), -j) for j in window)
            better_next = index + 1 < b and likeness(base[index + 1], side.lines[-best]) > score
            if score >= ALIKE and not better_next and has_words(base[index]):
                _pair_in_order(base, side, Hunk(loose, index, c, -best))
                side.pairs[index] = _Pair(-best, 1 - best, alike=True)
                loose, c = index + 1, 1 - best
        _pair_in_order(base, side, Hunk(loose, b, c, d))


def _pair_in_order(base: list[str], side: Side, hunk: Hunk) -> None:
    """Each old line takes a whole new entry, so that nothing can land inside one."""
    start = hunk.new_start
    for index in range(hunk.start, hunk.end):
        if start < hunk.new_end and base[index].strip():
            end = side.entry_end(start, hunk.new_end)
            if end == start:
                return
            if end == hunk.new_end and index < hunk.end - 1 and side.goes_on(end):
                continue
            side.pairs[index] = _Pair(start, end, alike=likeness(base[index], side.lines[start]) >= ALIKE)
            start = end


def _place(side: Side, other: Side, hunk: Hunk, shared: set[str]) -> None:
    start = hunk.new_start
    pairing = True
    for index in range(hunk.start, hunk.end):
        side.fates[index] = []
        if not (pairing and (pair := side.pairs.get(index))):
            continue
        lines = side.lines[pair.start : pair.end]
        # What both sides added must meet as additions, or it would be kept twice.
        pairing = shared.isdisjoint(side.lines[start : pair.start if lines == other.paired(index) else pair.end])
        if pairing:
            if start < pair.start:
                side.additions[index] = Addition(side.lines[start : pair.start], start, pair.start)
            side.fates[index] = lines
            start = pair.end
    if start < hunk.new_end:
        side.additions[hunk.end] = Addition(side.lines[start : hunk.new_end], start, hunk.new_end)


def _disagree(index: int, ours: Side, theirs: Side, shared: set[str]) -> bool:
    mine, other = ours.paired(index), theirs.paired(index)
    if mine and other:
        return mine != other and mine[0] not in shared and other[0] not in shared
    pair = ours.pairs.get(index) or theirs.pairs.get(index)
    return pair is not None and pair.alike and shared.isdisjoint(mine or other or ())


def _close_up(side: Side, dropped: set[int]) -> None:
    """Additions with only dropped lines between them are at one place."""
    additions: dict[int, Addition] = {}
    place = 0
    for index, addition in sorted(side.additions.items()):
        place = max(place, index)
        while place in dropped:
            place += 1
        if earlier := additions.get(place):
            earlier.lines.extend(addition.lines)
            addition = earlier._replace(end=addition.end)
        additions[place] = addition
    side.additions = additions
