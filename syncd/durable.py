"""Writes that survive a crash: temporary file, fsync, rename, fsync of the folder."""

from __future__ import annotations

import contextlib
import errno
import os
import sys
from collections.abc import Collection, Iterable
from pathlib import Path

BINARY = getattr(os, "O_BINARY", 0)
TEMP_PREFIX = "tmp_syncd_"
_MANY = 64
_STEP = 4 << 20
"""The most that one call writes or flushes, since a disk that keeps a call waiting is given up for dead."""


def create(path: str | Path, data: bytes, mode: int, *, sync: bool = True) -> None:
    """Writes a file that must not exist yet. The umask applies to `mode`."""
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL | BINARY, mode)
    try:
        written = os.write(descriptor, data)
        while written < len(data):
            written += os.write(descriptor, memoryview(data)[written:])
        if sync:
            os.fsync(descriptor)
    finally:
        os.close(descriptor)


def write(path: Path, data: bytes, mode: int = 0o600, *, staging: Path | None = None) -> None:
    """Replaces a file: afterwards it holds either all of the old bytes or all of the new."""
    temp = (staging or path.parent) / (TEMP_PREFIX + os.urandom(6).hex())
    try:
        create(temp, data, mode)
        os.replace(temp, path)
    except BaseException:
        with contextlib.suppress(OSError):
            temp.unlink()
        raise
    sync_folder(path.parent)


def copy(source: Path, target: Path) -> None:
    """The target must not exist yet. Its folder is the caller's to flush."""
    with open(source, "rb") as reader, open(target, "xb") as writer:
        while chunk := reader.read(_STEP):
            writer.write(chunk)
            writer.flush()
            os.fsync(writer.fileno())


def make_folder(path: Path, mode: int = 0o777) -> None:
    if not path.is_dir():
        make_folder(path.parent)
        path.mkdir(mode, exist_ok=True)
        sync_folder(path.parent)


def sync_folder(path: str | Path) -> None:
    if sys.platform == "win32":
        return
    try:
        sync_file(path)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # some network file systems cannot
            raise


def sync_file(path: str | Path) -> None:
    descriptor = os.open(path, os.O_RDWR if sys.platform == "win32" else os.O_RDONLY)
    try:
        if sys.platform == "linux" and (size := os.fstat(descriptor).st_size) > _STEP:
            _write_out_in_steps(descriptor, size)
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _write_out_in_steps(descriptor: int, size: int) -> None:
    """Leaves little for the fsync to wait for."""
    import ctypes

    write_out, write_and_wait = ctypes.CDLL(None, use_errno=True).sync_file_range, 7
    for start in range(0, size, _STEP):
        if write_out(descriptor, ctypes.c_int64(start), ctypes.c_int64(_STEP), write_and_wait):
            if (number := ctypes.get_errno()) in (errno.ENOSYS, errno.EINVAL, errno.ESPIPE, errno.EPERM):
                return
            raise OSError(number, os.strerror(number))  # a failed write is reported once, so the fsync would pass


def sync_found(paths: Iterable[Path]) -> None:
    """Flushes files and folders that another program wrote, and may since have removed."""
    for path in paths:
        try:
            sync_folder(path) if path.is_dir() else sync_file(path)
        except OSError as error:
            # EACCES: Windows flushes no read-only file, and a folder on the way may be open only to pass through.
            if error.errno not in (errno.ENOENT, errno.EACCES, errno.EINVAL, errno.ENOTSUP):
                raise


def sync_all(files: Collection[str], folders: Collection[str]) -> None:
    """Flushes files and the folders that hold them; when they are many, a whole file system at a time."""
    if sys.platform == "linux" and len(files) + len(folders) > _MANY:
        for folder in {os.stat(folder).st_dev: folder for folder in folders}.values():
            _sync_file_system(folder)
        return
    for path in files:
        sync_file(path)
    for folder in folders:
        sync_folder(folder)


def _sync_file_system(folder: str) -> None:
    import ctypes

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        if ctypes.CDLL(None, use_errno=True).syncfs(descriptor):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), folder)
    finally:
        os.close(descriptor)
