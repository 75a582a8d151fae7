"""Finds an entry that both sides added in slightly different words, so that the merge holds two versions of it.

This only judges a merge and never changes one. Entries are compared within their section, whole and line by line.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum, IntEnum, auto
from functools import cached_property
from itertools import chain, pairwise

from syncd.merge.items import SEPARATOR
from syncd.merge.likeness import ALIKE, likeness, words
from syncd.merge.markdown import BULLET, Outline, has_words, is_indented, is_spacing, label
from syncd.merge.sections import Block, Form, read_blocks

_NEARLY_ALL = 0.8
_MOST = 0.65
_HALF = 0.5
"""Shares of two texts' words that are in both."""
_SENTENCE = 6
_PHRASE = 3
"""Numbers of words that two texts share. A few short words are often the same by chance."""
_CANDIDATES = 8
"""How many texts one is compared with for each of its rarest words. Comparing all would be quadratic."""
_CONTEXT = 200
WHEN = re.compile(r"\d{4}[-/.年]\d\d?[-/.月]\d\d?|\d\d?[/.]\d\d?[/.]\d{4}|(?<![\d.])\d\d?:\d\d(?::\d\d)?(?!\d)")
_NUMBER = re.compile(r"\d+")

_Titles = tuple[str, ...]


class _Kind(Enum):
    TEXT = auto()
    CODE = auto()
    SECTION = auto()


class _Common(IntEnum):
    """What the sides added in common around two parts. The more there is, the less alike the parts need to be."""

    NOTHING = auto()
    HEADING = auto()
    TEXT = auto()
    """The heading, and something under it."""


@dataclass(frozen=True)
class _Part:
    """A section, an entry, or a line or code block of an entry."""

    kind: _Kind
    lines: tuple[str, ...]
    owner: str = ""
    """The first line of the entry that this is inside."""
    below: str = field(default="", compare=False)
    """The line that follows in its section."""

    @cached_property
    def words(self) -> Counter[str]:
        return Counter(words("\n".join(self.lines[1:-1] if self.kind is _Kind.CODE else self.lines)))

    @cached_property
    def subject(self) -> str | None:
        """What this gives a value for: a row's first cell, a label, or the line that leads into code."""
        first = self.lines[0].strip()
        if self.kind is _Kind.CODE:
            return self.owner + first
        return first.split("|")[1].strip() if first.startswith("|") else label(first)


class _Parts:
    """The parts of one section in one version."""

    def __init__(self, parts: Iterable[_Part]) -> None:
        self.all = dict.fromkeys(parts)

    @cached_property
    def _by_word(self) -> dict[tuple[_Kind, str, str], list[_Part]]:
        index = defaultdict(list)
        for part in self.all:
            for word in part.words:
                index[part.kind, part.owner, word].append(part)
        return index

    @cached_property
    def _by_subject(self) -> dict[tuple[str, str | None], list[_Part]]:
        index = defaultdict(list)
        for part in self.all:
            index[part.owner, part.subject].append(part)
        return index

    def near(self, part: _Part) -> list[_Part]:
        """The other parts that share its subject or one of its rarest words."""
        lists = [self._by_word.get((part.kind, part.owner, word), []) for word in part.words]
        rarest = sorted((each for each in lists if each and each != [part]), key=len)[:_PHRASE]
        found = chain.from_iterable(each[-_CANDIDATES:] for each in [*rarest, self.about(part)])
        return [each for each in dict.fromkeys(found) if each != part]

    def about(self, part: _Part) -> list[_Part]:
        return self._by_subject.get((part.owner, part.subject), []) if part.subject else []


class _Version:
    """One version's sections, by the titles that lead to them. A title that is repeated has several."""

    def __init__(self, lines: list[str]) -> None:
        if SEPARATOR in lines:
            lines = ["" if line == SEPARATOR else line for line in lines]
        headings = Outline(lines).headings
        starts = [*headings, len(lines)]
        self.bodies: dict[_Titles, list[list[str]]] = {(): [lines[: starts[0]]]}
        self.children: dict[_Titles, list[list[str]]] = defaultdict(list)
        above: list[tuple[int, _Titles, list[str]]] = []
        for start, end in pairwise(starts):
            above = [each for each in above if each[0] < headings[start]]
            parent = above[-1][1] if above else ()
            titles = (*parent, lines[start].rstrip())
            self.bodies.setdefault(titles, []).append(lines[start + 1 : end])
            self.children[parent].append([])
            above.append((headings[start], titles, self.children[parent][-1]))
            for _, _, whole in above:
                whole += lines[start:end]


class _Result:
    """The merged file."""

    def __init__(self, lines: list[str]) -> None:
        self._lines = lines

    @cached_property
    def _text(self) -> str:
        return _joined(filter(None, map(str.rstrip, self._lines)))

    def holds_both(self, one: _Part, other: _Part) -> bool:
        """False when the merge made one entry of the two."""
        short, long = sorted((_joined(part.lines) for part in (one, other)), key=len)
        before, found, after = self._text.partition(long)
        return bool(found) and short in f"{before}\n\n{after}"


def keeps_two_versions(base: list[str], ours: list[str], theirs: list[str], merged: list[str]) -> bool:
    """Whether a merge holds both sides' versions of an entry, which a person should choose between."""
    if merged in (ours, theirs):
        return False
    old, mine, other = map(_Version, (base, ours, theirs))
    result = _Result(merged)
    for titles in mine.bodies.keys() & other.bodies.keys():
        bodies = [version.bodies.get(titles, []) for version in (old, mine, other)]
        sections = [version.children.get(titles, []) for version in (old, mine, other)]
        # A heading such as a day's date gathers unrelated entries.
        one_topic = [*map(len, bodies)] == [0, 1, 1] and not WHEN.search(titles[-1])
        pairs: list[Iterator[tuple[_Part, _Part]]] = []
        if _both_changed(bodies):
            pairs.append(_rivals(*map(_entry_parts, _without_common_head(bodies)), one_topic=one_topic))
        if _both_changed(sections):
            pairs.append(_rivals(*_section_parts(sections), one_topic=False))
        if any(result.holds_both(*pair) for pair in chain(*pairs)):
            return True
    return False


def _both_changed(versions: list[list[list[str]]]) -> bool:
    base, ours, theirs = versions
    return base != ours != theirs != base


def _without_common_head(bodies: list[list[list[str]]]) -> list[list[str]]:
    """Each version's lines under a heading. A long log that both sides appended to is read only near its end."""
    versions = [[line for body in version for line in (*body, "")] for version in bodies]
    rows = enumerate(zip(*filter(None, versions), strict=False))
    start = max(0, next((i for i, row in rows if len(set(row)) > 1), min(map(len, versions))) - _CONTEXT)
    if start:
        start = next(
            (opened for opened, closed in Outline(versions[1]).fences.items() if opened < start <= closed), start
        )
    return [lines[start:] for lines in versions]


def _rivals(base: _Parts, ours: _Parts, theirs: _Parts, *, one_topic: bool) -> Iterator[tuple[_Part, _Part]]:
    """Pairs of parts, each new on one side only, that are versions of one another."""
    mine, other, removed = (
        _Parts(part for part in ours.all if part not in base.all and part not in theirs.all),
        _Parts(part for part in theirs.all if part not in base.all and part not in ours.all),
        _Parts(part for part in base.all if part not in ours.all or part not in theirs.all),
    )
    common = _Common.NOTHING
    if one_topic:
        common = _Common.HEADING if ours.all.keys().isdisjoint(theirs.all) else _Common.TEXT
    for one in mine.all if other.all else ():
        for rival in other.near(one):
            if _are_two_events(one, rival):
                continue
            if len(ours.about(one)) == len(theirs.about(rival)) == 1 and _fill_one_slot(one, rival, common):
                yield one, rival
            elif _read_alike(one, rival, common) and _stand_out(one, rival, ours, theirs):
                origins = _origin(one, removed), _origin(rival, removed)
                if None in origins or origins[0] == origins[1]:
                    yield one, rival


def _are_two_events(one: _Part, other: _Part) -> bool:
    """Whether each opens with a time of its own, as in a log."""
    if one.kind is _Kind.CODE:
        return False
    stamps = [WHEN.findall(part.lines[0][:40]) for part in (one, other)]
    return all(stamps) and stamps[0] != stamps[1]


def _fill_one_slot(one: _Part, other: _Part, common: _Common) -> bool:
    """Whether two parts, each its side's only one on a subject, say different things about the same."""
    subject = one.subject or ""
    # Rows of a log are dated or numbered, and two machines take the same next number.
    if subject != other.subject or subject.isdigit() or WHEN.search(subject):
        return False
    alike = _share(one, other) >= _HALF
    if one.kind is _Kind.CODE:
        mine, theirs = set(one.lines[1:-1]), set(other.lines[1:-1])
        by_a_line = max(len(mine - theirs), len(theirs - mine)) <= 1 and (common is _Common.TEXT or bool(mine & theirs))
        return (alike or by_a_line) and (bool(one.owner) or common >= _Common.HEADING)
    if one.lines[0].lstrip().startswith("|"):
        return alike or common >= _Common.HEADING
    return alike and common is _Common.TEXT


def _read_alike(one: _Part, other: _Part, common: _Common) -> bool:
    """Whether the words are nearly the same."""
    share = _share(one, other)
    if share < _HALF:
        return False
    # The end of a section is where unrelated entries meet, so the same place counts for less there.
    if common is _Common.TEXT and one.below == other.below and (one.below or share >= _MOST):
        return True
    shared = _size(one.words & other.words)
    if not (_open_alike(one, other) or (common >= _Common.HEADING and shared >= 2 * _SENTENCE)):
        return False
    if common is _Common.NOTHING and one.kind is not _Kind.CODE:
        return share >= _NEARLY_ALL and shared >= _SENTENCE
    differing = (one.words - other.words) + (other.words - one.words)
    return (share >= _MOST and shared >= _PHRASE) or (shared > 1 and all(map(str.isdigit, differing)))


def _open_alike(one: _Part, other: _Part) -> bool:
    """False for the same details under two subjects, such as `api` and `web`, or `Step 1` and `Step 2`."""
    first, second = one.lines[0], other.lines[0]
    if one.kind is _Kind.SECTION:
        return _NUMBER.findall(first) == _NUMBER.findall(second) and likeness(first, second) >= _MOST
    if one.kind is _Kind.CODE or 1 in (len(one.lines), len(other.lines)):
        return True
    return _share(_Part(one.kind, (first,)), _Part(one.kind, (second,))) >= ALIKE


def _stand_out(one: _Part, other: _Part, ours: _Parts, theirs: _Parts) -> bool:
    """False for two of a series: one writer keeps entries that are as much alike side by side."""
    share = _share(one, other)
    return not any(
        _share(part, neighbour) >= share and not _is_nested(part, neighbour)
        for part, side in ((one, ours), (other, theirs))
        for neighbour in side.near(part)
    )


def _is_nested(one: _Part, other: _Part) -> bool:
    """Whether these are a paragraph and one of its own lines."""
    short, long = sorted((one.lines, other.lines), key=len)
    return len(short) == 1 and short[0] in long


def _origin(part: _Part, removed: _Parts) -> _Part | None:
    """The part of the base that this is an edit of."""
    scores = {each: likeness(" ".join(each.lines), " ".join(part.lines)) for each in removed.near(part)}
    return max((each for each in scores if scores[each] >= ALIKE), key=scores.__getitem__, default=None)


def _share(one: _Part, other: _Part) -> float:
    return 2 * (one.words & other.words).total() / (one.words.total() + other.words.total() or 1)


def _size(counted: Counter[str]) -> float:
    """In words, of which a Chinese, Japanese or Korean character is half."""
    return sum(times / 2 if word >= "\u2e80" else times for word, times in counted.items())


def _joined(lines: Iterable[str]) -> str:
    """Each line between line ends of its own, so that taking a text out leaves its neighbours whole."""
    return "\n" + "\n\n".join(lines) + "\n"


def _section_parts(versions: list[list[list[str]]]) -> Iterator[_Parts]:
    """Each version's sections as wholes, but for those that the merge joins by their title."""
    _, ours, theirs = (Counter(lines[0] for lines in sections) for sections in versions)
    for sections in versions:
        apart = (lines for lines in sections if not ours[lines[0]] == theirs[lines[0]] == 1)
        yield _Parts(_Part(_Kind.SECTION, tuple(filter(None, map(str.rstrip, lines)))) for lines in apart)


def _entry_parts(lines: list[str]) -> _Parts:
    if all(map(_is_plain_bullet, filter(None, set(lines)))):  # a flat list, in which each line is an entry
        first: dict[str, str] = {}
        for line, below in pairwise([*filter(None, map(str.rstrip, lines)), ""]):
            first.setdefault(line, below)
        return _Parts(_Part(_Kind.TEXT, (line,), below=below) for line, below in first.items())
    blocks, _ = read_blocks(lines)
    following = [block.lines[0].rstrip() for block in blocks[1:]]
    distinct: dict[tuple[str, ...], tuple[Block, str]] = {}
    for block, below in zip(blocks, [*following, ""], strict=False):
        distinct.setdefault(tuple(block.lines), (block, below))
    return _Parts(part for block, below in distinct.values() for part in _parts_of(block, below))


def _is_plain_bullet(line: str) -> bool:
    return bool(BULLET.match(line)) and not (is_spacing(line) or "```" in line or "~~~" in line)


def _parts_of(block: Block, below: str) -> Iterator[_Part]:
    lines = block.key
    fences = Outline(list(lines)).fences if len(lines) > 1 else {}
    if fences.get(0) != len(lines) - 1:
        yield _Part(_Kind.TEXT, lines, below=below)
    if len(lines) == 1:
        return
    # Plain lines may as well be a log, with one entry a line.
    is_log = block.form is Form.PROSE and not fences and not any(map(BULLET.match, lines))
    for index, (line, following) in enumerate(pairwise([*lines, below])):
        owner = "" if is_log or not index else lines[0]
        if index in fences:
            # Code at the margin only happens to follow a list.
            is_inside = block.form is Form.PROSE or is_indented(line)
            yield _Part(_Kind.CODE, lines[index : fences[index] + 1], owner if is_inside else "")
        if has_words(line) and (is_log or index):
            yield _Part(_Kind.TEXT, (line,), owner, following)
