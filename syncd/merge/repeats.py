"""Both sides can hold the same lines as additions: with no base, or when each took them from one conflict."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from syncd.merge.items import SEPARATOR
from syncd.merge.likeness import is_telling
from syncd.merge.markdown import BULLET, Outline, has_words, heading_level, is_indented, is_spacing
from syncd.merge.sections import read_blocks

_MOST_LABELS = 3


def without_repeats(merged: list[str], ours: list[str], theirs: list[str], *, whole_entries: bool = False) -> list[str]:
    """Drops the second copy of a line that each side has once, if both copies stand alone in one list or run.

    With `whole_entries`, only a line that is all of its entry on both sides.
    """
    twice = [line for line, times in Counter(merged).items() if times == 2]
    if not twice:
        return merged
    mine, other = Counter(ours), Counter(theirs)
    suspects = {line for line in twice if mine[line] == other[line] == 1 and not is_indented(line) and is_telling(line)}
    for side in (ours, theirs) if suspects and whole_entries else ():
        suspects &= {block.lines[0] for block in read_blocks(side)[0] if len(block.lines) == 1}
    if not suspects:
        return merged
    repeats = set(_second_copies(Outline(merged), suspects))
    return [line for index, line in enumerate(merged) if index not in repeats]


def joins_two_lists(base: list[str], ours: list[str], theirs: list[str], merged: list[str]) -> bool:
    """Whether a merge took a line that the sides added to different lists for one and the same."""
    old, mine, other, kept = map(Counter, (base, ours, theirs, merged))
    by_both = (line for line, times in mine.items() if old[line] < times and old[line] < other[line])
    joined = {line for line in by_both if kept[line] < mine[line] + other[line] - old[line] and has_words(line)}
    if not joined:
        return False
    my_lists, their_lists = (set(_with_labels(Outline(side), joined)) for side in (ours, theirs))
    return bool(my_lists - their_lists and their_lists - my_lists)


def _with_labels(outline: Outline, wanted: set[str]) -> Iterator[tuple[str, ...]]:
    """Each wanted line, with its heading and the last labels that stand together above it."""
    lines, heading, labels, has_entries = outline.lines, "", list[str](), False
    starts = [index for index in outline.dividers if not outline.in_fence(index)]
    for start, end in pairwise([-1, *starts, len(lines)]):
        if start in outline.headings:
            heading, labels = lines[start].strip(), []
        elif start >= 0:
            is_underline = start > 0 and is_spacing(lines[start]) and has_words(lines[start - 1])
            labels = [*([] if has_entries else labels[-_MOST_LABELS + 1 :]), lines[start - is_underline].strip()]
        has_entries = any(lines[start + 1 : end])
        below = wanted.intersection(lines[max(start, 0) : end])
        yield from ((line, heading, *labels) for line in below if not heading_level(line))


def _second_copies(outline: Outline, suspects: set[str]) -> Iterator[int]:
    lines, dividers = outline.lines, set(outline.dividers)
    in_section: set[str] = set()
    in_run: set[str] = set()
    for index, line in enumerate(lines):
        if index in dividers or line == SEPARATOR:
            in_section, in_run = set(), set()
        elif not line:
            in_run = set()
        elif line in suspects and not outline.in_fence(index):
            seen = in_section if BULLET.match(line) else in_run
            if line in seen and not any(map(is_indented, lines[index + 1 : index + 2])):
                yield index
            seen.add(line)
