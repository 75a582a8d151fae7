"""Cuts a memory file into the entries that can be taken out whole, and takes them out."""

from __future__ import annotations

import hashlib
import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from syncd.merge.doubles import WHEN
from syncd.merge.encoding import decode, readable
from syncd.merge.frontmatter import split_frontmatter
from syncd.merge.items import SEPARATOR, is_separated
from syncd.merge.likeness import words
from syncd.merge.markdown import BULLET, TABLE_RULE, Outline, introduces_list, is_indented, is_spacing
from syncd.merge.sections import Form, form_of, read_blocks
from syncd.text import nfc, width

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_SENTENCE_END = re.compile(r"[.!?。！？][\"'”’)）*_`]*\s*$")
_UNDERLINE = re.compile(r"(={3,}|-{3,})\s*$")
_WRAPPED_COLUMNS = 60


class Span(NamedTuple):
    """The lines of one entry."""

    start: int
    end: int
    reach: int = 0
    """For a heading, the head of a table, or the line that introduces a list: where the entries under it end."""


class Page:
    def __init__(self, path: str, data: bytes) -> None:
        """Binary data has no entries."""
        self._data = data
        self.lines = (readable(data) or "").removesuffix("\n").split("\n")
        self._is_separated = not path.endswith(".jsonl") and is_separated(path, self.lines)
        if path.endswith(".jsonl"):
            self.entries = [Span(number, number + 1) for number, line in enumerate(self.lines) if line.strip()]
        else:
            self.entries = list(_separated(self.lines) if self._is_separated else _markdown(self.lines))

    def text(self, entry: Span) -> str:
        return "\n".join(self.lines[entry.start : entry.end])

    def digest(self, entry: Span) -> str:
        """The same for an entry that was wrapped anew, or given another bullet or case."""
        text = nfc(self.text(entry))
        told = " ".join(words(text[found.end() :] if (found := BULLET.match(text)) else text)) or text
        return hashlib.sha256(told.encode()).hexdigest()[:16]

    def choose(self, is_meant: Callable[[Span], bool]) -> tuple[list[Span], list[Span]]:
        """The entries to take out, and the headings that are meant too but must stay for the entries under them."""
        going, staying, first_left = list[Span](), list[Span](), len(self.lines)
        for entry in reversed(self.entries):
            if not is_meant(entry):
                first_left = entry.start
            elif first_left < entry.reach:
                staying.append(entry)
                first_left = entry.start
            else:
                going.append(entry)
        return going[::-1], staying[::-1]

    def without(self, entries: Sequence[Span]) -> bytes | None:
        """Every other line keeps its bytes. None if the file's lines cannot be told apart as they are read."""
        source = decode(self._data)
        raw = _LINE.findall(source.text) if source else []
        if not source or len(raw) != len(self.lines):
            return None
        gone = {number for entry in entries for number in range(entry.start, entry.end)}
        self._add_gaps(gone)
        text = "".join(line for number, line in enumerate(raw) if number not in gone)
        if not raw[-1].endswith(("\n", "\r")):
            text = text.removesuffix("\n").removesuffix("\r")
        return source.encoding.encode(text)

    def _add_gaps(self, gone: set[int]) -> None:
        """Of the two gaps around what goes, one is enough; at either end of the file, none."""
        lines = self.lines

        def is_gap(number: int) -> bool:
            return not lines[number].strip() or (self._is_separated and lines[number].strip() == SEPARATOR)

        for is_between, group in itertools.groupby(range(len(lines)), lambda number: number in gone or is_gap(number)):
            run = list(group)
            if is_between and not gone.isdisjoint(run):
                gaps = [list(gap) for is_gone, gap in itertools.groupby(run, gone.__contains__) if not is_gone]
                is_inside = run[0] > 0 and run[-1] < len(lines) - 1
                gone.update(*(gaps[1:] if is_inside else gaps))


def _separated(lines: list[str]) -> Iterator[Span]:
    for is_separator, group in itertools.groupby(range(len(lines)), lambda number: lines[number].strip() == SEPARATOR):
        if not is_separator and (written := [number for number in group if lines[number].strip()]):
            yield Span(written[0], written[-1] + 1)


def _markdown(lines: list[str]) -> Iterator[Span]:
    front, body = split_frontmatter(lines)
    keys = [number for number, line in enumerate(front[1:-1], 1) if line[:1] not in ("", " ", "\t", "-")]
    yield from itertools.starmap(Span, itertools.pairwise([*keys, len(front) - 1]))
    outline, spans = Outline(body), list(_spans(body))
    levels = [_level(outline, span) for span in spans]
    for number, (start, end, _) in enumerate(spans):
        if level := levels[number]:
            later = (spans[each].start for each in range(number + 1, len(spans)) if 0 < levels[each] <= level)
        elif body[start].startswith("|") and TABLE_RULE.match(body[end - 1]):
            later = (each for each in range(end, len(body)) if form_of(body[each]) is not Form.ROW)
        elif form_of(body[start]) is Form.PROSE and _introduces(body, end, spans[number + 1 : number + 2]):
            # What it introduces is the next entry, whatever its form, and the list or table that goes on from there.
            rest = (spans[each].start for each in range(number + 2, len(spans)))
            later = (each for each in rest if form_of(body[each]) not in (Form.BULLET, Form.ROW))
        else:
            yield Span(start + len(front), end + len(front))
            continue
        yield Span(start + len(front), end + len(front), next(later, len(body)) + len(front))


def _introduces(lines: list[str], end: int, following: list[Span]) -> bool:
    """A sentence that only ends in bold introduces nothing but a list or a table."""
    last = lines[end - 1].strip()
    if last.endswith("**") and not last.startswith("**") and not last.endswith((":**", "：**")):
        return any(form_of(lines[each.start]) in (Form.BULLET, Form.ROW) for each in following)
    return introduces_list(last)


def _spans(lines: list[str]) -> Iterator[Span]:
    outline, end = Outline(lines), 0
    for block in read_blocks(lines)[0]:
        start = end + len(block.spacing)
        end = start + len(block.lines)
        inner = () if block.form is Form.ROW else range(start + 1, end)
        starts = [start, *(number for number in inner if _begins(outline, number, start, end))]
        for span in (_trimmed(lines, *pair) for pair in itertools.pairwise([*starts, end])):
            is_plain = form_of(lines[span.start]) is Form.PROSE and span.end == span.start + 1 < len(lines)
            yield span._replace(end=span.end + 1) if is_plain and _UNDERLINE.match(lines[span.end]) else span


def _level(outline: Outline, span: Span) -> int:
    """Of a heading, which may be underlined. 0 for any other entry."""
    last = outline.lines[span.end - 1]
    return outline.headings.get(span.start) or (0 if not _UNDERLINE.match(last) else 1 if last[0] == "=" else 2)


def _trimmed(lines: list[str], start: int, end: int) -> Span:
    while is_spacing(lines[end - 1]):
        end -= 1
    return Span(start, end)


def _begins(outline: Outline, number: int, start: int, end: int) -> bool:
    """Whether a line of a block is an entry of its own. In doubt it is, since that takes out less."""
    lines = outline.lines
    line, above = lines[number], lines[number - 1]
    if is_spacing(line) or is_indented(line) or outline.in_fence(number) or number in outline.fences:
        return False
    if BULLET.match(line) or WHEN.match(line.lstrip("[(*")) or _SENTENCE_END.search(above[-20:]):
        return True
    opening = next((char for char in lines[start] if char.isalpha()), "")
    is_full = width(above) >= _WRAPPED_COLUMNS
    goes_on = line[0].islower() and opening.isupper() and (is_full or not BULLET.match(lines[start]))
    return not (goes_on or (is_full and _SENTENCE_END.search(lines[end - 1][-20:])))
