"""A line diff knows nothing of entries. These functions fit its hunks to them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from syncd.merge.likeness import ALIKE, likeness
from syncd.merge.markdown import Outline, heading_level, is_spacing
from syncd.merge.matching import Hunk, differences
from syncd.merge.reorders import moved_lines
from syncd.merge.sections import Form, form_of

_LONGEST_ENTRY = 200
_LONGEST_PARAGRAPH = 6
"""More plain lines in a row than this are a log, with an entry on each."""
_COMPARED = 8


class Edits(NamedTuple):
    outline: Outline
    hunks: list[Hunk]

    def written(self, hunk: Hunk) -> list[str]:
        """The last few of a hunk's new lines."""
        return self.outline.lines[max(hunk.new_start, hunk.new_end - _COMPARED) : hunk.new_end]


def find_edits(base: Outline, side: Outline) -> Edits:
    hunks = differences(base.lines, side.lines)
    if moved_lines(base.lines, side.lines, hunks):
        hunks = _by_entries(base, side)
    hunks = at_entry_starts(_across_inner_blanks(hunks, side), side)
    # A removal is an insertion seen from the other file.
    return Edits(side, _reversed(at_entry_starts(_reversed(hunks), base)))


def _by_entries(base: Outline, side: Outline) -> list[Hunk]:
    """The details of a new entry can match an old one's and outnumber the lines between them, which seem to move."""
    return [
        Hunk(a + inner.start, a + inner.end, c + inner.new_start, c + inner.new_end)
        for a, b, c, d in differences(_under_openings(base), _under_openings(side))
        for inner in differences(base.lines[a:b], side.lines[c:d])
    ]


def _under_openings(outline: Outline) -> list[str]:
    """Each detail is made unlike the same line in another entry."""
    lines, opening = [], ""
    for place, line in enumerate(outline.lines):
        if is_detail(outline, place):
            lines.append(f"{opening[:_LONGEST_ENTRY]}\n{line}")
        else:
            lines.append(opening := line)
    return lines


def _across_inner_blanks(hunks: list[Hunk], outline: Outline) -> list[Hunk]:
    """An old blank line that matches the one between a new paragraph and its code is no place to add anything."""
    joined: list[Hunk] = []
    for hunk in hunks:
        last = joined[-1] if joined else None
        if (
            last
            and last.new_start < last.new_end == hunk.new_start - 1 < hunk.new_end - 1
            and not outline.lines[last.new_end]
            and inside_entry(outline, last.new_end)
        ):
            joined[-1] = Hunk(last.start, hunk.end, last.new_start, hunk.new_end)
        else:
            joined.append(hunk)
    return joined


def at_entry_starts(hunks: list[Hunk], outline: Outline) -> list[Hunk]:
    """An entry that opens like the one below it is found a few lines late. This moves it back."""
    lines = outline.lines
    moved: list[Hunk] = []
    for hunk in hunks:
        a, b, c, d = hunk
        room = min(_LONGEST_ENTRY, a - moved[-1].end - 1 if moved else a) if a == b else 0
        reach = 0
        while reach < room and lines[c - reach - 1] == lines[d - reach - 1]:
            reach += 1
        if reach:
            back = max(range(reach + 1), key=lambda step: _boundary(outline, c - step) + _boundary(outline, d - step))
            hunk = Hunk(a - back, b - back, c - back, d - back)
        moved.append(hunk)
    return moved


def entry_end(outline: Outline, start: int, limit: int) -> int:
    """Where the entry that begins at `start` ends, or `start` if none begins there."""
    if is_spacing(outline.lines[start]):
        return start
    if start in outline.headings:
        return start + 1 if start + 1 == limit else start
    end = start + 1
    while end < limit and inside_entry(outline, end):
        end += 1
    return end


def over_removed_entries(base: list[str], side: Edits, other: Edits) -> list[Hunk]:
    """Widens an edit to its whole entry where the other side removed that entry, so that no fragment is left."""
    removed = {index: hunk for hunk in other.hunks for index in range(hunk.start, hunk.end)}
    lines = side.outline.lines
    # Places at which the other side starts or ends an entry. One inside an entry of ours would cut it in two.
    cuts = {
        place
        for a, b, c, d in other.hunks
        for place, own in ((a, c), (b, d))
        if c < d and not inside_entry(other.outline, own)
    }

    def went_with(edge: int, places: range) -> bool:
        """Whether the other side removed these lines with the one at `edge`, and did not just edit them."""
        kept = [index for index in places if base[index].strip()]
        if edge not in removed or not all(index in removed for index in kept):
            return False
        instead = set(other.written(removed[edge]))
        return not any(_resembles(base[index], instead - {base[index]}) for index in kept[:_COMPARED])

    def opened_anew_twice(hunk: Hunk) -> bool:
        """Both sides put a new entry in place of an old one, and each ends as the old one did."""
        if hunk.start == hunk.end or hunk.end - 1 not in removed:
            return False
        mine, theirs = side.written(hunk), other.written(removed[hunk.end - 1])
        details = form_of(lines[hunk.new_end]) is Form.CONTINUATION or not lines[hunk.new_end]
        return details and bool(theirs) and mine[-1] != theirs[-1] and not _resembles(base[hunk.end - 1], mine + theirs)

    wide: list[Hunk] = []
    for number, hunk in enumerate(side.hunks):
        a, b, c, d = hunk
        if c < d:
            limit = side.hunks[number + 1].new_start if number + 1 < len(side.hunks) else len(lines)
            up = _reach(side.outline, c, -1, a - (wide[-1].end if wide else 0))
            down = _reach(side.outline, d, 1, limit - d)
            if up and (went_with(a if a < b else a - 1, range(a - up, a)) or cuts.intersection(range(a - up + 1, a))):
                a, c = a - up, c - up
            is_cut = hunk.start < b and not cuts.isdisjoint(range(b, b + down))
            if down and (is_cut or went_with(b - 1, range(b, b + down)) or opened_anew_twice(hunk)):
                b, d = b + down, d + down
            elif (
                hunk.start < b
                and (rest := _rest_of_paragraph(lines, d, limit))
                and went_with(b - 1, range(b, b + rest))
            ):
                b, d = b + rest, d + rest
        if wide and wide[-1].end == a:
            a, _, c, _ = wide.pop()
        wide.append(Hunk(a, b, c, d))
    return wide


def _resembles(line: str, others: Iterable[str]) -> bool:
    return any(likeness(line, other) >= ALIKE for other in others)


def _reversed(hunks: list[Hunk]) -> list[Hunk]:
    return [Hunk(c, d, a, b) for a, b, c, d in hunks]


def _reach(outline: Outline, place: int, step: int, room: int) -> int:
    """How many more lines surely belong to the entry, in one direction from a place."""
    reach = 0
    while reach < min(room, _LONGEST_ENTRY) and is_detail(outline, place):
        reach, place = reach + 1, place + step
    return reach


def _rest_of_paragraph(lines: list[str], place: int, limit: int) -> int:
    for end in range(place, min(limit + 1, place + _LONGEST_PARAGRAPH, len(lines))):
        if not lines[end]:
            return end - place if form_of(lines[place - 1]) is Form.PROSE else 0
        if form_of(lines[end]) is not Form.PROSE:
            break
    return 0


def is_detail(outline: Outline, place: int) -> bool:
    """Whether the line after a place is code or indented. A plain line there may be an entry of its own."""
    if not inside_entry(outline, place):
        return False
    return outline.in_fence(place) or place in outline.fences or not outline.lines[place][:1].strip()


def inside_entry(outline: Outline, place: int) -> bool:
    """Whether the lines on both sides of a place belong to one entry."""
    lines = outline.lines
    if outline.in_fence(place):
        return True
    if not 0 < place < len(lines) or place - 1 in outline.headings:
        return False
    following = place + (not lines[place] and place + 1 < len(lines))
    if following in outline.fences and form_of(lines[following]) is Form.PROSE:
        return True
    if is_spacing(lines[following]):
        return False
    form = form_of(lines[following])
    return form is Form.CONTINUATION or (form is Form.PROSE and following == place and not is_spacing(lines[place - 1]))


def _boundary(outline: Outline, place: int) -> int:
    """How surely one entry ends and another starts at this place."""
    lines = outline.lines
    if outline.in_fence(place):
        return -20
    spaced = place == 0 or is_spacing(lines[place - 1])
    while place < len(lines) and is_spacing(lines[place]):
        place += 1
        spaced = True
    if place == len(lines):
        return 12
    if level := heading_level(lines[place]):
        return 12 - level
    form = form_of(lines[place])
    return -5 if form is Form.CONTINUATION else 2 * spaced + (form is not Form.PROSE)
