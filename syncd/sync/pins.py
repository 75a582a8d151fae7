"""Merges two machines' records of one source: its settings, and the version of each skill."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from syncd.store.source_records import Pinned, Source, kin_in

_SETTINGS = ("url", "ref", "only", "trust")


class Kin(NamedTuple):
    """One skill in the base and on either side."""

    base: Pinned | None
    ours: Pinned | None
    theirs: Pinned | None

    @property
    def places(self) -> list[str]:
        return [place for skill in self if skill for place in skill.places]


def kindred(*records: Source | None) -> Iterator[Kin]:
    left = [each.by_name if each else {} for each in records]
    for own in left:
        names = dict(own)
        for skill in names.values():
            found = [kin_in(each, skill, names) for each in left]
            # A side that has followed it anew knows it only by its new name.
            renamed = next((pin.name for pin in found if pin and pin.name != skill.name), "")
            found = [pin or each.get(renamed) for each, pin in zip(left, found, strict=True)]
            for each, pin in zip(left, found, strict=True):
                each.pop(pin.name if pin else "", None)
            yield Kin(*found)


def _leads(old: Source | None, mine: Source, other: Source) -> bool:
    """Whether our commit is the one to have. Either was approved, so if the dates mislead, the next check says so."""
    if old and (mine.commit == old.commit) != (other.commit == old.commit):
        return other.commit == old.commit
    return mine.time > other.time


def chosen(kin: Kin, old: Source | None, mine: Source, other: Source) -> Pinned | None:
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


def merged(old: Source | None, mine: Source, other: Source, pins: dict[Kin, Pinned | None]) -> Source:
    first, second = (mine, other) if _leads(old, mine, other) else (other, mine)
    settings = {key: getattr(second, key) for key in _SETTINGS if old and getattr(first, key) == getattr(old, key)}
    if not old:
        settings = {"trust": mine.trust and other.trust, "only": tuple(sorted({*mine.only, *other.only}))}
    settings["paused"] = mine.paused or other.paused
    skills = {pin.name: pin for pin in pins.values() if pin}
    differing = {each.version for each in skills.values()} ^ {each.version for each in first.skills}
    behind = tuple(sorted({*first.behind, *second.behind, *(name for name, _ in differing)}))
    return replace(first, skills=tuple(skills.values()), behind=behind, **settings)


def is_update(old: Pinned, new: Pinned, own: Source, other: Source) -> bool:
    """Whether each side's pin is of that side's commit, and the `other` has approved a later one of that ref."""
    is_later = other.ref == own.ref and other.time > own.time
    return is_later and (old.commit, new.commit) == (own.commit, other.commit)
