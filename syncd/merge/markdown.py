"""As much Markdown as it takes to tell where an entry starts and ends."""

from __future__ import annotations

import re
from bisect import bisect_left
from functools import cached_property

_HEADING = re.compile(r"(#{1,6})[ \t\u3000\xa0]+\S")
_FENCE = re.compile(r"\s*(?:[-*+] +|\d{1,9}[.)] +)?(`{3,}(?=[^`]*$)|~{3,})(.*)")
BULLET = re.compile(r"[-*+](?:\s|$)|[•·・]\s*|\d{1,9}(?:[.)]\s|、)")
TABLE_RULE = re.compile(r"(?=.*\|)(?=.*-)[-|:\s]+$")
_RULE = re.compile(r"\s*(?:[-*_=]\s*){3,}$")
_LABEL = re.compile(r"(?:[-*+] )?\**([^\W\d][\w ]{0,24})\**(?::\**\s|：)")
_WORD = re.compile(r"[^\W_]")


def heading_level(line: str) -> int:
    """0 for a line that is not a heading."""
    found = _HEADING.match(line)
    return len(found[1]) if found else 0


def is_spacing(line: str) -> bool:
    return not line or line.isspace() or (line[0] in "-*_=" and _RULE.match(line) is not None)


def introduces_list(line: str) -> bool:
    return line.rstrip().endswith((":", "：", "**"))


def is_indented(line: str) -> bool:
    return line[:1].isspace()


def has_words(line: str) -> bool:
    return _WORD.search(line) is not None


def label(line: str) -> str | None:
    """`Status` in `- Status: done`."""
    found = _LABEL.match(line)
    return found[1] if found else None


class Outline:
    """Where a document's code fences and headings are. A place is the gap before the line of that index."""

    def __init__(self, lines: list[str]) -> None:
        self.lines = lines

    @cached_property
    def fences(self) -> dict[int, int]:
        """From each opening line to its closing line. A fence that never closes is ordinary text."""
        spans = {}
        opened, marker = 0, ""
        for index in [i for i, line in enumerate(self.lines) if "`" in line or "~" in line]:
            line = self.lines[index]
            if not (found := ("```" in line or "~~~" in line) and _FENCE.match(line)):
                continue
            if not marker:
                opened, marker = index, found[1]
            elif found[1].startswith(marker) and not found[2].strip():
                spans[opened], marker = index, ""
        return spans

    @cached_property
    def _openings(self) -> list[int]:
        return list(self.fences)

    def in_fence(self, place: int) -> bool:
        before = bisect_left(self._openings, place)
        return before > 0 and place <= self.fences[self._openings[before - 1]]

    @cached_property
    def headings(self) -> dict[int, int]:
        """Levels by line."""
        found = [(i, heading_level(line)) for i, line in enumerate(self.lines) if line and line[0] == "#"]
        return {index: level for index, level in found if level and not self.in_fence(index)}

    @cached_property
    def titles(self) -> frozenset[str]:
        return frozenset(self.lines[index].rstrip() for index in self.headings)

    @cached_property
    def _above(self) -> dict[int, list[int]]:
        return {level: [i for i, own in self.headings.items() if own < level] for level in range(1, 8)}

    def section(self, place: int, level: int = 7) -> int:
        """The line of the heading that something of this level falls under at this place, or -1."""
        before = bisect_left(self._above[level], place)
        return self._above[level][before - 1] if before else -1

    @cached_property
    def dividers(self) -> list[int]:
        """The lines that begin another list: headings, rules, and those that lead into one."""
        leads = {line for line in set(self.lines) if introduces_list(line) and not BULLET.match(line.lstrip())}
        leads.update(filter(_RULE.match, set(self.lines)))
        return sorted({*self.headings, *(index for index, line in enumerate(self.lines) if line in leads)})

    def divider(self, place: int) -> int:
        """The last of those above a place, or -1."""
        before = bisect_left(self.dividers, place)
        return self.dividers[before - 1] if before else -1

    def ends_section(self, place: int) -> bool:
        while place < len(self.lines) and is_spacing(self.lines[place]):
            place += 1
        return place == len(self.lines) or place in self.headings
