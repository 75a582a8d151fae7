"""Finds what a user typed in a text: whatever its case, its Unicode form, or where its lines were wrapped."""

from __future__ import annotations

import math
import re
import time
from collections.abc import Iterator
from typing import Protocol

from syncd.codes import Code
from syncd.errors import SyncdError
from syncd.text import nfc

_LONGEST = 2000
_MOST_REPEATS = 100_000
_SECONDS = 1.0
_SLOWEST_CHARACTERS_PER_SECOND = 2_000_000
_ASCII = bytes(range(128))
_COUNT = re.compile(r"(\)?)\s*\{\s*(\d+)")


class Pattern(Protocol):
    def lines_in(self, text: str) -> list[int]:
        """The lines, counted from 0, on which a match begins."""


def pattern_for(text: str, *, is_regex: bool = False) -> Pattern:
    if not text.strip():
        raise SyncdError(Code.BAD_INPUT, "the text is empty", "give some words of the line that you mean")
    if len(text) > _LONGEST:
        raise SyncdError(Code.BAD_INPUT, f"the text is over {_LONGEST:,} characters long", "give only a part of it")
    try:
        text = text.encode("utf-8", "surrogateescape").decode()  # an ASCII locale hands arguments over undecoded
    except UnicodeError:
        raise SyncdError(Code.BAD_INPUT, "the text is not UTF-8", "set the terminal to UTF-8") from None
    return _Regex(nfc(text)) if is_regex else _Literal(text)


def _lines_at(text: str, places: Iterator[int]) -> list[int]:
    lines, line, counted = dict[int, None](), 0, 0
    for place in places:
        line += text.count("\n", counted, place)
        lines[line], counted = None, place
    return list(lines)


class _Literal:
    def __init__(self, text: str) -> None:
        words = nfc(text).casefold().split()
        self._longest = max(words, key=len).encode()
        self._whole = re.compile(r"\s+".join(map(re.escape, words)))

    def lines_in(self, text: str) -> list[int]:
        raw = (text := nfc(text)).encode()
        # Folding is slow, and in most texts it would change nothing but ASCII.
        if (rest := raw.translate(None, _ASCII).decode()) == rest.casefold() and self._longest not in raw.lower():
            return []
        folded = text.casefold()
        return _lines_at(folded, (match.start() for match in self._whole.finditer(folded)))


class _Regex:
    """Each text earns time by its length, and no more than a second is ever saved up. So a runaway ends quickly."""

    def __init__(self, text: str) -> None:
        import regex

        # The library writes a counted repeat out when it compiles, and no deadline covers that.
        counts = [(group, max(int(number), 1)) for group, number in _COUNT.findall(text)]
        nested = math.prod(number for group, number in counts if group)
        if nested * max(sum(number for group, number in counts if not group), 1) > _MOST_REPEATS:
            raise _bad("it repeats something too many times", "use smaller numbers in {}, or + or *")
        try:
            self._compiled = regex.compile(text, regex.IGNORECASE | regex.MULTILINE)
        except (regex.error, RecursionError, OverflowError, ValueError, KeyError) as error:
            raise _bad(str(error), "mend it, or leave out --regex") from None
        self._seconds = _SECONDS

    def lines_in(self, text: str) -> list[int]:
        text = nfc(text).removesuffix("\n")
        allowed = min(self._seconds, _SECONDS) + len(text) / _SLOWEST_CHARACTERS_PER_SECOND
        deadline = time.thread_time() + allowed
        try:
            return _lines_at(text, self._starts(text, deadline))
        except (TimeoutError, MemoryError):
            remedy = "make it simpler: a repeat inside a repeat, as in (a+)+, can run for years"
            raise _bad("it takes too long", remedy) from None
        finally:
            self._seconds = deadline - time.thread_time()

    def _starts(self, text: str, deadline: float) -> Iterator[int]:
        place = 0
        while match := self._compiled.search(text, place, timeout=max(deadline - time.thread_time(), 0)):
            yield match.start()
            if not (place := text.find("\n", match.start()) + 1):
                return


def _bad(cause: str, remedy: str) -> SyncdError:
    return SyncdError(Code.BAD_PATTERN, f"the pattern cannot be used: {cause}", remedy)
