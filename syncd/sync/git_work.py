"""Tells the work of another git from the user's own, among the changes that a scan found."""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Callable, Container, Iterator
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from syncd.errors import SyncdError
from syncd.files.layout import Placed
from syncd.files.observation import NoOpinion, Observation, Reason
from syncd.hosts.checkouts import Checkout
from syncd.hosts.other_git import Checkouts, OtherGit, blob_ids, name_in
from syncd.model import Change, Changes, Entry, Scope, parents
from syncd.state.sync import State
from syncd.store.draft import Draft
from syncd.store.history import past_across_moves
from syncd.sync.ancestry import lines_of, nearest, times_made
from syncd.sync.base import Base
from syncd.text import nfc
from syncd.workspace import Workspace

_REMOVED = NoOpinion(Reason.GIT_REMOVED)
_BUSY = NoOpinion(Reason.GIT_BUSY)
_CLOCK_LAG_NS = 20_000_000
_RECENT_VERSIONS = 100
_Index = Callable[[], dict[str, str]]
_Versions = Callable[..., dict[str, set[str]]]


class _File(NamedTuple):
    path: str
    real: str
    name: str
    """As the other git knows it."""
    change: Change


class GitWork:
    """Git is started only inside a work tree: for a deletion, or for a changed file that is no newer than the index."""

    def __init__(self, workspace: Workspace, state: State, contents: Draft, began_ns: int) -> None:
        self._workspace, self._state, self._contents, self._began_ns = workspace, state, contents, began_ns
        self._checkouts, self._past = Checkouts(), past_across_moves(workspace.store, state.head)
        self._base = Base(workspace.store.trees, state)

    def judge(self, seen: Observation) -> Observation:
        """Has no opinion on what a git removed, and adds what it reverted and which roots it shares."""
        self._followed = seen.followed
        # Git removes a folder with its last file, and that folder may be a root.
        missing = {
            each: {path: Change(entry, None) for path, entry in self._base.files(each.placed.prefix)}
            for each in seen.missing
            if each.has_project and not each.is_cut_off and self._checkouts.around(each.placed.real)
        }
        changes = {**seen.changes, **{path: change for files in missing.values() for path, change in files.items()}}
        removed = {path: _REMOVED for path in self._state.git_removed if path in changes and not changes[path].new}
        reverted: set[str] = set()
        for other, files in self._by_git({path: each for path, each in changes.items() if path not in removed}):
            gone = [file for file in files if not file.change.new]
            index, versions = functools.cache(other.index), functools.cache(other.versions)
            with contextlib.suppress(SyncdError, OSError):  # with no answer, an edit is an edit
                reverted.update(self._reverted(other, [file for file in files if file.change.new], index, versions))
            try:
                removed |= self._removed(other, gone, index, versions) if gone else {}
            except (SyncdError, OSError):
                removed |= {file.path: _BUSY for file in gone}
        emptied = {each for each, files in missing.items() if files and files.keys() <= removed.keys()}
        kept = {path for each, files in missing.items() if each not in emptied for path in files}
        if removed:  # a first save would otherwise hold one more table of every file
            seen = replace(seen, changes={path: each for path, each in seen.changes.items() if path not in removed})
        return replace(
            seen,
            no_opinion={**seen.no_opinion, **{path: why for path, why in removed.items() if path not in kept}},
            missing=tuple(each for each in seen.missing if each not in emptied),
            reverted=reverted,
            also_tracked=dict(self._also_tracked()),
        )

    def _by_git(self, changes: Changes) -> Iterator[tuple[OtherGit, list[_File]]]:
        groups: dict[tuple[Checkout, str], list[_File]] = {}
        for path, change in changes.items():
            placed = self._workspace.layout.owner(path)
            if not placed or (placed.prefix in self._state.joining and not change.old):
                continue
            link = next((each for each in (path, *parents(path)) if each in self._followed), None)
            top, real_top = (link, self._followed[link]) if link else (placed.prefix, placed.real)
            real = real_top + path[len(top) :].replace("/", os.sep)
            if checkout := self._checkouts.around(os.path.dirname(real)):
                file = _File(path, real, nfc(name_in(checkout, real)), change)
                groups.setdefault((checkout, name_in(checkout, real_top)), []).append(file)
        for (checkout, under), files in groups.items():
            yield OtherGit(checkout, under, self._workspace.places.env), files

    def _removed(self, other: OtherGit, gone: list[_File], index: _Index, versions: _Versions) -> dict[str, NoOpinion]:
        listed = index()
        if lock := other.stale_lock():
            message = "deletions here are held, because another git seems to have died and left its lock"
            why = NoOpinion(Reason.GIT_BUSY, message, f"if no git is running there, delete {lock}")
            return {file.path: why for file in gone}
        # File times lag behind the clock, so work that ended just after the scan began may seem to precede it.
        is_back = any(os.path.lexists(file.real) for file in gone)
        if other.was_busy_since(self._began_ns - (_CLOCK_LAG_NS if is_back else 0)):
            return {file.path: _BUSY for file in gone}
        unlisted = [file for file in gone if not _has(listed, file.name)]
        known = [file.path for file in unlisted if _has(versions(), file.name)]
        staged = self._once_staged(other, [file for file in unlisted if not _has(versions(), file.name)])
        return dict.fromkeys((*known, *staged), _REMOVED)

    def _once_staged(self, other: OtherGit, files: list[_File]) -> list[str]:
        """All that is left of a file that was staged and never committed is a blob which nothing refers to."""
        ids: dict[str, set[str]] = {}
        for file in files:
            saved = {file.change.old, *(each.entry for each in self._past(file.path))}
            ids[file.path] = {sha for entry in saved if entry for sha in blob_ids(self._contents.read(entry.sha))}
        stored = other.stored({sha for each in ids.values() for sha in each})
        # The copy of a committed file leaves no such blob, so it goes with the files that did.
        return [path for path in ids if ids[path] & stored] if stored and stored - other.reachable() else []

    def _reverted(self, other: OtherGit, files: list[_File], index: _Index, versions: _Versions) -> Iterator[str]:
        """The files in which git put a version of its own in the place of a saved one, or of a saved deletion."""
        if not (files := [file for file in files if other.may_have_written(file.real)]):
            return
        listed, read = index(), self._contents.read
        is_busy = other.was_busy_since(self._began_ns)
        for file in files:
            old, new = file.change
            assert new
            offered = versions().get(file.name, set()) if is_busy else {listed.get(file.name, "")} - {""}
            if not offered or offered.isdisjoint(blob_ids(read(new.sha))):
                continue
            if not self._undoes(file.path, old, new):
                continue
            # Git has only moved on if its history has the saved version, and that was no return to an earlier one.
            was_committed = old and versions(of_head=True).get(file.name, set()) & {*blob_ids(read(old.sha))}
            if not old or not was_committed or times_made(self._past(file.path), old) > 1:
                yield file.path

    def _undoes(self, path: str, old: Entry | None, new: Entry) -> bool:
        """Whether it is an old version or like a deleted file, drops a saved line, or has one deleted lately."""
        past, read = [each.entry.sha for each in self._past(path) if each.entry], self._contents.read
        if new.sha in past or not old:
            return new.sha in past or nearest(read, new, (each.entry for each in self._past(path))) is not None
        before, after = lines_of(read(old.sha)), lines_of(read(new.sha))
        lost, gained = before - after, after - before
        return bool(lost or (gained and any(lines_of(read(sha)) & gained for sha in past[:_RECENT_VERSIONS])))

    def _also_tracked(self) -> Iterator[tuple[str, Path]]:
        layout = self._workspace.layout
        places: list[tuple[Placed | None, str]] = [(placed, placed.real) for placed in layout.roots]
        behind = ((layout.owner(link), real) for link, real in self._followed.items())
        places += [(placed, real) for placed, real in behind if placed and placed.root.write_links]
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
