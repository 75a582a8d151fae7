"""Finds what the gate should judge on disk."""

from __future__ import annotations

import errno
import os
import stat
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from syncd.checks.policy import CONFIG_NAMES, Policy, parse_policy
from syncd.checks.skill import is_skill_file
from syncd.codes import Code
from syncd.errors import SyncdError
from syncd.files.reading import read_linked
from syncd.system import system
from syncd.validate.judge import MOST_BYTES, Selection, owner, skills_by_folder

_SKIPPED = frozenset((".git", "node_modules", "__pycache__", ".venv", ".tox", ".trash"))


@dataclass(frozen=True)
class Disk:
    """Paths are absolute, so that a skill's folder has a name even when the argument was `.`."""

    top: str
    """The folder from which the config file's patterns start, ending in `/`."""
    here: str

    def read(self, path: str) -> bytes:
        status = os.stat(path)
        if stat.S_ISDIR(status.st_mode):
            os.scandir(path).close()  # a folder is selected only when listing it failed: this raises the cause
        if not stat.S_ISREG(status.st_mode):
            raise OSError(errno.EINVAL, "not a regular file")
        return read_linked(path, MOST_BYTES if status.st_size > MOST_BYTES else -1)

    def exists(self, path: str) -> bool:
        return os.path.exists(path)

    def is_executable(self, path: str) -> bool:
        return not system.has_executable_bit or bool(os.stat(path).st_mode & stat.S_IXUSR)

    def is_link(self, path: str) -> bool:
        return system.is_link(path)

    def shown(self, path: str) -> str:
        return path.removeprefix(self.here)

    def relative(self, path: str) -> str:
        return path.removeprefix(self.top)


def read_policy(path: Path) -> Policy:
    shown = Disk("", _prefix(Path.cwd())).shown(path.absolute().as_posix())
    return parse_policy(Disk("", "").read(str(path)), shown)


def select_paths(arguments: Sequence[str], policy: Policy | None = None) -> Iterator[Selection]:
    """A folder stands for every skill in it, and a file for itself and the skill that holds it."""
    find_top, skill_in = cache(_find_top), cache(_skill_in)
    groups: dict[Path | None, list[Path]] = defaultdict(list)
    for argument in arguments:
        path = Path(os.path.abspath(argument))
        if not os.path.lexists(path):
            raise SyncdError(Code.NO_SUCH_PATH, "there is no such file or folder", "check the path", argument)
        groups[find_top(path if path.is_dir() else path.parent)].append(path)
    for top, paths in groups.items():
        config = _config_in(top) if top else None
        rules = policy or (read_policy(config) if config else Policy())
        disk = Disk(_prefix(top or Path.cwd()), _prefix(Path.cwd()))
        skills: set[str] = set()
        scanned: set[str] = set()
        for given in paths:
            path = top / given.relative_to(top) if top else given  # on Windows, equal paths can differ in case
            is_folder = path.is_dir()
            files, unreadable = _walk(path.as_posix(), disk, rules) if is_folder else ([], [])
            inside = skills_by_folder(files)
            above = () if inside else (path, *path.parents) if is_folder else path.parents
            around = skills_by_folder(filter(None, (skill_in(f) for f in above if not top or f.is_relative_to(top))))
            if holder := owner(path.as_posix() + "/", around):
                skills.add(holder)
            skills.update(inside.values())
            # A folder without skills, such as one of memory, can have been named only for its secrets.
            scanned.update(file for file in files if not inside or owner(file, inside))
            scanned.update(unreadable)
            if not is_folder and path.exists():
                scanned.add(path.as_posix())
        yield Selection(disk, rules, skills, scanned)


def _prefix(folder: Path) -> str:
    return folder.as_posix().rstrip("/") + "/"


def _config_in(folder: Path) -> Path | None:
    return next((folder / name for name in CONFIG_NAMES if os.path.lexists(folder / name)), None)


def _find_top(start: Path) -> Path | None:
    """The nearest folder that has a config file or is the top of a repository."""
    return next((f for f in (start, *start.parents) if _config_in(f) or os.path.lexists(f / ".git")), None)


def _skill_in(folder: Path) -> str | None:
    try:
        return min((_prefix(folder) + name for name in os.listdir(folder) if is_skill_file(name)), default=None)
    except OSError:
        return None


def _walk(start: str, disk: Disk, policy: Policy) -> tuple[list[str], list[str]]:
    """The files under a folder, and the folders that could not be listed."""
    files: list[str] = []
    unreadable: list[str] = []
    links: list[str] = []
    folders = [start]
    real_start, followed = system.real_path(start), set()
    while folders or links:
        if not folders:
            # Installers link whole skills into place. Any other link could lead anywhere, and is left alone.
            link = links.pop()
            real = system.real_path(link)
            if real not in followed and not Path(real).is_relative_to(real_start) and _skill_in(Path(link)):
                followed.add(real)
                folders.append(link)
            continue
        folder = folders.pop()
        try:
            entries = list(os.scandir(folder))
        except OSError:
            unreadable.append(folder)
            continue
        if folder != start and any(entry.name == "pyvenv.cfg" for entry in entries):
            continue
        for entry in entries:
            path = f"{folder.rstrip('/')}/{entry.name}"
            if entry.name in _SKIPPED:
                continue
            if system.is_folder(entry):
                if not policy.excludes(disk.relative(path) + "/"):
                    folders.append(path)
            elif entry.is_file(follow_symlinks=False) or is_skill_file(entry.name):
                files.append(path)
            elif system.is_link(entry):
                links.append(path)
    return files, unreadable
