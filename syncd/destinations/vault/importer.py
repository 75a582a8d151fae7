"""Adds thousands of thin packs to a repository with a few runs of git.

One run for each pack is too slow, and git refuses packs that are simply joined as soon as an object occurs twice,
which it does whenever a file goes back to an earlier version. So small packs are joined here, without the repeats.
"""

from __future__ import annotations

import hashlib
import struct
import zlib
from collections import OrderedDict
from collections.abc import Iterable
from typing import NamedTuple

from syncd.destinations.vault import packs
from syncd.destinations.vault.errors import Tampered
from syncd.store.packs import KINDS, TYPES, object_id
from syncd.store.repository import Damaged, Repository

_SMALL_PACK = 128 << 10
_MOST_CACHED = 24 << 20
_MOST_JOINED = 8 << 20
_DEEPEST_DELTA = 50


class _Object(NamedTuple):
    kind: str
    data: bytes
    depth: int


class Importer:
    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._joined: list[bytes] = []
        self._joined_size = 0
        self._present: set[str] = set()
        """The objects of the joined pack, with the bases that git will append to it."""
        self._cache: OrderedDict[str, _Object] = OrderedDict()
        self._cache_size = 0

    def add(self, chunks: Iterable[bytes]) -> None:
        """Takes one pack, which may be empty. All of it is read, and so authenticated, before any of it is used."""
        rest, first = iter(chunks), b""
        for chunk in rest:
            if len(first := first + chunk) > _SMALL_PACK:
                break
        else:
            self._join(first)
            return
        self.finish()
        with packs.spool(self._repository) as file:
            file.write(first)
            file.writelines(rest)
            packs.index(self._repository, file)

    def _join(self, pack: bytes) -> None:
        try:
            for entry in packs.entries(pack):
                self._take(entry)
        except (IndexError, KeyError, zlib.error):
            raise Tampered("a record holds something other than a git pack") from None
        if self._joined_size > _MOST_JOINED:
            self.finish()

    def _take(self, entry: packs.Packed) -> None:
        if entry.base:
            base = self._base(entry.base.hex())
            found = _Object(base.kind, packs.apply_delta(base.data, entry.data), base.depth + 1)
        else:
            found = _Object(KINDS[entry.type], entry.data, 0)
        sha, raw = object_id(found.kind, found.data), entry.raw
        if sha in self._present:
            return
        if found.depth > _DEEPEST_DELTA:  # or reading the newest version would go through every one before it
            found, raw = found._replace(depth=0), packs.whole_entry(TYPES[found.kind], found.data)
        self._present.add(sha)
        self._joined.append(raw)
        self._joined_size += len(raw)
        self._remember(sha, found)

    def _base(self, sha: str) -> _Object:
        if sha not in self._cache:
            if sha in self._present:
                self.finish()
            data = self._repository.read(sha)
            kind = next((kind for kind in ("blob", "tree", "commit") if object_id(kind, data) == sha), None)
            if kind is None:
                raise Damaged(self._repository.path, f"object {sha[:10]} is of an unexpected kind")
            self._remember(sha, _Object(kind, data, 0))
        self._present.add(sha)
        self._cache.move_to_end(sha)
        return self._cache[sha]

    def _remember(self, sha: str, found: _Object) -> None:
        if sha not in self._cache:
            self._cache_size += len(found.data) + 200
        self._cache[sha] = found
        self._cache.move_to_end(sha)
        while self._cache_size > _MOST_CACHED and len(self._cache) > 1:
            self._cache_size -= len(self._cache.popitem(last=False)[1].data) + 200

    def finish(self) -> None:
        if self._joined:
            body = b"".join([struct.pack(">4sII", b"PACK", 2, len(self._joined)), *self._joined])
            with packs.spool(self._repository) as file:
                file.writelines((body, hashlib.sha1(body, usedforsecurity=False).digest()))
                packs.index(self._repository, file)
        self._joined, self._joined_size, self._present = [], 0, set()
