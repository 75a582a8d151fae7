"""Carries the user's edits of a followed skill from one version of it to another. It only builds trees."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from syncd.model import SKILL_FILE, TREE, Aside, AsideReason, Entry, Machine, is_within
from syncd.store import records
from syncd.store.source_records import SOURCES, Pinned, Source, put_source, sources_in, upstream_of
from syncd.store.trees import Objects, folder
from syncd.sync.merging import Edits, set_aside

_SETTINGS = ("url", "ref", "only", "trust", "paused")

WasTaken = Callable[[str, str], bool]
"""Whether the source has had this very version of a file. Its next one then goes on from the user's."""


class Carried(NamedTuple):
    skill: Entry | None
    clashes: list[Aside]
    """The source's versions of the files in which the user's stay current."""


def copy_at(objects: Objects, tree: str | None, place: str) -> Entry | None:
    """None once the user has deleted it, or put something else there."""
    return objects.trees.get(tree, place) if objects.trees.file(tree, f"{place}/{SKILL_FILE}") else None


def _skill_file(objects: Objects, skill: Entry | None) -> bytes:
    entry = skill and objects.trees.file(skill.sha, SKILL_FILE)
    return objects.read(entry.sha) if entry else b""


def _with_skill_file(objects: Objects, skill: Entry, data: bytes) -> Entry:
    if not (entry := objects.trees.file(skill.sha, SKILL_FILE)) or data == objects.read(entry.sha):
        return skill
    edit = {SKILL_FILE: Entry(entry.mode, objects.add("blob", data))}
    return folder(objects.trees.edit(skill.sha, edit)) or skill


def as_edited(objects: Objects, mine: Entry, upstream: Entry | None) -> Entry:
    """The user's copy, less what an installer wrote into it."""
    from syncd.merge.stamps import unstamped

    if mine == upstream:
        return mine
    return _with_skill_file(objects, mine, unstamped(_skill_file(objects, mine), _skill_file(objects, upstream)))


def carry(
    objects: Objects, mine: Entry, old: Entry | None, new: Entry, place: str, was_taken: WasTaken = lambda *_: False
) -> Carried:
    """`place` is where the result goes. With no `old`, each file that differs is a clash."""
    from syncd.merge.stamps import restamped
    from syncd.merge.trees import reconcile

    if old in (mine, new) or mine == new:
        return Carried(new if mine == old else mine, [])
    trees, known = objects.trees, old or new
    base, ours, theirs = (trees.edit(None, {place: each}) for each in (old, as_edited(objects, mine, known), new))
    own = trees.diff(base, ours)
    merged = reconcile(
        own,
        trees.diff(base, theirs),
        read=objects.read,
        is_memory=lambda path: False,
        joining=lambda path: False,
        in_history=lambda path, sha: False,
        occupants=lambda path: [path] if trees.file(theirs, path) else trees.in_the_way(theirs, path),
    )
    for sha, data in merged.blobs.items():
        objects.add("blob", data, sha)
    edits, clashes = dict(merged.edits), []
    for aside in merged.asides:
        edit = trees.file(ours, aside.path)
        if edit and trees.file(theirs, aside.path) and was_taken(aside.path[len(place) + 1 :], edit.sha):
            edits.pop(aside.path, None)
        else:
            why = "its source has put a folder there" if edit == aside.version else "you and its source changed it"
            clashes.append(dataclasses.replace(aside, detail=why))
    for path, (before, now) in own.items():
        if not now and (back := edits.get(path, trees.file(theirs, path))):
            clashes.append(Aside(path, AsideReason.CONFLICT, "you deleted it, and its source changed it", back, before))
            edits[path] = None
    if skill := trees.get(trees.edit(theirs, edits), place):
        versions = (_skill_file(objects, each) for each in (skill, mine, known))
        skill = _with_skill_file(objects, skill, restamped(*versions))
    return Carried(skill, clashes)


def carried_to(objects: Objects, tree: str | None, source: str, old: str, new: str, result: Carried) -> Edits:
    """The edits that put a merged skill in its place. Its conflicts go along if that has another name.

    A clash is set aside in the source's name, so that two machines which meet it write one record.
    """
    edits: Edits = {old: None, new: result.skill} | set_aside(objects, result.clashes, Machine("", source, ""))
    for stored in records.asides(objects, tree) if old != new else ():
        if is_within(stored.aside.path, old) and stored.aside.reason is AsideReason.CONFLICT:
            moved = dataclasses.replace(stored.aside, path=new + stored.aside.path[len(old) :])
            edits[stored.folder] = None
            edits |= records.put_aside(objects, moved, Machine(stored.machine_id, stored.machine_name, ""))
    return edits


def level(
    objects: Objects, base: str | None, ours: str | None, theirs: str | None
) -> tuple[str | None, str | None, str | None]:
    """Before a merge, brings all three to one version of each skill that both sides have updated.

    What then differs is the users' own edits, so two machines that took an update do not clash over it.
    """
    trees, sides = objects.trees, [base, ours, theirs]
    if trees.get(base, SOURCES) in (trees.get(ours, SOURCES), trees.get(theirs, SOURCES)):
        return base, ours, theirs
    known = [sources_in(objects, tree) for tree in sides]
    for name in sorted(known[0].keys() | (known[1].keys() & known[2].keys())):
        old, mine, other = (each.get(name) for each in known)
        if old in (mine, other):
            continue
        merged = _merged(old, mine, other) if mine and other else None
        record = put_source(objects, merged, ours, theirs, base) if merged else None
        for kin, skill in _updated_twice(merged, old, mine, other) if merged else ():
            new = upstream_of(objects, ours, name, skill) or upstream_of(objects, theirs, name, skill)
            for side, tree in enumerate(sides if new else ()):
                assert new
                edits = _brought_to(objects, tree, name, kin[side], skill, new, is_base=not side)
                sides[side] = trees.edit(tree, edits)
        sides = [tree and trees.edit(tree, {f"{SOURCES}/{name}": record}) for tree in sides]
    return sides[0], sides[1], sides[2]


def _merged(old: Source | None, mine: Source, other: Source) -> Source:
    """Either commit was approved. If the later by its date is not the later in fact, the next update says so."""
    first, second = (mine, other) if mine.time > other.time else (other, mine)
    before, leading, rest = old.by_name if old else {}, first.by_name, second.by_name
    skills = {name: skill for name, skill in leading.items() if name in rest or skill != before.get(name)}
    for name, skill in rest.items():
        is_theirs_alone = leading.get(name) == before.get(name) != skill
        if is_theirs_alone and (name in leading or not first.kin_of(skill, rest)):
            skills[name] = skill
    settings = {key: getattr(second, key) for key in _SETTINGS if old and getattr(first, key) == getattr(old, key)}
    if not old:
        settings = {"trust": mine.trust and other.trust, "only": tuple(sorted({*mine.only, *other.only}))}
    differing = (name for name in leading.keys() | skills.keys() if skills.get(name) != leading.get(name))
    behind = tuple(sorted({*mine.behind, *other.behind, *differing}))
    return replace(first, skills=tuple(skills.values()), behind=behind, **settings)


def _updated_twice(merged: Source, *sides: Source | None) -> Iterator[tuple[list[Pinned | None], Pinned]]:
    """Each such skill, with what it is in the base and on either side."""
    by_name = merged.by_name
    for skill in merged.skills:
        old, mine, other = kin = [side.kin_of(skill, by_name) if side else None for side in sides]
        if mine and other and not (old and old.version in (mine.version, other.version)):
            yield kin, skill


def _brought_to(
    objects: Objects, tree: str | None, source: str, old: Pinned | None, skill: Pinned, new: Entry, *, is_base: bool
) -> Edits:
    trees, edits = objects.trees, Edits()
    if not old:
        return {place: new for place in skill.places if not trees.get(tree, place) and _has_root(objects, tree, place)}
    upstream = upstream_of(objects, tree, source, old)
    for top in old.folders if old.version != skill.version else ():
        before, after = f"{top}/{old.name}", f"{top}/{skill.name}"
        if (mine := copy_at(objects, tree, before)) and (before == after or not trees.get(tree, after)):
            result = carry(objects, mine, upstream, new, after)
            result = result._replace(clashes=[]) if is_base else result
            edits |= carried_to(objects, tree, source, before, after, result)
    return edits


def _has_root(objects: Objects, tree: str | None, place: str) -> bool:
    """A root that the base lacks is joined by its history, and must not seem to be there."""
    entry = objects.trees.get(tree, place.rpartition("/")[0])
    return entry is not None and entry.mode == TREE
