"""Carries the user's edits of a followed skill from one version of it to another. It only builds trees."""

from __future__ import annotations

import dataclasses
from typing import NamedTuple

from syncd.model import SKILL_FILE, Aside, AsideReason, Changes, Entry, Machine, is_within
from syncd.store import records
from syncd.store.trees import Objects, folder
from syncd.sync.merging import Edits, set_aside


class Carried(NamedTuple):
    skill: Entry | None
    clashes: list[Aside]
    """The source's versions of the files in which the user's stay current."""
    update: Changes = {}  # noqa: RUF012
    """What the source changed, by the path inside the skill."""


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


def carry(objects: Objects, mine: Entry, old: Entry | None, new: Entry, place: str) -> Carried:
    """`place` is where the result goes. With no `old`, each file that differs is a clash."""
    from syncd.merge.stamps import restamped
    from syncd.merge.trees import reconcile

    trees, known = objects.trees, old or new
    update = trees.diff(old and old.sha, new.sha)
    if old in (mine, new) or mine == new:
        return Carried(new if mine == old else mine, [], update)
    base, ours, whole = (trees.edit(None, {place: each}) for each in (old, as_edited(objects, mine, known), new))
    own = trees.diff(base, ours)
    displaced = {each for path in own if own[path].new for each in trees.in_the_way(whole, path)}
    theirs = trees.edit(whole, dict.fromkeys(displaced))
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
    edits = dict(merged.edits)
    clashes = [dataclasses.replace(aside, detail="you and its source changed it") for aside in merged.asides]
    for path in sorted({*displaced, *(path for path in own if not own[path].new)}):
        before, version = trees.file(base, path), trees.file(whole, path)
        if version and version != before and (path in displaced or edits.get(path, version)):
            why = "something of yours is in its place" if path in displaced else "you deleted it"
            clashes.append(Aside(path, AsideReason.CONFLICT, f"its source changed it, and {why}", version, before))
            edits[path] = None
    if skill := trees.get(trees.edit(theirs, edits), place):
        versions = (_skill_file(objects, each) for each in (skill, mine, known))
        skill = _with_skill_file(objects, skill, restamped(*versions))
    return Carried(skill, clashes, update)


def carried_to(objects: Objects, tree: str | None, source: str, old: str, new: str, result: Carried) -> Edits:
    """The edits that put a merged skill in its place. Its open conflicts go along, with the source's newest version.

    A clash is set aside in the source's name, so that two machines which meet it write one record.
    """
    edits: Edits = {old: None, new: result.skill}
    clashes = {aside.path: aside for aside in result.clashes}
    for stored in records.asides(objects, tree):
        aside = stored.aside
        if is_within(aside.path, old) and aside.reason is AsideReason.CONFLICT:
            inner = aside.path[len(old) + 1 :]
            was, now = result.update.get(inner, (None, None))
            aside = dataclasses.replace(aside, path=f"{new}/{inner}")
            if now and not stored.machine_id and aside.version == was:
                aside = dataclasses.replace(aside, version=now)
                clashes.pop(aside.path, None)
            if aside != stored.aside:
                edits[stored.folder] = None
                edits |= records.put_aside(objects, aside, Machine(stored.machine_id, stored.machine_name, ""))
    return edits | set_aside(objects, clashes.values(), Machine("", source, ""))
