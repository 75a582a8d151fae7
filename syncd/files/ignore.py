"""What is left out of a root: litter, an agent's own state, and whatever the user says."""

from __future__ import annotations

import errno
import fnmatch
import functools
import os
import re
import stat
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from syncd.checks.paths import TEMP_NAME
from syncd.codes import Code
from syncd.errors import SyncdError
from syncd.files.layout import Placed
from syncd.files.reading import read_linked
from syncd.hosts import left_out
from syncd.hosts.plugins import GEMINI_INSTALL, is_from_a_folder, is_reinstallable
from syncd.model import BACKUP_MARKER, IGNORE_FILE, SKILL_FILE, parents
from syncd.system import system
from syncd.text import decode_settings, nfc

if TYPE_CHECKING:
    from pathspec import PathSpec

VENV_MARKER = "pyvenv.cfg"
BARE_MARKER = "HEAD"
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


def is_litter(name: str, is_folder: bool) -> bool:
    return bool((is_litter_folder if is_folder else _litter_file)(name))


def walk_without_litter(top: str) -> Iterator[tuple[str, list[str], list[str]]]:
    """It neither lists nor enters a `.git`, or a folder that is litter."""
    for folder, folders, files in system.walk(top):
        folders[:] = [name for name in folders if name != ".git" and not is_litter_folder(name)]
        yield folder, folders, files


Layers = tuple[tuple[int, "PathSpec[Any]"], ...]
"""The user's patterns, innermost first, each with the length of the path of the folder that it is relative to."""


@functools.lru_cache(maxsize=64)
def compile_patterns(lines: tuple[str, ...]) -> PathSpec[Any]:
    from pathspec import GitIgnoreSpec

    try:
        return GitIgnoreSpec.from_lines(lines)
    except (ValueError, re.error) as error:
        raise SyncdError(Code.BAD_PATTERN, f"a pattern is not valid ({error})", "correct it") from None


def innermost_word(layers: Layers, inner: str, is_folder: bool) -> bool | None:
    for start, spec in layers:
        if (word := spec.check_file(inner[start:] + "/" * is_folder).include) is not None:
            return word
    return None


class Rules:
    """Paths here are relative to the root."""

    def __init__(
        self,
        placed: Placed,
        patterns: tuple[str, ...],
        git: left_out.Tracked,
        guests: Sequence[str] = (),
        not_taken: Collection[str] = (),
        *,
        obey_user: bool = True,
    ) -> None:
        """`guests` are globs for the state of agents that use the root through an alias.

        `not_taken` are the repository paths that this machine's choice leaves out. No pattern takes one back in.
        """
        self._not_taken = not_taken
        self._guests = _any_of(guests).match if guests else None
        self._placed, self._git, self._obey_user = placed, git, obey_user
        self._agents_own = _any_of(placed.preset.leave_out).match
        self._top: Layers = ((0, compile_patterns(patterns)),) if patterns else ()
        self._layers: dict[str, Layers] = {}

    @functools.cached_property
    def _gits_answer(self) -> tuple[frozenset[str], SyncdError | OSError | None]:
        root = self._placed.root
        if not root.project or not self._placed.is_in_project:
            return frozenset(), None
        try:
            return self._git.under(root.path, root.project), None
        except (SyncdError, OSError) as error:
            return frozenset(), error

    @functools.cached_property
    def tracked(self) -> frozenset[str]:
        """Left to the project's own git, or a switch of branch would spread to other machines."""
        return self._gits_answer[0]

    @property
    def git_failure(self) -> SyncdError | OSError | None:
        """With one, nobody can tell what is tracked."""
        return self._gits_answer[1]

    @functools.cached_property
    def _bundled(self) -> frozenset[str]:
        return left_out.bundled_hashes(Path(self._placed.real)) if self._placed.preset.bundled else frozenset()

    def is_unchanged_bundle(self, local: str) -> bool:
        return bool(self._bundled) and left_out.bundle_hash(Path(local), read_linked) in self._bundled

    def enter(self, outer: Layers | None, inner: str, local: str | None) -> Layers:
        """The patterns in force inside a folder. `local` is None if it is known to have no ignore file."""
        layers = self._top if outer is None else outer
        lines = _read_patterns(os.path.join(local, IGNORE_FILE)) if local and self._obey_user else ()
        return ((len(inner) + 1 if inner else 0, compile_patterns(lines)), *layers) if lines else layers

    def users_word(self, layers: Layers, inner: str, is_folder: bool) -> bool | None:
        """True if the user leaves it out, False if they take it back in, None if they say nothing.

        What the config leaves out stays out, since an ignore file can come from another machine.
        """
        word = innermost_word(layers, inner, is_folder)
        return bool(innermost_word(self._top, inner, is_folder)) if word is False else word

    def leaves_out(self, layers: Layers, inner: str, name: str, is_folder: bool, *, litter: bool = True) -> bool:
        if name[0] == "." and (name == ".git" or TEMP_NAME.fullmatch(name)):
            return True
        if self._not_taken and f"{self._placed.prefix}/{inner}" in self._not_taken:
            return True
        if name == GEMINI_INSTALL and (extension := self._extension(inner.rpartition("/")[0])):
            return not is_from_a_folder(extension) or bool(self.users_word(layers, inner, is_folder))
        if layers and (word := self.users_word(layers, inner, is_folder)) is not None:
            return word
        # Like litter, since a machine without the alias may send it. A skill that happens to have the name is saved.
        if litter and self._guests and self._guests(inner):
            return not _holds(os.path.join(self._placed.real, inner), SKILL_FILE)
        return bool(self._agents_own(inner) or (litter and is_litter(name, is_folder)))

    def marker(self, outer: Layers, inner: str, holds: Callable[[str], bool]) -> str | None:
        """The file that shows a folder to be an extension, a virtual environment, a repository or a backup."""
        extension = self._extension(inner) if holds(GEMINI_INSTALL) else None
        if extension and self.users_word(outer, inner, True) is not False and is_reinstallable(extension):
            return GEMINI_INSTALL
        if holds(SKILL_FILE):
            return None
        if holds(VENV_MARKER) and self.users_word(outer, inner, True) is not False:
            return VENV_MARKER
        is_bare = holds(BARE_MARKER) and left_out.is_bare_repository(os.path.join(self._placed.real, inner))
        if is_bare and self.users_word(outer, inner, True) is not False:
            return BARE_MARKER
        return BACKUP_MARKER if holds(BACKUP_MARKER) else None

    def _extension(self, inner: str) -> Path | None:
        is_one = self._placed.root.preset == "gemini/extensions" and "/" not in inner
        return Path(self._placed.real, inner) if is_one else None

    def is_foreign(self, inner: str, is_saved: Callable[[str], bool]) -> bool:
        """Whether it is in a folder that is left out for what it holds. `is_saved` takes a repository path."""
        for layers, walked, _ in self._way_to(inner, is_folder=True):
            local = os.path.join(self._placed.real, *walked.split("/"))
            if self.marker(layers, walked, functools.partial(_holds, local)):
                return True
            is_skill = self._bundled and _holds(local, SKILL_FILE)
            if is_skill and not is_saved(f"{self._placed.prefix}/{walked}") and self.is_unchanged_bundle(local):
                return True
        return False

    def is_agents_own(self, inner: str) -> bool:
        names = inner.split("/")
        return any(self._agents_own("/".join(names[:end])) for end in range(1, len(names) + 1))

    def covers(self, inner: str, *, is_folder: bool = False, litter: bool = True) -> bool:
        """Whether a path is syncd's to save and to write."""
        return not self.is_tracked(inner) and self.reaches(inner, is_folder=is_folder, litter=litter)

    def is_ignored(self, inner: str, *, is_folder: bool) -> bool:
        """Whether it is left out by the user's wish."""
        return any(self.users_word(*step) for step in self._way_to(inner, is_folder))

    def is_tracked(self, inner: str) -> bool:
        return bool(self.tracked) and not self.tracked.isdisjoint((inner, *parents(inner)))

    def reaches(self, inner: str, *, is_folder: bool = False, litter: bool = True) -> bool:
        """Whether no rule leaves a path out."""
        return self._placed.prefix not in self._not_taken and not any(
            self.leaves_out(layers, walked, walked.rpartition("/")[2], as_folder, litter=litter)
            for layers, walked, as_folder in self._way_to(inner, is_folder)
        )

    def _way_to(self, inner: str, is_folder: bool) -> Iterator[tuple[Layers, str, bool]]:
        """Each step down to a path: the patterns in force, the path so far, and whether that is a folder."""
        layers, walked, names = None, "", inner.split("/") if inner else []
        for index, name in enumerate(names):
            if walked not in self._layers:
                self._layers[walked] = self.enter(layers, walked, os.path.join(self._placed.real, *names[:index]))
            layers = self._layers[walked]
            walked = f"{walked}/{name}" if walked else name
            yield layers, walked, is_folder or index < len(names) - 1


def _holds(folder: str, name: str) -> bool:
    return os.path.lexists(os.path.join(folder, name))


def _read_patterns(path: str) -> tuple[str, ...]:
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        if system.has_stub(path):
            raise OSError(errno.EDEADLK, os.strerror(errno.EDEADLK), path) from None  # as a newer macOS says it
        return ()
    if not stat.S_ISREG(status.st_mode):
        return ()
    if status.st_size > _MAX_IGNORE_BYTES:
        raise SyncdError(Code.BAD_PATTERN, f"its {IGNORE_FILE} is larger than 1 MB", "shorten that file")
    try:
        return tuple(nfc(decode_settings(Path(path).read_bytes())).splitlines())
    except UnicodeDecodeError:
        raise SyncdError(Code.BAD_PATTERN, f"its {IGNORE_FILE} is not UTF-8", "save that file as UTF-8") from None
