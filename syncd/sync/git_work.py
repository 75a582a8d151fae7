"""Tells the work of another git from the user's own, among the changes that a scan found."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Container, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from syncd.errors import SyncdError
from syncd.files.layout import Placed
from syncd.files.observation import NoOpinion, Observation, Reason
from syncd.hosts.checkouts import Checkout
from syncd.hosts.other_git import Checkouts, OtherGit, blob_ids, name_in
from syncd.model import Change, Changes, Scope, parents
from syncd.state.sync import State
from syncd.store.draft import Draft
from syncd.store.history import past_of
from syncd.sync.base import Base
from syncd.text import nfc
from syncd.workspace import Workspace

_REMOVED = NoOpinion(Reason.GIT_REMOVED)
_BUSY = NoOpinion(Reason.GIT_BUSY)


class _File(NamedTuple):
    path: str
    real: str
    name: str
    """As the other git knows it."""
    change: Change


class GitWork:
    """Git is started only for a deletion, or an edit that drops lines, inside a work tree."""

    def __init__(self, workspace: Workspace, state: State, contents: Draft, began_ns: int) -> None:
        self._workspace, self._state, self._contents, self._began_ns = workspace, state, contents, began_ns
        self._checkouts = Checkouts()

    def judge(self, seen: Observation) -> Observation:
        """Has no opinion on what a git removed, and adds what it reverted and which roots it shares."""
        self._followed, base = seen.followed, Base(self._workspace.store.trees, self._state)
        # Git removes a folder with its last file, and that folder may be a root.
        missing = {
            each: {path: Change(entry, None) for path, entry in base.files(each.placed.prefix)}
            for each in seen.missing
            if each.has_project and not each.is_cut_off and self._checkouts.around(each.placed.real)
        }
        changes = {**seen.changes, **{path: change for files in missing.values() for path, change in files.items()}}
        removed = {path: _REMOVED for path in self._state.git_removed if path in changes and not changes[path].new}
        reverted: set[str] = set()
        for other, files in self._by_git({path: each for path, each in changes.items() if path not in removed}):
            try:
                index = other.index()
                is_busy = other.was_busy_since(self._began_ns)
                versions = functools.cache(other.versions)
                for file in files:
                    if file.change.new:
                        offered = versions().get(file.name, set()) if is_busy else {index.get(file.name, "")}
                        if self._is_reverted(other, file, offered, versions):
                            reverted.add(file.path)
                    elif is_busy:
                        removed[file.path] = _BUSY
                    elif not _has(index, file.name) and _has(versions(), file.name):
                        removed[file.path] = _REMOVED
            except (SyncdError, OSError):  # with no answer, a deletion waits and an edit is an edit
                removed |= {file.path: _REMOVED for file in files if not file.change.new}
        emptied = {each for each, files in missing.items() if files and files.keys() <= removed.keys()}
        kept = {path for each, files in missing.items() if each not in emptied for path in files}
        return replace(
            seen,
            changes={path: change for path, change in seen.changes.items() if path not in removed},
            no_opinion={**seen.no_opinion, **{path: why for path, why in removed.items() if path not in kept}},
            missing=tuple(each for each in seen.missing if each not in emptied),
            reverted=reverted,
            also_tracked=dict(self._also_tracked()),
        )

    def _by_git(self, changes: Changes) -> Iterator[tuple[OtherGit, list[_File]]]:
        groups: dict[tuple[Checkout, str], list[_File]] = {}
        for path, change in changes.items():
            if not change.old or not (placed := self._workspace.layout.owner(path)):
                continue
            link = next((each for each in (path, *parents(path)) if each in self._followed), None)
            top, real_top = (link, self._followed[link]) if link else (placed.prefix, placed.real)
            real = real_top + path[len(top) :].replace("/", os.sep)
            if (checkout := self._checkouts.around(os.path.dirname(real))) and self._loses_lines(change):
                file = _File(path, real, nfc(name_in(checkout, real)), change)
                groups.setdefault((checkout, name_in(checkout, real_top)), []).append(file)
        for (checkout, under), files in groups.items():
            yield OtherGit(checkout, under, self._workspace.places.env), files

    def _loses_lines(self, change: Change) -> bool:
        if not change.old or not change.new:
            return True
        old, new = (set(map(bytes.strip, self._contents.read(each.sha).splitlines())) for each in change if each)
        return bool(old - new - {b""})

    def _is_reverted(
        self, other: OtherGit, file: _File, offered: set[str], versions: Callable[..., dict[str, set[str]]]
    ) -> bool:
        """Whether git put one of its `offered` versions in the place of a saved one that it does not descend from."""
        (old, new), store = file.change, self._workspace.store
        assert old and new
        if not (sha := next((each for each in blob_ids(self._contents.read(new.sha)) if each in offered), None)):
            return False
        if other.took_from(file.real, sha):  # an edit that was then committed, unless this version was saved before
            past = past_of(store, self._state.head)(file.path)
            if all(not each.entry or each.entry.sha != new.sha for each in past):
                return False
        return versions(of_head=True).get(file.name, set()).isdisjoint(blob_ids(self._contents.read(old.sha)))

    def _also_tracked(self) -> Iterator[tuple[str, Path]]:
        layout = self._workspace.layout
        places: list[tuple[Placed | None, str]] = [(placed, placed.real) for placed in layout.roots]
        places += [(layout.owner(link), real) for link, real in self._followed.items()]
        told = set()
        for placed, real in places:
            # What a project's git tracks is left to it, and a root of scope machine goes to no other machine.
            if not placed or placed.prefix in told or placed.is_in_project or placed.root.scope is Scope.MACHINE:
                continue
            checkout = self._checkouts.around(real)
            if checkout and OtherGit(checkout, name_in(checkout, real), self._workspace.places.env).tracks_any():
                told.add(placed.prefix)
                yield placed.prefix, checkout.path


def _has(names: Container[str], name: str) -> bool:
    """A git knows what is behind a link, or in a submodule, by the name of that."""
    return any(each in names for each in (name, *parents(name)))
