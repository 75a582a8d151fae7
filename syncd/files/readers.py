"""Which agents load a skill: those of its root, and those into whose folders it is linked."""

from __future__ import annotations

import contextlib
import os
from collections import defaultdict
from functools import cached_property

from syncd.files.layout import Layout, folders_above
from syncd.hosts.presets import readers_of
from syncd.model import SKILL_FILE, Kind


class Readers:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout

    def of(self, path: str) -> frozenset[str]:
        """Empty when no agent is known to read it."""
        if not (placed := self._layout.owner(path)):
            return frozenset()
        local = placed.local(path)
        places = {*folders_above(local), *folders_above(os.path.realpath(local))}
        return frozenset(reader for place in places for reader in self._by_place.get(place, ()))

    @cached_property
    def _by_place(self) -> dict[str, set[str]]:
        found: dict[str, set[str]] = defaultdict(set)
        for placed in (*self._layout.roots, *(alias for alias, _ in self._layout.aliases)):
            readers = readers_of(placed.root.preset)
            found[placed.real] |= readers
            if readers and placed.root.kind is Kind.SKILLS:
                with contextlib.suppress(OSError), os.scandir(placed.real) as entries:
                    for entry in entries:
                        for link in filter(os.path.islink, (entry.path, os.path.join(entry.path, SKILL_FILE))):
                            found[os.path.realpath(link)] |= readers
        return found
