"""What every operation does on the way in and on the way out."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from syncd.model import Problem
from syncd.places import Places
from syncd.progress import Progress
from syncd.text import hide_passwords

if TYPE_CHECKING:
    from syncd.workspace import Workspace

OPTIONAL = {"optional": True}
"""Marks a field of a result that the JSON leaves out while it is None."""


def enter(places: Places | None) -> Places:
    """Begins an operation that may read the user's files."""
    from syncd.files.databases import spare_callers_own

    spare_callers_own()
    return places or Places.find()


def open_workspace(
    places: Places | None, progress: Progress | None = None, *, create: bool = True, machine: str | None = None
) -> Workspace:
    from syncd.workspace import Workspace

    return Workspace(enter(places), progress, create=create, name=machine)


def open_for(target: str | None, places: Places | None, progress: Progress | None, *, create: bool = True) -> Workspace:
    """For a command on a target's history. A skill that is followed with `--local` has that in a store of its own."""
    workspace = open_workspace(places, progress, create=create)
    if target and workspace.places.has_local():
        from syncd.sources.local import has_history_of

        if has_history_of(workspace, target):
            return open_workspace(workspace.places.local, progress, create=create)
    return workspace


def items_of(given: str | Path | Iterable[str | Path]) -> list[str]:
    """A lone string or path is one item, and not a sequence of letters."""
    if isinstance(given, str | os.PathLike):
        return [os.fspath(given)] if given else []
    return [str(each) for each in given]


def without_passwords(problems: Iterable[Problem]) -> list[Problem]:
    return [
        replace(
            each,
            path=hide_passwords(each.path),
            message=hide_passwords(each.message),
            remedy=hide_passwords(each.remedy),
        )
        for each in problems
    ]
