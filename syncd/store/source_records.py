"""The records of the sources that are followed, under `.syncd/sources/`. See docs/format.md.

They come from other machines, so none is trusted: one that is not well formed is passed over.
"""

from __future__ import annotations

import contextlib
import re
from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec import Struct

from syncd.checks.paths import unsafe_because
from syncd.model import TREE, Entry
from syncd.store import records
from syncd.store.share_records import may_hold_skills
from syncd.store.trees import Objects, folder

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

    def kin_of(self, skill: Pinned, others: Mapping[str, Pinned]) -> Pinned | None:
        """The same skill, under whichever name. `others` are the skills of the record that it comes from."""
        renamed = (each for each in self.skills if each.first_name == skill.first_name and each.name not in others)
        return next((each for each in self.skills if each.name == skill.name), None) or next(renamed, None)


def record_path(name: str) -> str:
    return f"{SOURCES}/{name}/{_RECORD}"


def _is_sound(skill: Pinned) -> bool:
    is_name = "/" not in skill.name and not unsafe_because(skill.name, windows=False)
    is_path = not skill.path or not unsafe_because(skill.path, windows=False)
    return bool(is_name and is_path and _is_id(skill.commit) and _is_id(skill.tree) and skill.folders) and all(
        map(may_hold_skills, skill.folders)
    )


def sources_in(objects: Objects, tree: str | None) -> dict[str, Source]:
    found = {}
    for name in filter(is_source_name, objects.trees.children(objects.trees.get(tree, SOURCES))):
        values: dict[str, Any] = records.load(objects, objects.trees.get(tree, record_path(name)))
        with contextlib.suppress(msgspec.ValidationError, UnicodeError):
            source = msgspec.convert(values | {"name": name}, Source)
            is_text = all(each.isprintable() for each in (source.url, source.ref))
            if is_text and _is_id(source.commit) and all(map(_is_sound, source.skills)):
                found[name] = source
    return found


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
