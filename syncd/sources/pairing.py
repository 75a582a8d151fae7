"""Says which of a source's skills is which of those that are followed, and which are new."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from syncd.codes import Code
from syncd.merge.renames import find_renames, moved_skills
from syncd.model import Change, Changes, Problem
from syncd.sources.layouts import Offered
from syncd.sources.offer import Offer, is_wanted
from syncd.store.source_records import Pinned, upstream_of
from syncd.store.trees import Objects

_LARGEST_COMPARED = 1_000_000


class Pair(NamedTuple):
    name: str
    old: Pinned | None
    new: Offered | None
    rivals: Problem | None = None
    """If several skills have its name. Then none of them is chosen."""


def pairs(offer: Offer, objects: Objects, tree: str | None) -> Iterator[Pair]:
    followed, groups = offer.before.by_name if offer.before else {}, dict[str, list[Offered]]()
    for found in offer.contents.skills:
        groups.setdefault(found.name, []).append(found)
    gone = [skill for name, skill in followed.items() if name not in groups]
    come = [found for found in offer.contents.skills if found.name not in followed]
    renamed = _renamed(offer, objects, tree, gone, come)
    yield from (Pair(skill.name, skill, None) for skill in gone if skill not in renamed.values())
    for name, group in sorted(groups.items()):
        old = followed.get(name) or renamed.get(name)
        if candidates := group if old else [found for found in group if is_wanted(found, offer.wanted.only)]:
            yield _chosen(offer, name, old, candidates)


def _chosen(offer: Offer, name: str, old: Pinned | None, group: list[Offered]) -> Pair:
    asked_for = [found for found in group if (found.path or ".") in offer.again]
    same = [found for found in group if old and found.path == old.path]
    picked = [found for found in group if (found.path or ".") in offer.wanted.only]
    group = asked_for or same or picked or [found for found in group if not found.is_hidden] or group
    first, *others = sorted(group, key=lambda found: found.rank)
    if rivals := [found for found in others if found.rank == first.rank and found.files != first.files]:
        paths = [found.path or "." for found in (first, *rivals)]
        message = f"not taken: {len(paths)} different skills have this name ({', '.join(paths[:5])})"
        remedy = "to choose one, run your `syncd follow` command again, with --only and that path"
        return Pair(name, old, first, Problem(name, Code.NAME_CLASH, message, remedy))
    return Pair(name, old, first)


def _renamed(
    offer: Offer, objects: Objects, tree: str | None, gone: list[Pinned], come: list[Offered]
) -> dict[str, Pinned]:
    """By new name. A skill is known by its folder in the source, or else by its files."""
    by_path = {found.path: found for found in come}
    found = {by_path[skill.path].name: skill for skill in gone if skill.path in by_path}
    left, changes = {skill.name: skill for skill in gone if skill not in found.values()}, Changes()
    for name, skill in left.items():
        files = objects.trees.walk(upstream_of(objects, tree, offer.wanted.name, skill), f"old/{name}")
        changes |= {path: Change(entry, None) for path, entry in files}
    stored = {old.sha for old, _ in changes.values() if old}
    for new in (each for each in come if each.name not in found and not each.is_hidden) if left else ():
        small = ((inner, file.entry) for inner, file in new.files.items() if 0 < file.size <= _LARGEST_COMPARED)
        changes |= {f"new/{new.name}/{inner}": Change(None, entry) for inner, entry in small if entry.is_file}
    renames = find_renames(changes, lambda sha: (objects if sha in stored else offer.upstream.copy).read(sha))
    moves = ((old.removeprefix("old/"), new.removeprefix("new/")) for old, new in moved_skills(renames).items())
    return found | {new: left[old] for old, new in moves if old in left and "/" not in new}
