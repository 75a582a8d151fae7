"""Several commits taken as one: a past state of all machines, or the start of two sides whose merges crossed."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from syncd.model import Aside, AsideReason, Changes, is_within
from syncd.store import commits, queries, records
from syncd.store.trees import Objects
from syncd.sync.commit import merging_onto
from syncd.sync.leveling import level
from syncd.sync.merging import Edits
from syncd.sync.taken_edits import Line
from syncd.workspace import Workspace

_DROPPED = "two machines merged each other differently"
_MAY_BE_BACK = "only one machine had it; if it was deleted on purpose, delete it again"


class Start(NamedTuple):
    """What two sides began with."""

    tree: str | None
    unsure: frozenset[str] = frozenset()
    """The files of which each side may have begun with its own version."""
    is_disputed: bool = False
    """The shared commits may conflict. No base is then true for both sides, so a clean merge proves nothing."""

    def outvoted(self, objects: Objects, ours: str | None, theirs: str | None, merged: str | None) -> Iterator[Aside]:
        """In a dispute, every version that the merge drops, unless both sides are sure to have begun with it."""
        if not self.is_disputed:
            return
        # An earlier conflict does not count: the other side may be about to resolve it.
        made = {*records.asides(objects, merged)}.difference(
            *(records.asides(objects, side) for side in (ours, theirs))
        )
        listed, trees = {(each.aside.path, each.aside.version) for each in made}, objects.trees
        for path, versions in trees.diff(ours, theirs).items():
            kept = trees.file(merged, path)
            safe = [] if path in self.unsure else [kept, trees.file(self.tree, path)]
            if all(versions):  # where one side lacks it, keeping it may undo a deletion
                safe.append(kept)
            for version in filter(None, versions):
                if not path.startswith(".syncd/") and version not in safe and (path, version) not in listed:
                    yield Aside(path, AsideReason.CONFLICT, _MAY_BE_BACK if version == kept else _DROPPED, version)


def tree_at(workspace: Workspace, tips: Sequence[str]) -> str | None:
    """All that these commits hold, merged as the machines would have merged them."""
    return Merges(workspace).tree(tuple(tips))


class Merges:
    """Makes each once: after a run of crossings, every merge needs all the earlier ones."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._store = workspace, workspace.store
        self.tree = functools.cache(self._merge)

    def _merge(self, tips: tuple[str, ...]) -> str | None:
        store = self._store
        tree = store.tree_of(tips[0]) if tips else None
        for number, tip in enumerate(tips[1:], 1):
            kinds = {record.path: record.kind for record in records.roots(store, tree)}
            sides = (tree, tree := store.tree_of(tip))
            shared = commits.merge_bases(store, tip, *tips[:number])
            lines = Line(store, shared, tips[:number]), Line(store, shared, [tip])
            base, mine, tree = level(store, self._base(shared, sides)[0], *sides, lines)
            ours, theirs = (store.trees.diff(base, side) for side in (mine, tree))
            merging = merging_onto(self._workspace, tip, kinds)._replace(tree=tree)
            tree = store.trees.edit(tree, merging.onto(ours, theirs, lambda path: False))
        return tree

    def start(self, shared: Sequence[str], heads: Sequence[str]) -> Start:
        """`shared` are the newest commits that the two `heads` have in common."""
        store = self._store
        sides = [store.tree_of(head) for head in heads]
        tree, apart = self._base(shared, sides)
        if len(shared) < 2:
            return Start(tree)
        earlier = self.start(commits.merge_bases(store, *sorted(shared)), heads)
        unsure = earlier.unsure.union(apart)
        if len(shared) > 2:  # they merge in more orders than two, so nothing is sure
            return Start(tree, unsure.union(store.trees.diff(sides[0], sides[1])), is_disputed=True)
        # A side that merged in several steps may have met a conflict that one step does not.
        had_conflict = bool(queries.changing(store, shared, heads, records.ASIDE, most=1))
        has_conflict = any(is_within(path, records.ASIDE) for path in apart)
        return Start(tree, unsure, earlier.is_disputed or had_conflict or has_conflict)

    def _base(self, shared: Sequence[str], sides: Sequence[str | None]) -> tuple[str | None, Changes]:
        """Each side has merged the shared commits in its own order. Also returns where two orders differ."""
        trees, ordered = self._store.trees, tuple(sorted(shared))
        one, edits = self.tree(ordered), Edits()
        apart = trees.diff(one, self.tree(ordered[::-1]))
        for path, versions in apart.items():
            held = (trees.file(side, path) for side in sides)
            if is_within(path, records.ASIDE):
                edits[path] = None
            elif all(versions) and (unchanged := next((each for each in held if each in versions), None)):
                edits[path] = unchanged
        return (trees.edit(one, edits) if edits else one), apart
