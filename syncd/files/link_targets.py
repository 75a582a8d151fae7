"""What a link's target is to the backup: saved under a name, left to a project's git, or ignored."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from syncd.files.ignore import Rules
from syncd.files.layout import Layout, Placed, folders_above
from syncd.model import SKILL_FILE, is_within
from syncd.text import nfc


@dataclass(frozen=True)
class LinkTargets:
    layout: Layout
    rules: Callable[[Placed], Rules]
    is_saved: Callable[[str], bool]

    def saved_as(
        self, places: Sequence[str], is_folder: bool, following: Mapping[str, str], only_for: Placed | None = None
    ) -> str | None:
        """The repository path of the first of these places that is saved.

        `following` has the real paths of the links that the scan is inside, with their repository paths. With
        `only_for`, another project than that root's does not count, since the link may be restored where it is absent.
        """
        for real in places:
            if found := self._behind_link(real, following) or self._in_root(real):
                placed, path = found
                counts = not only_for or placed.root.project in (None, only_for.root.project)
                rules, inner = self.rules(placed), placed.inner(path)
                if rules.git_failure:
                    raise rules.git_failure
                if counts and rules.covers(inner, is_folder=is_folder) and not rules.is_foreign(inner, self.is_saved):
                    return path
        return None

    def is_left_to_git(self, real: str, *, was_skill: bool) -> bool:
        """Whether a project's git tracks files in a folder, or may have taken away the skill that was there."""
        if was_skill and not os.path.lexists(os.path.join(real, SKILL_FILE)):
            return True
        if not (found := self._in_root(real)):
            return False
        placed, path = found
        return any(is_within(f"{placed.prefix}/{each}", path) for each in self.rules(placed).tracked)

    def is_ignored(self, real: str, following: Mapping[str, str] = {}) -> bool:
        in_root = self._in_root(real)
        if not in_root and not self.layout.skipped.isdisjoint(folders_above(real)):
            return True
        return any(
            ".git" in path.split("/")
            or self.rules(placed).is_ignored(placed.inner(path), is_folder=os.path.isdir(real))
            for placed, path in filter(None, (in_root, self._behind_link(real, following)))
        )

    def is_ignored_below(self, real: str, top: str) -> bool:
        """A link to something ignored is followed only once it is accepted, and then whole."""
        return self.is_ignored(real) and not self.is_ignored(top)

    def is_agents_own(self, real: str) -> bool:
        placed, path = self._in_root(real) or (None, "")
        return bool(placed and self.rules(placed).is_agents_own(placed.inner(path)))

    def _behind_link(self, real: str, following: Mapping[str, str]) -> tuple[Placed, str] | None:
        top = next((folder for folder in folders_above(real) if folder in following), None) if following else None
        return self._owned(top and following[top] + nfc(real[len(top) :].replace(os.sep, "/")))

    def _in_root(self, real: str) -> tuple[Placed, str] | None:
        return self._owned(self.layout.repository_path(real))

    def _owned(self, path: str | None) -> tuple[Placed, str] | None:
        return (placed, path) if path and (placed := self.layout.owner(path)) else None
