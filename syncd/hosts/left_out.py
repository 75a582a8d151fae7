"""Files in a known folder that are someone else's to keep: the project's git, an agent's installer, or a backup."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from syncd import git
from syncd.codes import Code
from syncd.errors import SyncdError
from syncd.hosts.checkouts import has_broken_head, list_tracked, names_in
from syncd.hosts.presets import IN_PROJECT
from syncd.model import BACKUP_IGNORE, BACKUP_MARKER, is_within
from syncd.system import system
from syncd.text import nfc

_KNOWN = [preset.path for preset in IN_PROJECT.values()]
_IN_A_BACKUP = rf"{BACKUP_MARKER}|\.gitignore|.*\.(git|new|damaged-.*)|tmp_syncd_.*"
_IN_A_REPOSITORY = (
    r"([A-Z_]*HEAD|config|packed-refs|shallow|index|gc\.(pid|log))(\.lock|\.new)?|description|git-daemon-export-ok"
    r"|branches|hooks|info|lfs|logs|objects|refs|reftable|worktrees|tmp_.*|COMMIT_EDITMSG|modules|rr-cache"
)
_HEAD = re.compile(rb"ref:\s*refs/|[0-9a-f]{40}")


def tracked_files(path: Path, env: Mapping[str, str]) -> frozenset[str]:
    """What a project's git tracks at or under a path, relative to it. A tracked file that is the path is ``""``."""
    folder, name = (path, ".") if path.is_dir() else (path.parent, path.name)
    if not folder.is_dir():
        return frozenset()
    return frozenset(each if name == "." else "" for each in _listed(folder, [name], env))


class Tracked:
    """Asks each work tree's git once for all its known folders, and so serves one scan."""

    def __init__(self, env: Mapping[str, str]) -> None:
        self._env, self._listings = env, dict[Path, list[str]]()

    def under(self, path: Path, top: Path) -> frozenset[str]:
        """As `tracked_files`, for a path in the work tree `top`."""
        inner = path.relative_to(top).as_posix()
        way = [each for each in (path, *path.parents) if top in each.parents]
        if inner not in _KNOWN or any(system.is_link(each) or os.path.lexists(each / ".git") for each in way):
            return tracked_files(path, self._env)
        if not os.path.isdir(path.parent):
            return frozenset()
        if top not in self._listings:
            self._listings[top] = _listed(top, _KNOWN, self._env)
        return frozenset(each[len(inner) + 1 :] for each in self._listings[top] if is_within(each, inner))


def _listed(folder: Path, names: Sequence[str], env: Mapping[str, str]) -> list[str]:
    listed = list_tracked(folder, names, env)
    if listed.code and ("not a git repository" not in listed.err or has_broken_head(folder)):
        message = f"its project's git does not say what it tracks ({' '.join(listed.err.split())})"
        refusal = git.refusal(listed.err)
        remedy = refusal.problem.remedy if refusal else "mend that, until `git status` works there"
        raise SyncdError(Code.UNREADABLE, message, remedy)
    return [nfc(each) for each in listed.out.decode("utf-8", "surrogateescape").split("\0") if each]


def is_backups_ignore_file(local: str) -> bool:
    """Whether a `.gitignore` is the one that syncd puts beside a backup, with nothing added."""
    if not os.path.exists(os.path.join(os.path.dirname(local), "syncd", BACKUP_MARKER)) or not os.path.isfile(local):
        return False
    return os.path.getsize(local) == len(BACKUP_IGNORE) and Path(local).read_bytes() == BACKUP_IGNORE


def is_bare_repository(folder: str | Path) -> bool:
    """By git's own test, and its config too. The names alone could be anybody's."""
    head, config = Path(folder, "HEAD"), Path(folder, "config")
    folders = (Path(folder, "objects"), Path(folder, "refs"))
    if not all(map(os.path.isfile, (head, config))) or not all(map(os.path.isdir, folders)):
        return False
    try:
        with open(head, "rb") as first, open(config, "rb") as second:
            return bool(_HEAD.match(first.read(256))) and b"repositoryformatversion" in second.read(65536).lower()
    except OSError:  # the scan reports what cannot be read
        return False


def strays_in(destination: str) -> list[str]:
    """The names at the top of a backup or a git remote that neither syncd nor git has put there."""
    names = names_in(Path(destination))
    known = r"\.git" if ".git" in names else _IN_A_REPOSITORY if "objects" in names else _IN_A_BACKUP
    return [name for name in names if not re.fullmatch(known, name)]


def bundled_hashes(skills: Path) -> frozenset[str]:
    """The hashes in Hermes's manifest, whose lines are `name:md5`."""
    try:
        lines = (skills / ".bundled_manifest").read_text("utf-8", "replace").splitlines()
    except OSError:
        return frozenset()
    return frozenset(line.rpartition(":")[2].strip() for line in lines if ":" in line)


def bundle_hash(skill: Path, read: Callable[[Path], bytes]) -> str | None:
    """As Hermes computes it: each file's relative path, then its bytes, in order of path, less `__pycache__`."""
    digest = hashlib.md5(usedforsecurity=False)
    try:
        for path in sorted(skill.rglob("*")):
            if path.is_file() and "__pycache__" not in path.relative_to(skill).parts:
                if path.stat().st_size > 50_000_000:
                    return None
                digest.update(str(path.relative_to(skill)).encode("utf-8", "surrogateescape") + read(path))
    except OSError:
        return None
    return digest.hexdigest()
