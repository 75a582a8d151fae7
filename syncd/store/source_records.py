"""The records of the sources that are followed, under `.syncd/sources/`. See docs/format.md.

They come from other machines, so none is trusted: one that is not well formed is passed over.
"""

from __future__ import annotations

import contextlib
import posixpath
import re
from collections.abc import Container, Mapping
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from syncd.checks.paths import unsafe_because
from syncd.model import LINK, TREE, Entry
from syncd.store import records
from syncd.store.alias_records import aliases_in, replaced_roots
from syncd.store.share_records import Shares, may_hold_skills, name_of
from syncd.store.trees import Objects, folder
from syncd.text import nfc

SOURCES = ".syncd/sources"
TRAILER = "Syncd-Following: changed\n"
"""Marks a commit that `rollback` undoes together with its records."""
_RECORD = "source.json"

is_source_name = re.compile(r"\w[\w.-]{0,59}(?<!\.)").fullmatch
_is_id = re.compile("[0-9a-f]{40}").fullmatch


class Pinned(Struct, frozen=True):
    """One skill as its source had it."""

    name: str
    path: str
    """Its folder in the source; empty for the top."""
    commit: str
    tree: str
    """Of the files that were taken."""
    folders: tuple[str, ...]
    """Those in the repository that have the user's copy: the library, or wherever an installer put it."""
    first_name: str
    was_there: bool = False
    """Whether the user had it before it was followed."""

    @property
    def places(self) -> list[str]:
        return [f"{each}/{self.name}" for each in self.folders]

    @property
    def version(self) -> tuple[str, str]:
        return self.name, self.tree


class Source(Struct, frozen=True):
    name: str
    url: str
    ref: str = ""
    """As the user gave it; empty for the default branch."""
    only: tuple[str, ...] = ("*",)
    """Patterns for the names or paths of the skills that are wanted."""
    trust: bool = False
    paused: bool = False
    """After a rollback, trust applies nothing until the user has taken an update."""
    commit: str = ""
    time: int = 0
    """The commit's."""
    skills: tuple[Pinned, ...] = ()
    behind: tuple[str, ...] = ()
    """The skills that are not as the commit has them: they were passed over, or rolled back."""

    @property
    def by_name(self) -> dict[str, Pinned]:
        return {skill.name: skill for skill in self.skills}

    def is_as(self, other: Source | None) -> bool:
        """Whether the two are one record, wherever its skills have moved since."""

        def unplaced(source: Source) -> Source:
            return replace(source, skills=tuple(replace(skill, folders=()) for skill in source.skills))

        return other is not None and unplaced(self) == unplaced(other)


def kin_in(skills: Mapping[str, Pinned], skill: Pinned, others: Container[str]) -> Pinned | None:
    """The same skill, under whichever name. `others` are the names in the record that it comes from."""
    if skill.name in skills:
        return skills[skill.name]
    return next(
        (each for each in skills.values() if each.first_name == skill.first_name and each.name not in others), None
    )


def record_path(name: str) -> str:
    return f"{SOURCES}/{name}/{_RECORD}"


def _is_sound(skill: Pinned) -> bool:
    is_name = "/" not in skill.name and not unsafe_because(skill.name, windows=False)
    is_path = not skill.path or not unsafe_because(nfc(skill.path), windows=False)
    return bool(is_name and is_path and _is_id(skill.commit) and _is_id(skill.tree) and skill.folders) and all(
        map(may_hold_skills, skill.folders)
    )


def sources_in(objects: Objects, tree: str | None) -> dict[str, Source]:
    """With each skill's folders as they are in this tree."""
    found = {}
    for name in filter(is_source_name, objects.trees.children(objects.trees.get(tree, SOURCES))):
        values: dict[str, Any] = records.load(objects, objects.trees.get(tree, record_path(name)))
        with contextlib.suppress(msgspec.ValidationError, UnicodeError):
            source = msgspec.convert(values | {"name": name}, Source)
            is_text = all(each.isprintable() for each in (source.url, source.ref))
            if is_text and _is_id(source.commit) and all(map(_is_sound, source.skills)):
                found[name] = source
    if not found:
        return {}
    shares, replaced = Shares(objects, tree), replaced_roots(objects, tree)
    aliases = {each.name: each.target for each in aliases_in(objects, tree) if each.name in replaced}

    def located(skill: Pinned) -> Pinned:
        tops = (aliases.get(top, top) for top in skill.folders)
        folders = {each for top in tops for each in _folders_now(shares, top, skill) if may_hold_skills(each)}
        return replace(skill, folders=tuple(sorted(folders)) or skill.folders)

    return {name: replace(source, skills=tuple(map(located, source.skills))) for name, source in found.items()}


def _folders_now(shares: Shares, top: str, skill: Pinned) -> list[str]:
    """`share` and `unshare` move a followed skill like any other. So may its installer, which leaves a link."""
    place, moved = f"{top}/{skill.name}", list[str]()
    if (skill.was_there or skill.name in shares.moved) and not shares.is_skill(place):
        moves = shares.moves(skill.name)
        for home, move in moves.items():
            old, new = (move.to, home) if move.returned else (home, move.to)
            moved += [new] if move.was_same and old == place else []
        link = shares.trees.get(shares.tree, place)
        if skill.was_there and place not in moves and link and link.mode == LINK:
            moved.append(posixpath.normpath(f"{top}/{shares.trees.link_text(link)}"))
    return [posixpath.dirname(each) for each in moved if name_of(each) == skill.name and shares.is_skill(each)] or [top]


def upstream_of(objects: Objects, tree: str | None, source: str, skill: Pinned) -> Entry | None:
    """The skill with none of the user's edits. None if that is lost, as after a purge."""
    entry = objects.trees.get(tree, f"{SOURCES}/{source}/{skill.tree[:16]}")
    return entry if entry == Entry(TREE, skill.tree) else None


def put_source(objects: Objects, source: Source, *trees: str | None, new: Mapping[str, Entry] = {}) -> Entry | None:
    """Its whole folder. The skills' own versions are among `new`, by their ids, or in these trees' records."""
    values = msgspec.to_builtins(source)
    del values["name"]
    values["skills"] = sorted(values["skills"], key=lambda skill: skill["name"])
    edits: dict[str, Entry | None] = {_RECORD: records.put(objects, values)}
    for skill in source.skills:
        kept = (upstream_of(objects, tree, source.name, skill) for tree in trees)
        edits[skill.tree[:16]] = new.get(skill.tree) or next(filter(None, kept), None)
    return folder(objects.trees.edit(None, edits))
