"""The commits that a host lacks, and the versions of files that each brings."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from syncd.model import Entry
from syncd.store.commits import tree_of, write_commit
from syncd.store.repository import Repository
from syncd.store.trees import Trees

_OVERHEAD = 200


class Version(NamedTuple):
    path: str
    entry: Entry
    size: int
    weight: int
    """A guess at what it adds to a pack."""

    @property
    def key(self) -> tuple[str, str]:
        return self.path, self.entry.sha


class Step(NamedTuple):
    commit: str
    parents: list[str]
    versions: list[Version]
    """Those that no parent has."""


def weight_of(versions: Iterable[Version]) -> int:
    """Of one commit that brings them."""
    return _OVERHEAD + sum(version.weight for version in versions)


class Backlog:
    def __init__(self, local: Repository, commit: str, head: str | None) -> None:
        self.local, self.trees = local, Trees(local)
        span = [commit, f"^{head}"] if head else [commit]
        lines = local.git("rev-list", "--reverse", "--topo-order", "--parents", *span).text.splitlines()
        found = [(sha, parents, self._new_in(sha, parents)) for sha, *parents in map(str.split, lines)]
        sizes = self._sizes({entry.sha for _, _, files in found for entry in files.values()})
        self.steps: list[Step] = []
        """Parents come first."""
        met: set[str] = set()
        for sha, parents, files in found:
            versions = []
            for path, entry in files.items():
                size, stored, is_delta = sizes[entry.sha]
                # The first version of a file may be stored as a delta of a later one, and must then go whole.
                versions.append(
                    Version(path, entry, size, _OVERHEAD + (size if is_delta and path not in met else stored))
                )
            met.update(files)
            self.steps.append(Step(sha, parents, versions))

    def _new_in(self, commit: str, parents: Sequence[str]) -> dict[str, Entry]:
        first, *others = [tree_of(self.local, parent) for parent in parents] or [None]
        changes = self.trees.diff(first, tree_of(self.local, commit))
        return {
            path: new
            for path, (_, new) in changes.items()
            if new and all(self.trees.file(other, path) != new for other in others)
        }

    def _sizes(self, blobs: set[str]) -> dict[str, tuple[int, int, bool]]:
        """A submodule's commit is not stored here, and weighs nothing."""
        fields = "--batch-check=%(objectname) %(objectsize) %(objectsize:disk) %(deltabase)"
        text = self.local.git("cat-file", fields, stdin="".join(f"{sha}\n" for sha in blobs).encode()).text
        rows = [row for row in map(str.split, text.splitlines()) if len(row) == 4]
        found = {sha: (int(size), int(stored), base != "0" * 40) for sha, size, stored, base in rows}
        return dict.fromkeys(blobs, (0, 0, False)) | found

    @property
    def versions(self) -> list[Version]:
        """Oldest first."""
        return list({version.key: version for step in self.steps for version in step.versions}.values())

    def entry_at(self, commit: str | None, path: str) -> Entry | None:
        return self.trees.get(tree_of(self.local, commit), path)

    def draft(self, start: str | None, versions: Iterable[Version], parents: Iterable[str | None]) -> str:
        """A commit that is part of no history: the files of `start`, with these versions in their places."""
        tree = self.trees.edit(tree_of(self.local, start), {version.path: version.entry for version in versions})
        kept = list(dict.fromkeys(parent for parent in parents if parent))
        return write_commit(self.local, tree, kept, "Part of a push\n", "syncd", utc=True)
