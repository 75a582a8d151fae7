"""Notices a file that is too long for its agent."""

from __future__ import annotations

import fnmatch
from collections.abc import Iterator

from syncd.codes import Code
from syncd.files.layout import Placed
from syncd.model import Problem


def over_read_limit(placed: Placed, path: str, data: bytes) -> Iterator[Problem]:
    for limit in placed.preset.limits:
        if fnmatch.fnmatchcase(placed.inner(path), limit.glob):
            sizes = (
                ("lines", len(data.splitlines()), limit.lines),
                ("characters", len(data.decode("utf-8", "replace")), limit.characters),
            )
            for unit, size, most in sizes:
                if most and size > most:
                    message = f"it has {size:,} {unit}, and its agent " + limit.effect.format(f"{most:,}")
                    yield Problem(path, Code.MEMORY_TOO_LONG, message, "shorten it, or move entries to other files")
                    return
