"""Before two histories merge, brings both and their base to one version of each skill that either has updated.

What then differs is the users' own edits, so two machines that took an update do not clash over it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from types import MappingProxyType
from typing import NamedTuple

from msgspec.structs import replace

from syncd.model import TREE, Entry
from syncd.store.records import asides
from syncd.store.source_records import SOURCES, Pinned, Source, kin_in, put_source, sources_in, upstream_of
from syncd.store.trees import Objects, folder
from syncd.sync.merging import Edits
from syncd.sync.vendoring import as_edited, carried_to, carry, copy_at

_SETTINGS = ("url", "ref", "only", "trust")
_Steps = Mapping[str, tuple[Entry, Entry]]
"""By place, a copy before and after an update, without an installer's keys. Only a step with no clash counts."""


class _Kin(NamedTuple):
    """One skill in the base and on either side."""

    base: Pinned | None
    ours: Pinned | None
    theirs: Pinned | None


def level(
    objects: Objects, base: str | None, ours: str | None, theirs: str | None
) -> tuple[str | None, str | None, str | None]:
    trees, sides = objects.trees, [base, ours, theirs]
    if trees.get(base, SOURCES) == trees.get(ours, SOURCES) == trees.get(theirs, SOURCES):
        return base, ours, theirs
    known = [sources_in(objects, tree) for tree in sides]
    for name in sorted(known[0].keys() | (known[1].keys() & known[2].keys())):
        old, mine, other = (each.get(name) for each in known)
        if old in (mine, other):
            for kin, edited in _edited_meanwhile(objects, sides, _kin(old, mine, other), 1 if old == mine else 2):
                sides = _brought_to(objects, sides, name, kin, edited)
            continue
        pins = {kin: _chosen(kin, old, mine, other) if mine and other else None for kin in _kin(old, mine, other)}
        pins = {kin: pin and (_blocked(objects, sides, kin, pin) or pin) for kin, pin in pins.items()}
        for kin, pin in pins.items():
            if not pin:
                sides = _removed(objects, sides, name, kin)
                continue
            is_back = any(side and side.paused and pin.name in side.behind for side in (mine, other))
            sides = _brought_to(objects, sides, name, kin, pin, is_back=is_back)
        record = put_source(objects, _merged(old, mine, other, pins), ours, theirs, base) if mine and other else None
        sides = [tree and trees.edit(tree, {f"{SOURCES}/{name}": record}) for tree in sides]
    return sides[0], sides[1], sides[2]


def _edited_meanwhile(
    objects: Objects, sides: list[str | None], skills: Iterable[_Kin], still: int
) -> Iterator[tuple[_Kin, Pinned]]:
    """The skills that one side updated and the `still` one edited, each with its new pin."""
    for kin in skills:
        if kin.base and (pin := kin[3 - still]) and pin.version != kin.base.version:
            is_edited = any(objects.trees.diff(sides[0], sides[still], place) for place in kin.base.places)
            if is_edited and not _blocked(objects, sides, kin, pin):
                yield kin, pin


def _blocked(objects: Objects, sides: list[str | None], kin: _Kin, pin: Pinned) -> Pinned | None:
    """The pin of a side that has a skill of its own by the new name. The rename then waits, as in `update`."""
    renamed = ((own, tree) for own, tree in zip(kin[1:], sides[1:], strict=True) if own and own.name != pin.name)
    return next((own for own, tree in renamed if any(objects.trees.get(tree, place) for place in pin.places)), None)


def _kin(*records: Source | None) -> Iterator[_Kin]:
    left = [each.by_name if each else {} for each in records]
    for side, own in enumerate(left):
        names = dict(own)
        for skill in names.values():
            found = [None] * side + [kin_in(each, skill, names) for each in left[side:]]
            for each, pin in zip(left, found, strict=True):
                each.pop(pin.name if pin else "", None)
            yield _Kin(*found)


def _leads(old: Source | None, mine: Source, other: Source) -> bool:
    """Whether our commit is the one to have. Either was approved, so if the dates mislead, the next check says so."""
    if old and (mine.commit == old.commit) != (other.commit == old.commit):
        return other.commit == old.commit
    return mine.time > other.time


def _chosen(kin: _Kin, old: Source | None, mine: Source, other: Source) -> Pinned | None:
    names = {skill.name for skill in kin if skill}
    was_behind = old is not None and not names.isdisjoint(old.behind)
    sides = [(mine, kin.ours), (other, kin.theirs)][:: 1 if _leads(old, mine, other) else -1]
    before = kin.base and kin.base.version
    rolled_back = [
        pin
        for side, pin in sides
        if side.paused and not names.isdisjoint(side.behind) and (not was_behind or (pin and pin.version) != before)
    ]
    # A side that never had a skill, or passed it over, has no word on it.
    current = [pin for side, pin in sides if (pin or kin.base) and names.isdisjoint(side.behind)]
    if not (pin := [*rolled_back, *current, sides[0][1] or sides[1][1]][0]):
        return None
    both = list(filter(None, kin[1:]))
    folders = tuple(sorted({top for each in both for top in each.folders}))
    return replace(pin, folders=folders, was_there=any(each.was_there for each in both))


def _merged(old: Source | None, mine: Source, other: Source, pins: dict[_Kin, Pinned | None]) -> Source:
    first, second = (mine, other) if _leads(old, mine, other) else (other, mine)
    settings = {key: getattr(second, key) for key in _SETTINGS if old and getattr(first, key) == getattr(old, key)}
    if not old:
        settings = {"trust": mine.trust and other.trust, "only": tuple(sorted({*mine.only, *other.only}))}
    settings["paused"] = mine.paused or other.paused
    skills = {pin.name: pin for pin in pins.values() if pin}
    differing = {each.version for each in skills.values()} ^ {each.version for each in first.skills}
    behind = tuple(sorted({*first.behind, *second.behind, *(name for name, _ in differing)}))
    return replace(first, skills=tuple(skills.values()), behind=behind, **settings)


def _brought_to(
    objects: Objects, sides: list[str | None], source: str, kin: _Kin, pin: Pinned, *, is_back: bool = False
) -> list[str | None]:
    """A skill that one side added is left to the merge, since the other may have one of its own by that name."""
    trees, (base, *others) = objects.trees, sides
    carrier = _Carrier(objects, sides, source)
    if not (new := carrier.upstream(pin)) or not (kin.base or (kin.ours and kin.theirs)):
        return sides
    steps: _Steps = {}
    via = pin
    if kin.base:
        # The base goes by way of the side that has to move, so that both make the last step alike.
        moving = (each for each in kin[1:] if each and each.version != pin.version)
        via = next(filter(carrier.upstream, moving), kin.base)
        # A side that lacks the skill has not settled the base's clashes by that.
        places = [place for each in kin if each for place in each.places]
        clashes = all(any(trees.get(tree, place) for place in places) for tree in others)
        # If both have updated, a clashing edit of the base is no common ground, unless a side has that clash open.
        opened = {each.aside.path for tree in others for each in asides(objects, tree) if not each.machine_id}
        both_moved = all(each and each.version != kin.base.version for each in kin[1:])

        def yields(path: str) -> bool:
            return both_moved and path not in opened

        base, _ = carrier.carried(base, kin.base, via, clashes=clashes, yields=yields)
        base, steps = carrier.carried(base, via, pin, clashes=clashes, yields=yields)
        if is_back:  # all that either side has of its own counts as an edit
            base = trees.edit(base, {place: new for place in pin.places if copy_at(objects, base, place)})
    leveled = [base]
    for tree, own in zip(others, kin[1:], strict=True):
        old = own or kin.base  # a copy that one side has stopped following is still at the base's version
        assert old
        leveled.append(carrier.carried(tree, old, pin, like=steps if old.version == via.version else {})[0])
    return [
        tree if own else trees.edit(tree, _added(objects, tree, pin, new))
        for tree, own in zip(leveled, kin, strict=True)
    ]


class _Carrier(NamedTuple):
    objects: Objects
    sides: list[str | None]
    source: str

    def upstream(self, skill: Pinned) -> Entry | None:
        return next(filter(None, (upstream_of(self.objects, tree, self.source, skill) for tree in self.sides)), None)

    def carried(
        self,
        tree: str | None,
        old: Pinned,
        to: Pinned,
        *,
        clashes: bool = True,
        yields: Callable[[str], bool] = lambda _: False,
        like: _Steps = MappingProxyType({}),
    ) -> tuple[str | None, _Steps]:
        """A copy goes the way of the base's, if that is in `like`: it may go on from an edit that the source took.

        Where the base `yields` a file that clashes, that becomes the source's, so what a side has in it is an edit.
        """
        objects, trees, new = self.objects, self.objects.trees, self.upstream(to)
        edits, steps = Edits(), dict[str, tuple[Entry, Entry]]()
        for top in old.folders if old.version != to.version else ():
            before, after = f"{top}/{old.name}", f"{top}/{to.name}"
            mine = trees.get(tree, before)
            if new and mine and mine.mode == TREE and (before == after or not trees.get(tree, after)):
                result = carry(objects, mine, self.upstream(old), new, after)
                if before in like:
                    result = carry(objects, mine, *like[before], after)._replace(update=result.update)
                if was := self.upstream(old):
                    start = self._plain(mine, was, (each.path.removeprefix(f"{after}/") for each in result.clashes))
                    step = carry(objects, start, was, new, after)
                    steps |= {before: (start, step.skill)} if step.skill and not step.clashes else {}
                    if given := [each.path.removeprefix(f"{after}/") for each in result.clashes if yields(each.path)]:
                        result = carry(objects, self._plain(mine, was, given), was, new, after)
                edits |= carried_to(
                    objects, tree, self.source, before, after, result if clashes else result._replace(clashes=[])
                )
        return trees.edit(tree, edits), steps

    def _plain(self, copy: Entry, upstream: Entry, clashed: Iterable[str]) -> Entry:
        trees, copy = self.objects.trees, as_edited(self.objects, copy, upstream)
        return folder(trees.edit(copy.sha, {path: trees.get(upstream.sha, path) for path in clashed})) or upstream


def _added(objects: Objects, tree: str | None, pin: Pinned, new: Entry) -> Edits:
    """A root that the base lacks is joined by its history, and must not seem to be there."""
    places = (f"{top}/{pin.name}" for top in pin.folders if objects.trees.get(tree, top))
    return {place: new for place in places if not objects.trees.get(tree, place)}


def _removed(objects: Objects, sides: list[str | None], source: str, kin: _Kin) -> list[str | None]:
    """One side has let go of a skill. If it removed that, the other's copy goes too, unless the user edited it."""
    edits, trees = [Edits(), Edits(), Edits()], objects.trees
    places = [place for skill in kin if skill for place in skill.places]
    for side, skill in enumerate(kin[1:], 1):
        is_kept = kin[3 - side] or any(trees.get(sides[3 - side], place) for place in places)
        if skill and not is_kept and not (skill.was_there and not kin.base):
            upstream = upstream_of(objects, sides[side], source, skill)
            copies = ((place, copy_at(objects, sides[side], place)) for place in skill.places)
            edits[side] = {
                place: None for place, mine in copies if mine and as_edited(objects, mine, upstream) == upstream
            }
    return [trees.edit(tree, each) for tree, each in zip(sides, edits, strict=True)]
