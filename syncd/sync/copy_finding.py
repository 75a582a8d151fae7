"""Finds out for which links and aliases this disk has copies."""

from __future__ import annotations

import contextlib
import os
from typing import NamedTuple

from msgspec.structs import replace

from syncd.checks.paths import unsafe_because
from syncd.files.leftovers import has_only_litter
from syncd.files.links import can_link
from syncd.files.observation import IGNORED, NoOpinion, Observation, Reason
from syncd.model import LINK, Changes, is_within
from syncd.state.sync import State
from syncd.store.alias_records import aliases_in
from syncd.store.history import past_across_moves
from syncd.sync.ancestry import nearest
from syncd.sync.copies import Links
from syncd.sync.intake import Intake
from syncd.system import system
from syncd.workspace import Workspace


def links_of_main(workspace: Workspace, state: State) -> Links:
    """An alias whose place is a root here counts as one."""
    store, layout = workspace.store, workspace.layout
    main = store.tree_of(state.head)
    aliases = {each.name: each.target for each in aliases_in(store, main) if each.name in layout.by_prefix}
    return Links(store.trees, main, layout, aliases)


def find_copies(
    workspace: Workspace, state: State, arriving: Changes, seen: Observation, intake: Intake
) -> Observation:
    """`arriving` is how `main` differs from the base. A link for a free place is tried first, by whoever writes it."""
    finder = _Finder(workspace, state, seen, intake, links := links_of_main(workspace, state), {})
    arrived = (path for path, (_, new) in arriving.items() if new and new.mode == LINK)
    replaced = (path for path, (old, _) in seen.changes.items() if old and old.mode == LINK)
    if not (paths := list(filter(finder.is_copy, filter(links.is_link, {*arrived, *replaced, *links.aliases})))):
        return seen
    edits = ((link, path) for link in paths for path in seen.changes if is_within(path, link))
    refused = {path: why for link, path in edits if (why := finder.refusal(link, path))}
    return replace(
        seen,
        changes={path: change for path, change in seen.changes.items() if path not in refused},
        no_opinion={**seen.no_opinion, **refused},
        copies={path: finder.inode(links.source(path)) or state.copies.get(path, 0) for path in paths},
        moved_onto={path for path in paths if finder.inode(path) == state.copies.get(path) != 0},
        copied_aliases={name: target for name, target in links.aliases.items() if name in paths},
    )


class _Finder(NamedTuple):
    workspace: Workspace
    state: State
    seen: Observation
    intake: Intake
    links: Links
    linkable: dict[tuple[str, bool], bool]
    """By folder and kind of link, since each answer costs a trial."""

    def is_copy(self, path: str) -> bool:
        layout, links = self.workspace.layout, self.links
        if not (placed := layout.owner(path)) or path in self.seen.followed or unsafe_because(path):
            return False
        has_content = os.path.exists(local := placed.local(path)) and not system.is_link(local)
        if (
            not (has_content or path in self.state.copies)
            or not (source := links.source(path))
            or unsafe_because(source)
        ):
            return False
        to_folder = links.leads_to_folder(path)
        if not has_content and any(each and each.mode == LINK for each in self.seen.changes.get(path, ())):
            return False  # a link was made, changed or removed here
        if path in self.state.copies:
            may_be_a_junction = to_folder and not os.path.isdir(local) and path not in self.seen.changes
            return not (may_be_a_junction and self._can_link(path, local, to_folder=True))
        is_free = links.is_given(path) and has_only_litter(local)
        is_candidate = has_content and layout.owner(source) and (is_free or self._stems_from_target(path))
        return bool(is_candidate) and not self._can_link(path, local, to_folder=to_folder)

    def _can_link(self, path: str, local: str, *, to_folder: bool) -> bool:
        if (key := (os.path.dirname(local), to_folder)) not in self.linkable:
            self.linkable[key] = can_link(local, to_folder=to_folder)
        return self.linkable[key] and not self.links.is_passed_over(path)

    def _stems_from_target(self, link: str) -> bool:
        """Whether the link has taken the place of what was saved there, or what is there is like its target."""
        saved = self.links.trees.get(self.state.base, link)
        if saved and saved.mode != LINK:
            return link not in self.links.aliases
        past = past_across_moves(self.workspace.store, self.state.head)
        files = ((path, new) for path, (_, new) in self.seen.changes.items() if new and is_within(path, link))
        histories = [(new, [each.entry for each in past(self.links.source(path) or path)]) for path, new in files]
        kin = [nearest(self.intake.contents.read, new, versions) for new, versions in histories if versions]
        return sum(map(bool, kin)) * 2 > len(kin)

    def refusal(self, link: str, path: str) -> NoOpinion | None:
        """An edit of a copy passes the rules and the checks of its target too."""
        change, source = self.seen.changes[path], self.links.source(path)
        if not change.new or not source:
            return None
        if self._is_ignored(source):
            if path != link and not change.old and not self._is_ignored(self.links.source(link), is_folder=True):
                return IGNORED
            return _not_saved(source, "is ignored")
        if (placed := self.workspace.layout.owner(source)) and self.workspace.rules(placed).is_tracked(
            placed.inner(source)
        ):
            return _not_saved(source, "its project's git tracks")
        if self.links.leads_to_folder(link) and path != link and any(self.links.in_the_way(source)):
            return _not_saved(source, "cannot be made while a file or folder of the target is in its way")
        return self.intake.breakage(source, self.intake.contents.read(change.new.sha), change, held_at=path)

    def _is_ignored(self, path: str | None, *, is_folder: bool = False) -> bool:
        if not path or not (placed := self.workspace.layout.owner(path)):
            return False
        return not self.workspace.rules(placed).reaches(placed.inner(path), is_folder=is_folder)

    def inode(self, path: str | None) -> int:
        """Zero if nothing is there."""
        with contextlib.suppress(OSError):
            if path and (placed := self.workspace.layout.owner(path)):
                return os.lstat(placed.local(path)).st_ino
        return 0


def _not_saved(source: str, why: str) -> NoOpinion:
    message = f"not saved: it is a copy that stands for a link to {source}, which {why}"
    return NoOpinion(Reason.PRIVATE, message, "rename it to save it, or delete it")
