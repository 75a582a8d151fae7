"""What a source has changed in one skill, and which of that carries risk."""

from __future__ import annotations

from collections.abc import Iterator

from syncd.checks.risks import Flag, Risk, flags_of
from syncd.files.links import target_of
from syncd.model import LINK, Changes, Entry, parents
from syncd.sources.plan import Did, SkillChange
from syncd.store.source_records import Pinned
from syncd.store.trees import Objects, folder


def reviewed(objects: Objects, old: Pinned | None, new: Pinned, known: Entry | None) -> SkillChange:
    """`known` is the version that the user has agreed to, if any."""
    changes = objects.trees.diff(known and known.sha, new.tree)
    flags = list(_flags(objects, new, changes, is_update=known is not None))
    if old.name == new.name if old else new.was_there:
        return SkillChange(new.name, Did.CHANGED if old else Did.ADOPTED, flags, changes)
    flags.append(Flag(new.name, Risk.NEW_SKILL, "agents will load it"))
    return SkillChange(new.name, Did.RENAMED if old else Did.ADDED, flags, changes, old.name if old else None)


def _flags(objects: Objects, skill: Pinned, changes: Changes, *, is_update: bool) -> Iterator[Flag]:
    trees = objects.trees
    links = ((inner, entry) for inner, entry in trees.walk(folder(skill.tree)) if entry.mode == LINK)
    linked = {target_of(inner, trees.link_text(entry)): inner for inner, entry in links} if is_update else {}
    for inner, (old, new) in sorted(changes.items()):
        path = f"{skill.name}/{inner}"
        if link := next(filter(None, map(linked.get, (inner, *parents(inner)))), None):
            yield Flag(path, Risk.LINK, f"it has changed, and {link} links to it")
        if new:
            yield from flags_of(path, old, new, objects.read(old.sha) if old else b"", objects.read(new.sha))
