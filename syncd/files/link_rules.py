"""Tells a link to an agent's file that is kept elsewhere from one that may lead to anything. See docs/links.md.

A skill from a stranger can bring links, and can name them as it likes. So each rule asks something of the target.
"""

from __future__ import annotations

import os
import stat

from syncd.files.layout import Placed, folders_above
from syncd.files.links import first_hop
from syncd.model import SKILL_FILE, Kind
from syncd.text import nfc

_PROSE = (".md", ".mdc")
_KEY_FOLDERS = frozenset((".ssh", ".gnupg", ".aws"))


def is_in_store(real: str) -> bool:
    """Whether all may read it and nobody may change it, as with everything that Nix builds."""
    try:
        return os.stat(real).st_mode & 0o226 == stat.S_IROTH
    except OSError:
        return False


def is_generation(placed: Placed) -> bool:
    """Whether a root is a link into a store, where each version of it has another path."""
    return os.path.islink(placed.root.path) and is_in_store(placed.real)


def skill_around(local: str, placed: Placed) -> str | None:
    """The innermost skill that holds a path. A stray SKILL.md above the root, as in the home folder, makes none."""
    above = {*folders_above(os.path.dirname(placed.real)), *map(str, placed.root.path.parents)}
    folders = (each for each in folders_above(os.path.dirname(local)) if each not in above)
    return next((each for each in folders if os.path.isfile(os.path.join(each, SKILL_FILE))), None)


def is_kept_elsewhere(placed: Placed, local: str, path: str, real: str, *, was_saved: bool) -> bool:
    """For a link at `local` to something that exists. `was_saved` says that its path has had content."""
    if real in folders_above(placed.real):
        return False
    if os.path.isfile(os.path.join(real, SKILL_FILE)):
        return True
    if not _KEY_FOLDERS.isdisjoint(real.split(os.sep)):
        return False
    tail = nfc(os.path.join(os.sep, placed.root.path.name, *placed.inner(path).split("/")))
    if nfc(real).endswith(tail) or (nfc(first_hop(local)).endswith(tail) and is_in_store(real)):
        return True
    if skill := skill_around(local, placed):
        if not was_saved and not os.path.islink(os.path.join(skill, SKILL_FILE)):
            return False
        if skill_around(real, placed) and not real.startswith(skill + os.sep):
            return True
    if not os.path.isfile(real):
        return False
    name, target = path.lower(), real.lower()
    if placed.root.kind is Kind.FILES and name.endswith(".toml") and target.endswith(".toml"):
        return bool(os.stat(real).st_mode & stat.S_IROTH)  # other tools keep their tokens in TOML
    return name.endswith(_PROSE) and target.endswith(_PROSE)
