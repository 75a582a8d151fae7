"""Reads, compares and edits git trees. The cost of each follows the change, not the size of the tree."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Protocol

from syncd.model import TREE, Change, Changes, Entry
from syncd.store.repository import Damaged

Listing = dict[str, bytes]
"""A tree in git's order: each name with its encoded record, so that a large folder is cheap to write again."""

_RECORD = re.compile(rb"([0-7]+ ([^\0]*)\0.{20})", re.DOTALL)
_CACHED_TREES = 1024
_CACHED_LINKS = 4096
_MAX_DEPTH = 200


def parse(data: bytes) -> Listing:
    # A `/` in a name is made a NUL, which no path check lets through.
    return {
        name.decode("utf-8", "surrogateescape").replace("/", "\0"): record for record, name in _RECORD.findall(data)
    }


@functools.lru_cache(maxsize=2048)
def entry_of(record: bytes) -> Entry:
    mode = int(record[: record.index(b" ")], 8)
    if mode >> 12 == 0o10:  # old versions of git stored other permissions
        mode = 0o100755 if mode & 0o100 else 0o100644
    return Entry(mode, record[-20:].hex())


def _record(name: str, entry: Entry) -> bytes:
    return b"%o %s\0%s" % (entry.mode, name.encode("utf-8", "surrogateescape"), bytes.fromhex(entry.sha))


def _order(item: tuple[str, bytes]) -> bytes:
    record = item[1]
    name = record[record.index(b" ") + 1 : -21]
    return name + b"/" if record.startswith((b"40000 ", b"040000 ")) else name


def folder(sha: str | None) -> Entry | None:
    return Entry(TREE, sha) if sha else None


class Blobs(Protocol):
    """A repository's objects, or a draft of them."""

    path: Path

    def read(self, sha: str) -> bytes: ...

    def read_many(self, shas: Sequence[str]) -> Iterator[bytes]: ...

    def add(self, kind: str, data: bytes, sha: str | None = None) -> str: ...


class Objects(Blobs, Protocol):
    trees: Trees


class Trees:
    """None stands for the empty tree throughout."""

    def __init__(self, repository: Blobs) -> None:
        self._repository = repository
        self._cache: dict[str, Listing] = {}
        self._links: dict[str, str] = {}

    def link_text(self, link: Entry) -> str:
        if (text := self._links.get(link.sha)) is None:
            text = self._repository.read(link.sha).decode("utf-8", "surrogateescape")
            if text and len(text) < 4096 and len(self._links) < _CACHED_LINKS:
                self._links[link.sha] = text
        return text

    def over(self, draft: Blobs) -> Trees:
        """The same trees, with those that are built going into a draft."""
        trees = Trees(draft)
        trees._cache, trees._links = self._cache, self._links
        return trees

    def listing(self, tree: str | None) -> Listing:
        """Shared with other callers, so never changed in place."""
        if tree is None:
            return {}
        found = self._cache.pop(tree, None)
        return self._remember(tree, parse(self._repository.read(tree)) if found is None else found)

    def _remember(self, tree: str, listing: Listing) -> Listing:
        self._cache[tree] = listing
        if len(self._cache) > _CACHED_TREES:
            del self._cache[next(iter(self._cache))]
        return listing

    def get(self, tree: str | None, path: str) -> Entry | None:
        entry = folder(tree)
        for name in path.split("/"):
            record = self.listing(entry.sha).get(name) if entry and entry.mode == TREE else None
            entry = entry_of(record) if record else None
        return entry

    def file(self, tree: str | None, path: str) -> Entry | None:
        entry = self.get(tree, path)
        return entry if entry and entry.mode != TREE else None

    def children(self, entry: Entry | None) -> dict[str, Entry]:
        listing = self.listing(entry.sha) if entry and entry.mode == TREE else {}
        return {name: entry_of(record) for name, record in listing.items()}

    def links_in(self, tree: str | None, path: str) -> list[str]:
        """Those at the top of a folder."""
        entry = self.get(tree, path)
        listing = self.listing(entry.sha) if entry and entry.mode == TREE else {}
        return [f"{path}/{name}" for name, record in listing.items() if record.startswith(b"120000 ")]

    def walk(self, entry: Entry | None, path: str = "") -> Iterator[tuple[str, Entry]]:
        """Every file and link at or under an entry."""
        if entry and entry.mode != TREE:
            yield path, entry
        for name, child in self.children(entry).items():
            yield from self.walk(child, self._join(path, name))

    def files(self, entry: Entry | None, path: str) -> dict[str, Entry]:
        """All that `walk` yields. It reads a level at a time, which is quicker for a large tree."""
        found: dict[str, Entry] = {}
        level = {path: entry} if entry else {}
        while level:
            found |= {inner: each for inner, each in level.items() if each.mode != TREE}
            folders = {inner: each.sha for inner, each in level.items() if each.mode == TREE}
            contents = zip(folders, self._repository.read_many(list(folders.values())), strict=True)
            level = {
                self._join(inner, name): entry_of(record)
                for inner, data in contents
                for name, record in parse(data).items()
            }
        return found

    def diff(self, old: str | None, new: str | None, under: str = "") -> Changes:
        changes: Changes = {}
        ends = (self.get(old, under), self.get(new, under)) if under else (folder(old), folder(new))
        self._compare(*ends, under, changes)
        return changes

    def _compare(self, old: Entry | None, new: Entry | None, path: str, changes: Changes) -> None:
        if old == new:
            return
        old_file, new_file = (entry if entry and entry.mode != TREE else None for entry in (old, new))
        if old_file or new_file:
            changes[path] = Change(old_file, new_file)
        before, after = (self.listing(entry.sha) if entry and entry.mode == TREE else {} for entry in (old, new))
        changed = [name for name, record in after.items() if before.get(name) != record]
        if len(before) != len(after) or any(name not in before for name in changed):
            changed += [name for name in before if name not in after]
        for name in changed:
            ends = [entry_of(side[name]) if name in side else None for side in (before, after)]
            self._compare(ends[0], ends[1], self._join(path, name), changes)

    def _join(self, path: str, name: str) -> str:
        if path.count("/") > _MAX_DEPTH:
            raise Damaged(self._repository.path, f"folders nest more than {_MAX_DEPTH} deep")
        return f"{path}/{name}" if path else name or "\0"

    def edit(self, tree: str | None, edits: Mapping[str, Entry | None]) -> str | None:
        """Sets or deletes paths, and drops folders that end up empty. An entry replaces all that was at its path."""
        return self._edit(tree, edits, edits, 0) if edits else tree

    def _edit(self, tree: str | None, edits: Mapping[str, Entry | None], paths: Iterable[str], at: int) -> str | None:
        """`paths` lie in this tree, and their part inside it begins `at` characters in."""
        below: dict[str, list[str]] = {}
        here: dict[str, Entry | None] = {}
        for path in paths:
            name, _, rest = path[at:].partition("/")
            if rest:
                below.setdefault(name, []).append(path)
            else:
                here[name] = edits[path]
        listing = dict(self.listing(tree))
        for name, inner in below.items():
            old = entry_of(listing[name]) if name in listing else None
            is_folder = old is not None and old.mode == TREE
            new = folder(self._edit(old.sha if old and is_folder else None, edits, inner, at + len(name) + 1))
            if new or (is_folder and here.get(name) is None):
                here[name] = new
        in_order = True
        for name, entry in here.items():
            if entry is None:
                listing.pop(name, None)
                continue
            record = _record(name, entry)
            in_order = in_order and listing.get(name, b" ")[0] == record[0]
            listing[name] = record
        if not listing:
            return None
        if not in_order:
            listing = dict(sorted(listing.items(), key=_order))
        sha = self._repository.add("tree", b"".join(listing.values()))
        if tree and len(listing) > 500:
            self._cache.pop(tree, None)  # or the cache would fill with old versions of one huge folder
        self._remember(sha, listing)
        return sha

    def in_the_way(self, tree: str | None, path: str) -> Iterator[str]:
        """The files that storing a file at `path` would displace: one above it, or all that are under it."""
        entry, walked = folder(tree), ""
        for name in path.split("/"):
            if entry and entry.mode != TREE:
                yield walked
                return
            record = self.listing(entry.sha).get(name) if entry else None
            if not record:
                return
            entry, walked = entry_of(record), self._join(walked, name)
        if entry and entry.mode == TREE:
            yield from (inner for inner, _ in self.walk(entry, path))
