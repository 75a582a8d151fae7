"""This machine's identity, kept in the data folder."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path

from syncd.model import Machine
from syncd.state.file import TwinNotebook
from syncd.text import slug


def host_name() -> str:
    name = os.uname().nodename if hasattr(os, "uname") else os.environ.get("COMPUTERNAME", "")
    return name.partition(".")[0] or "machine"


def identify(data: Path, name: str | None, *, create: bool) -> Machine:
    """A data folder that was copied gets a new id: two machines with one id would overwrite each other's copies."""
    notebook = TwinNotebook(data / "machine")
    known = notebook.read()
    here = _surroundings(data, known)
    if "id" not in known or _was_copied(known, here):
        identity = os.urandom(8).hex()
        known = {"id": identity, "folder": f"{slug(name or host_name())}-{identity[:6]}", "name": host_name()}
    if create:
        notebook.update(**(known | here))
    return Machine(known["id"], name or known["name"], known["folder"])


def _surroundings(data: Path, known: dict[str, object]) -> dict[str, object]:
    """What cannot be read just now has not changed: a new id would cost the base."""
    system, inode = known.get("system"), known.get("inode")
    with contextlib.suppress(OSError):
        inode = data.stat().st_ino
    try:
        system = Path("/etc/machine-id").read_text("ascii", "replace").strip()
    except OSError as error:
        system = None if isinstance(error, FileNotFoundError) else system
    return {"system": system, "inode": inode, "path": str(data), "host": host_name()}


def _was_copied(known: dict[str, object], here: dict[str, object]) -> bool:
    """Host names change with the network, and some disks renumber their files, so neither decides alone."""
    changed = {key for key in here if known.get(key) != here[key]}
    return "system" in changed or ("inode" in changed and len(changed) > 1)
