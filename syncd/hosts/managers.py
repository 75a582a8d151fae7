"""Recognises the skills and files that another tool looks after."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterable
from pathlib import Path

from syncd.hosts.agent_files import json_field
from syncd.hosts.other_git import Checkouts, OtherGit, name_in
from syncd.model import SKILL_FILE
from syncd.places import Places
from syncd.system import system

NPX = "npx skills"
SKILLSHARE = "skillshare"
DOTFILES = "a dotfiles tool"
_SKILLSHARE_MANIFEST = ".skillshare-manifest.json"


class Managers:
    """Each answer is the tool's name, or None. It remembers them, so it serves one plan."""

    def __init__(self, places: Places, lock_files: Iterable[Path]) -> None:
        self._places, self._lock_files, self._checkouts = places, list(lock_files), Checkouts()
        self.of_place = functools.cache(self._of_place)
        self._listed = functools.cache(lambda file, key: _keys(json_field(file, key)))
        self._by_skillshare = functools.cache(lambda folder: self._listed(folder / _SKILLSHARE_MANIFEST, "managed"))
        self._in_git = functools.cache(lambda folder: self._is_tracked(system.real_path(folder)))
        self._is_tracked = functools.cache(self._ask_git)

    def _of_place(self, place: Path) -> str | None:
        """For an agent's folder or file that is reached through a link, or that a git tracks as a file."""
        steps = (each for each in (place, *place.parents) if each == place or self._places.home in each.parents)
        if any(map(system.is_link, steps)):
            return _linker(place)
        return DOTFILES if os.path.isfile(place) and self._is_tracked(system.real_path(place)) else None

    def of_skill(self, folder: Path, inner: str) -> str | None:
        """For a skill at `inner` in an agent's folder. A link counts as its maker's, so ask about none of syncd's."""
        name, local = inner.rpartition("/")[2], os.path.join(folder, inner)
        if inner in self._by_skillshare(folder):
            return SKILLSHARE
        if any(name in self._listed(each, "skills") for each in self._lock_files):
            return NPX
        if link := next(filter(system.is_link, (local, os.path.join(local, SKILL_FILE))), None):
            return _linker(Path(link))
        is_tracked = self._in_git(folder) and self._is_tracked(system.real_path(local))
        return DOTFILES if is_tracked else None

    def _ask_git(self, real: str) -> bool:
        """A skill that is itself a clone is the user's, so only the work tree above it is asked."""
        checkout = self._checkouts.around(os.path.dirname(real))
        return bool(checkout and OtherGit(checkout, name_in(checkout, real), self._places.env).tracks_any())


def _keys(value: object) -> dict[str, object]:
    return value if isinstance(value, dict) else {}


def _linker(link: Path) -> str:
    return SKILLSHARE if {SKILLSHARE, f".{SKILLSHARE}"} & set(Path(system.real_path(link)).parts) else DOTFILES
