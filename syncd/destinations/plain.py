"""Reads a destination's location, and opens it without encryption."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from pathlib import Path

from syncd.codes import Code
from syncd.destinations.base import Context, Destination
from syncd.destinations.urls import as_path
from syncd.errors import SyncdError
from syncd.model import Role
from syncd.places import Places
from syncd.store.repository import Repository


def open_plain(context: Context) -> Destination:
    if context.address.role is Role.FOLDER:
        from syncd.destinations.folder import BackupFolder

        return BackupFolder(context)
    from syncd.destinations.path_remote import PathRemote
    from syncd.destinations.remote import GitRemote

    if os.path.isabs(path := as_path(context.address.location)):
        return PathRemote(context._replace(address=replace(context.address, location=path)))
    return GitRemote(context)


def location_of(text: str, places: Places) -> str:
    """A URL as it is, or a local path made absolute. Like git, this takes `host:path` for SSH."""
    if not text.strip() or text.startswith("-") or not text.isprintable():
        raise SyncdError(Code.BAD_LOCATION, f"{text!r} is not a git URL or a path", "give a URL or a path")
    text = as_path(text)
    return text if re.match(r"[^/\\]{2,}:", text) else str(places.expand(text))


def create_if_absent(location: str, places: Places) -> None:
    """Makes a bare repository at a local path that is absent or empty, or that an earlier try left unfinished."""
    if not os.path.isabs(location):
        return
    path = Path(location)
    repository = Repository(path, places.env)
    if repository.exists() or (path / ".git").exists():
        return
    names = set(os.listdir(path)) if path.exists() else set()
    if any(name not in ("objects", "refs", "config") and not name.startswith("tmp_syncd_") for name in names):
        remedy = "give an empty folder or a bare repository; for a backup folder use `--backup-root` or `--folder`"
        raise SyncdError(Code.NOT_A_REPOSITORY, "this folder holds files and is not a git repository", remedy, location)
    repository.create()


def is_unmounted(location: str) -> bool:
    """Whether a local destination is gone. An unmounted disk may leave its empty mount point behind."""
    try:
        return os.path.isabs(location) and not os.listdir(location)
    except OSError:
        return True
