"""Finds the edits that one side of a merge made to a skill which the other side moved into the library."""

from __future__ import annotations

from collections.abc import Iterator

from syncd.model import LINK, SKILL_FILE, TREE, Changes, parents, with_parents
from syncd.store.share_records import Shares, name_of


def edits_left_behind(shares: Shares, edits: Changes, moves: Changes) -> Iterator[tuple[str, str, Changes]]:
    """Each old folder, its place in the library, and the edits in it. `shares` are those of the side that made `moves`.

    Several copies may have collapsed into one, which no search for renames could pair. A folder that is new counts
    only if it adds nothing to the library's, as when a machine joins with its own copy.
    """
    trees, tree, groups = shares.trees, shares.tree, dict[str, Changes]()
    for path, change in edits.items():
        if place := next((each for each in parents(path) if shares.move_at(each) or shares.link_at(each)), None):
            groups.setdefault(place, {})[path] = change
    moving = with_parents(moves if groups else ())
    for place, changes in groups.items():
        move, there, skill_file = shares.move_at(place), trees.get(tree, place), f"{place}/{SKILL_FILE}"
        target = move.to if move and move.was_same and not move.returned else shares.link_at(place)
        if not target or (there and there.mode == TREE) or not trees.file(tree, f"{target}/{SKILL_FILE}"):
            continue
        own = changes.get(skill_file)
        if own and not own.new:
            continue
        if own and not own.old:
            is_arriving = place in moves and there is not None and there.mode == LINK and place not in edits
            same = (change.new == trees.file(tree, target + path[len(place) :]) for path, change in changes.items())
            if is_arriving and all(same):
                yield place, target, changes
        elif move and move.was_same and place not in edits and place in moving:
            yield place, target, changes


def wrongly_spare(base: Shares, ours: Shares, theirs: Shares) -> Iterator[tuple[str, Shares]]:
    """Where each side removed the copy of a skill that the other kept: the one to keep, and who removed it."""
    for name in {*ours.names, *theirs.names}:
        if ours.skill(name) != theirs.skill(name):
            homes = [each for each in dict.fromkeys(ours.homes(name) + theirs.homes(name)) if _is_skill(base, each)]
            mine, other = ({each for each in homes if _is_skill(side, each)} for side in (ours, theirs))
            if mine and other and mine.isdisjoint(other):
                place = next(each for each in homes if each in mine | other)
                yield place, theirs if place in mine else ours


def new_places(shares: Shares, place: str) -> list[str]:
    """Where the skill has gone that was in this folder, if sharing or unsharing has taken it."""
    moves = shares.moves(name_of(place))
    if place in moves and not moves[place].returned:
        new = [moves[place].to]
    else:
        new = [each for each, move in moves.items() if move.returned and move.to == place]
    return [each for each in new if _is_skill(shares, each)] if new and not _is_skill(shares, place) else []


def after_move(shares: Shares, path: str) -> str:
    """Where a path is now, if its skill has gone into the library or come back from it."""
    if not shares or not (old := shares.home_around(path)) or _is_skill(shares, old):
        return path
    moves = shares.moves(name_of(old))
    homes = [each for each in shares.homes(name_of(old)) if each not in moves or moves[each].returned]
    last = homes[-1] if all(move.returned for move in moves.values()) else homes[0]
    new = next((each for each in homes if _is_skill(shares, each)), last)
    return new + path[len(old) :]


def edit_after_move(shares: Shares, path: str) -> str:
    """Where an edit of a path belongs. That of a copy which differed is none of the library's."""
    move = shares.move_at(shares.home_around(path) or "") if shares else None
    return path if move and not move.was_same else after_move(shares, path)


def _is_skill(shares: Shares, place: str) -> bool:
    return shares.trees.file(shares.tree, f"{place}/{SKILL_FILE}") is not None
