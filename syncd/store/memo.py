"""Remembers, for the life of a process, what was worked out from something that has not changed since."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

T = TypeVar("T")


class Memo(Generic[T]):
    """It keeps one answer for each key. Callers share it, so it is never changed in place."""

    def __init__(self, most: int) -> None:
        self._most, self._known = most, dict[Hashable, tuple[object, T]]()

    def get(self, key: Hashable, version: object, work: Callable[[], T]) -> T:
        """`version` is an object's id, or a stamp that was taken before the work. With None, nothing is trusted."""
        known = self._known.get(key)
        if known and version is not None and known[0] == version:
            return known[1]
        found = work()
        if not known and len(self._known) >= self._most:
            self._known = {}
        self._known[key] = version, found
        return found
