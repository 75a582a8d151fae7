"""Tells a line that was edited from one that was replaced."""

from __future__ import annotations

import re

ALIKE = 0.55
_LONGEST = 400
_TELLING_WORDS = 4
_WORDS = re.compile(r"[\u2e80-\u9fff\uac00-\ud7af]|[^\W\u2e80-\u9fff\uac00-\ud7af]+")


def words(line: str) -> list[str]:
    """Each Chinese, Japanese or Korean character counts as a word."""
    return _WORDS.findall(line.casefold())


def is_telling(line: str) -> bool:
    """Whether a line says so much that two writers are unlikely to have come to it apart."""
    return len(words(line[:_LONGEST])) >= _TELLING_WORDS


def likeness(old: str, new: str) -> float:
    """From 0 to 1, by shared pairs of letters. A line that was only extended scores 1."""
    if len(old) > 3 and old in new:
        return 1.0
    one, other = _pairs(old), _pairs(new)
    return 2 * len(one & other) / (len(one) + len(other) or 1)


def _pairs(line: str) -> set[str]:
    line = line[:_LONGEST].strip(" \t-*#")
    return set(map(str.__add__, line, line[1:]))
