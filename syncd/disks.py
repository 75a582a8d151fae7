"""Tells the disks that syncd cannot work without from the others, any of which may never answer."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path, PurePath

_MOST_LINKS = 40


class Disks:
    """Goes by the table of mounts as it was first read, and touches no other disk than those of the `own` paths."""

    def __init__(self, own: Iterable[str | Path]) -> None:
        self._own = list(own)

    @cached_property
    def _mounts(self) -> set[PurePath]:
        return set(map(PurePath, _mount_points()))

    @cached_property
    def _near(self) -> set[PurePath]:
        """The mounts on the way to the own paths."""
        reals = {PurePath(real) for path in self._own for real in (path, os.path.realpath(path))}
        return {folder for real in reals for folder in (real, *real.parents)} & self._mounts

    def is_far(self, location: str) -> bool:
        """Whether it is a path on another disk."""
        return os.path.isabs(location) and self._follow(location)[1]

    def resolve(self, path: str | Path) -> str:
        """Like `realpath`, but links on another disk stay as they are."""
        return self._follow(path)[0]

    def _follow(self, path: str | Path) -> tuple[str, bool]:
        real, left, links = PurePath(), list(PurePath(path).parts), 0
        while left:
            name = left.pop(0)
            real = real.parent if name == os.pardir else real / name
            if (real in self._mounts or real == real.parent) and real not in self._near:
                return os.path.normpath(real.joinpath(*left)), True
            if links < _MOST_LINKS and os.path.islink(real):
                real, left, links = real.parent, [*PurePath(os.readlink(real)).parts, *left], links + 1
        return str(real), False


def _mount_points() -> list[str]:
    if sys.platform == "linux" and os.path.exists(table := "/proc/self/mounts"):  # psutil takes 10 ms to import
        fields = (line.split()[1] for line in Path(table).read_bytes().splitlines())
        return ["/", *(os.fsdecode(re.sub(rb"\\(\d{3})", lambda m: bytes([int(m[1], 8)]), each)) for each in fields)]
    import psutil

    return [each.mountpoint for each in psutil.disk_partitions(all=True)]
