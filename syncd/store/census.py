"""Counts over a whole snapshot or a stretch of history, which git does faster than we could."""

from __future__ import annotations

from syncd.store import path_index
from syncd.store.repository import Repository


def paths_in(repository: Repository, commit: str) -> list[str]:
    listing = repository.git("ls-tree", "-rz", "--name-only", commit).out
    return listing.decode("utf-8", "surrogateescape").split("\0")[:-1]


def commit_times(repository: Repository, head: str, since: float) -> list[int]:
    """Merges are left out: they are no one's work."""
    lines = path_index.run(repository, "rev-list", "--timestamp", "--no-merges", f"--max-age={since:.0f}", head)
    return [int(line.partition(" ")[0]) for line in lines.splitlines()]
