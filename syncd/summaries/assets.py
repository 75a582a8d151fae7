"""People count and name changes by asset: a whole skill, or one file outside any skill."""

from __future__ import annotations

from collections.abc import Callable

from syncd.model import parents


def asset_of(path: str, is_skill: Callable[[str], bool]) -> str:
    """The outermost skill folder above `path`, or else the path itself."""
    return next(filter(is_skill, reversed(list(parents(path)))), path)
