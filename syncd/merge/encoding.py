"""Reads bytes as text however they were saved, and writes text back the same way."""

from __future__ import annotations

import codecs
import re
from dataclasses import dataclass

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_SAMPLE = 8192
_CONTROL = re.compile("[\x00-\x06\x0e-\x19\x1c-\x1f]")
_HIGH_RUNS = re.compile(rb"[\x80-\xff]+")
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


def readable(data: bytes) -> str | None:
    """Text to show or compare, with `\\n` line ends. It cannot be written back. None for binary data."""
    found = decode(data)
    if found is None:
        return None
    text = found.text
    if not found.understood:
        # Programs that append to one file do not always agree on its encoding.
        text = "\n".join(map(_readable_line, text.split("\n")))
    if "\x1b" in text:
        text = _COLOUR.sub("", text)
    return text.replace("\0", "").replace("\ufeff", "").replace("\r\n", "\n").replace("\r", "\n")


def _readable_line(line: str) -> str:
    if not _UNDECODED.search(line):
        return line
    data = line.encode("utf-8", "surrogateescape")
    found = _legacy(data)
    return found.text if found else data.decode("utf-8", "replace")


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


def _legacy(data: bytes) -> Decoded | None:
    """GBK or Windows-1252, but only on good evidence: nearly any bytes decode as either."""
    first = _HIGH_RUNS.search(data)
    start = first.start() if first else 0
    if chinese := _exactly(data, Encoding("gb18030")):
        sample = chinese.text[start : start + _SAMPLE]
        plain = len(sample.encode("ascii", "ignore"))
        # The two oldest Chinese encodings map the dash and the middle dot differently.
        everyday = (len(sample.encode("gb2312", "ignore")) - plain) // 2 + sample.count("—") + sample.count("·")
        if everyday and everyday >= 0.85 * ((len(sample.encode("gbk", "ignore")) - plain) // 2):
            return chinese
    runs = _HIGH_RUNS.findall(data, start, start + _SAMPLE)
    if sum(len(run) == 1 for run in runs) >= 0.75 * len(runs) and all(len(run) <= 3 for run in runs):
        return _exactly(data, Encoding("cp1252"))
    return None
