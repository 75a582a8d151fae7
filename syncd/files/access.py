"""Finds roots that cannot be written. An agent whose memory is read-only remembers nothing, and says nothing."""

from __future__ import annotations

import contextlib
import itertools
import os
import shlex
import stat
from collections.abc import Iterator

from syncd.codes import Code
from syncd.errors import remedy_for_unwritable
from syncd.files.layout import Placed
from syncd.model import Kind, Problem

_MOST_CHECKED = 500


def unwritable(placed: Placed) -> Problem | None:
    """Only asks the system, and writes nothing. A root that is missing is another problem, and not this one."""
    for local in itertools.islice(_written_to(placed), _MOST_CHECKED):
        if remedy := _remedy(local):
            what = "it" if local == placed.real else os.path.basename(local)
            loss = "its agent cannot remember" if placed.root.kind is Kind.MEMORY else "changes cannot arrive"
            return Problem(placed.prefix, Code.NOT_WRITABLE, f"{what} is not writable, so {loss}", remedy)
    return None


def _written_to(placed: Placed) -> Iterator[str]:
    yield placed.real
    if placed.root.kind is Kind.MEMORY:
        with contextlib.suppress(OSError), os.scandir(placed.real) as listing:
            for item in listing:
                if not item.name.startswith(".") and (item.name.endswith(".md") or item.is_dir()):
                    yield item.path


def _remedy(local: str) -> str | None:
    try:
        status = os.stat(local)
    except OSError:
        return None
    needed = os.W_OK | (os.X_OK if stat.S_ISDIR(status.st_mode) else 0)
    # The superuser may write anywhere, but the agent may not be running as the superuser.
    if os.access(local, needed) and status.st_mode & 0o222:
        return None
    if hasattr(os, "statvfs"):
        if os.statvfs(local).f_flag & os.ST_RDONLY:
            return remedy_for_unwritable(local)
        if os.geteuid() not in (0, status.st_uid):
            return f'it belongs to another user; run `sudo chown -R "$USER" {shlex.quote(local)}`'
    return f"run `chmod u+{'wx' if needed & os.X_OK else 'w'} {shlex.quote(local)}`"
