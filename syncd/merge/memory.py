"""Merges Markdown memory, where two additions at one place are the usual case and no conflict."""

from __future__ import annotations

from collections import Counter

from syncd.merge.additions import join_additions
from syncd.merge.lines import Lines
from syncd.merge.markdown import Outline, is_spacing, label
from syncd.merge.matching import differences, is_subsequence
from syncd.merge.sections import Block, Form, at_entry_starts, form_of, parse
from syncd.merge.weave import Addition, Side, plan, weave


def merge_memory(base: list[str], ours: list[str], theirs: list[str]) -> Lines:
    if ours in (base, theirs):
        return Lines(theirs, False)
    if theirs == base:
        return Lines(ours, False)
    outline, my_outline, their_outline = Outline(base), Outline(ours), Outline(theirs)
    mine = Side(ours, at_entry_starts(differences(base, ours), my_outline))
    other = Side(theirs, at_entry_starts(differences(base, theirs), their_outline))

    def entry_end(lines: list[str], start: int, limit: int) -> int:
        return _entry_end(my_outline if lines is ours else their_outline, start, limit)

    def join(their: Addition, our: Addition, previous: str) -> list[str]:
        we_are_in_code, they_are_in_code = my_outline.in_fence(our.origin), their_outline.in_fence(their.origin)
        if we_are_in_code and not they_are_in_code:
            return our.lines + their.lines
        if they_are_in_code:
            return _both(their.lines, our.lines)
        return join_additions(their.lines, our.lines, previous=previous, used_titles=outline.titles)

    shared, disputed = plan(base, mine, other, entry_end)
    if shared:
        our_places = _places_adding(shared, mine, my_outline)
        their_places = _places_adding(shared, other, their_outline)
        if len({*our_places, *their_places}) > 1:
            _gather(outline, mine, our_places, other, their_places)
    return Lines(weave(base, mine, other, join, lambda _, their, our: _both(their, our)), bool(disputed))


def _both(theirs: list[str], ours: list[str]) -> list[str]:
    if is_subsequence(ours, theirs):
        return theirs
    return ours if is_subsequence(theirs, ours) else theirs + ours


def _entry_end(outline: Outline, start: int, limit: int) -> int:
    lines = outline.lines
    if is_spacing(lines[start]):
        return start
    if start in outline.headings:
        return start + 1 if start + 1 == limit else start
    end = start + 1
    while end < limit and (
        outline.in_fence(end) or end in outline.fences or form_of(lines[end]) in (Form.CONTINUATION, Form.PROSE)
    ):
        if not lines[end] and not outline.in_fence(end):
            break
        end += 1
    return end


def _places_adding(shared: set[str], side: Side, outline: Outline) -> list[int]:
    return [
        place
        for place, addition in side.additions.items()
        if not shared.isdisjoint(addition.lines) and not outline.in_fence(addition.origin)
    ]


def _gather(base: Outline, ours: Side, our_places: list[int], theirs: Side, their_places: list[int]) -> None:
    """Handles an entry or a heading that both sides added to one section, but at different places in it."""
    entries: Counter[tuple[int, tuple[str, ...]]] = Counter()
    local: dict[int, Counter[tuple[str, ...]]] = {}
    homes: dict[tuple[int, str], int] = {}
    for place in their_places:
        tree, _ = parse(theirs.additions[place].lines)
        local[place] = Counter(block.key for block in tree.entries if _stands_alone(block))
        entries.update({(base.section(place), key): times for key, times in local[place].items()})
        homes.update({(base.section(place, child.level), child.title): place for child in tree.children})
    trees = {place: parse(ours.additions[place].lines) for place in our_places}
    for place, (tree, _) in trees.items():
        met = local.get(place, Counter()) & Counter(block.key for block in tree.entries)
        entries.subtract({(base.section(place), key): times for key, times in met.items()})
    moves: list[tuple[int, list[str]]] = []
    for place, (tree, tail) in trees.items():
        kept = []
        for block in tree.entries:
            key = (base.section(place), block.key)
            if entries[key] > 0 and block.key not in local.get(place, ()) and _stands_alone(block):
                entries[key] -= 1
            else:
                kept.append(block)
        children, tree.entries, tree.children = tree.children, kept, []
        for child in children:
            home = homes.get((base.section(place, child.level), child.title), place)
            if home != place and child.title not in base.titles and base.ends_section(place):
                moves.append((home, child.lines()))
            else:
                tree.children.append(child)
        lines = tree.lines()
        ours.additions[place].lines[:] = lines + tail if lines else []
    for home, lines in moves:
        ours.additions.setdefault(home, Addition([], 0)).lines.extend(lines)


def _stands_alone(block: Block) -> bool:
    """False for a line such as `Status: done`, which means something else under each entry."""
    if block.form is Form.PROSE:
        return bool(block.spacing) or label(block.lines[0]) is None
    return block.form is not Form.CONTINUATION
