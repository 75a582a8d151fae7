"""Tells the disks that syncd cannot work without from the others, any of which may never answer."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path, PurePath

_MOST_LINKS = 40
_OCTAL = re.compile(rb"\\(\d{3})")


class Disks:
    """Goes by the table of mounts as it was first read, and touches only the disks of syncd's own and the roots."""

    def __init__(self, own: Iterable[str | Path], roots: Iterable[str] = ()) -> None:
        """`roots` are real paths."""
        self._own, self._roots = list(own), list(roots)

    @cached_property
    def _mounts(self) -> dict[str, str]:
        return mount_points()

    @cached_property
    def _needed(self) -> list[str]:
        paths = (*map(str, self._own), *map(os.path.realpath, self._own), *self._roots)
        return [os.path.join(os.path.normcase(path), "") for path in paths]

    def is_far(self, location: str) -> bool:
        """Whether it is a path on another disk."""
        return self.far_disk_of(location) is not None

    def far_disk_of(self, location: str) -> str | None:
        """Which other disk it is on. One that is mounted in the place of a dead one counts as another."""
        if not os.path.isabs(location):
            return None
        path, is_far = self._follow(location)
        folders = map(os.path.normcase, (path, *map(str, PurePath(path).parents)))
        return next((self._mounts[each] for each in folders if each in self._mounts), "") if is_far else None

    def is_near(self, location: str) -> bool:
        return os.path.isabs(location) and not self.is_far(location)

    def resolve(self, path: str | Path) -> str:
        """Like `realpath`, but links on another disk stay as they are."""
        return self._follow(path)[0]

    def _follow(self, path: str | Path) -> tuple[str, bool]:
        real, left, links = "", list(PurePath(path).parts), 0
        while left:
            real = os.path.normpath(os.path.join(real, left.pop(0)))
            if self._is_other_disk(os.path.normcase(real)):
                return os.path.normpath(os.path.join(real, *left)), True
            if links < _MOST_LINKS and os.path.islink(real):
                real, left, links = os.path.dirname(real), [*PurePath(os.readlink(real)).parts, *left], links + 1
        return real, False

    def _is_other_disk(self, folder: str) -> bool:
        is_top = folder in self._mounts or folder == os.path.dirname(folder)
        return is_top and not any(path.startswith(os.path.join(folder, "")) for path in self._needed)


def mount_points() -> dict[str, str]:
    """With the device that is mounted at each."""
    if sys.platform == "linux" and os.path.exists(table := "/proc/self/mountinfo"):  # psutil takes 10 ms to import
        rows = map(bytes.split, Path(table).read_bytes().splitlines())
        return {os.fsdecode(_OCTAL.sub(lambda code: bytes([int(code[1], 8)]), row[4])): row[2].decode() for row in rows}
    import psutil

    return {os.path.normcase(each.mountpoint): each.device for each in psutil.disk_partitions(all=True)}
