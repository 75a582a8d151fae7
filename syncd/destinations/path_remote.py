"""A git remote or mirror at a path. It is on this machine's own disks, so asking is not all that syncd can do."""

from __future__ import annotations

import contextlib
import os
import time
from pathlib import Path

from syncd import durable
from syncd.destinations.base import Overtaken
from syncd.destinations.remote import GitRemote
from syncd.store import audit
from syncd.store.repository import MAIN, Repository

_STALE_LOCK_SECONDS = 3


class PathRemote(GitRemote):
    def push(self, commit: str) -> None:
        try:
            super().push(commit)
        except Overtaken:
            if not self._clear_stale_locks():
                raise
            super().push(commit)
        self._make_main_default()

    def _clear_stale_locks(self) -> bool:
        """Here git is our own child and dies with us. A live git holds these locks for milliseconds."""
        found = {path: _identity(path) for name in (MAIN, "HEAD") if (path := Path(self._url, name + ".lock")).exists()}
        deadline = time.monotonic() + _STALE_LOCK_SECONDS
        while found and time.monotonic() < deadline:
            time.sleep(0.05)
            found = {path: identity for path, identity in found.items() if identity and _identity(path) == identity}
        for path in found:
            path.unlink(missing_ok=True)
        return bool(found)

    def _make_main_default(self) -> None:
        """So that a plain clone checks out the files. On a server only its owner can do this."""
        head, wanted = Path(self._url, "HEAD"), f"ref: {MAIN}\n".encode()
        with contextlib.suppress(OSError):
            if head.parent.name != ".git" and head.read_bytes() != wanted:
                durable.write(head, wanted, 0o666)

    def confirm(self, commit: str) -> str:
        head = super().confirm(commit)
        if os.path.isdir(os.path.join(self._url, "objects")):
            with Repository(Path(self._url), self._local.env) as there:
                audit.check_files(there, commit, self._context.known.files)
        return head


def _identity(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_ctime_ns
