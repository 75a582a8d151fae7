"""Notices an agent rewriting a memory file from a copy that it read before other machines' lines arrived."""

from __future__ import annotations

import re
from collections import Counter
from itertools import islice

from syncd.merge.encoding import readable
from syncd.merge.keyed import is_lock, undoes_installs
from syncd.merge.likeness import words
from syncd.merge.markdown import has_words, heading_level

_STAMP = re.compile(r"modified:\s*[\"']?\d")
_COMPARED = 200
_FEWEST_WORDS = 4


def drops_arrivals(before: bytes, arrived: bytes, written: bytes, path: str = "") -> bool:
    """Whether `before` to `arrived` added lines, and `written` has none of them, even in edited form."""
    if is_lock(path):
        return undoes_installs(path, before, arrived, written)
    old, new, now = _lines(before), _lines(arrived), _lines(written)
    if old is None or new is None or now is None:
        return False
    added = list(new - old)
    # A stale writer adds today's heading, a separator or a code fence of its own accord.
    telling = [line for line in added if has_words(line) and not heading_level(line) and not line.startswith("```")]
    added = telling or added
    if not added or any(now[line] > old[line] for line in added):
        return False
    fresh, replaced, lost = (
        [frozenset(words(line)) for line in islice(lines, _COMPARED)] for lines in (now - old - new, old - new, added)
    )
    for line in fresh:
        closest = max((_overlap(each, line) for each in lost if _is_edit(each, line)), default=0.0)
        # An edit of the line that an arrival replaced was made from the stale copy too.
        if closest > max((_overlap(each, line) for each in replaced), default=0.0):
            return False
    return True


def _lines(data: bytes) -> Counter[str] | None:
    text = readable(data)
    if text is None:
        return None
    return Counter(line for line in map(str.strip, text.split("\n")) if line and not _STAMP.match(line))


def _overlap(one: frozenset[str], other: frozenset[str]) -> float:
    return len(one & other) / (len(one | other) or 1)


def _is_edit(old: frozenset[str], new: frozenset[str]) -> bool:
    """Strict, because a needless note costs little and a missed rewrite costs an edit."""
    if old <= new:
        return len(old) > 1 or old == new
    kept = {word for word in old & new if not word.isdigit()}
    return len(kept) >= _FEWEST_WORDS and _overlap(old, new) >= 0.6
