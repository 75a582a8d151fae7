"""Finds what differs between two lists of lines, at a cost that stays close to linear."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple, TypeVar

T = TypeVar("T")

_STEPS_PER_LINE = 12
_FREE_STEPS = 100_000
_MOST_EDITS = 200


class Hunk(NamedTuple):
    """`old[start:end]` became `new[new_start:new_end]`."""

    start: int
    end: int
    new_start: int
    new_end: int


class _Run(NamedTuple):
    """Equal lines."""

    start: int
    new_start: int
    length: int


def three_way(base: T, ours: T, theirs: T) -> T:
    """The value that changed; ours if both did."""
    return theirs if ours == base else ours


def is_subsequence(part: Iterable[str], whole: Iterable[str]) -> bool:
    rest = iter(whole)
    return all(line in rest for line in part)


def differences(old: list[str], new: list[str]) -> list[Hunk]:
    """Hunks in order, never touching. Past a budget of work a region is reported as one large hunk."""
    budget = _FREE_STEPS + _STEPS_PER_LINE * (len(old) + len(new))
    found: list[Hunk] = []
    pending = [Hunk(0, len(old), 0, len(new))]
    while pending:
        hunk = a, b, c, d = _trim(old, new, pending.pop())
        if a == b and c == d:
            continue
        if a == b or c == d or budget <= 0:
            found.append(hunk)
            continue
        budget -= b - a + d - c
        left, right = old[a:b], new[c:d]
        matches = _unique_matches(left, right)
        if not matches:
            matches, steps = _repeated_matches(left, right, budget)
            budget -= steps
        if matches:
            pending.extend(reversed(list(_between(matches, hunk))))
        else:
            found.append(hunk)
    return _settle(old, new, found)


def kept_lines(old: list[str], new: list[str]) -> dict[int, int]:
    """For each line of `new` that was in `old`, its place there."""
    places: dict[int, int] = {}
    i = j = 0
    for hunk in [*differences(old, new), Hunk(len(old), len(old), len(new), len(new))]:
        places.update(zip(range(j, hunk.new_start), range(i, hunk.start), strict=True))
        i, j = hunk.end, hunk.new_end
    return places


def _trim(old: list[str], new: list[str], hunk: Hunk) -> Hunk:
    a, b, c, d = hunk
    while a < b and c < d and old[a] == new[c]:
        a += 1
        c += 1
    while a < b and c < d and old[b - 1] == new[d - 1]:
        b -= 1
        d -= 1
    return Hunk(a, b, c, d)


def _between(matches: list[_Run], hunk: Hunk) -> Iterator[Hunk]:
    a, b, c, d = hunk
    x = y = 0
    for i, j, length in matches:
        if i != x or j != y:
            yield Hunk(a + x, a + i, c + y, c + j)
        x, y = i + length, j + length
    yield Hunk(a + x, b, c + y, d)


def _unique_matches(old: list[str], new: list[str]) -> list[_Run]:
    """As many as can be kept in order of the lines that occur once on each side."""
    places = dict(zip(new, range(len(new)), strict=True))
    for lines in (old, new):
        for line in [line for line, times in Counter(lines).items() if times > 1]:
            places.pop(line, None)
    # One blank line on each side says nothing about where the text around it went.
    places.pop("", None)
    runs: list[_Run] = []
    start = new_start = length = 0
    for i, j in enumerate([*map(places.get, old), None]):
        if length and j == new_start + length:
            length += 1
            continue
        if length:
            runs.append(_Run(start, new_start, length))
        start, new_start, length = (0, 0, 0) if j is None else (i, j, 1)
    if all(one.new_start < other.new_start for one, other in pairwise(runs)):
        return runs
    return _longest_in_order([_Run(i + n, j + n, 1) for i, j, length in runs for n in range(length)])


def _longest_in_order(lines: list[_Run]) -> list[_Run]:
    tails: list[int] = []
    depths = []
    for line in lines:
        depth = bisect_left(tails, line.new_start)
        tails[depth : depth + 1] = [line.new_start]
        depths.append(depth)
    chosen: list[_Run] = []
    for line, depth in zip(reversed(lines), reversed(depths), strict=True):
        if depth == len(tails) - len(chosen) - 1:
            chosen.append(line)
    return chosen[::-1]


def _repeated_matches(old: list[str], new: list[str], budget: int) -> tuple[list[_Run], int]:
    """Matches where no line is unique, and the steps spent. Lines on one side only are set apart first."""
    common = set(old).intersection(new)
    left = [i for i, line in enumerate(old) if line in common]
    right = [j for j, line in enumerate(new) if line in common]
    matches, steps = _shortest_edit([old[i] for i in left], [new[j] for j in right], budget)
    return [_Run(left[i], right[j], 1) for i, j in matches], steps


def _shortest_edit(old: list[str], new: list[str], budget: int) -> tuple[list[tuple[int, int]], int]:
    """Myers's search. When it is cut short, the matches along the path that got furthest."""
    size, new_size = len(old), len(new)
    rounds: list[dict[int, tuple[int, int, int]]] = []
    starts = {0: (0, 0)}
    steps = 0
    while True:
        reached = {}
        for diagonal, (start, origin) in starts.items():
            x = start
            while x < size and x - diagonal < new_size and old[x] == new[x - diagonal]:
                x += 1
            reached[diagonal] = (start, x, origin)
            steps += x - start + 1
        rounds.append(reached)
        last = reached.get(size - new_size)
        if (last and last[1] == size) or steps > budget or len(rounds) > _MOST_EDITS:
            break
        starts = {k + 1: (x + 1, k) for k, (_, x, _) in reached.items() if x < size}
        for k, (_, x, _) in reached.items():
            if x - k < new_size and x >= starts.get(k - 1, (0, 0))[0]:
                starts[k - 1] = (x, k)
    diagonal = max(reached, key=lambda k: 2 * reached[k][1] - k)
    matches: list[tuple[int, int]] = []
    for reached in reversed(rounds):
        start, end, origin = reached[diagonal]
        matches.extend((x, x - diagonal) for x in range(end - 1, start - 1, -1))
        diagonal = origin
    return matches[::-1], steps


def _settle(old: list[str], new: list[str], hunks: list[Hunk]) -> list[Hunk]:
    """Among equal lines a hunk has several places. Taking the last makes both sides of a merge agree."""
    settled: list[Hunk] = []
    for number, (a, b, c, d) in enumerate(hunks):
        if settled and settled[-1].end == a:
            a, _, c, _ = settled.pop()
        limit = hunks[number + 1].start if number + 1 < len(hunks) else len(old)
        while b < limit and ((a == b and new[c] == new[d]) or (c == d and old[a] == old[b])):
            a, b, c, d = a + 1, b + 1, c + 1, d + 1
        settled.append(Hunk(a, b, c, d))
    return settled
