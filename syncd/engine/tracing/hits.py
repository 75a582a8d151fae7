"""The lines that match in the files as they are now."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from syncd.engine.tracing.patterns import Pattern
from syncd.engine.tracing.present import Present, not_text
from syncd.merge.encoding import readable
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
) -> Iterator[Hit]:
    """It reads only as far as the caller goes, and adds each version that it reads to `matches`."""
    store, main, files = workspace.store, workspace.store.tree_of(head), present.files()
    files = {path: each for path, each in files.items() if not workspace.sees or workspace.sees(path)}
    for path, data in present.read(files):
        if path == under and readable(data) is None:
            raise not_text(path)
        matches[files[path].sha] = lines = matching(pattern, data)
        commit = head if lines and store.trees.file(main, path) == files[path] else None
        yield from (Hit(path, number, text, commit) for number, text in lines.items())


def matching(pattern: Pattern, data: bytes) -> Lines:
    text = readable(data)
    numbers = pattern.lines_in(text) if text else []
    lines = text.split("\n") if text and numbers else []
    return {number + 1: lines[number] for number in numbers}
