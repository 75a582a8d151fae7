"""Remembers which files were found equal to the base, so that they need not be read again.

It only ever vouches for "this stat has this content", and a row that is damaged matches nothing. So it needs no
durability, and is thrown away at the first error.
"""

from __future__ import annotations

import contextlib
import hashlib
import os
import sqlite3
import struct
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

SETTLED_NS = 2_000_000_000
"""A younger file could change again without its times changing."""

_pack = struct.Struct("<qqqQ").pack
_WIDTH = 32 + 20
_FEW_FOLDERS = 200


def fingerprint(
    status: os.stat_result, sha: bytes, logs: Sequence[os.stat_result] = (), is_executable: bool = False
) -> bytes:
    """`logs` are those of a database, which can take a commit while the database itself stays as it is."""
    if is_executable:  # or a change of mode that was seen once and not saved would never be seen again
        sha = sha[::-1]
    if logs:
        return hashlib.blake2b(
            b"".join(fingerprint(each, sha) for each in (status, *sorted(logs))), digest_size=_WIDTH
        ).digest()
    # Times past the year 2262 do not fit; ctime alone still shows any change.
    return _pack(status.st_size, status.st_mtime_ns % 2**63, status.st_ctime_ns % 2**63, status.st_ino % 2**64) + sha


def stamp_of(paths: Iterable[str]) -> bytes | None:
    """Of files or folders, through any link. None if one is missing, or too young to be trusted."""
    settled = time.time_ns() - SETTLED_NS
    try:
        found = [os.stat(path) for path in paths]
    except OSError:
        return None
    if any(max(status.st_mtime_ns, status.st_ctime_ns) > settled for status in found):
        return None
    return b"".join(fingerprint(status, b"") for status in found) or None


class Row(NamedTuple):
    """One folder."""

    files: bytes = b""
    tree: bytes = b""
    """The base's tree for the folder, which is slower to read from the store. Checked against its id before use."""

    def fingerprints(self) -> set[bytes]:
        return {self.files[start : start + _WIDTH] for start in range(0, len(self.files), _WIDTH)}


class StatCache:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._changed: list[tuple[bytes, bytes, bytes]] = []
        self._asked = 0
        self._rows: dict[bytes, tuple[object, ...]] = {}
        self._database: sqlite3.Connection | None = None
        try:
            self._database = sqlite3.connect(path, timeout=0.2)
            self._database.executescript(
                "PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY;"
                "CREATE TABLE IF NOT EXISTS folders (path BLOB PRIMARY KEY, files BLOB, tree BLOB)"
            )
        except (sqlite3.Error, UnicodeError, MemoryError) as error:
            self._give_up(error)

    def get(self, folder: str) -> Row:
        try:
            row = self._look_up(os.fsencode(folder))
        except (sqlite3.Error, UnicodeError, MemoryError) as error:
            self._give_up(error)
            return Row()
        return Row(row[0], row[1]) if row and isinstance(row[0], bytes) and isinstance(row[1], bytes) else Row()

    def _look_up(self, path: bytes) -> tuple[object, ...] | None:
        """Each query locks the file anew, so a scan that keeps asking reads all rows at once."""
        self._asked += 1
        if self._database is None:
            return None
        if self._asked < _FEW_FOLDERS:
            return next(self._database.execute("SELECT files, tree FROM folders WHERE path = ?", (path,)), None)
        if self._asked == _FEW_FOLDERS:
            self._rows = {row[0]: row[1:] for row in self._database.execute("SELECT path, files, tree FROM folders")}
        return self._rows.get(path)

    def put(self, folder: str, row: Row) -> None:
        self._changed.append((os.fsencode(folder), *row))

    def close(self) -> None:
        try:
            if self._database:
                with self._database:
                    self._database.executemany("INSERT OR REPLACE INTO folders VALUES (?, ?, ?)", self._changed)
                self._database.close()
        except (sqlite3.Error, UnicodeError, MemoryError) as error:
            self._give_up(error)

    def _give_up(self, error: Exception) -> None:
        if self._database:
            self._database.close()
        self._database = None
        if "locked" not in str(error):
            with contextlib.suppress(OSError):
                self._path.unlink()
