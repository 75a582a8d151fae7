"""Finds where a source's skill goes, and refuses it if that would touch anything else of the user's."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from syncd.codes import Code
from syncd.files.layout import Placed
from syncd.files.leftovers import has_only_litter
from syncd.files.links import is_vacant
from syncd.model import SKILL_FILE, Changes, Entry
from syncd.roots.library import Library
from syncd.sources.plan import SourcePlan
from syncd.sources.vetting import Refused
from syncd.store.share_records import name_of
from syncd.store.source_records import Pinned
from syncd.sync.ancestry import share_kept
from syncd.sync.arrangement import why_read_only
from syncd.sync.vendoring import copy_at
from syncd.system import system


class Room(NamedTuple):
    work: SourcePlan
    agents: Library
    """The library that the agents read, which for a local source is not the one that gets its skills."""

    def for_new(self, name: str, version: Entry, *, is_installed: bool) -> tuple[tuple[str, ...], bool]:
        """Its folders, and whether the user has it already: as an identical copy, or from an installer."""
        work, copies = self.work, dict[str, Entry]()
        for real, place in self._holders(name).items():
            mine = copy_at(work.objects, work.tree, place) if place and name_of(place) == name else None
            is_adopted = mine and (mine == version or (is_installed and self._is_like(copies, mine)))
            if not place or not mine or not is_adopted:
                raise self._taken(name, real)
            copies[place] = mine
        places = sorted(copies) if is_installed and copies else [work.in_library(name)]
        for place in places:
            self._require_writable(place, is_new=place not in copies)
        return tuple(place.rpartition("/")[0] for place in places), bool(copies)

    def _is_like(self, copies: dict[str, Entry], mine: Entry) -> bool:
        """A lock file does not say which agents got a copy, so a further one may be the user's own skill."""
        trees, first = self.work.trees, next(iter(copies.values()), mine)
        one, other = (trees.file(each.sha, SKILL_FILE) for each in (first, mine))
        return one == other or bool(one and other and share_kept(self.work.objects.read, one, other) > 0.5)

    def require(self, old: Pinned, new: Pinned) -> None:
        if new.name != old.name and (real := next(iter(self._holders(new.name)), None)):
            raise self._taken(new.name, real)
        for before, after in zip(old.places, new.places, strict=True):
            self._require_writable(before, is_new=False)
            if after != before:
                self._require_writable(after, is_new=True)

    def ignored(self, place: str, changes: Changes) -> list[str]:
        """The new and changed files that the user's patterns keep off the disk."""
        if not (placed := self._placed(place)):
            return []
        rules = self.work.library.workspace.rules(placed)
        paths = (f"{place}/{inner}" for inner, change in changes.items() if change.new)
        return [path for path in paths if rules.is_ignored(placed.inner(path), is_folder=False)]

    def _placed(self, place: str) -> Placed | None:
        library = self.work.library
        is_in_library = place == self.work.in_library(name_of(place))
        return library.placed(library.root) if is_in_library else library.workspace.layout.owner(place)

    def _holders(self, name: str) -> dict[str, str | None]:
        """The real folders in which an agent finds a skill of this name, each with its place in the repository."""
        work, agents = self
        roots = dict.fromkeys(
            (work.library.root, agents.root, *(root for each in agents.agents for root in each.folders))
        )
        reals = (system.real_path(root.path / inner) for root in roots for inner in agents.on_disk(root).get(name, ()))
        places = {real: work.library.workspace.layout.repository_path(real) for real in reals}
        return {real: place for real, place in places.items() if not (place and work.shares.link_at(place))}

    def _require_writable(self, place: str, *, is_new: bool) -> None:
        work, library = self.work, self.work.library
        is_in_library = place == work.in_library(name_of(place))
        placed = self._placed(place)
        local = placed.local(place) if placed else place
        if is_new and (work.before(place) or (placed and not (is_vacant(Path(local)) or has_only_litter(local)))):
            raise self._taken(name_of(place), local)
        left_out = work.why_left_out(library.root, place) if is_in_library else None
        if why := work.why_unsaved(place) or left_out or (placed and why_read_only(placed, place)):
            raise Refused.of(why)

    def _taken(self, name: str, local: str) -> Refused:
        message = f"you already have something else by this name, in {self.agents.workspace.places.tilde(Path(local))}"
        return Refused(name, Code.EXISTS, message, "to get this one, rename or remove yours, and run the command again")
