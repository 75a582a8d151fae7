"""Finds the user's edits that a source has taken. They look like its own text, so only history tells them apart."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from syncd.model import TREE, Aside, AsideReason, Entry, Machine
from syncd.store import queries
from syncd.store.commits import Commit, descends, read_commit
from syncd.store.share_records import Shares
from syncd.store.source_records import SOURCES, Pinned, kin_in, sources_in, upstream_of
from syncd.store.store import Store
from syncd.sync.merging import Edits, set_aside
from syncd.sync.vendoring import as_edited, carry

_DETAIL = "an edit of yours that its source had taken, before the skill went back to an older version"


class Edited(NamedTuple):
    upstream: Entry | None
    """None if the skill was not followed then."""
    copy: Entry


class Line:
    """What a history has been through since some commits. Nothing is read until it is asked for."""

    def __init__(self, store: Store, since: Sequence[str], heads: Sequence[str]) -> None:
        self._store, self._since, self._heads = store, since, heads
        self._sources = functools.cache(functools.partial(sources_in, store))
        self._shares = functools.cache(functools.partial(Shares, store))

    @functools.cached_property
    def _updates(self) -> list[tuple[str, str | None, Commit]]:
        """For each commit that changes a source's record: a parent, that parent's tree, and the commit."""
        store = self._store
        commits = (read_commit(store, each) for each in queries.changing(store, self._since, self._heads, SOURCES))
        return [(parent, store.tree_of(parent), commit) for commit in commits for parent in commit.parents]

    @functools.cached_property
    def _starts(self) -> list[str | None]:
        return [self._store.tree_of(each) for each in queries.boundary(self._store, self._since, self._heads)]

    def taken(self, source: str, skill: Pinned, *, apart: bool = False) -> Iterator[Edited]:
        """Newest first, each copy with an edit that the update after it, if it were taken back, would not give back.

        `apart` asks only for those on machines that did not have the commits at which this line starts.
        """
        store, known = self._store, [skill]  # machines that got it apart may know it by different first names
        for parent, before, commit in self._updates:
            after = commit.tree
            if not (new := next(filter(None, (self._pin(after, source, each) for each in known)), None)):
                continue
            old = self._pin(before, source, new)
            known += [each for each in (old, new) if each and each not in known]
            if old and old.version == new.version:
                continue
            if apart and any(descends(store, parent, each) for each in self._since):
                continue
            now = upstream_of(store, after, source, new)
            results = list(self._copies(after, new.places, now))
            # It may have come from an agent's folder, by a merge or by an adoption.
            found = list(self._edited(before, source, new, () if old else self._shares(after).moved.get(new.name, ())))
            if new.was_there and not old and not found and len(commit.parents) == 1:  # a merge adopts nothing
                found = [Edited(None, copy) for copy in results]
            for edited in found:
                was = edited.upstream
                back = (carry(store, each, now, was, new.name).skill for each in results) if was else ()
                if all(not each or any(self._lacking(each, edited, new.name)) for each in back):
                    yield edited

    def has_unshared(self, source: str, skill: Pinned) -> bool:
        """Whether one of those copies is none that the history started with."""
        return any(
            all(edited not in self._edited(tree, source, skill) for tree in self._starts)
            for edited in self.taken(source, skill)
        )

    def missing_from(self, now: Entry, place: str, source: str, skill: Pinned) -> Edits:
        """Sets aside each file of `now` that lacks such an edit."""
        asides = (aside for edited in self.taken(source, skill) for aside in self._lacking(now, edited, place))
        return set_aside(self._store, asides, Machine("", source, ""))

    def _pin(self, tree: str | None, source: str, skill: Pinned) -> Pinned | None:
        record = self._sources(tree).get(source)
        return kin_in(record.by_name, skill, ()) if record else None

    def _edited(self, tree: str | None, source: str, skill: Pinned, also: Iterable[str] = ()) -> Iterator[Edited]:
        pin = self._pin(tree, source, skill)
        upstream = upstream_of(self._store, tree, source, pin) if pin else None
        copies = self._copies(tree, [*(pin or skill).places, *also], upstream)
        return (Edited(upstream, copy) for copy in copies if copy != upstream)

    def _copies(self, tree: str | None, places: Iterable[str], upstream: Entry | None) -> Iterator[Entry]:
        found = (self._store.trees.get(tree, place) for place in places)
        return (as_edited(self._store, each, upstream) for each in found if each and each.mode == TREE)

    def _lacking(self, now: Entry, edited: Edited, place: str) -> Iterator[Aside]:
        """The files with the edit made again, or where that clashes, as they were then."""
        again = carry(self._store, now, *edited, place)
        yield from (dataclasses.replace(clash, detail=_DETAIL) for clash in again.clashes)
        for path, (old, new) in self._store.trees.diff(now.sha, again.skill and again.skill.sha).items():
            if new:
                yield Aside(f"{place}/{path}", AsideReason.CONFLICT, _DETAIL, new, old)
