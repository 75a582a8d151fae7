"""Lets git skip the commits that do not touch a path, by a commit-graph with changed-path filters.

git trusts such a file without checking it. So it lies outside the store, in a repository that only borrows the store's
objects, it serves only commands that change nothing, and it is thrown away at the first error.
"""

from __future__ import annotations

import contextlib
import os

from syncd import durable, locks
from syncd.errors import SyncdError
from syncd.store.repository import Repository
from syncd.system import system

_ENABLED = ("-c", "core.commitGraph=true", "-c", "commitGraph.readChangedPaths=true")


def _beside(store: Repository) -> Repository:
    return Repository(store.path.parent / "path-index", store.env)


def refresh(store: Repository, head: str) -> None:
    """Costs as much as the commits that are new to it. Without an index, history is only slower to read."""
    index = _beside(store)
    with contextlib.suppress(SyncdError, OSError), locks.hold(index.path.with_suffix(".lock"), wait=0):
        if not index.exists():
            durable.make_folder(index.path / "objects/info", 0o700)
            borrowed = os.path.relpath(store.path / "objects", index.path / "objects")
            durable.write(index.path / "objects/info/alternates", os.fsencode(borrowed) + b"\n")
            index.create()
        options = ("--split", "--changed-paths", "--stdin-commits", "--no-progress")
        if index.run(*_ENABLED, "commit-graph", "write", *options, stdin=f"{head}\n".encode()).code:
            system.remove_tree(index.path)


def run(store: Repository, *args: str) -> str:
    """The output of a git command that walks history. It writes nothing, and an index that is behind still helps."""
    result = _beside(store).run(*_ENABLED, *args)
    return store.git(*args).text if result.code or result.err else result.text
