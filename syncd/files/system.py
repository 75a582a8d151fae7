"""What the operating system offers for replacing a file safely, each with its fallback."""

from __future__ import annotations

import errno
import functools
import os
import signal
import stat
import sys
import time
from collections.abc import Callable

from syncd.durable import BINARY

_READ = os.O_RDONLY | BINARY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_NOFOLLOW", 0)
_UNSUPPORTED = (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP, errno.EPERM)
_JUST_WRITTEN_NS = 100_000_000


def read_file(local: str, limit: int) -> tuple[bytes, os.stat_result]:
    """A regular file's bytes, as they were at one moment. A pipe that took its place cannot block this."""
    for pause in (0.002, 0.01, 0.03, 0.06, 0.1, 0):
        descriptor = os.open(local, _READ)
        try:
            before = os.fstat(descriptor)
            if not stat.S_ISREG(before.st_mode):
                raise OSError(errno.EINVAL, "it is not a regular file", local)
            if before.st_size > limit:
                raise OSError(errno.EFBIG, "it has grown too large", local)
            data = os.read(descriptor, before.st_size + 1)
            while len(data) < before.st_size and (more := os.read(descriptor, before.st_size + 1 - len(data))):
                data += more
            after = os.fstat(descriptor)
            steady = len(data) == after.st_size and after.st_ctime_ns == before.st_ctime_ns
            # A program that rewrites a file in place empties it first.
            half_written = (
                not data and time.time_ns() - after.st_mtime_ns < _JUST_WRITTEN_NS and _has_writer(descriptor)
            )
        finally:
            os.close(descriptor)
        if steady and not (half_written and pause):
            return data, after
        time.sleep(pause)
    raise OSError(errno.EBUSY, "it keeps changing while it is read", local)


def is_listed(local: str) -> bool:
    """Whether a name exists with this very spelling, also on a disk that ignores case."""
    folder, name = os.path.split(local)
    return os.path.isdir(folder) and name in os.listdir(folder)


def has_writer(local: str) -> bool:
    """Whether some process has the file open for writing. Only Linux can tell; elsewhere the answer is no."""
    try:
        descriptor = os.open(local, _READ)
    except OSError:
        return False
    try:
        return _has_writer(descriptor)
    finally:
        os.close(descriptor)


def _has_writer(descriptor: int) -> bool:
    if sys.platform != "linux":
        return False
    import fcntl

    try:
        # A read lease is refused while there is a writer. One who comes meanwhile causes a signal: a harmless one.
        fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_UNLCK)
    except OSError as error:
        return error.errno == errno.EAGAIN
    return False


def exchange(temp: str, target: str) -> None:
    """Puts `temp` at `target`, and leaves what was there at `temp` if the disk allows."""
    if _rename(temp, target, swap=True):
        return
    # Worst case here: a file saved by rename between these two calls is overwritten.
    try:
        os.link(target, temp + ".old", follow_symlinks=False)
    except (OSError, NotImplementedError):
        os.lstat(target)
    os.replace(temp, target)
    finish_exchange(temp)


def finish_exchange(temp: str) -> None:
    """Completes or undoes the steps of an exchange that was not atomic."""
    if os.path.lexists(temp + ".old"):
        os.unlink(temp + ".old") if os.path.lexists(temp) else os.rename(temp + ".old", temp)


def rename_new(temp: str, target: str) -> None:
    """Raises FileExistsError rather than replace anything."""
    if _rename(temp, target, swap=False):
        return
    try:
        os.link(temp, target, follow_symlinks=False)
    except (OSError, NotImplementedError):
        # Worst case here: a file made between these two calls is overwritten.
        if os.path.lexists(target):
            raise FileExistsError(errno.EEXIST, "it already exists", target) from None
        os.rename(temp, target)
    else:
        os.unlink(temp)


def _rename(source: str, target: str, *, swap: bool) -> bool:
    call = _atomic_rename()
    code = call(os.fsencode(source), os.fsencode(target), swap) if call else errno.ENOSYS
    if code and code not in _UNSUPPORTED:
        raise OSError(code, os.strerror(code), target)
    return not code


@functools.cache
def _atomic_rename() -> Callable[[bytes, bytes, bool], int] | None:
    import ctypes

    libc = ctypes.CDLL(None, use_errno=True) if os.name == "posix" else None
    if linux := getattr(libc, "renameat2", None):  # AT_FDCWD; RENAME_EXCHANGE or RENAME_NOREPLACE
        return lambda old, new, swap: linux(-100, old, -100, new, 2 if swap else 1) and ctypes.get_errno()
    if macos := getattr(libc, "renamex_np", None):  # RENAME_SWAP or RENAME_EXCL
        return lambda old, new, swap: macos(old, new, 2 if swap else 4) and ctypes.get_errno()
    return None
