"""Reads bytes as text however they were saved, and writes text back the same way."""

from __future__ import annotations

import codecs
import re
from dataclasses import dataclass

from syncd.text import legacy_codec

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_SAMPLE = 8192
_CONTROL = re.compile("[\x00-\x06\x0e-\x19\x1c-\x1f]")
_COLOUR = re.compile(r"\x1b\[[0-9;]{0,40}m")
_UNDECODED = re.compile("[\udc80-\udcff]")


@dataclass(frozen=True)
class Encoding:
    codec: str = "utf-8"
    mark: bytes = b""

    def encode(self, text: str, errors: str = "surrogateescape") -> bytes:
        return self.mark + text.encode(self.codec, errors)

    @property
    def is_wide(self) -> bool:
        return self.codec.startswith(("utf-16", "utf-32"))

    @property
    def is_guess(self) -> bool:
        """Whether other encodings would fit the same bytes, as for GBK and Windows-1252."""
        return not self.codec.startswith("utf-")


@dataclass(frozen=True)
class Decoded:
    """Encoding `text` again gives the very bytes that were read."""

    text: str
    encoding: Encoding
    understood: bool = True
    """False when some bytes fit no known encoding. They are carried as surrogates."""

    @property
    def is_plain(self) -> bool:
        """Whether the bytes say nothing about which encoding their writer uses."""
        return self.encoding == Encoding() and self.text.isascii()


def decode(data: bytes) -> Decoded | None:
    """None for binary data."""
    for mark, codec in _MARKS:
        if data.startswith(mark):
            encoding = Encoding(codec, mark)
            if encoding.is_wide:
                return _exactly(data, encoding)
            return None if b"\0" in data else _exactly(data, encoding) or as_utf8(data)
    if b"\0" in data:
        return _unmarked_utf16(data) or _with_stray_nuls(data)
    if found := _exactly(data, Encoding()):
        return found
    if data.startswith(b"%PDF-") or _CONTROL.search(data[:_SAMPLE].decode("latin-1")):
        return None
    return _legacy(data) or as_utf8(data)


def as_utf8(data: bytes) -> Decoded:
    mark = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
    return Decoded(data[len(mark) :].decode("utf-8", "surrogateescape"), Encoding("utf-8", mark), understood=False)


def is_utf8(data: bytes) -> bool:
    return not _UNDECODED.search(data.decode("utf-8", "surrogateescape"))


def as_text(data: bytes, errors: str = "backslashreplace") -> str | None:
    """All of a file's text, with no surrogates. It cannot be written back. None for binary data."""
    found = decode(data)
    if found is None or found.understood:
        return found.text if found else None
    # Programs that append to one file do not always agree on its encoding.
    lines = data.removeprefix(found.encoding.mark).splitlines(keepends=True)
    codec = legacy_codec(b"".join(line for line in lines if not is_utf8(line))) or "utf-8"
    return "".join(line.decode("utf-8" if is_utf8(line) else codec, errors) for line in lines)


def readable(data: bytes) -> str | None:
    """Text to compare or quote, with `\\n` line ends and no colour codes. None for binary data."""
    text = as_text(data, "replace")
    if text is None:
        return None
    # The bytes are far quicker to look through than text that is not ASCII.
    text = _COLOUR.sub("", text) if b"\x1b" in data else text
    text = (text.replace("\0", "") if b"\0" in data else text).replace("\ufeff", "")
    return text.replace("\r\n", "\n").replace("\r", "\n") if b"\r" in data else text


def _legacy(data: bytes) -> Decoded | None:
    """Reads a file as GBK or Windows-1252, unless it is UTF-8 with some stray lines."""
    valid = [is_utf8(line) for line in data.splitlines() if not line.isascii()]
    codec = legacy_codec(data) if 2 * sum(valid) < len(valid) else None
    return _exactly(data, Encoding(codec)) if codec else None


def _exactly(data: bytes, encoding: Encoding) -> Decoded | None:
    try:
        text = data[len(encoding.mark) :].decode(encoding.codec)
    except UnicodeError:
        return None
    if "\0" in text or (encoding.codec == "gb18030" and encoding.encode(text) != data):
        return None
    return Decoded(text, encoding)


def _unmarked_utf16(data: bytes) -> Decoded | None:
    sample = data[:_SAMPLE]
    opening = sample.partition(b"\0")[0]
    if len(opening) > 8 and b"\n" in opening[:-1] and _exactly(opening.rpartition(b"\n")[0], Encoding()):
        return None  # UTF-8 lines with something else after them
    little = sample[1::2].count(0) >= sample[::2].count(0)
    found = _exactly(data, Encoding("utf-16-le" if little else "utf-16-be"))
    return found if found and "\n" in found.text and not _CONTROL.search(found.text[:_SAMPLE]) else None


def _with_stray_nuls(data: bytes) -> Decoded | None:
    """A NUL pasted from a program's output does not make a page of text binary."""
    if data.count(b"\0") * 50 > len(data) or b"\n" not in data:
        return None
    found = _exactly(data.replace(b"\0", b" "), Encoding())
    return Decoded(data.decode(), Encoding()) if found and not _CONTROL.search(found.text) else None
