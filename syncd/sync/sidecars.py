"""Database sidecars that an older release has stored. They stay in `main`, where that release still expects them."""

from __future__ import annotations

from collections.abc import Iterator

from syncd.codes import Code
from syncd.files.databases import SIDECARS, WAL, database_of, is_sidecar
from syncd.model import Changes, Problem
from syncd.store.trees import Objects


def without_sidecars(objects: Objects, tree: str | None, changes: Changes) -> Changes:
    """Goes by what is stored, since neither a sidecar nor its database need be on this disk."""

    def head(path: str) -> bytes | None:
        entry = changes[path].new or changes[path].old if path in changes else objects.trees.file(tree, path)
        return objects.read(entry.sha) if entry and entry.is_file else None

    found = {path for path in changes if path.endswith(SIDECARS) and is_sidecar(path, head)}
    return {path: change for path, change in changes.items() if path not in found} if found else changes


def unapplied_logs(objects: Objects, offered: Changes, written: Changes) -> Iterator[Problem]:
    """Names each database that arrives without the log that is stored beside it."""
    for path in sorted(offered.keys() - written.keys()):
        log, database = offered[path].new, written.get(database_of(path))
        if path.endswith(WAL) and log and database and database.new and objects.read(log.sha):
            message = "not written: an older syncd stored this log, and its database may lack what it holds"
            yield Problem(
                path, Code.DATABASE_LOG, message, "upgrade syncd where the database is used, and back up there"
            )
