"""Git objects that exist only in memory, so that a plan can build trees without touching the store."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from syncd.store.packs import object_id
from syncd.store.trees import Objects, Trees


class Draft:
    """Reads fall through to `source`, which is never written."""

    def __init__(self, source: Objects) -> None:
        self._source, self.path = source, source.path
        self.objects: dict[str, tuple[str, bytes]] = {}
        self.trees: Trees = source.trees.over(self)

    def add(self, kind: str, data: bytes, sha: str | None = None) -> str:
        sha = sha or object_id(kind, data)
        self.objects[sha] = (kind, data)
        return sha

    def read(self, sha: str) -> bytes:
        return self.objects[sha][1] if sha in self.objects else self._source.read(sha)

    def read_many(self, shas: Sequence[str]) -> Iterator[bytes]:
        drafted = {sha: self.objects[sha][1] for sha in shas if sha in self.objects}
        stored = self._source.read_many([sha for sha in shas if sha not in drafted])
        return (drafted[sha] if sha in drafted else next(stored) for sha in shas)
