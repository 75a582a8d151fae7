"""Merges Markdown memory, where two additions at one place are the usual case and no conflict."""

from __future__ import annotations

from collections import Counter
from functools import partial

from syncd.merge.additions import join_additions
from syncd.merge.extents import Edits, entry_end, find_edits, inside_entry, is_detail, over_removed_entries
from syncd.merge.lines import Lines
from syncd.merge.markdown import Outline, label
from syncd.merge.matching import is_subsequence
from syncd.merge.reorders import has_surplus, moved_lines
from syncd.merge.sections import Block, Form, parse
from syncd.merge.weave import Addition, Side, plan, weave


def merge_memory(base: list[str], ours: list[str], theirs: list[str]) -> Lines:
    if ours in (base, theirs):
        return Lines(theirs, False)
    if theirs == base:
        return Lines(ours, False)
    if not any(base):
        return Lines(_join_unrelated(ours, theirs), False)
    outline, my_outline, their_outline = Outline(base), Outline(ours), Outline(theirs)
    my_edits, their_edits = find_edits(outline, my_outline), find_edits(outline, their_outline)
    mine, other = _side(base, my_edits, their_edits), _side(base, their_edits, my_edits)

    def join(their: Addition, our: Addition, previous: str) -> list[str]:
        we_are_in_code, they_are_in_code = my_outline.in_fence(our.origin), their_outline.in_fence(their.origin)
        if we_are_in_code and they_are_in_code:
            return _both(their.lines, our.lines)
        if we_are_in_code or they_are_in_code:
            return our.lines + their.lines if we_are_in_code else their.lines + our.lines
        (their_entries, their_rest), (our_entries, our_rest) = (
            _finished(their, their_outline),
            _finished(our, my_outline),
        )
        joined = join_additions(their_entries, our_entries, previous=previous, used_titles=outline.titles)
        return joined + _both(their_rest, our_rest)

    shared, disputed = plan(base, mine, other)
    if shared:
        our_places = _places_adding(shared, mine, my_outline)
        their_places = _places_adding(shared, other, their_outline)
        if len({*our_places, *their_places}) > 1:
            _gather(outline, mine, our_places, other, their_places)
    conflict = bool(disputed) or _revives(base, mine, other) or _revives(base, other, mine)
    merged = weave(base, mine, other, join, lambda _, their, our: _both(their, our))
    moved = moved_lines(base, ours, my_edits.hunks) | moved_lines(base, theirs, their_edits.hunks)
    return Lines(merged, conflict or has_surplus(moved, ours, theirs, merged))


def _finished(addition: Addition, outline: Outline) -> tuple[list[str], list[str]]:
    """Sets apart a last entry that goes on in the lines below, and so has to come last."""
    lines, end = addition.lines, addition.end
    if not lines or not is_detail(outline, end):
        return lines, []
    length = 1
    while length <= len(lines) and inside_entry(outline, end - length):
        length += 1
    return (lines[:-length], lines[-length:]) if length <= len(lines) else (lines, [])


def _both(theirs: list[str], ours: list[str]) -> list[str]:
    if is_subsequence(ours, theirs):
        return theirs
    return ours if is_subsequence(theirs, ours) else theirs + ours


def _side(base: list[str], edits: Edits, other: Edits) -> Side:
    hunks = over_removed_entries(base, edits, other)
    return Side(
        edits.outline.lines,
        hunks,
        partial(entry_end, edits.outline),
        partial(is_detail, edits.outline),
        frozenset(hunks) - set(edits.hunks),
    )


def _revives(base: list[str], side: Side, other: Side) -> bool:
    """Whether keeping an edited entry whole keeps a line that the other side removed."""
    kept = {line for hunk in side.whole for line in side.lines[hunk.new_start : hunk.new_end] if line}
    removed = {base[i] for hunk in side.whole for i in range(hunk.start, hunk.end) if i in other.fates}
    return not kept.isdisjoint(removed - other.added()) if kept else False


def _join_unrelated(ours: list[str], theirs: list[str]) -> list[str]:
    """With no base everything is an addition. Sections that open both files alike need no reading."""
    same = next((i for i, (a, b) in enumerate(zip(ours, theirs, strict=False)) if a != b), min(len(ours), len(theirs)))
    outlines = Outline(ours), Outline(theirs)
    start = max(0, min(outline.section(same, level=3) for outline in outlines))
    return theirs[:start] + join_additions(theirs[start:], ours[start:], previous="", used_titles=(), no_base=True)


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
        entries.update({(base.divider(place), key): times for key, times in local[place].items()})
        homes.update({(base.section(place, child.level), child.title): place for child in tree.children})
    trees = {place: parse(ours.additions[place].lines) for place in our_places}
    for place, (tree, _) in trees.items():
        met = local.get(place, Counter()) & Counter(block.key for block in tree.entries)
        entries.subtract({(base.divider(place), key): times for key, times in met.items()})
    moves: list[tuple[int, list[str]]] = []
    for place, (tree, tail) in trees.items():
        kept = []
        for block in tree.entries:
            key = (base.divider(place), block.key)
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
        ours.additions.setdefault(home, Addition([], 0, 0)).lines.extend(lines)


def _stands_alone(block: Block) -> bool:
    """False for a line such as `Status: done`, which means something else under each entry."""
    if block.form is Form.PROSE:
        return bool(block.spacing) or label(block.lines[0]) is None
    return block.form is not Form.CONTINUATION
