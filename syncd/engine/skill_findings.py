"""What the validator says of the skills that the agents have."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from syncd.checks.findings import Finding
from syncd.checks.secrets import redact
from syncd.errors import SyncdError
from syncd.validate.judge import judge
from syncd.validate.on_disk import Disk, select_paths


def findings_in(folders: Iterable[str]) -> list[Finding]:
    """For the real folders of one skill. Each path begins with its folder's name."""
    return list(dict.fromkeys(found for folder in folders for found in _judged(folder)))


def _judged(folder: str) -> list[Finding]:
    here = Path(folder).parent.as_posix().rstrip("/") + "/"
    try:
        selections = [
            replace(each, files=replace(each.files, here=here))
            for each in select_paths([folder])
            if isinstance(each.files, Disk)
        ]
    except SyncdError:
        if os.path.lexists(folder):
            raise
        return []
    return [replace(found, message=redact(found.message)) for found in judge(selections).findings]
