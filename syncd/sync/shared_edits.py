"""Where an edit belongs that was made in a skill which has since moved into the library, or out of it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from syncd.model import LINK, SKILL_FILE, TREE, AsideReason, Changes, parents, with_parents
from syncd.store import records
from syncd.store.share_records import Shares, name_of
from syncd.store.trees import Objects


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
        if not target or (there and there.mode == TREE) or not shares.is_skill(target):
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
            homes = [each for each in dict.fromkeys(ours.homes(name) + theirs.homes(name)) if base.is_skill(each)]
            mine, other = ({each for each in homes if side.is_skill(each)} for side in (ours, theirs))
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
    return [each for each in new if shares.is_skill(each)] if new and not shares.is_skill(place) else []


def after_move(shares: Shares, path: str) -> str:
    """Where a path is now, if its skill has gone into the library or come back from it."""
    if not shares or not (old := shares.home_around(path)) or shares.is_skill(old):
        return path
    moves = shares.moves(name_of(old))
    homes = [each for each in shares.homes(name_of(old)) if each not in moves or moves[each].returned]
    last = homes[-1] if all(move.returned for move in moves.values()) else homes[0]
    new = next((each for each in homes if shares.is_skill(each)), last)
    return new + path[len(old) :]


def edit_after_move(shares: Shares, path: str) -> str:
    """Where an edit of a path belongs. That of a copy which differed is none of the library's."""
    move = shares.move_at(shares.home_around(path) or "") if shares else None
    return path if move and not move.was_same else after_move(shares, path)


def asides_after_moves(objects: Objects, tree: str | None) -> Iterator[records.StoredAside]:
    """Each under the path at which it is resolved. A broken edit is still on a disk, in its old place."""
    shares = Shares(objects, tree)
    for stored in records.asides(objects, tree):
        aside = stored.aside
        follows = aside.version.is_file and aside.reason is not AsideReason.BROKEN
        yield stored._replace(aside=replace(aside, path=edit_after_move(shares, aside.path))) if follows else stored
