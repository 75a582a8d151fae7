"""Lists the skills in an agent's folder as the disk has them, whether or not they are saved."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable, Iterator
from pathlib import Path

from syncd.checks.paths import TEMP_NAME
from syncd.files.contents import read_or_none
from syncd.files.ignore import is_litter, walk_without_litter
from syncd.files.layout import folders_above
from syncd.hosts.checkouts import names_in
from syncd.model import SKILL_FILE
from syncd.system import system

_DEEPEST = 6
_SKILL_FILE = SKILL_FILE.upper()


def skills_in(
    folder: Path | str, above: str = "", file_in: Callable[[str], str | None] | None = None
) -> Iterator[tuple[str, str | None]]:
    """Each skill's path in the folder, with its SKILL.md as that is spelt. A link that leads nowhere has None.

    `file_in` may be a `skill_file_in` with a memory.
    """
    top = os.path.join(folder, "")
    for name in names_in(Path(folder)):
        local, inner = top + name, above + name
        if name.startswith(".") or is_litter(name, True):
            continue
        if file := (file_in or skill_file_in)(local):
            yield inner, file
        elif not os.path.exists(local):
            yield from [(inner, None)] if system.is_link(local) else []
        elif inner.count("/") < _DEEPEST - 1 and not (above and system.is_link(local)):
            yield from skills_in(local, f"{inner}/", file_in)


def skill_file_in(folder: str) -> str | None:
    try:
        return min((each for each in os.listdir(folder) if each.upper() == _SKILL_FILE), default=None)
    except OSError:
        return None


def digest_of(skill: str, limit: int) -> str:
    """Equal for two copies that differ at most in litter. Files above the limit are not compared."""
    found = []
    for folder, _, files in walk_without_litter(skill):
        for name in (name for name in files if not is_litter(name, False) and not TEMP_NAME.fullmatch(name)):
            local = os.path.join(folder, name)
            content = hashlib.sha256(read_or_none(local, limit) or b"").hexdigest()
            found.append((local[len(skill) :], content, os.access(local, os.X_OK)))
    return hashlib.sha256(ascii(sorted(found)).encode()).hexdigest()


def read_only_part(place: str) -> str | None:
    """A folder that stands in the way of making, replacing or removing something at this place."""
    above = next(filter(os.path.lexists, folders_above(os.path.dirname(place))))
    inner = () if system.is_link(place) else (folder for folder, _, _ in system.walk(place))
    return next((each for each in (above, *inner) if not os.access(each, os.W_OK | os.X_OK)), None)
