"""Where each root lies, on this disk and in the repository."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from types import MappingProxyType

from syncd.hosts.facts import Preset
from syncd.hosts.presets import MEMORY_NAMES, PRESETS
from syncd.hosts.private import Private
from syncd.model import SKILL_FILE, Kind, Machine, Root, Scope, parents
from syncd.system import system
from syncd.text import nfc


@dataclass(frozen=True)
class Placed:
    root: Root
    prefix: str
    """Its path in the repository."""
    real: str
    """Its path on this disk, with links resolved."""

    @cached_property
    def preset(self) -> Preset:
        return PRESETS.get(self.root.preset or "") or Preset("", self.root.kind)

    @property
    def is_in_project(self) -> bool:
        return self.root.project is not None and self.root.path.is_relative_to(self.root.project)

    def inner(self, path: str) -> str:
        return path[len(self.prefix) + 1 :]

    def local(self, path: str) -> str:
        """By spelling alone: it knows nothing of links or of how this disk spells a name."""
        # Not joined, or a name from another machine such as `C:` or `\\host` would start a path of its own.
        return os.path.join(self.real, "") + self.inner(path).replace("/", os.sep) if path != self.prefix else self.real


def prefix_of(root: Root, machine: Machine) -> str:
    return root.name if root.scope is Scope.SHARED else f"machines/{machine.folder}/{root.name}"


def folders_above(local: str) -> Iterable[str]:
    """A local path, and then each folder above it."""
    while True:
        yield local
        if (parent := os.path.dirname(local)) == local:
            return
        local = parent


class Layout:
    def __init__(
        self,
        roots: Iterable[Placed],
        off_limits: Iterable[str],
        destinations: Iterable[str] = (),
        skipped: Iterable[str] = (),
        private: Private | None = None,
        local: str | None = None,
    ) -> None:
        self._local = local and os.path.join(local, "")
        self.private = private or Private()
        self.skipped = frozenset(skipped)
        """Real paths that the user keeps out of the backup."""
        self.destinations = frozenset(destinations)
        """Real paths, which are among those off limits."""
        self.off_limits = self.destinations.union(off_limits)
        """Real paths that no scan enters: syncd's own folders, its destinations, and the agents' homes."""
        self.by_real: dict[str, Placed] = {}
        self.aliases: list[tuple[Placed, Placed]] = []
        """Roots that have become a link to another root."""
        for placed in sorted(roots, key=lambda placed: system.is_link(placed.root.path)):
            if self.by_real.setdefault(placed.real, placed) is not placed:
                self.aliases.append((placed, self.by_real[placed.real]))
        self.by_prefix = {placed.prefix: placed for placed in self.by_real.values()}
        self.roots = sorted(self.by_prefix.values(), key=lambda placed: placed.root.name)

    def is_private(self, local: str) -> bool:
        """Whether a path is an agent's credentials, settings or transcripts, or leads to them."""
        return self.private.holds(local)

    def is_kept_local(self, real: str) -> bool:
        """Whether it belongs to a source that stays on this machine."""
        return bool(self._local and os.path.join(real, "").startswith(self._local))

    def owner(self, path: str) -> Placed | None:
        return self.by_prefix.get(path) or next(filter(None, map(self.by_prefix.get, parents(path))), None)

    def repository_path(self, real: str) -> str | None:
        for folder in folders_above(real):
            if placed := self.by_real.get(folder):
                return placed.prefix + nfc(real[len(folder) :].replace(os.sep, "/"))
            if folder in self.off_limits:
                break
        return None

    def reached_as(self, local: Path) -> str | None:
        """A link that leads out of the roots is followed by the scan, and so is stored under its own name."""
        reals = (os.path.join(system.real_path(each), local.relative_to(each)) for each in (local, *local.parents))
        return next(filter(None, (self.repository_path(os.path.normpath(real)) for real in reals)), None)

    def nested_root(self, local: str, *, is_behind_link: bool) -> Placed | None:
        """The root that a folder leaves this place to. Behind a followed link, a shared one is saved there too."""
        placed = self.by_real.get(local)
        return None if placed and is_behind_link and placed.root.scope is Scope.SHARED else placed

    def is_memory(self, path: str, elsewhere: Mapping[str, Kind] = MappingProxyType({})) -> bool:
        """`elsewhere` has the kinds of roots that are not on this machine."""
        placed, name = self.owner(path), path.rpartition("/")[2]
        kind = placed.root.kind if placed else next(filter(None, map(elsewhere.get, parents(path))), None)
        if kind is Kind.SKILLS:
            return name == "MEMORY.md"
        return name in MEMORY_NAMES or (kind is Kind.MEMORY and name != SKILL_FILE)
