"""What the validator says of the skills that the agents have."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from syncd.checks.findings import Finding
from syncd.checks.secrets import redact
from syncd.errors import SyncdError
from syncd.files.statcache import stamp_of
from syncd.store.memo import Memo
from syncd.validate.judge import Selection, judge
from syncd.validate.on_disk import Disk, select_paths

_KNOWN = Memo[list[Finding]](10_000)


def findings_in(folders: Iterable[str]) -> list[Finding]:
    """For the real folders of one skill. Each path begins with its folder's name."""
    return list(dict.fromkeys(found for folder in folders for found in _in_folder(folder)))


def _in_folder(folder: str) -> list[Finding]:
    try:
        (chosen,) = select_paths([folder])
    except SyncdError:
        if os.path.lexists(folder):
            raise
        return []
    assert isinstance(chosen.files, Disk)
    chosen = replace(chosen, files=replace(chosen.files, here=Path(folder).parent.as_posix().rstrip("/") + "/"))
    files = sorted({*chosen.skills, *chosen.scanned})
    stamp = stamp_of([*files, *sorted({os.path.dirname(each) for each in files})])
    version = (stamp, files, chosen.policy, chosen.files) if stamp else None
    return _KNOWN.get(folder, version, lambda: _judged(chosen))


def _judged(chosen: Selection) -> list[Finding]:
    return [replace(found, message=redact(found.message)) for found in judge([chosen]).findings]
