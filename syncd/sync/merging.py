"""Turns a merge into edits of a tree, with the records of what had to be set aside."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

from syncd.model import Aside, Change, Changes, Entry, Machine
from syncd.store import records
from syncd.store.history import Past, has_had
from syncd.store.share_records import MOVES, SHARED, Move, Shares
from syncd.store.trees import Objects
from syncd.sync.shared_edits import edits_left_behind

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
        """The edits that bring our changes into their tree. Both sides' changes are from one base.

        What one side wrote in a skill that the other has shared is merged into the library's.
        """
        trees, shares = self.objects.trees, Shares(self.objects, self.tree)
        left = list(edits_left_behind(shares, ours, theirs)) if shares and theirs else []
        ours = _without(ours, left)
        if theirs and any(path.startswith(SHARED) for path in ours):
            common = trees.edit(self.tree, {path: change.old for path, change in theirs.items()})
            our_tree = trees.edit(common, {path: change.new for path, change in ours.items()})
            their_left = list(edits_left_behind(Shares(self.objects, our_tree), theirs, ours))
            theirs, left = _without(theirs, their_left), left + their_left
        edits = self._merged(ours, theirs, is_joining)
        tree = trees.edit(self.tree, edits) if left else None
        for place, target, changes in left:
            moved = {target + path[len(place) :]: change for path, change in changes.items()}
            since = {path: Change(old, trees.file(tree, path)) for path, (old, _) in moved.items()}
            since = {path: change for path, change in since.items() if change.old != change.new}
            more = self._replace(tree=tree)._merged(moved, since, lambda path: False)
            more |= {path: None for path in changes if trees.file(tree, path)}
            if not trees.get(tree, f"{MOVES}/{place}"):  # a copy that met its link, and so can be given back
                more[f"{MOVES}/{place}"] = Move(target).put(self.objects)
            tree, edits = trees.edit(tree, more), edits | more
        return edits

    def _merged(self, ours: Changes, theirs: Changes, is_joining: Callable[[str], bool]) -> Edits:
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


def _without(changes: Changes, left: list[tuple[str, str, Changes]]) -> Changes:
    gone = {path for _, _, each in left for path in each}
    return {path: change for path, change in changes.items() if path not in gone} if gone else changes


def set_aside(objects: Objects, asides: Iterable[Aside], machine: Machine) -> Edits:
    edits: Edits = {}
    for aside in asides:
        edits |= records.put_aside(objects, aside, machine)
    return edits
