"""The executable bit, on disks that keep it and on those that do not."""

from __future__ import annotations

import contextlib
import os
import stat
import sys

from syncd import durable
from syncd.model import EXECUTABLE, FILE, Entry

_keeps_bit: dict[int, bool] = {}
"""By device."""


def mode_of(local: str, status: os.stat_result, stored: Entry | None) -> int:
    """A file's git mode. Windows, exFAT and many network disks show one mode for all files, and have no say."""
    shown = EXECUTABLE if status.st_mode & stat.S_IXUSR and sys.platform != "win32" else FILE
    if not stored or not stored.is_file or stored.mode == shown:
        return shown
    if status.st_dev not in _keeps_bit and (answer := _probe(os.path.dirname(local))) is not None:
        _keeps_bit[status.st_dev] = answer
    return shown if _keeps_bit.get(status.st_dev, True) else stored.mode


def _probe(folder: str) -> bool | None:
    """Only trying tells. None if nothing can be written there."""
    if sys.platform == "win32":
        return False
    temp, shown = os.path.join(folder, f".syncd-{os.urandom(6).hex()}-0.tmp"), []
    try:
        for mode in (0o600, 0o700):
            try:
                durable.create(temp, b"", mode, sync=False)
                shown.append(bool(os.stat(temp).st_mode & stat.S_IXUSR))
            finally:
                with contextlib.suppress(FileNotFoundError):
                    os.unlink(temp)
    except OSError:
        return None
    return shown == [False, True]
