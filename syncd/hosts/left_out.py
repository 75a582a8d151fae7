"""Files in a known folder that are someone else's to keep: the project's git, or the agent's own installer."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from pathlib import Path

from syncd import git
from syncd.text import nfc


def tracked_files(path: Path, env: Mapping[str, str]) -> frozenset[str]:
    """What a project's git tracks at or under a path, relative to it. A tracked file that is the path is ``""``."""
    folder, name = (path, ".") if path.is_dir() else (path.parent, path.name)
    if not folder.is_dir():
        return frozenset()
    listed = git.run(
        "-c", "core.fsmonitor=false", "--literal-pathspecs", "ls-files", "-z", "--", name, env=env, cwd=folder
    )
    names = filter(None, listed.out.decode("utf-8", "surrogateescape").split("\0"))
    return frozenset(nfc(each) if name == "." else "" for each in names)


def bundled_hashes(skills: Path) -> frozenset[str]:
    """The hashes in Hermes's manifest, whose lines are `name:md5`."""
    try:
        lines = (skills / ".bundled_manifest").read_text("utf-8", "replace").splitlines()
    except OSError:
        return frozenset()
    return frozenset(line.rpartition(":")[2].strip() for line in lines if ":" in line)


def bundle_hash(skill: Path) -> str | None:
    """As Hermes computes it: each file's relative path, then its bytes, in order of path."""
    digest = hashlib.md5(usedforsecurity=False)
    try:
        for path in sorted(skill.rglob("*")):
            if path.is_file():
                if path.stat().st_size > 50_000_000:
                    return None
                digest.update(str(path.relative_to(skill)).encode("utf-8", "surrogateescape") + path.read_bytes())
    except OSError:
        return None
    return digest.hexdigest()
