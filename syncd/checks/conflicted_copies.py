"""Knows by their names the copies that a cloud drive makes when two computers change one file.

OneDrive's `notes-LAPTOP.md`, iCloud's `notes 2.md` and Google Drive's `notes (1).md` could be anybody's names.
"""

from __future__ import annotations

import re
from collections.abc import Iterable

from syncd.codes import Code
from syncd.model import Problem
from syncd.text import count

_FEW = 3
_WORDS = "conflicted copy|in Konflikt stehende Kopie|copie en conflit|copia en conflicto|copia conflictiva"
_MARK = re.compile(
    rf" \([^/]{{0,80}}(?:{_WORDS})[^/()]*\)"  # Dropbox, Nextcloud and ownCloud
    r"|\.sync-conflict-\d{8}-\d{6}"  # Syncthing
    r"| \((?:case conflict|case clash from|selective sync conflict)[^/()]*\)",
    re.IGNORECASE,
)


def conflicted_copy_notes(paths: Iterable[str]) -> list[Problem]:
    """For files that are saved. A copy of a folder is named once."""
    marked = ((path, found.end()) for path in paths if (found := _MARK.search(path)))
    copies = sorted({path[:end] + path[end:].partition("/")[0] for path, end in marked})
    remedy = "move what you need into the original, then delete the copy"
    if len(copies) > _FEW:
        message = f"it and {count(len(copies) - 1, 'other')} are a cloud drive's conflicted copies, and are backed up"
        return [Problem(copies[0], Code.CONFLICTED_COPY, message, remedy)]
    message = "it is a cloud drive's conflicted copy, and is backed up"
    return [Problem(path, Code.CONFLICTED_COPY, message, remedy) for path in copies]
