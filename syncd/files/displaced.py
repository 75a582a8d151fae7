"""Keeps a replaced file for a while, because a program that had it open goes on writing to it."""

from __future__ import annotations

import errno
import os
import time
from pathlib import Path

from syncd import durable
from syncd.files import apply, system
from syncd.model import Displaced

KEEP_SECONDS = 60
_QUIET_NS = 500_000_000


def location(displaced: Displaced, shelf: Path) -> str | None:
    places = (displaced.temp, os.path.join(shelf, os.path.basename(displaced.temp)))
    return next(filter(os.path.lexists, places), None)


def shelve(displaced: Displaced, shelf: Path) -> None:
    """Moves the file out of its root. A rename keeps it the same file, so open descriptors still reach it."""
    durable.make_folder(shelf, 0o700)
    try:
        os.rename(displaced.temp, shelf / os.path.basename(displaced.temp))
    except OSError as error:
        if error.errno not in (errno.EXDEV, errno.ENOENT):
            raise
        if is_finished(displaced._replace(until=0), displaced.temp):  # on another disk: it stays only if it must
            apply.discard(displaced.temp)


def is_finished(displaced: Displaced, local: str) -> bool:
    """The writer is asked after first: once there is none, the content can no longer change."""
    waited = not 0 < displaced.until - time.time() <= KEEP_SECONDS
    return waited and not system.has_writer(local) and apply.holds(local, displaced.seen)


def late_write(displaced: Displaced, local: str, limit: int) -> bytes | None:
    """The file's content, if it changed after it was displaced and is not being written just now."""
    if apply.holds(local, displaced.seen):
        return None
    data, status = system.read_file(local, limit)
    busy = time.time_ns() - status.st_mtime_ns < _QUIET_NS and system.has_writer(local)
    return None if busy else data
