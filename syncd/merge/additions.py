"""Joins what two machines added at one place in memory: theirs first, each entry whole, none twice."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Container

from syncd.merge.likeness import is_telling
from syncd.merge.markdown import Outline, is_spacing, label
from syncd.merge.matching import is_subsequence
from syncd.merge.sections import Block, Form, Section, form_of, parse

_TWIN_LINES = 3
_CANDIDATES = 8
"""How many entries with one first line are compared in full. More would be quadratic."""


def join_items(theirs: list[str], ours: list[str]) -> list[str]:
    """For items that each stand alone. One that a side added twice stays twice."""
    return theirs + [item for item, new in zip(ours, _unmatched(ours, theirs), strict=True) if new]


def join_additions(
    theirs: list[str], ours: list[str], *, previous: str, used_titles: Container[str], no_base: bool = False
) -> list[str]:
    """`previous` is the line above. A heading in `used_titles` is a form that each entry repeats, not a section.

    With no base, entries that open alike are more likely one entry that grew on both sides than two.
    """
    if ours == theirs:
        return theirs
    tree, tail = parse(theirs)
    mine, my_tail = parse(ours)
    firsts = [block for side in (tree, mine) if (block := next(side.blocks(), None))]
    _join_sections(tree, mine, previous, used_titles, no_base, ends_spaced=bool(tail and my_tail))
    opening = next(tree.blocks(), None)
    for block in firsts:
        # Its writer put the spacing after the entry, or found it already there.
        if block is not opening and not block.spacing:
            if tail and my_tail:
                block.spacing = tail
            elif block.form is Form.HEADING and is_spacing(previous):
                block.spacing = [""]
    return tree.lines() + max(tail, my_tail, key=len)


def _join_sections(
    into: Section,
    ours: Section,
    previous: str,
    used_titles: Container[str],
    no_base: bool,
    *,
    ends_spaced: bool = False,
) -> None:
    if no_base:
        _grow_together(into.entries, ours.entries)
    into.entries = _join_entries(into.entries, ours.entries, previous, ends_spaced)
    by_title: dict[str, list[Section]] = defaultdict(list)
    for child in into.children:
        by_title[child.title].append(child)
    my_titles = Counter(child.title for child in ours.children)
    repeated = {t for t, times in my_titles.items() if times > 1 or len(by_title[t]) > 1 or t in used_titles}
    identical = Counter(child.key for child in into.children if child.title in repeated)
    my_keys = {child.key for child in ours.children if child.title in repeated}
    for title in repeated:
        by_title[title] = [child for child in by_title[title] if child.key not in my_keys]
    for child in ours.children:
        twins = by_title[child.title]
        twin = twins[0] if twins else None
        if child.title in repeated:
            if identical[child.key] > 0:
                identical[child.key] -= 1
                continue
            twin = next((each for each in twins[-_CANDIDATES:] if _is_twin(each.key, child.key)), None)
        if twin:
            by_title[child.title] = [each for each in twins if each is not twin]
            _join_sections(twin, child, child.title, (), no_base)
        else:
            into.children.append(child)
    # After a shallower heading, a deeper one would become its subsection.
    into.children.sort(key=lambda child: -child.level)


def _grow_together(theirs: list[Block], ours: list[Block]) -> None:
    """Gives both copies of an entry the lines of each, where they share a long opening."""
    openings = Counter(block.lines[0] for block in theirs + ours)
    twins = {block.lines[0]: block for block in theirs if openings[block.lines[0]] == 2}
    for block in ours:
        twin = twins.get(block.lines[0])
        if twin is None or twin.lines == block.lines or Outline(twin.lines).fences or Outline(block.lines).fences:
            continue
        if twin.lines[:2] == block.lines[:2] or (_is_log(twin) and _is_log(block)):
            twin.lines = block.lines = join_items(twin.lines, block.lines)


def _is_twin(one: tuple[str, ...], other: tuple[str, ...]) -> bool:
    """Whether two sections of one title are one that was edited, and not one form filled in twice."""
    if is_subsequence(one, other) or is_subsequence(other, one):
        return True
    shared = sum(is_telling(line) and label(line) is None for line in set(one[1:]) & set(other[1:]))
    return shared >= _TWIN_LINES and 2 * shared >= min(len(one), len(other))


def _join_entries(theirs: list[Block], ours: list[Block], previous: str, ends_spaced: bool) -> list[Block]:
    their_lines, our_lines = ([line for block in side for line in block.key] for side in (theirs, ours))
    if not theirs:
        return ours
    if not ours or (_covers(their_lines, our_lines) and _opens_an_entry(ours, theirs)):
        return theirs
    if _one_form_filled_twice(their_lines, our_lines):
        fresh = ours
    else:
        theirs, ours = _split_logs(theirs, ours, ends_spaced)
        fresh = _fresh(theirs, ours)
    if fresh and fresh[0] is ours[0] and form_of(previous) is Form.HEADING:
        _match_list_spacing(theirs, fresh)
    attached = _count_attached(fresh, previous) if fresh and fresh[0] is ours[0] else 0
    if not attached:
        return theirs + fresh
    form = fresh[0].form
    place = next((i for i, block in enumerate(theirs) if _breaks(block, form)), len(theirs))
    return theirs[:place] + fresh[:attached] + theirs[place:] + fresh[attached:]


def _covers(whole: list[str], part: list[str]) -> bool:
    return not Counter(part) - Counter(whole)


def _opens_an_entry(ours: list[Block], theirs: list[Block]) -> bool:
    """False when our lines only happen to occur inside an entry of theirs."""
    inner = {line for block in theirs if not _is_log(block) for line in block.key[1:]}
    inner -= {block.key[0] for block in theirs}
    return not any(block.key[0] in inner for block in ours)


def _one_form_filled_twice(theirs: list[str], ours: list[str]) -> bool:
    """`Task: a`, `Status: done` against `Task: b`, `Status: done`: the second lines are two facts."""
    if len(ours) != len(theirs) or ours[0] in theirs or theirs[0] in ours:
        return False
    labels = [label(line) for line in ours]
    return None not in labels and len(set(labels)) == len(labels) and labels == [label(line) for line in theirs]


def _is_log(block: Block) -> bool:
    """Whether this could as well be one entry a line as one paragraph."""
    return (
        block.form is Form.PROSE
        and all(line and form_of(line) is Form.PROSE for line in block.lines)
        and not Outline(block.lines).fences
    )


def _split_logs(theirs: list[Block], ours: list[Block], ends_spaced: bool) -> tuple[list[Block], list[Block]]:
    """Plain lines are entries each, unless blank lines set them off and the other side shares little of them."""

    def split(side: list[Block], other: list[Block]) -> list[Block]:
        known = {line for block in other if _is_log(block) for line in block.lines}
        blocks = []
        for block in side:
            if len(block.lines) > 1 and _is_log(block):
                shared = sum(line in known and label(line) is None for line in block.lines)
                if id(block) in unspaced or (shared >= 2 and id(block) not in twins):
                    blocks.append(Block(Form.PROSE, block.spacing, block.lines[:1]))
                    blocks += [Block(Form.PROSE, [], [line]) for line in block.lines[1:]]
                    continue
            blocks.append(block)
        return blocks

    both = theirs + ours
    keys = {block.key for block in theirs} & {block.key for block in ours}
    twins = {id(block) for block in both if block.key in keys}
    spaced = ends_spaced or any(block.spacing for block in both)
    unspaced = set() if spaced else {id(block) for block in both}
    return split(theirs, ours), split(ours, theirs)


def _unmatched(items: list[str], others: list[str]) -> list[bool]:
    left = Counter(others)
    flags = []
    for item in items:
        flags.append(left[item] <= 0)
        left[item] -= 1
    return flags


def _fresh(theirs: list[Block], ours: list[Block]) -> list[Block]:
    """Our entries that they lack. Where one of ours is one of theirs grown longer, theirs takes the new lines."""
    their_keys, our_keys = (["\n".join(block.key) for block in side] for side in (theirs, ours))
    by_opening: dict[str, list[Block]] = defaultdict(list)
    for block, alone in zip(theirs, _unmatched(their_keys, our_keys), strict=True):
        if alone:
            by_opening[block.key[0]].append(block)
    fresh = []
    for block, alone in zip(ours, _unmatched(our_keys, their_keys), strict=True):
        if not alone:
            continue
        twins = by_opening[block.key[0]]
        for index, twin in enumerate(twins[:_CANDIDATES]):
            short, long = sorted((twin, block), key=lambda each: len(each.key))
            # Code with a line more in the middle is other code.
            grown = is_subsequence(short.key, long.key) and not Outline(short.lines).fences
            if grown or long.key[: len(short.key)] == short.key:
                twin.lines = long.lines
                del twins[index]
                break
        else:
            fresh.append(block)
    return fresh


def _match_list_spacing(theirs: list[Block], fresh: list[Block]) -> None:
    """The blank line under a shared heading must not end up in the middle of a list."""
    first = fresh[0]
    if first.form is theirs[-1].form and first.form in (Form.BULLET, Form.ROW):
        models = [side[-1] for side in (theirs, fresh) if len(side) > 1 and side[-2].form is side[-1].form]
        if first.form is Form.BULLET or len(first.lines) == 1:
            first.spacing = models[0].spacing if models else []


def _count_attached(ours: list[Block], previous: str) -> int:
    """How many of our entries extend the entry, list or table above, and so must stay next to it."""
    form = ours[0].form
    above = form_of(previous)
    extends = form is above or (form is Form.BULLET and above is Form.CONTINUATION)
    if form is not Form.CONTINUATION and (not extends or is_spacing(previous) or ours[0].spacing):
        return 0
    return next((i for i, block in enumerate(ours) if i and (block.form is not form or block.spacing)), len(ours))


def _breaks(block: Block, form: Form) -> bool:
    if form is Form.CONTINUATION:
        return block.form is not form
    return bool(block.spacing) and block.form not in (form, Form.CONTINUATION)
