"""Before two histories merge, brings both and their base to one version of each skill that either has updated.

What then differs is the users' own edits, so two machines that took an update do not clash over it.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

from syncd.model import TREE, Entry
from syncd.store.records import asides
from syncd.store.source_records import SOURCES, Pinned, Source, put_source, sources_in, upstream_of
from syncd.store.trees import Objects, folder
from syncd.sync.merging import Edits
from syncd.sync.pins import Kin, chosen, is_update, kindred, merged
from syncd.sync.taken_edits import Line
from syncd.sync.vendoring import Carried, as_edited, carried_to, carry, copy_at

_SIDES = (1, 2)
"""Ours and theirs, in a `Kin` and among the trees. The base is 0."""


def level(
    objects: Objects, base: str | None, ours: str | None, theirs: str | None, lines: tuple[Line, Line]
) -> list[str | None]:
    """Returns the three trees in their order."""
    sides = [base, ours, theirs]
    if len({objects.trees.get(tree, SOURCES) for tree in sides}) > 1:
        known = [sources_in(objects, tree) for tree in sides]
        for name in sorted(known[0].keys() | (known[1].keys() & known[2].keys())):
            sides = _Leveler(objects, name, sides, lines).leveled(*(each.get(name) for each in known))
    return sides


class _Copy(NamedTuple):
    """A copy of a skill on its way from one version to another."""

    before: str
    after: str
    mine: Entry
    was: Entry | None
    new: Entry


class _Leveler:
    def __init__(self, objects: Objects, source: str, sides: list[str | None], lines: tuple[Line, Line]) -> None:
        self.objects, self.trees, self.source = objects, objects.trees, source
        self.sides, self.lines = list(sides), dict(zip(_SIDES, lines, strict=True))

    def leveled(self, old: Source | None, mine: Source | None, other: Source | None) -> list[str | None]:
        skills = list(kindred(old, mine, other))
        staying = {kin for kin in skills if any(self._outlives_removal(kin, side) for side in _SIDES)}
        for kin, side in itertools.product(skills, _SIDES):
            # The other may have gone back to a copy that the user had before it was followed.
            if (own := kin[side]) and kin.base and not kin[3 - side] and self._has(3 - side, own.places):
                self._keep_taken_edits(side, own, own)
        if old in (mine, other):
            for kin in skills:
                self._meet_edits(kin, *((1, old, other) if old == mine else (2, old, mine)))
        elif mine and other:
            pins = {kin: chosen(kin, old, mine, other) for kin in skills}
            pins = {kin: pin and (self._blocked(kin, pin) or pin) for kin, pin in pins.items()}
            for kin, pin in pins.items():
                if pin:
                    self._meet(kin, pin, mine, other)
                elif kin not in staying:
                    self._remove(kin)
            self._record(put_source(self.objects, merged(old, mine, other, pins), *self.sides))
        else:
            for kin in skills:
                if kin not in staying:
                    self._remove(kin)
            self._record(None)
        self._edit(0, {place: None for kin in staying for place in kin.places})  # so the merge takes them for new
        return self.sides

    def _record(self, entry: Entry | None) -> None:
        self.sides = [tree and self.trees.edit(tree, {f"{SOURCES}/{self.source}": entry}) for tree in self.sides]

    def _edit(self, side: int, edits: Edits) -> None:
        self.sides[side] = self.trees.edit(self.sides[side], edits)

    def _has(self, side: int, places: Iterable[str]) -> bool:
        return any(self.trees.get(self.sides[side], place) for place in places)

    def _upstream(self, skill: Pinned) -> Entry | None:
        return next(filter(None, (upstream_of(self.objects, tree, self.source, skill) for tree in self.sides)), None)

    def _outlives_removal(self, kin: Kin, side: int) -> bool:
        """Whether the other side lacks the skill, and has not seen an edit of this side's that the source has taken."""
        if not (own := kin[side]) or self._has(3 - side, kin.places) or not self._has(side, own.places):
            return False
        return self.lines[side].has_unshared(self.source, own)

    def _blocked(self, kin: Kin, pin: Pinned) -> Pinned | None:
        """The pin of a side that has a skill of its own by the new name. The rename then waits, as in `update`."""
        taken = (kin[side] for side in _SIDES if self._has(side, pin.places))
        return next((own for own in taken if own and own.name != pin.name), None)

    def _meet_edits(self, kin: Kin, still: int, old: Source | None, new: Source | None) -> None:
        """One side has changed the record. The plain merge will do, unless the `still` one has edited the skill."""
        if kin.base and (pin := kin[3 - still]) and pin.version != kin.base.version:
            is_edited = any(self.trees.diff(self.sides[0], self.sides[still], place) for place in kin.base.places)
            if is_edited and not self._blocked(kin, pin):
                self._bring(kin, pin)
            if old and new and not is_update(kin.base, pin, old, new):
                self._keep_taken_edits(still, kin.base, pin)

    def _meet(self, kin: Kin, pin: Pinned, mine: Source, other: Source) -> None:
        self._bring(kin, pin)
        is_back = any(side.paused and pin.name in side.behind for side in (mine, other))
        if is_back and kin.base and (new := self._upstream(pin)):
            # After a rollback, all that either side has of its own counts as an edit.
            self._edit(0, {place: new for place in pin.places if copy_at(self.objects, self.sides[0], place)})
        for side, records in zip(_SIDES, [(mine, other), (other, mine)], strict=True):
            if (own := kin[side]) and own.version != pin.version and not is_update(own, pin, *records):
                self._keep_taken_edits(side, own, pin)

    def _keep_taken_edits(self, side: int, own: Pinned, pin: Pinned) -> None:
        """A step back undoes all that the source changed, and so the edits that it had from the user."""
        for place in pin.places:
            base, mine, other = (self._folder(each, place) for each in (0, side, 3 - side))
            both = carry(self.objects, mine, base, other, place).skill if mine and other else None
            if now := both or mine or other:
                self._edit(side, self.lines[side].missing_from(now, place, self.source, own))

    def _folder(self, side: int, place: str) -> Entry | None:
        entry = self.trees.get(self.sides[side], place)
        return entry if entry and entry.mode == TREE else None

    def _bring(self, kin: Kin, pin: Pinned) -> None:
        """A skill that one side added is left to the merge, since the other may have one of its own by that name."""
        if not (new := self._upstream(pin)) or not (kin.base or (kin.ours and kin.theirs)):
            return
        via, steps = pin, {}
        if kin.base:
            # The base goes by way of the side that has to move, so that both make the last step alike.
            moving = (each for each in kin[1:] if each and each.version != pin.version)
            via = next(filter(self._upstream, moving), kin.base)
            self._carry(0, kin.base, via, lambda copy: self._in_base(kin, copy))
            steps = {copy.before: self._clean_step(copy) for copy in self._copies(0, via, pin)}
            self._carry(0, via, pin, lambda copy: self._in_base(kin, copy))
        for side in _SIDES:
            old = kin[side] or kin.base  # a copy that one side has stopped following is still at the base's version
            assert old
            self._carry(side, old, pin, functools.partial(self._like, steps if old.version == via.version else {}))
        for side, tree in enumerate(self.sides):
            if not kin[side]:  # a root that a tree lacks is joined by its history, and must not seem to be there
                places = (f"{top}/{pin.name}" for top in pin.folders if self.trees.get(tree, top))
                self._edit(side, {place: new for place in places if not self.trees.get(tree, place)})

    def _copies(self, side: int, old: Pinned, to: Pinned) -> Iterator[_Copy]:
        new = self._upstream(to)
        for top in old.folders if old.version != to.version else ():
            before, after = f"{top}/{old.name}", f"{top}/{to.name}"
            if new and (mine := self._folder(side, before)) and (before == after or not self._has(side, [after])):
                yield _Copy(before, after, mine, self._upstream(old), new)

    def _carry(self, side: int, old: Pinned, to: Pinned, how: Callable[[_Copy], Carried]) -> None:
        for copy in self._copies(side, old, to):
            self._edit(
                side, carried_to(self.objects, self.sides[side], self.source, copy.before, copy.after, how(copy))
            )

    def _carried(self, copy: _Copy) -> Carried:
        return carry(self.objects, copy.mine, copy.was, copy.new, copy.after)

    def _in_base(self, kin: Kin, copy: _Copy) -> Carried:
        """If both sides have updated, a clashing edit is no common ground, unless a side has that clash open."""
        result = self._carried(copy)
        if result.clashes and all(each and kin.base and each.version != kin.base.version for each in kin[1:]):
            stored = (each for side in _SIDES for each in asides(self.objects, self.sides[side]))
            opened = {each.aside.path for each in stored if not each.machine_id}
            if given := {each.path for each in result.clashes} - opened:
                result = self._carried(self._without(copy, given))
        # A side that lacks the skill has not settled the base's clashes by that.
        return result if all(self._has(side, kin.places) for side in _SIDES) else result._replace(clashes=[])

    def _clean_step(self, copy: _Copy) -> tuple[Entry, Entry] | None:
        """The base's copy before and after, less the edits that clash."""
        start = self._without(copy, (each.path for each in self._carried(copy).clashes))
        step = self._carried(start)
        return (start.mine, step.skill) if copy.was and step.skill and not step.clashes else None

    def _like(self, steps: Mapping[str, tuple[Entry, Entry] | None], copy: _Copy) -> Carried:
        """A side's copy goes the way of the base's, since it may go on from an edit that the source has taken."""
        was, new = steps.get(copy.before) or (copy.was, copy.new)
        update = self.trees.diff(copy.was and copy.was.sha, copy.new.sha)
        return self._carried(copy._replace(was=was, new=new))._replace(update=update)

    def _without(self, copy: _Copy, paths: Iterable[str]) -> _Copy:
        """With the source's version of these files, and none of an installer's keys."""
        if not copy.was:
            return copy
        inner = (path.removeprefix(f"{copy.after}/") for path in paths)
        plain = as_edited(self.objects, copy.mine, copy.was)
        tree = self.trees.edit(plain.sha, {path: self.trees.get(copy.was.sha, path) for path in inner})
        return copy._replace(mine=folder(tree) or copy.was)

    def _remove(self, kin: Kin) -> None:
        """One side has let go of a skill. If it removed that, the other's copy goes too, unless the user edited it."""
        for side in [side for side in _SIDES if not kin[3 - side] and not self._has(3 - side, kin.places)]:
            skill = kin[side]
            if skill and (kin.base or not skill.was_there):
                upstream = self._upstream(skill)
                copies = {place: copy_at(self.objects, self.sides[side], place) for place in skill.places}
                plain = (
                    at for at, mine in copies.items() if mine and as_edited(self.objects, mine, upstream) == upstream
                )
                self._edit(side, dict.fromkeys(plain))
