"""Files in a known folder that are someone else's to keep: the project's git, an agent's installer, or a backup."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path

from syncd.codes import Code
from syncd.errors import SyncdError
from syncd.hosts.checkouts import has_broken_head, list_tracked, names_in
from syncd.model import BACKUP_IGNORE, BACKUP_MARKER
from syncd.text import nfc

_IN_A_BACKUP = rf"{BACKUP_MARKER}|\.gitignore|.*\.(git|new|damaged-.*)|tmp_syncd_.*"
_IN_A_REPOSITORY = (
    r"([A-Z_]*HEAD|config|packed-refs|shallow|index|gc\.(pid|log))(\.lock|\.new)?|description|git-daemon-export-ok"
    r"|branches|hooks|info|lfs|logs|objects|refs|reftable|worktrees|tmp_.*"
)


def tracked_files(path: Path, env: Mapping[str, str]) -> frozenset[str]:
    """What a project's git tracks at or under a path, relative to it. A tracked file that is the path is ``""``."""
    folder, name = (path, ".") if path.is_dir() else (path.parent, path.name)
    if not folder.is_dir():
        return frozenset()
    listed = list_tracked(folder, name, env)
    if listed.code and ("not a git repository" not in listed.err or has_broken_head(folder)):
        message = f"its project's git does not say what it tracks ({' '.join(listed.err.split())})"
        raise SyncdError(Code.UNREADABLE, message, "mend that, until `git status` works there")
    names = filter(None, listed.out.decode("utf-8", "surrogateescape").split("\0"))
    return frozenset(nfc(each) if name == "." else "" for each in names)


def is_backups_ignore_file(local: str) -> bool:
    """Whether a `.gitignore` is the one that syncd puts beside a backup, with nothing added."""
    if not os.path.exists(os.path.join(os.path.dirname(local), "syncd", BACKUP_MARKER)) or not os.path.isfile(local):
        return False
    return os.path.getsize(local) == len(BACKUP_IGNORE) and Path(local).read_bytes() == BACKUP_IGNORE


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
