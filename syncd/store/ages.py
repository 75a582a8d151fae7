"""When each version of a file was written: what the commit that brought it says, or else that commit's own time.

A time describes a version and decides nothing. It is in no tree, so it can neither conflict nor cause a commit.
"""

from __future__ import annotations

import contextlib
import functools
import os
import re
import time
from collections.abc import Collection, Iterator, Mapping

from syncd.errors import SyncdError
from syncd.model import Changes, Entry, blob_id, is_within
from syncd.store.commits import Commit, read_commit
from syncd.store.history import changes_of
from syncd.store.queries import commits_from, moves_after
from syncd.store.store import Store

_FRESH_SECONDS = 60
_EARLIEST = 946_684_800
"""The year 2000. Nix, zip files and a flat clock battery give earlier times, which are no file's age."""
_TRAILER = re.compile(r"^Syncd-Written: (.*)$", re.MULTILINE)
_PAIR = re.compile(r"\b([0-9a-f]{10})=([0-9]{1,11})\b")


def is_aged(written: int) -> bool:
    """Whether a time is worth keeping: it is believable, and says more than "just now"."""
    return _EARLIEST <= written < time.time() - _FRESH_SECONDS


def trailer(times: Mapping[str, int]) -> str:
    """The line to add to a commit's trailers, for the files that it changes. Most commits need none."""
    pairs = sorted(f"{_tag(path)}={written}" for path, written in times.items() if is_aged(written))
    return f"Syncd-Written: {' '.join(pairs)}\n" if pairs else ""


def _tag(path: str) -> str:
    """Not the path itself, which would outlive a purge."""
    return blob_id(os.fsencode(path))[:10]


class _Made:
    """A commit, and what it changed."""

    def __init__(self, store: Store, sha: str, changes: Changes) -> None:
        self._store, self.sha, self.changes = store, sha, changes

    @functools.cached_property
    def commit(self) -> Commit:
        return read_commit(self._store, self.sha)

    @functools.cached_property
    def stated(self) -> dict[str, int]:
        pairs = _PAIR.findall(" ".join(_TRAILER.findall(self.commit.message)))
        return {tag: int(written) for tag, written in pairs if _EARLIEST <= int(written) <= self.commit.time}

    @functools.cached_property
    def deleted(self) -> dict[str, str]:
        return {old.sha: path for path, (old, new) in self.changes.items() if old and not new}

    @functools.cached_property
    def source(self) -> str:
        return "".join(re.findall(r"^Syncd-Source: (\w+)$", self.commit.message, re.MULTILINE))

    @functools.cached_property
    def move(self) -> tuple[str, str, _Walk] | None:
        """For the move of a root: its old path, its new one, and the history of the old."""
        if self.source == "command" and self.commit.message.startswith("Move ") and self.commit.parents:
            for _, old, new in moves_after(self._store, self.commit.parents[0], self.sha):
                return old, new, _Walk(self._store, self.commit.parents[0], [old])
        return None

    @functools.cached_property
    def _earlier(self) -> list[str | None]:
        return [self._store.tree_of(parent) for parent in self.commit.parents]

    def before(self, path: str) -> list[Entry | None]:
        """A file as each parent had it."""
        return [self._store.trees.file(tree, path) for tree in self._earlier]


class _Walk:
    """Reads the history of some folders from its head, in growing batches, and no further than it is asked."""

    def __init__(self, store: Store, head: str, folders: Collection[str]) -> None:
        self._store, self._head, self._folders = store, head, folders
        self._makers: dict[tuple[str, str], list[_Made]] = {}
        self._read, self._is_done = 0, False

    def maker(self, path: str, blob: str, passed: Collection[tuple[str, str]]) -> _Made | None:
        """The newest commit that made a path this version, of those that were not passed with that path."""
        while True:
            found = next((each for each in self._makers.get((path, blob), ()) if (each.sha, path) not in passed), None)
            if found or self._is_done:
                return found
            self._read_on()

    def _read_on(self) -> None:
        wanted = 4 + 7 * self._read
        shas = commits_from(self._store, self._head, self._read, wanted)
        self._read, self._is_done = self._read + wanted, len(shas) < wanted
        for sha, changes in changes_of(self._store, shas, *self._folders).items():
            made = _Made(self._store, sha, changes)
            for path, (_, new) in changes.items():
                if new:
                    self._makers.setdefault((path, new.sha), []).append(made)


def written_at(store: Store, head: str, files: Mapping[str, Entry], folders: Collection[str]) -> dict[str, int]:
    """Unix seconds for those of the versions that the history has. `folders` are the roots in which they lie."""
    walk, found = _Walk(store, head, folders), {}
    with contextlib.suppress(SyncdError):  # damage to the history must not keep a sound file from the disk
        for path, entry in files.items():
            found[path] = max(_times(walk, path, entry.sha), default=0)
    return {path: written for path, written in found.items() if written}


def _times(walk: _Walk, path: str, blob: str) -> Iterator[int]:
    """The time of each write that went into a version. Where a trail ends, the last commit on it stands in."""
    trails, passed = [(walk, path, blob, 0)], set[tuple[str, str]]()
    while trails:
        walk, path, blob, fallback = trails.pop()
        if not (made := walk.maker(path, blob, passed)):
            yield fallback
            continue
        passed.add((made.sha, path))
        stated = made.stated.get(_tag(path))
        origins = [] if stated else _origins(walk, made, path, blob)
        trails += [(*origin, made.commit.time) for origin in origins]
        if not origins:
            yield stated or made.commit.time


def _origins(walk: _Walk, made: _Made, path: str, blob: str) -> list[tuple[_Walk, str, str]]:
    """The versions that a commit only carried over or merged into this one. There are none for a new write."""
    old = made.changes[path].old
    if made.source == "merge":
        sides = made.before(path)  # where one lacks the file, its edit may have come from another name
        return [(walk, path, side.sha) for side in set(sides) if side] if all(sides) else []
    if made.move and is_within(path, made.move[1]):
        source = made.move[0] + path.removeprefix(made.move[1])
        if brought := made.before(source)[0]:
            joined = [(walk, path, old.sha)] if old and brought.sha != blob else []
            return [(made.move[2], source, brought.sha), *joined]
    if blob in made.deleted:
        return [(walk, made.deleted[blob], blob)]
    # A change of mode, or a deleted file that is put back.
    return [(walk, path, blob)] if (old.sha == blob if old else made.source == "command") else []
