"""The reads and additions in a root that are no part of a scan or a sync. None of them replaces a byte."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path

from syncd import durable
from syncd.files.ignore import is_litter, walk_without_litter
from syncd.files.reading import read_file
from syncd.model import SKILL_FILE, TREE, Entry, blob_id
from syncd.system import system
from syncd.text import nfc


def read_or_none(local: str | Path, limit: int) -> bytes | None:
    """Through any link. None for what is no file, cannot be read or is too large, all of which a scan reports."""
    try:
        return read_file(system.real_path(local), limit)[0]
    except OSError:
        return None


def holds_only(top: str, saved: Mapping[str, Entry], limit: int) -> bool:
    """Whether every file in a folder, litter apart, is the saved version. The keys are relative to the folder."""
    for folder, folders, files in walk_without_litter(top):
        below = [os.path.join(folder, name) for name in folders]
        if any(map(system.is_link, below)) or not all(os.access(each, os.R_OK) for each in below):
            return False
        for local in (Path(folder, name) for name in files if not is_litter(name, False)):
            entry, data = saved.get(nfc(local.relative_to(top).as_posix())), read_or_none(local, limit)
            if not entry or data is None or blob_id(data) != entry.sha:
                return False
    return os.access(top, os.R_OK)


def has_skills(folder: Path) -> bool:
    return (folder / SKILL_FILE).is_file() or any(folder.glob(f"*/{SKILL_FILE}"))


def count_folders(top: str) -> int:
    return sum(1 for _ in system.walk(top))


def make_room(place: str | Path, saved: Entry) -> None:
    """Makes the folder in which a root's saved files can arrive."""
    real = Path(system.real_path(place))
    durable.make_folder(real if saved.mode == TREE else real.parent)


def append(path: Path, data: bytes) -> None:
    """The file is never replaced, since an agent may be appending too."""
    durable.make_folder(path.parent)
    with open(path, "ab") as file:
        file.write(data)
        file.flush()
        system.flush(file.fileno())


def hide_from_git(folder: Path) -> None:
    """As an agent does with the folder of its plans."""
    if not os.path.lexists(folder / ".gitignore"):
        append(folder / ".gitignore", b"*\n")
