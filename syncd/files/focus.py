"""Narrows a scan to the places that may have changed."""

from __future__ import annotations

from collections.abc import Iterable

Focus = dict[str, "Focus | None"]
"""Where to look: a tree of names. None stands for everything at and under a name."""


def focus_on(paths: Iterable[str]) -> Focus:
    top: Focus = {}
    for path in paths:
        *folders, name = path.split("/")
        node: Focus | None = top
        for folder in folders:
            node = None if node is None else node.setdefault(folder, {})
        if node is not None:
            node[name] = None
    return top


def under(focus: Focus | None, path: str) -> Focus | None:
    """Empty if nothing there is in focus."""
    for name in path.split("/"):
        focus = None if focus is None else focus.get(name, {})
    return focus
