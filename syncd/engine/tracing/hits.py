"""The lines that match in the files as they are now."""

from __future__ import annotations

from typing import NamedTuple

from syncd.engine.tracing.patterns import Pattern
from syncd.engine.tracing.present import Present, files_under, not_text
from syncd.merge.encoding import readable
from syncd.model import is_within
from syncd.store.history import Node
from syncd.workspace import Workspace

Lines = dict[int, str]
"""The lines of one version that match, by their numbers."""


class Hit(NamedTuple):
    path: str
    line: int
    text: str
    commit: str | None
    """The last one that holds the line. None if the file has unsaved changes."""
    stored_as: str | None = None
    """For a line that is gone: the path at which that commit has it."""
    removal: tuple[Node, Node | None] | None = None
    """For a line that is gone: the commit that took it out, and the task that covers that."""


def hits_now(
    workspace: Workspace, present: Present, head: str, under: str | None, pattern: Pattern, matches: dict[str, Lines]
) -> list[Hit]:
    """It adds each version that it reads to `matches`."""
    store, main, hits = workspace.store, workspace.store.tree_of(head), list[Hit]()
    files = files_under(present.objects, present.tree, under)
    files |= {path: entry for path, entry in present.broken.items() if not under or is_within(path, under)}
    for path, data in present.read(files):
        if path == under and readable(data) is None:
            raise not_text(path)
        matches[files[path].sha] = lines = matching(pattern, data)
        commit = head if lines and store.trees.file(main, path) == files[path] else None
        hits += (Hit(path, number, text, commit) for number, text in lines.items())
    return hits


def matching(pattern: Pattern, data: bytes) -> Lines:
    text = readable(data)
    numbers = pattern.lines_in(text) if text else []
    lines = text.split("\n") if text and numbers else []
    return {number + 1: lines[number] for number in numbers}
