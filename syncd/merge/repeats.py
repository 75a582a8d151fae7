"""Where the base is missing or old, both sides hold the same lines as additions, and a merge can keep them twice."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from syncd.merge.items import SEPARATOR
from syncd.merge.likeness import is_telling
from syncd.merge.markdown import BULLET, Outline, is_indented


def without_repeats(merged: list[str], ours: list[str], theirs: list[str]) -> list[str]:
    """Drops the second copy of a line that each side has once, if both copies stand alone in one list or run."""
    twice = [line for line, times in Counter(merged).items() if times == 2]
    mine, other = Counter(ours), Counter(theirs)
    suspects = {line for line in twice if mine[line] == other[line] == 1 and not is_indented(line) and is_telling(line)}
    if not suspects:
        return merged
    repeats = set(_second_copies(Outline(merged), suspects))
    return [line for index, line in enumerate(merged) if index not in repeats]


def _second_copies(outline: Outline, suspects: set[str]) -> Iterator[int]:
    lines = outline.lines
    in_section: set[str] = set()
    in_run: set[str] = set()
    for index, line in enumerate(lines):
        if index in outline.headings or line == SEPARATOR:
            in_section, in_run = set(), set()
        elif not line:
            in_run = set()
        elif line in suspects and not outline.in_fence(index):
            seen = in_section if BULLET.match(line) else in_run
            if line in seen and not any(map(is_indented, lines[index + 1 : index + 2])):
                yield index
            seen.add(line)
