"""What is left out of a root: litter, an agent's own state, and whatever the user says."""

from __future__ import annotations

import fnmatch
import functools
import os
import re
import stat
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from syncd.checks.paths import TEMP_NAME
from syncd.codes import Code
from syncd.errors import SyncdError
from syncd.files.layout import Placed
from syncd.hosts import left_out
from syncd.model import IGNORE_FILE, parents
from syncd.text import decode_settings, nfc

if TYPE_CHECKING:
    from pathspec import PathSpec

_MAX_IGNORE_BYTES = 1_000_000

_LITTER_FOLDERS = (
    *("node_modules", ".venv", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".tox"),
    *(".trash", ".Trash*", ".Spotlight-V100", ".fseventsd", "$RECYCLE.BIN", "lost+found"),
)
_LITTER_FILES = (
    *(".DS_Store", "._*", "Thumbs.db", "desktop.ini", ".directory", ".nfs0*", ".fuse_hidden*", "*.pyc"),
    *("*~", ".*.sw[a-p]", ".#*", "#*#", "4913", ".~lock.*#", "~$*", "*.tmp.[0-9]*.[0-9]*", ".goutputstream-*"),
)


def _any_of(globs: Sequence[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, globs)) or "(?!)")


is_litter_folder = _any_of(_LITTER_FOLDERS).match
_litter_file = _any_of(_LITTER_FILES).match

Layers = tuple[tuple[int, "PathSpec[Any]"], ...]
"""The user's patterns, innermost first, each with the length of the path of the folder that it is relative to."""


@functools.lru_cache(maxsize=64)
def compile_patterns(lines: tuple[str, ...]) -> PathSpec[Any]:
    from pathspec import GitIgnoreSpec

    try:
        return GitIgnoreSpec.from_lines(lines)
    except (ValueError, re.error) as error:
        raise SyncdError(Code.BAD_PATTERN, f"a pattern is not valid ({error})", "correct it") from None


class Rules:
    """Paths here are relative to the root."""

    def __init__(
        self, placed: Placed, patterns: tuple[str, ...], env: Mapping[str, str], *, obey_user: bool = True
    ) -> None:
        self._placed, self._env, self._obey_user = placed, env, obey_user
        self._agents_own = _any_of(placed.preset.leave_out).match
        self._top: Layers = ((0, compile_patterns(patterns)),) if patterns else ()
        self._layers: dict[str, Layers] = {}

    @functools.cached_property
    def tracked(self) -> frozenset[str]:
        """Left to the project's own git, or a switch of branch would spread to other machines."""
        return left_out.tracked_files(self._placed.root.path, self._env) if self._placed.is_in_project else frozenset()

    @functools.cached_property
    def _bundled(self) -> frozenset[str]:
        return left_out.bundled_hashes(Path(self._placed.real)) if self._placed.preset.bundled else frozenset()

    def is_unchanged_bundle(self, local: str) -> bool:
        return bool(self._bundled) and left_out.bundle_hash(Path(local)) in self._bundled

    def enter(self, outer: Layers | None, inner: str, local: str | None) -> Layers:
        """The patterns in force inside a folder. `local` is None if it is known to have no ignore file."""
        layers = self._top if outer is None else outer
        lines = _read_patterns(os.path.join(local, IGNORE_FILE)) if local and self._obey_user else ()
        return ((len(inner) + 1 if inner else 0, compile_patterns(lines)), *layers) if lines else layers

    def users_word(self, layers: Layers, inner: str, is_folder: bool) -> bool | None:
        """True if the user leaves it out, False if they take it back in, None if they say nothing."""
        for start, spec in layers:
            if (word := spec.check_file(inner[start:] + "/" * is_folder).include) is not None:
                return word
        return None

    def leaves_out(self, layers: Layers, inner: str, name: str, is_folder: bool, *, litter: bool = True) -> bool:
        if name[0] == "." and (name == ".git" or TEMP_NAME.fullmatch(name)):
            return True
        if layers and (word := self.users_word(layers, inner, is_folder)) is not None:
            return word
        return bool(self._agents_own(inner) or (litter and (is_litter_folder if is_folder else _litter_file)(name)))

    def is_agents_own(self, inner: str) -> bool:
        names = inner.split("/")
        return any(self._agents_own("/".join(names[:end])) for end in range(1, len(names) + 1))

    def covers(self, inner: str, *, is_folder: bool = False, litter: bool = True) -> bool:
        """Whether a path is syncd's to save and to write."""
        return not self.is_tracked(inner) and self.reaches(inner, is_folder=is_folder, litter=litter)

    def is_tracked(self, inner: str) -> bool:
        return bool(self.tracked) and not self.tracked.isdisjoint((inner, *parents(inner)))

    def reaches(self, inner: str, *, is_folder: bool = False, litter: bool = True) -> bool:
        """Whether no rule leaves a path out."""
        if not inner:
            return True
        layers, walked, names = None, "", inner.split("/")
        for index, name in enumerate(names):
            if walked not in self._layers:
                self._layers[walked] = self.enter(layers, walked, os.path.join(self._placed.real, *names[:index]))
            layers = self._layers[walked]
            walked = f"{walked}/{name}" if walked else name
            if self.leaves_out(layers, walked, name, is_folder or index < len(names) - 1, litter=litter):
                return False
        return True


def _read_patterns(path: str) -> tuple[str, ...]:
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return ()
    if not stat.S_ISREG(status.st_mode):
        return ()
    if status.st_size > _MAX_IGNORE_BYTES:
        raise SyncdError(Code.BAD_PATTERN, f"its {IGNORE_FILE} is larger than 1 MB", "shorten that file")
    try:
        return tuple(nfc(decode_settings(Path(path).read_bytes())).splitlines())
    except UnicodeDecodeError:
        raise SyncdError(Code.BAD_PATTERN, f"its {IGNORE_FILE} is not UTF-8", "save that file as UTF-8") from None
