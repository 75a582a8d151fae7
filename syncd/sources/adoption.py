"""Reads what `npx skills` and `gh skill` have installed, and finds the version of the source that they took."""

from __future__ import annotations

import hashlib
import unicodedata
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from syncd.hosts.agent_files import json_field
from syncd.roots.library import Library
from syncd.sources.layouts import Offered, folder_name
from syncd.sources.upstream import File, Upstream
from syncd.store.commits import tree_of
from syncd.store.trees import Trees

_COLLATION = " _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$0123456789abcdefghijklmnopqrstuvwxyz"
"""The order of JavaScript's `localeCompare`."""
_MOST_HASHED = 100


class Installation(NamedTuple):
    name: str
    url: str
    ref: str
    path: str | None
    """Its folder in the source, if the lock file says."""
    digest: str


def installations(library: Library) -> Iterator[Installation]:
    """The lock files are only ever read."""
    for lock in library.lock_files:
        skills = json_field(lock, "skills")
        for name, entry in skills.items() if isinstance(skills, dict) else ():
            text = (
                {key: value for key, value in entry.items() if isinstance(value, str)}
                if isinstance(entry, dict)
                else {}
            )
            short = f"https://github.com/{text.get('source')}.git" if text.get("sourceType") == "github" else ""
            if (url := text.get("sourceUrl") or short) and text.get("sourceType") != "well-known":
                path = text["skillPath"].removesuffix("SKILL.md").strip("/") if "skillPath" in text else None
                ref = text.get("pinnedRef") or text.get("ref", "")
                yield Installation(folder_name(name), url, ref, path, text.get("skillFolderHash", ""))


def installed_version(upstream: Upstream, commit: str, found: Offered, installed: Installation) -> Offered | None:
    """None if no commit has the lock file's hash. No guess is made: a wrong base would take an edit for an old line."""
    trees, folder = Trees(upstream.copy), found.path if installed.path is None else installed.path
    for number, each in enumerate(upstream.versions_of(folder, commit)):
        top = tree_of(upstream.copy, each)
        entry = trees.get(top, folder) if folder else None
        if not (tree := entry.sha if entry else None if folder else top) or (entry and entry.is_file):
            continue
        may_be_hashed = len(installed.digest) == 64 and number < _MOST_HASHED
        if tree == installed.digest or may_be_hashed:
            files = upstream.files(tree)
            if tree == installed.digest or _digest(upstream, files) == installed.digest:
                return found._replace(files=files)
    return None


def _digest(upstream: Upstream, files: Mapping[str, File]) -> str:
    def order(path: str) -> tuple[list[int], str, list[bool]]:
        """By the letters, then their accents, then their case."""
        spelt = unicodedata.normalize("NFD", path)
        letters = [char for char in spelt.lower() if not unicodedata.combining(char)]
        places = [_COLLATION.index(char) if char in _COLLATION else 100 + ord(char) for char in letters]
        return places, spelt.lower(), [char.isupper() for char in spelt]

    paths = [path for path, file in files.items() if file.entry.is_file and "node_modules" not in path.split("/")[:-1]]
    blobs, digest = upstream.read([files[path] for path in paths]), hashlib.sha256()
    for path in sorted(paths, key=order):
        digest.update(path.encode("utf-8", "surrogateescape") + blobs[files[path].entry.sha])
    return digest.hexdigest()
