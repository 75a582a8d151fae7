"""Finds the user's edits that a source has taken. They look like its own text, so only history tells them apart."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from syncd.model import TREE, Aside, AsideReason, Entry
from syncd.store import queries
from syncd.store.source_records import SOURCES, Pinned, Source, kin_in, sources_in, upstream_of
from syncd.store.store import Store
from syncd.sync.vendoring import as_edited, carry

_DETAIL = "an edit of yours, which went when another machine held this skill to an older version"


class Edited(NamedTuple):
    upstream: Entry | None
    copy: Entry


class Line:
    """What one side of a merge has been through since the two parted. Nothing is read until it is asked for."""

    def __init__(self, store: Store, since: Sequence[str], heads: Sequence[str]) -> None:
        self._store, self._since, self._heads = store, since, heads

    @functools.cached_property
    def _before_updates(self) -> dict[str | None, dict[str, Source]]:
        commits = queries.parents_of_changes(self._store, self._since, self._heads, SOURCES)
        return {tree: sources_in(self._store, tree) for tree in map(self._store.tree_of, commits)}

    def edited(self, source: str, skill: Pinned) -> Iterator[Edited]:
        """The edited copies that it has had of the skill's other versions."""
        store = self._store
        for tree, known in self._before_updates.items():
            then = kin_in(known[source].by_name, skill, ()) if source in known else None
            if then and then.version != skill.version:
                upstream = upstream_of(store, tree, source, then)
                copies = (store.trees.get(tree, place) for place in then.places)
                plain = (as_edited(store, copy, upstream) for copy in copies if copy and copy.mode == TREE)
                yield from (Edited(upstream, copy) for copy in plain if copy != upstream)

    def missing_from(self, now: Entry, place: str, source: str, skill: Pinned) -> Iterator[Aside]:
        """Each file of `now` that lacks such an edit, with the edit made again. Where that clashes, as it was then."""
        for upstream, copy in self.edited(source, skill):
            again = carry(self._store, now, upstream, copy, place)
            yield from (dataclasses.replace(clash, detail=_DETAIL) for clash in again.clashes)
            for path, (old, new) in self._store.trees.diff(now.sha, again.skill and again.skill.sha).items():
                if new:
                    yield Aside(f"{place}/{path}", AsideReason.CONFLICT, _DETAIL, new, old)
