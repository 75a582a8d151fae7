"""What the operating system offers for replacing a file safely, each with its fallback."""

from __future__ import annotations

import contextlib
import errno
import functools
import os
import signal
import stat
import sys
import time
from collections.abc import Callable

from syncd import durable

_READ = os.O_RDONLY | durable.BINARY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_NOFOLLOW", 0)
_UNSUPPORTED = (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP, errno.EPERM)
_NO_SUCH_NAME = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.ENAMETOOLONG, errno.EINVAL, errno.EILSEQ)
_JUST_WRITTEN_NS = 100_000_000
_WRITER_WAIT_SECONDS = 2
_OLD = ".old"
SEES_WRITERS = sys.platform == "linux"
_spared: set[tuple[int, int]] = set()


def spare_open_files(headers: tuple[bytes, ...]) -> None:
    """From now on refuses to read those that this process has open and that begin so.

    Closing any descriptor of a file drops all of the process's locks on it, also those of a program that embeds syncd.
    """
    global _spared
    found = set()
    for name in os.listdir("/dev/fd") if os.path.isdir("/dev/fd") else ():
        with contextlib.suppress(OSError):
            status = os.fstat(int(name))
            if stat.S_ISREG(status.st_mode) and os.pread(int(name), max(map(len, headers)), 0).startswith(headers):
                found.add((status.st_dev, status.st_ino))
    _spared = found


class OpenHere(OSError):
    def __init__(self, local: str) -> None:
        super().__init__(errno.EBUSY, "the program that calls syncd has it open", local)


def _open(local: str) -> int:
    if _spared and ((status := os.lstat(local)).st_dev, status.st_ino) in _spared:
        raise OpenHere(local)
    return os.open(local, _READ)


def exists(local: str) -> bool:
    """Unlike `os.path.lexists`, it never takes an error for absence."""
    try:
        os.lstat(local)
    except OSError as error:
        if error.errno in _NO_SUCH_NAME:
            return False
        raise
    return True


def read_file(local: str, limit: int) -> tuple[bytes, os.stat_result]:
    """A regular file's bytes, as they were at one moment. A pipe that took its place cannot block this."""
    for pause in (0.002, 0.01, 0.03, 0.06, 0.1, 0):
        descriptor = _open(local)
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


def read_start(local: str, most: int) -> bytes | None:
    """The start of a file that may be growing, or None if no regular file has this name."""
    try:
        if not stat.S_ISREG(os.lstat(local).st_mode):
            return None
        with open(_open(local), "rb") as file:
            return file.read(min(most, os.fstat(file.fileno()).st_size))
    except OSError as error:
        if error.errno in _NO_SUCH_NAME:
            return None
        raise


def read_linked(local: str | os.PathLike[str], most: int = -1) -> bytes:
    """A file's bytes, also through a link."""
    with open(_open(os.path.realpath(local)), "rb") as file:
        return file.read(most)


def is_listed(local: str) -> bool:
    """Whether a name exists with this very spelling, also on a disk that ignores case."""
    folder, name = os.path.split(local)
    return os.path.isdir(folder) and name in os.listdir(folder)


def refused_name(error: FileNotFoundError, local: str) -> OSError:
    """Some drivers say "no such file" of a name that they cannot store."""
    is_refusal = os.path.isdir(os.path.dirname(local))
    return OSError(errno.EINVAL, os.strerror(errno.EINVAL), local) if is_refusal else error


def has_writer(local: str) -> bool | None:
    """Whether some process has the file open for writing, or None where the system cannot tell."""
    return is_open(local, by_readers=False)


def is_open(local: str, *, by_readers: bool = True) -> bool | None:
    if os.path.islink(local):
        return False
    try:
        descriptor = _open(local)
    except OSError:
        return None
    try:
        return _has_writer(descriptor, or_reader=by_readers)
    finally:
        os.close(descriptor)


def _has_writer(descriptor: int, *, or_reader: bool = False) -> bool | None:
    if sys.platform != "linux":
        return None
    import fcntl

    try:
        # A read lease is refused while there is a writer, and a write lease while there is a reader too.
        # One who comes meanwhile causes a signal: a harmless one.
        fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_WRLCK if or_reader else fcntl.F_RDLCK)
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_UNLCK)
    except OSError as error:
        return True if error.errno == errno.EAGAIN else None
    return False


def exchange(temp: str, target: str) -> None:
    """Puts `temp` at `target`, and leaves what was there at `temp`. BlockingIOError: a writer must finish first."""
    if _rename(temp, target, swap=True):
        return
    # Worst case from here on: a file saved by rename between taking hold of the target and replacing it is lost.
    if _link(target, temp + _OLD):
        os.replace(temp, target)
    elif sys.platform == "win32" or stat.S_ISLNK(os.lstat(target).st_mode):
        os.replace(temp, target)  # a link has no writer, and Windows refuses while there is one
    else:
        _replace_keeping_a_copy(temp, target)
    finish_exchange(temp)


def _replace_keeping_a_copy(temp: str, target: str) -> None:
    """With no hard links the old file loses its last name, and only our descriptor still shows what it receives."""
    with open(os.open(target, _READ), "rb", buffering=0) as old:
        if _has_writer(old.fileno()):
            raise BlockingIOError(errno.EAGAIN, "it is open for writing", target)
        durable.create(temp + _OLD, copied := old.readall(), 0o600)
        os.replace(temp, target)
        finish_exchange(temp)
        # Worst case: a writer who opened the file during the copy outlasts this wait, and what it writes then is lost.
        deadline = time.monotonic() + _WRITER_WAIT_SECONDS
        while _has_writer(old.fileno()) and time.monotonic() < deadline:
            time.sleep(0.005)
        old.seek(0)
        if (latest := old.readall()) != copied:
            durable.create(temp + _OLD, latest, 0o600)
            os.replace(temp + _OLD, temp)


def finish_exchange(temp: str) -> None:
    """Completes or undoes the steps of an exchange that was not atomic."""
    if exists(temp + _OLD):
        os.unlink(temp + _OLD) if exists(temp) else os.rename(temp + _OLD, temp)


def rename_new(temp: str, target: str) -> None:
    """Raises FileExistsError rather than replace anything."""
    if _rename(temp, target, swap=False):
        return
    if _link(temp, target):
        os.unlink(temp)
    elif exists(target):
        raise FileExistsError(errno.EEXIST, "it already exists", target)
    else:
        os.rename(temp, target)  # worst case: a file made since the line above is overwritten


def _link(source: str, target: str) -> bool:
    """False if the disk has no hard links. Any other failure is no reason to take a less safe way."""
    try:
        os.link(source, target, follow_symlinks=False)
    except NotImplementedError:
        return False
    except OSError as error:
        if error.errno in (errno.ENOENT, errno.EEXIST, errno.ENOSPC, errno.EIO):
            raise
        return False
    return True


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
