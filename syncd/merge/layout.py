"""What a text file has beside its lines: an encoding, line ends and a final newline. Each merges on its own."""

from __future__ import annotations

from dataclasses import dataclass

from syncd.merge.encoding import Decoded, Encoding, as_utf8, decode, is_utf8
from syncd.merge.matching import kept_lines, three_way

_MIXED = "mixed"


@dataclass(frozen=True)
class Document:
    source: Decoded
    lines: list[str]
    """Without their ends."""
    line_end: str | None
    """None when there is no line end to go by."""
    final_newline: bool


def read_documents(*versions: bytes) -> list[Document] | None:
    """None if any version is binary."""
    sources = [found for found in map(decode, versions) if found]
    if len(sources) < len(versions):
        return None
    if not all(source.understood and _is_safe(source, sources) for source in sources):
        # Equal bytes must stay equal lines, so no version may be read by a guess that another defeats.
        sources = [s if s.encoding.is_wide else as_utf8(data) for s, data in zip(sources, versions, strict=True)]
    return [_document(source) for source in sources]


def write_merged(lines: list[str], base: Document, ours: Document, theirs: Document, *, bare_end: bool) -> bytes:
    sides = [side for side in (theirs, ours) if side.lines] or [ours]
    if base.lines:
        final_newline = three_way(base.final_newline, sides[-1].final_newline, sides[0].final_newline)
    else:
        final_newline = any(side.final_newline for side in sides)
    end = _line_end(base, ours, theirs)
    if end == _MIXED:
        ends = _each_line_end(lines, base, ours, theirs)
        text, end = "".join(map(str.__add__, lines, ends)), ends[-1] if ends else ""
    else:
        text = end.join([*lines, ""])
    if lines and lines[-1] and (bare_end or not final_newline):
        text = text.removesuffix(end)
    try:
        return _encoding(base.source, ours.source, theirs.source).encode(text)
    except UnicodeError:
        return Encoding().encode(text)


def _is_safe(source: Decoded, sources: list[Decoded]) -> bool:
    """Whether a merge can use this reading of a version. A wrong guess is harmless while the same bytes go back."""
    if not source.encoding.is_guess:
        return True
    lines = _beyond_ascii(source)
    # Merges trim spaces, and what reads as a no-break space may be half of a letter.
    if any(line != line.strip() for line in lines):
        return False
    others = [each for each in sources if each.encoding != source.encoding and not each.is_plain]
    if not others:
        return True
    # The text may be converted, so a version in Unicode has to bear the guess out by holding one of its lines.
    known = {line for each in others if not each.encoding.is_guess for line in _beyond_ascii(each)}
    return not known.isdisjoint(lines) and not any(is_utf8(source.encoding.encode(line)) for line in lines - known)


def _beyond_ascii(source: Decoded) -> set[str]:
    return {line.strip(" \t") for line in source.text.replace("\r", "\n").split("\n") if not line.isascii()}


def _document(source: Decoded) -> Document:
    text = source.text
    end: str | None
    if "\r" not in text:
        end = "\n" if "\n" in text else None
    elif "\n" not in text:
        end, text = "\r", text.replace("\r", "\n")
    else:
        pairs = text.count("\r\n")
        end = "\r\n" if pairs == text.count("\n") else _MIXED if pairs else "\n"
        text = text.replace("\r\n", "\n")
    lines = text.split("\n")
    final_newline = not lines[-1]
    if final_newline:
        lines.pop()
    return Document(source, lines, end, final_newline)


def _encoding(base: Decoded, ours: Decoded, theirs: Decoded) -> Encoding:
    if ours.encoding == theirs.encoding:
        return ours.encoding
    if base.is_plain or not base.text:
        telling = [side.encoding for side in (theirs, ours) if not side.is_plain]
        return next((each for each in telling if each.codec == "utf-8"), telling[0])
    changed, other = (theirs, ours) if ours.encoding == base.encoding else (ours, theirs)
    # Removing the last accented letter from a file does not convert it.
    if changed.is_plain and not (base.encoding.mark or base.encoding.is_wide):
        return other.encoding
    return changed.encoding


def _line_end(base: Document, ours: Document, theirs: Document) -> str:
    mine, other = ours.line_end or base.line_end, theirs.line_end or base.line_end
    if base.line_end is None:
        return other or mine or "\n"
    return three_way(base.line_end, mine, other) or "\n"


def _each_line_end(lines: list[str], *documents: Document) -> list[str]:
    known = []
    for document in documents:
        ends = ["\r\n" if raw.endswith("\r") else "\n" for raw in document.source.text.split("\n")[:-1]]
        known.append({j: ends[i] for j, i in kept_lines(document.lines, lines).items() if i < len(ends)})
    base, ours, theirs = known
    chosen = ["\n"]
    for index in range(len(lines)):
        mine, other = ours.get(index), theirs.get(index)
        chosen.append(three_way(base.get(index), mine, other) or other or mine or chosen[-1])
    return chosen[1:]
