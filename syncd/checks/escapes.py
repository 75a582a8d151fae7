"""Undoes what can stand between a credential and its shape: escapes, markup, colour codes and invisible characters."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cache

JOINERS = b"`*" + bytes([*range(1, 9), *range(14, 32), 127])
"""Too common to search for. They count only inside a long run of a token's characters."""

_DEPTH = 3
_MARGIN = 300
_HEX = rb"[0-9a-fA-F]"
_CODE = rb"(?:[2-7]" + _HEX + rb"|0[09aAdD]|1[bB]|[aA][dD])"
_BACKSLASH = (
    rb"(?:[_./+:@=-]|(?<=[\w-]\\)\r?\n[ \t]{0,80}"
    rb"|x" + _CODE + rb"|(?:u|U0000)(?:00" + _CODE + rb"|20[026]" + _HEX + rb"|(?i:feff)))"
)
# By first byte. Each pattern begins with that literal, which makes its search a quick one.
_RARE = {
    b"\\": rb"\\" + _BACKSLASH,
    b"%": rb"%(?:[2-7]" + _HEX + rb"|0[9aAdD])",
    b"&": rb"&(?:#[0-9]{1,7}|#[xX]" + _HEX + rb"{1,6}|[A-Za-z]{3,16});",
    b"<": rb"<!--(?<=[\w-]<!--).{0,300}?-->",
    b"\x1b": rb"\x1b\[[0-9;?]{0,40}[A-Za-z]",
    b"\xc2": rb"\xc2\xad",
    b"\xe2": rb"\xe2(?:\x80[\x8b-\x8f\xaa-\xae]|\x81[\xa0-\xaf])",
    b"\xef": rb"\xef\xbb\xbf",
}
_JOINER = (
    rb"`(?<=[\w-]`)(?=[\w-])|\*(?<=[\w-]\*)\*(?=[\w-])"
    rb"|[\x00-\x08\x0e-\x1f\x7f](?<=[\w-].)(?=[\w-])"
)  # fmt: skip
_ANY = b"|".join([rb"\\\\(?=\\{0,6}" + _BACKSLASH + rb")", *_RARE.values(), _JOINER])
# Beside an escape in a credential lie more of its characters, or more escapes.
_PART = rb"[\w+/:=.\\%&#;\[\x1b\xe2\x80\x81\x8b-\x8f\xaa-\xaf\xa0\xa6-\xa9\xef\xbb\xbf\xc2-]"
_IN_A_WORD = rb"(?:(?=" + _PART + rb"{7})|(?<=" + _PART + rb"{9}))"


class Unescaped:
    """A text with one layer of escapes undone, and the way back to the places in the original."""

    def __init__(self, source: bytes, outer: Unescaped | None = None) -> None:
        self._outer = outer
        self._ends, self._shifts = [0], [0]
        """Where each replacement ends in `text`, and how far ahead the source is from there on."""
        self.text = _compiled(_ANY).sub(self._replace, source)

    def _replace(self, match: re.Match[bytes]) -> bytes:
        meaning = _meaning(match[0])
        self._ends.append(match.start() - self._shifts[-1] + len(meaning))
        self._shifts.append(match.end() - self._ends[-1])
        return meaning

    def source_of(self, start: int, end: int) -> tuple[int, int]:
        """It takes in whole escapes, and what was dropped just after its end."""
        start += self._shifts[bisect_right(self._ends, start) - 1]
        end += self._shifts[bisect_right(self._ends, end) - 1]
        return self._outer.source_of(start, end) if self._outer else (start, end)


def layers(data: bytes) -> Iterator[Unescaped]:
    """Escapes nest, as in Markdown inside JSON."""
    layer = None
    for _ in range(_DEPTH):
        layer = Unescaped(data, layer)
        if layer.text == data:
            return
        yield layer
        data = layer.text


def suspect_parts(data: bytes, runs: Iterable[tuple[int, int]]) -> bytes:
    """The text around each escape, which is mostly none. `runs` are the long runs of token characters and JOINERS."""
    places = [run for run in runs if _is_joined(data[run[0] : run[1]])]
    for first, pattern in _searches():
        if first in data:
            places += map(re.Match.span, pattern.finditer(data, data.find(first), data.rfind(first) + _MARGIN + 20))
    parts, done = [], 0
    for start, end in sorted(places):
        if end + _MARGIN > done:
            parts.append((b"\n" if start - _MARGIN > done else b"") + data[max(start - _MARGIN, done) : end + _MARGIN])
            done = end + _MARGIN
    return b"".join(parts)


def _is_joined(run: bytes) -> bool:
    """A table of small numbers in a binary file is a long run too."""
    return 0 < 3 * (len(run) - len(run.translate(None, JOINERS))) < len(run) and bool(_compiled(_JOINER).search(run))


def _meaning(escape: bytes) -> bytes:
    first, second = escape[:1], escape[1:2]
    if first == b"%":
        return bytes([int(escape[1:], 16)])
    if first == b"&":
        from html import unescape

        return unescape(escape.decode()).encode()
    if first != b"\\" or second.isspace():
        return b""
    return chr(int(escape[2:], 16)).encode() if second.isalpha() else second


@cache
def _searches() -> list[tuple[int, re.Pattern[bytes]]]:
    return [(first[0], re.compile(pattern + _IN_A_WORD)) for first, pattern in _RARE.items()]


@cache
def _compiled(pattern: bytes) -> re.Pattern[bytes]:
    return re.compile(pattern)
