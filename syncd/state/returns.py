"""Where forgotten entries were last found to be back, so that only files that changed since are read again."""

from __future__ import annotations

from msgspec import Struct, field


class Returns(Struct, frozen=True):
    tree: str = ""
    """The tree of `main` that was looked through."""
    paths: list[str] = field(default_factory=list)
