"""A diff sees a line that moved as one removed and one added, so the other side's change to it misses its copy."""

from __future__ import annotations

from collections import Counter

from syncd.merge.markdown import has_words, is_indented
from syncd.merge.matching import Hunk


def moved_lines(old: list[str], new: list[str], hunks: list[Hunk]) -> set[str]:
    """Lines that each version has once, at places that the diff did not match."""
    removed = {line for hunk in hunks for line in old[hunk.start : hunk.end]}
    both = {line for hunk in hunks for line in new[hunk.new_start : hunk.new_end] if line in removed}
    if not (both := set(filter(has_words, both))):
        return both
    before, after = Counter(old), Counter(new)
    return {line for line in both if before[line] == after[line] == 1}


def has_surplus(moved: set[str], ours: list[str], theirs: list[str], merged: list[str]) -> bool:
    """Whether a moved line is there although the other side removed it, or twice because both moved it.

    The copy has to stay: `- tests pass` gone from one day and written under the next looks just the same.
    """
    if not moved:
        return False
    mine, other, now = Counter(ours), Counter(theirs), Counter(merged)
    return any(now[line] >= mine[line] + other[line] for line in moved if not is_indented(line))
