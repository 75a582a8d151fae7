"""Decides, for each link that a scan meets, whether it is stored as a link, followed, or passed over."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from syncd.files import links
from syncd.files.layout import Placed, folders_above
from syncd.files.link_targets import LinkTargets
from syncd.files.observation import TRACKED, NoOpinion, Reason
from syncd.model import IGNORE_FILE, LINK, SKILL_FILE, TREE, Entry, blob_id
from syncd.store.trees import Trees


class Decision(NamedTuple):
    why_not: NoOpinion | None = None
    stored: bytes | None = None
    """What is saved, if that is the link itself."""
    follow: tuple[str, os.stat_result] | None = None
    """The target, if its content is saved."""


class LinkScan:
    """Serves one scan. See `Observation` for what it collects."""

    def __init__(self, targets: LinkTargets, trees: Trees, accepted: Mapping[str, str]) -> None:
        self._targets, self._layout, self._trees, self._accepted = targets, targets.layout, trees, accepted
        self.followed: dict[str, str] = {}
        self.outside: dict[str, str] = {}
        self.dangling: dict[str, str | None] = {}
        self._inside: list[str] = []
        """The real paths of the links that the scan is inside."""

    @contextlib.contextmanager
    def following(self, path: str, real: str) -> Iterator[None]:
        self.followed[path] = real
        self._inside.append(real)
        try:
            yield
        finally:
            self._inside.pop()

    def is_ignored_where_it_lies(self, local: str) -> bool:
        """Behind a link, by the patterns of the root that the link leads into."""
        return bool(self._inside) and self._targets.is_ignored(local) and not self._targets.is_ignored(self._inside[-1])

    def decide(self, placed: Placed, local: str, path: str, old: Entry | None) -> Decision:
        written, hop, real = os.readlink(local), links.first_hop(local), os.path.realpath(local)
        is_folder, exists = os.path.isdir(real), os.path.exists(local)
        places = (hop, real) if exists else (hop,)
        following = {to: link for link, to in self.followed.items() if to in self._inside}
        target = self._targets.saved_as(places, is_folder, following)
        # A link that is stored stays one, or a commit in the project would turn it over on every machine.
        is_stored = target and old == Entry(LINK, blob_id(links.stored_form(path, target, written)))
        if target and is_folder and not is_stored:
            was_skill = bool(old and old.mode == TREE and SKILL_FILE in self._trees.listing(old.sha))
            if self._targets.is_left_to_git(real, was_skill=was_skill):
                target = self._targets.saved_as(places, is_folder, following, only_for=placed)
        stored = links.stored_form(path, target, written) if target else None
        is_tracked = not target and self._targets.rules(placed).is_tracked(placed.inner(path))
        if not exists:
            self.dangling[path] = target
            dangles = NoOpinion(Reason.DANGLING_LINK, f"it links to {written}, which leads nowhere")
            return Decision(TRACKED if is_tracked else dangles, stored if old and old.mode == LINK else None)
        if target:
            return Decision(stored=stored)
        if is_tracked:  # whoever wrote the project chose where it leads
            return Decision(TRACKED)
        is_ignored = any(self._targets.is_ignored(each, following) for each in places)
        if self._may_follow(placed, path, real, is_ignored):
            return Decision(follow=(real, os.stat(real)))
        self.outside[path] = real
        remedy = f"to save its content run `syncd accept {path}`, or list it in {IGNORE_FILE}"
        where = "which is ignored" if is_ignored else "which no root saves"
        return Decision(NoOpinion(Reason.OUTSIDE_LINK, f"it links to {real}, {where}", remedy))

    def _may_follow(self, placed: Placed, path: str, real: str, is_ignored: bool) -> bool:
        if real in self._layout.off_limits or any(real in folders_above(inner) for inner in self._inside):
            return False
        is_skill = os.path.isfile(os.path.join(real, SKILL_FILE)) and real not in folders_above(placed.real)
        return (is_skill and not is_ignored) or self._accepted.get(path) == real
