"""File locks that the system releases when their holder dies, so that none is ever stale."""

from __future__ import annotations

import contextlib
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from syncd.codes import Code
from syncd.errors import SyncdError

if sys.platform == "win32":
    import msvcrt

    def _try(descriptor: int, shared: bool) -> bool:
        try:
            if not shared:  # Windows has no shared lock here, but refuses to delete a file that is open
                msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        except PermissionError:
            return False
        return True
else:
    import fcntl

    def _try(descriptor: int, shared: bool) -> bool:
        try:
            fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True


class Busy(SyncdError):
    def __init__(self, path: str | Path) -> None:
        super().__init__(Code.BUSY, "another process holds this lock", "wait for it to finish and try again", str(path))


@contextlib.contextmanager
def hold(path: str | Path, *, wait: float = 600, shared: bool = False) -> Iterator[None]:
    """Excludes other threads as well as other processes."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        deadline = time.monotonic() + wait
        while not _try(descriptor, shared):
            if time.monotonic() >= deadline:
                raise Busy(path)
            time.sleep(0.005)
        yield
    finally:
        os.close(descriptor)


def is_held(path: Path) -> bool:
    if not path.exists():
        return False
    try:
        with hold(path, wait=0, shared=sys.platform != "win32"):
            return False
    except Busy:
        return True
