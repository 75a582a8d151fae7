"""Turns a merge into edits of a tree, with the records of what had to be set aside."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

from syncd.model import Aside, Changes, Entry, Machine
from syncd.store import records
from syncd.store.history import Past, has_had
from syncd.store.trees import Objects

Edits = dict[str, Entry | None]


class Merging(NamedTuple):
    objects: Objects
    tree: str | None
    """Theirs."""
    past: Past
    """Of their side."""
    is_memory: Callable[[str], bool]
    machine: Machine

    def onto(self, ours: Changes, theirs: Changes, is_joining: Callable[[str], bool]) -> Edits:
        """The edits that bring our changes into their tree. Both sides' changes are from one base."""
        if not theirs:
            return {path: change.new for path, change in ours.items()}
        from syncd.merge.trees import reconcile

        merged = reconcile(
            ours,
            theirs,
            read=self.objects.read,
            is_memory=self.is_memory,
            joining=is_joining,
            in_history=lambda path, sha: has_had(self.past(path), sha),
            occupants=self._occupants,
        )
        for sha, data in merged.blobs.items():
            self.objects.add("blob", data, sha)
        return dict(merged.edits) | set_aside(self.objects, merged.asides, self.machine)

    def _occupants(self, path: str) -> list[str]:
        trees = self.objects.trees
        return [path] if trees.file(self.tree, path) else list(trees.in_the_way(self.tree, path))


def set_aside(objects: Objects, asides: Iterable[Aside], machine: Machine) -> Edits:
    edits: Edits = {}
    for aside in asides:
        edits |= records.put_aside(objects, aside, machine)
    return edits
