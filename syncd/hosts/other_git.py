"""Asks a git that is not syncd's what it knows of files in a root. Nothing here changes it, or runs anything of its."""

from __future__ import annotations

import contextlib
import hashlib
import os
import time
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from msgspec import Struct

from syncd import git
from syncd.codes import Code
from syncd.errors import SyncdError
from syncd.hosts.checkouts import Checkout, checkout_at, names_in
from syncd.text import nfc

_PATIENCE_SECONDS = 10
_STALE_NS = 600 * 10**9
_OPTIONS = ("-c", "core.fsmonitor=false", "-c", f"core.hooksPath={os.devnull}", "--literal-pathspecs")
_OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}


class Checkouts:
    """Finds the work tree around a real path. Unlike a project, it may be the home folder."""

    def __init__(self) -> None:
        self._found: dict[str, Checkout | None] = {}

    def around(self, real: str) -> Checkout | None:
        if real not in self._found:
            here = checkout_at(Path(real)) if os.path.lexists(os.path.join(real, ".git")) else None
            parent = os.path.dirname(real)
            self._found[real] = here or (self.around(parent) if parent != real else None)
        return self._found[real]


def name_in(checkout: Checkout, real: str) -> str:
    """Empty for the top of the work tree."""
    return real[len(str(checkout.path)) :].strip(os.sep).replace(os.sep, "/")


class OtherGit(Struct, frozen=True):
    """It uses plumbing alone, which applies no filter. A question that git cannot answer raises SyncdError."""

    checkout: Checkout
    under: str
    """The file or folder that is asked about, as `name_in` gives it."""
    env: Mapping[str, str]

    def index(self) -> dict[str, str]:
        """The blob id of each file that git means to be on the disk: no submodule, and none left out as sparse."""
        listed = self._run("ls-files", "-z", "-s", "-t", *self._paths).split(b"\0")
        rows = (_name(row).split("\t", 1) for row in listed if row and not row.startswith((b"S", b"H 160000")))
        return {name: facts.split()[2] for facts, name in rows}

    def versions(self, *, of_head: bool = False) -> dict[str, set[str]]:
        """The blob ids that each file has had, in HEAD's history or in that of every ref, stash and reflog."""
        tips = ("--ignore-missing", "HEAD") if of_head else ("--all", "--reflog")
        commits = self._run("rev-list", "--full-history", *tips, *self._paths)
        options = ("--stdin", "-z", "-r", "-m", "--root", "--no-commit-id", "--no-renames", "--no-abbrev")
        fields = self._run("diff-tree", *options, *self._paths, stdin=commits).split(b"\0") if commits else []
        found: dict[str, set[str]] = {}
        for facts, name in zip(fields[::2], fields[1::2], strict=False):
            found.setdefault(_name(name), set()).update(facts.decode().split()[2:4])
        return found

    def was_busy_since(self, moment_ns: int) -> bool:
        """Whether git is at work, or has been. It changes the files first and its index last."""
        if os.path.lexists(self.checkout.git_dir / "index.lock"):
            return True
        return _written(self.checkout.git_dir / "index") >= moment_ns

    def stale_lock(self) -> Path | None:
        """The index's lock, if it is so old that the git which took it has most likely died."""
        lock = self.checkout.git_dir / "index.lock"
        return lock if 0 < _written(lock) < time.time_ns() - _STALE_NS else None

    def may_have_written(self, real: str) -> bool:
        """A file that is newer than the index is someone else's work, unless git has yet to finish."""
        git_dir = self.checkout.git_dir
        return _written(real) <= _written(git_dir / "index") or os.path.lexists(git_dir / "index.lock")

    def stored(self, ids: Collection[str]) -> set[str]:
        """Those of the ids that git has a blob for."""
        rows = self._run("cat-file", "--batch-check", stdin="\n".join(ids).encode()).decode() if ids else ""
        return {row.split()[0] for row in rows.splitlines() if " blob " in row}

    def reachable(self) -> set[str]:
        """The id of every object in the index, or in the history of a ref, stash or reflog."""
        tips = ("--all", "--reflog", "--indexed-objects")
        return set(
            self._run("rev-list", "--objects", "--no-object-names", "--missing=allow-any", *tips).decode().split()
        )

    def tracks_any(self) -> bool:
        """Searches the index's bytes where it can, since a backup with no change has no time to start git."""
        git_dir = self.checkout.git_dir
        with contextlib.suppress(OSError, SyncdError):
            for name in ("index", *(name for name in names_in(git_dir) if name.startswith("sharedindex."))):
                data = (git_dir / name).read_bytes()
                if not self.under:
                    return any(data[8:12])
                if data[4:8] == b"\0\0\0\4":  # this version abbreviates its names
                    return bool(self.index())
                if _lists(data, os.fsencode(self.under)):
                    return True
        return False

    @property
    def _paths(self) -> tuple[str, str]:
        return "--", self.under or "."

    def _run(self, *args: str, stdin: bytes | None = None) -> bytes:
        top, env = self.checkout.path, {**self.env, **_OFFLINE}
        place = ("--git-dir", str(self.checkout.git_dir), "--work-tree", str(top))
        result = git.run(*place, *_OPTIONS, *args, env=env, cwd=top, stdin=stdin, patience=_PATIENCE_SECONDS)
        if result.code != 0:
            raise SyncdError(Code.GIT_FAILED, result.err, "")
        return result.out


def blob_ids(data: bytes) -> Iterator[str]:
    """The ids that a git may have for a file: by either hash, and with its line ends converted or not."""
    for content in {data, data.replace(b"\r\n", b"\n")}:
        for kind in ("sha1", "sha256"):
            yield hashlib.new(kind, b"blob %d\0%b" % (len(content), content), usedforsecurity=False).hexdigest()


def _lists(index: bytes, name: bytes) -> bool:
    """An entry's name ends with a zero, and has its length in the two bytes before it."""
    start = 12
    while (start := index.find(name, start + 1)) > 0:
        end, after = index.find(b"\0", start), start + len(name)
        if index[after : after + 1] in b"/\0" and int.from_bytes(index[start - 2 : start]) & 0xFFF == end - start:
            return True
    return False


def _name(raw: bytes) -> str:
    return nfc(raw.decode("utf-8", "surrogateescape"))


def _written(path: str | Path) -> int:
    try:
        return os.lstat(path).st_mtime_ns
    except OSError:
        return 0
