"""Reads UTF-16 wherever it lies, since a file may have no mark, or another tool's appended lines. Also UTF-32."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

_CLASSES = bytes(0 if byte == 0 else 1 if 32 <= byte < 127 else 2 for byte in range(256))
_RUN = b"\1\0" * 8


class Reading(NamedTuple):
    """All of the bytes from `offset` on, taken as one encoding. What is in another comes out as harmless noise."""

    codec: str
    offset: int
    width: int

    def text_of(self, data: bytes) -> bytes:
        """As UTF-8."""
        errors = "surrogatepass" if self.width == 2 else "replace"
        return data[self.offset : self._end(data)].decode(self.codec, errors).encode("utf-8", "surrogatepass")

    def with_text(self, data: bytes, text: bytes) -> bytes:
        wide = text.decode("utf-8", "surrogatepass").encode(self.codec, "surrogatepass")
        return data[: self.offset] + wide + data[self._end(data) :]

    def _end(self, data: bytes) -> int:
        return len(data) - (len(data) - self.offset) % self.width


def readings(data: bytes) -> list[Reading]:
    """Each way in which some of the data is wide ASCII, the likeliest first.

    ASCII alone reads the same in the other byte order, one byte along. That differs only next to other letters.
    """

    def likelihood(reading: Reading) -> tuple[bool, int]:
        text = reading.text_of(data[:65536]).decode("ascii", "ignore")
        return not reading.offset and data.startswith("\ufeff".encode(reading.codec)), len(text) + text.count("\n")

    return sorted(dict.fromkeys(_candidates(data)), key=likelihood, reverse=True) if 0 in data else []


def narrow_lines(data: bytes) -> int:
    """How many lines of UTF-8 come before the wide text."""
    head = data[: max(data.find(0) - 1, 0)].rpartition(b"\n")[0]
    return head.count(b"\n") + 1 if len(head) > 2 and head.decode("utf-8", "ignore").encode() == head else 0


def _candidates(data: bytes) -> Iterator[Reading]:
    for codec in ("utf-32-le", "utf-32-be"):
        if data.startswith("\ufeff".encode(codec)):
            yield Reading(codec, 0, 4)
    classes = data.translate(_CLASSES)
    if (first := classes.find(_RUN)) >= 0:
        runs = re.compile(_RUN + b"(?:\1\0)*+").finditer(classes, first)
        for offset in sorted({run.start() % 2 for run in runs}):
            yield Reading("utf-16-le", offset, 2)
            yield Reading("utf-16-be", 1 - offset, 2)
