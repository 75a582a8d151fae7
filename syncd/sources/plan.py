"""What the plans of `follow`, `update` and `unfollow` have in common: skills come into the library, and leave it."""

from __future__ import annotations

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from syncd.checks.risks import Flag
from syncd.codes import Code
from syncd.library.request import LibraryPlan
from syncd.model import Changes, Problem
from syncd.roots.library import Library
from syncd.store.share_records import EVERYONE, SKILLS, SharedSkill, name_of
from syncd.store.source_records import SOURCES, Pinned, Source, sources_in, upstream_of
from syncd.store.trees import Objects
from syncd.sync.arrangement import Action
from syncd.sync.vendoring import as_edited, copy_at


class Did(StrEnum):
    ADDED = "added"
    ADOPTED = "adopted"
    CHANGED = "changed"
    RENAMED = "renamed"
    REMOVED = "removed"
    KEPT = "kept"
    """It is no longer followed, and stays as the user's own."""


class SkillChange(NamedTuple):
    name: str
    did: Did
    flags: Sequence[Flag] = ()
    changes: Changes = {}  # noqa: RUF012
    """The source's own, by the path inside the skill."""
    old_name: str | None = None


class SourcePlan(LibraryPlan):
    def __init__(self, library: Library, objects: Objects, tree: str | None, unsaved: Sequence[Problem]) -> None:
        super().__init__(library, objects, tree, unsaved)
        self.skills: list[SkillChange] = []
        self.is_local = library.workspace.places.is_local
        self.sources = sources_in(objects, tree)

    def share(self, name: str, like: str | None = None) -> None:
        """With every agent, or with those that had it under another name."""
        audience = self.shares.audience(like) if like else self.shares.audience(name) | {EVERYONE}
        if self.is_local or not audience:
            return
        before = self.shares.skill(name)
        record = SharedSkill(self.in_library(name), audience, True, before.turn + 1 if before else 1)
        self.edits[f"{SKILLS}/{name}"] = record.put(self.objects)
        for agent in self.library.agents:
            self.give(agent, name, audience, again=True)

    def unlink(self, skill: Pinned, place: str) -> None:
        """For a folder that goes. The links of the installer that brought it go too."""
        for link in self.shares.links(skill.name) if place == self.in_library(skill.name) else ():
            self.withdraw(link)
        for link in self.link_targets.get(place, ()) if skill.was_there else ():
            if name_of(link) == skill.name and link not in self.edits:
                self.do(Action.UNLINK, link, None)

    def let_go(self, source: str, skill: Pinned, why_kept: str = "") -> None:
        """Removes each copy that is as the source had it. Two machines may have followed it from two sources."""
        if any(skill.name in each.by_name for name, each in self.sources.items() if name != source):
            return
        upstream, kept, removed = upstream_of(self.objects, self.tree, source, skill), "", False
        for place in skill.places:
            if not (mine := copy_at(self.objects, self.tree, place)):
                continue
            edited = "you have edited it" if as_edited(self.objects, mine, upstream) != upstream else ""
            if why := why_kept or edited or ("not all of it is saved" if self.why_unsaved(place) else ""):
                kept = why
                self.findings.notes.append(Problem(place, Code.STILL_HERE, f"it stays as your own, since {why}"))
            else:
                self.edits[place], removed = None, True
                self.unlink(skill, place)
        if kept or removed:
            self.skills.append(SkillChange(skill.name, Did.KEPT if kept else Did.REMOVED))


def plan_unfollow(work: SourcePlan, source: Source, *, keep: bool) -> None:
    asked = "you asked for that" if keep else ""
    for skill in source.skills:
        work.let_go(source.name, skill, "you had it before" if skill.was_there else asked)
    if keep:
        work.findings.notes.clear()
    work.edits[f"{SOURCES}/{source.name}"] = None
