"""Counts over a whole snapshot or a stretch of history, which git does faster than we could."""

from __future__ import annotations

from syncd.store.repository import Repository


def paths_in(repository: Repository, commit: str) -> list[str]:
    listing = repository.git("ls-tree", "-rz", "--name-only", commit).out
    return listing.decode("utf-8", "surrogateescape").split("\0")[:-1]


def commit_times(repository: Repository, head: str, since: float) -> list[int]:
    """Merges are left out: they are no one's work."""
    lines = repository.git("rev-list", "--timestamp", "--no-merges", f"--max-age={since:.0f}", head).out.splitlines()
    return [int(line.partition(b" ")[0]) for line in lines]
