"""Tells a folder from its copies and from its successors under the same name, without trusting any clock."""

from __future__ import annotations

import functools
import os
import struct
import sys
from collections.abc import Callable

from syncd.model import Mark

_STATX_BTIME = 0x800
_BTIME_OFFSET = 80


def mark_of(folder: str) -> Mark | None:
    """None if there is no folder to be seen."""
    try:
        status = os.stat(os.path.join(folder, ""))
    except (OSError, ValueError):
        return None
    statx = _statx()
    return Mark(status.st_ino, statx(folder) if statx else round(getattr(status, "st_birthtime", 0) * 1e9))


@functools.cache
def _statx() -> Callable[[str], int] | None:
    """Python has no other way to a birth time on Linux."""
    if sys.platform != "linux":
        return None
    import ctypes

    if not (call := getattr(ctypes.CDLL(None), "statx", None)):
        return None

    def born(folder: str) -> int:
        result = ctypes.create_string_buffer(256)
        if call(-100, os.fsencode(folder), 0, _STATX_BTIME, result):  # AT_FDCWD
            return 0
        seconds, nanoseconds = struct.unpack_from("qI", result, _BTIME_OFFSET)
        return int(seconds * 10**9 + nanoseconds) if struct.unpack_from("I", result)[0] & _STATX_BTIME else 0

    return born
