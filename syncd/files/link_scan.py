"""Decides, for each link that a scan meets, whether it is stored as a link, followed, or passed over."""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from syncd.config.names import RELEASED_ROOTS
from syncd.files import links
from syncd.files.layout import Placed, folders_above
from syncd.files.link_rules import is_kept_elsewhere, skill_around
from syncd.files.link_targets import LinkTargets
from syncd.files.observation import TRACKED, NoOpinion, Reason
from syncd.hosts import private
from syncd.hosts.presets import USER_PRESETS, readers_of
from syncd.model import IGNORE_FILE, LINK, SKILL_FILE, TREE, Entry, Scope, blob_id
from syncd.store.trees import Trees
from syncd.system import shell, system

PRIVATE_LINK = NoOpinion(
    Reason.PRIVATE, f"not followed: {private.WHY}", f"remove the link, or list it in {IGNORE_FILE}"
)
_KEPT_LOCAL = NoOpinion(
    Reason.FOREIGN, "it links to a skill that is followed with --local", "rename the skill that the backup has"
)


class Decision(NamedTuple):
    why_not: NoOpinion | None = None
    stored: bytes | None = None
    """What is saved, if that is the link itself."""
    follow: tuple[str, os.stat_result] | None = None
    """The target, if its content is saved."""


class LinkScan:
    """Serves one scan. See `Observation` for what it collects."""

    def __init__(
        self, targets: LinkTargets, trees: Trees, base: str | None, main: str | None, accepted: Mapping[str, str]
    ) -> None:
        self._targets, self._layout, self._accepted = targets, targets.layout, accepted
        self._trees, self._base, self._main = trees, base, main
        self._real_folder = functools.cache(system.real_path)
        self._saved_as = functools.cache(functools.partial(targets.saved_as, following={}))
        """Many agents link to one skill."""
        self.followed: dict[str, str] = {}
        self.outside: dict[str, str] = {}
        self.dangling: dict[str, str | None] = {}
        self._inside: list[tuple[str, str]] = []
        """The links that the scan is inside: for each its real path, and its path in the repository."""
        self.first_link: dict[str, str] = {}
        """By real path, the first through which the scan saved it."""

    @contextlib.contextmanager
    def following(self, path: str, real: str) -> Iterator[None]:
        self.followed[path] = real
        self._inside.append((real, path))
        try:
            yield
        finally:
            self._inside.pop()

    @property
    def is_inside(self) -> bool:
        return bool(self._inside)

    def is_left_out(self, local: str, *, is_saved: bool) -> bool:
        """Behind a link: what a root there leaves out, and private files in a folder that was accepted."""
        if not self._inside:
            return False
        real, path = self._inside[-1]
        if path in self._accepted and self._layout.private.is_named(local):
            return True
        if (
            not is_saved
            and self._targets.is_agents_own(local)
            and not self._targets.is_agents_own(os.path.dirname(local))
        ):
            return True
        return self._targets.is_ignored_below(local, real)

    def decide(self, placed: Placed, local: str, path: str, old: Entry | None) -> Decision:
        written, hop = system.read_link(local), links.first_hop(local, self._real_folder)
        real = system.real_path(local) if system.is_link(hop) else hop
        if self._layout.is_kept_local(real):
            return Decision(_KEPT_LOCAL)
        exists = os.path.exists(local)
        # A junction is absolute, and so has no spelling to keep.
        spelling = self._trees.link_text(old) if os.path.isabs(written) and old and old.mode == LINK else written
        places = (hop, real) if exists else (hop,)
        following = dict(self._inside)
        saved_as = functools.partial(self._targets.saved_as, following=following) if following else self._saved_as
        target = saved_as(places, os.path.isdir(real))
        form = links.stored_form(path, target, spelling) if target else b""
        # A link that is stored stays one, or a commit in the project would turn it over on every machine.
        is_stored = target and old == Entry(LINK, blob_id(form))
        if target and not is_stored and os.path.isdir(real):
            was_skill = bool(old and old.mode == TREE and SKILL_FILE in self._trees.listing(old.sha))
            if self._targets.is_left_to_git(real, was_skill=was_skill):
                target = self._targets.saved_as(places, True, following, only_for=placed)
        is_tracked = self._targets.rules(placed).is_tracked(placed.inner(path))
        if not exists:
            self.dangling[path] = target
            why = NoOpinion(Reason.DANGLING_LINK, f"it links to {written}, which leads nowhere")
            stored = links.stored_form(path, target, spelling) if target and old and old.mode == LINK else None
            return Decision(TRACKED if is_tracked and not target else why, stored)
        if not target and is_tracked:  # whoever wrote the project chose where it leads
            return Decision(TRACKED)
        if target and (is_stored or not _loads_only_as_a_file(placed, path)):
            return Decision(stored=form if is_stored else links.stored_form(path, target, spelling))
        if self._layout.is_private(local):
            return Decision(PRIVATE_LINK)
        is_ignored = any(self._targets.is_ignored(each, following) for each in places)
        if self._may_follow(placed, local, path, real, old, is_ignored):
            twin = self._twin(placed, local, path, real, old or self._trees.get(self._main, path))
            return (
                Decision(stored=links.stored_form(path, twin, "")) if twin else Decision(follow=(real, os.stat(real)))
            )
        if target:
            return Decision(stored=links.stored_form(path, target, spelling))
        self.outside[path] = real
        remedy = f"to save its content run `syncd accept {shell.quote(path)}`, or list it in {IGNORE_FILE}"
        where = "which is ignored" if is_ignored else "which no root saves"
        return Decision(NoOpinion(Reason.OUTSIDE_LINK, f"it links to {real}, {where}", remedy))

    def _may_follow(
        self, placed: Placed, local: str, path: str, real: str, old: Entry | None, is_ignored: bool
    ) -> bool:
        if real in self._layout.off_limits or any(real in folders_above(inner) for inner, _ in self._inside):
            return False
        if self._accepted.get(path) == real:
            return True
        return not is_ignored and is_kept_elsewhere(placed, local, path, real, was_saved=old is not None)

    def _twin(self, placed: Placed, local: str, path: str, real: str, old: Entry | None) -> str | None:
        """The other link through which this file or skill is saved, if every machine has both."""
        is_whole = os.path.isfile(real) or os.path.isfile(os.path.join(real, SKILL_FILE))
        if (old and old.mode != LINK) or not is_whole or skill_around(local, placed):  # a skill keeps its own files
            return None
        written = self._trees.link_text(old) if old else ""
        for twin in filter(None, (links.target_of(path, written), self.first_link.get(real))):
            other = self._layout.owner(twin)
            if not other or twin == path or not (other == placed or _comes_with(other, placed)):
                continue
            saved = self._trees.get(self._base, twin)
            keeps_content = saved and saved.mode != LINK and not self._leads_through_a_root(other.local(twin))
            has_content = self.first_link.get(real) == twin or keeps_content
            is_covered = self._targets.rules(other).covers(other.inner(twin), is_folder=os.path.isdir(real))
            if has_content and is_covered and system.real_path(other.local(twin)) == real:
                return twin
        return None

    def _leads_through_a_root(self, local: str) -> bool:
        """Whether it links to another link in a root, and so is stored as a link itself."""
        hop = links.first_hop(local) if system.is_link(local) else local
        return hop != local and system.is_link(hop) and bool(self._layout.repository_path(hop))


def _loads_only_as_a_file(placed: Placed, path: str) -> bool:
    """Codex drops a skill whose SKILL.md is a link."""
    return path.endswith(f"/{SKILL_FILE}") and "codex" in readers_of(placed.root.preset)


def _comes_with(other: Placed, placed: Placed) -> bool:
    """Whether each machine that has `placed` gets `other` too, also one that runs release 5ccf9f5."""
    known = RELEASED_ROOTS if placed.root.name in RELEASED_ROOTS else USER_PRESETS
    return all(each.root.name in known and each.root.scope is Scope.SHARED for each in (other, placed))
