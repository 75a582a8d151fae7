"""Promise 2, for a database that a release stored while it was open, beside its log."""

import contextlib
import sqlite3

import pytest

from tests.promises.versions import Installation
from tests.support import codes


def rows(folder):
    with contextlib.closing(sqlite3.connect(folder / "facts.db")) as database:
        return [row for (row,) in database.execute("SELECT x FROM t")]


@pytest.fixture
def saved(old, tmp_path, remote):
    """Two machines on the release, and A's connection. A has saved a row that is only in the log."""
    a, b = Installation(tmp_path / "a", old), Installation(tmp_path / "b", old)
    a.write("notes/MEMORY.md", "- first\n")
    with contextlib.closing(sqlite3.connect(a.home / "notes/facts.db", isolation_level=None)) as database:
        database.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t (x); PRAGMA wal_checkpoint(TRUNCATE)")
        database.execute("INSERT INTO t VALUES ('one')")
        a.run("init", remote, "--machine", "a", env={"MEMORY_DIR": str(a.home / "notes")})
        yield a, b, database


@pytest.mark.parametrize("upgrades", ["never", "before", "after"])
def test_a_stale_log_does_not_undo_a_later_commit(saved, new, remote, upgrades):
    a, b, database = saved
    b.run("restore", remote, "--machine", "b", "--yes")
    database.execute("INSERT INTO t VALUES ('two')")
    database.close()
    a.install(new)
    a.run("sync")
    if upgrades == "before":
        b.install(new)
    b.run("sync")
    if upgrades == "after":
        b.install(new)
    rows(b.home / "notes")
    b.run("sync")
    assert a.json("sync")["notes"] == []
    assert rows(a.home / "notes") == rows(b.home / "notes") == ["one", "two"]


def test_a_restore_has_what_the_log_held_and_leaves_the_open_database_alone(saved, new, remote):
    a, b, database = saved
    b.install(new)
    b.run("restore", remote, "--to", b.home / "out")
    b.run("restore", remote, "--machine", "b", "--yes")
    assert rows(b.home / "out/memory") == rows(b.home / "notes") == ["one"]
    b.run("sync")
    a.run("sync")
    database.execute("INSERT INTO t VALUES ('two')")
    a.run("sync")
    b.run("sync")
    assert rows(b.home / "notes") == ["one", "two"]


def test_a_log_that_the_release_changed_meanwhile_is_not_applied_to_a_newer_snapshot(saved, new, remote):
    a, b, database = saved
    b.install(new)
    b.run("restore", remote, "--machine", "b", "--yes")
    with contextlib.closing(sqlite3.connect(b.home / "notes/facts.db", isolation_level=None)) as there:
        there.execute("INSERT INTO t VALUES ('from b')")
    b.run("sync")
    database.execute("INSERT INTO t VALUES ('from a')")
    a.run("sync")
    assert codes(b.json("sync", code=3)["problems"]) == ["database-log"]
    assert rows(b.home / "notes") == ["one", "from b"]
    a.install(new)
    assert "conflict" in codes(a.json("sync")["notes"])
