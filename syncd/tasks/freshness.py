"""Lets `task start` tell, without loading the config or the store, that there is nothing to wait for."""

from __future__ import annotations

import contextlib
import time
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict

from syncd.places import Places
from syncd.state.file import PULLED, Cache, Stamp

if TYPE_CHECKING:
    from syncd.workspace import Workspace

_FRESH_SECONDS = 40
"""A little more than the daemon's slowest poll."""
_FOLDERS = 50


class _Known(TypedDict, total=False):
    folders: list[str]
    remote: str | None
    """The folder of this machine's notes about it."""
    local: str | None
    """The remote itself, if it is on a disk that cannot keep a hook waiting."""


def is_fresh(places: Places, cwd: str, *, for_session: bool = False) -> bool:
    """Whether this folder's project was looked for before, and the remote was heard from just now.

    A new session may have only one prompt, so for that a remote must be one that can be asked outright.
    """
    known = _read(places)
    if cwd not in known.get("folders", ()):
        return False
    if not (remote := known.get("remote")):
        return True
    if for_session and not known.get("local"):
        return False
    heard = Stamp(Path(remote, PULLED)).read()
    # A remote on a local disk can be asked outright.
    moved = Stamp(Path(local, "refs/heads/main")).read() if (local := known.get("local")) else 0
    return 0 <= time.time() - heard < _FRESH_SECONDS and moved <= heard


def remember(workspace: Workspace, cwd: str) -> None:
    """Writes only when something is new. Of two that race one may be lost, which costs that folder one wait."""
    file, remote = _file(workspace.places), workspace.config.remote
    folders = _read(workspace.places).get("folders", [])
    with contextlib.suppress(OSError):
        file.update(
            folders=folders if cwd in folders else [*folders[1 - _FOLDERS :], cwd],
            remote=remote and str(workspace.folder_for(remote)),
            local=remote.location if remote and workspace.disks.is_near(remote.location) else None,
        )


def _file(places: Places) -> Cache[_Known]:
    return Cache(places.data / "state" / "freshness", _Known)


def _read(places: Places) -> _Known:
    """The types are checked by hand, since a hook cannot wait for msgspec to load."""
    known = _file(places).read()
    are_paths = all(isinstance(path, str | None) for path in (known.get("remote"), known.get("local")))
    return known if are_paths and isinstance(known.get("folders"), list) else {}
