"""Symbolic links. One that stays among the roots is stored as a relative path in the repository's own layout."""

from __future__ import annotations

import contextlib
import functools
import itertools
import os
import posixpath
import re
from collections.abc import Callable
from pathlib import Path

from syncd import durable
from syncd.checks.paths import unsafe_because
from syncd.files.layout import Layout, folders_above
from syncd.system import NoLinks, system
from syncd.text import nfc

# `..` only at the start: after another link it could lead anywhere.
_PLAIN = re.compile(r"(?:\.\.?/)*(?:\.\.?|(?!\.\.?(?:/|$))[^/]+(?:/(?!\.\.?(?:/|$))[^/]+)*)?/?", re.DOTALL)


def first_hop(local: str, real_folder: Callable[[str], str] | None = None) -> str:
    """Where a link points, with every link on the way resolved but the last."""
    target = os.path.join(os.path.dirname(local), system.read_link(local).rstrip("/") or "/")
    return system.real_place(target, real_folder)


@functools.lru_cache(maxsize=4096)
def target_of(path: str, stored: str) -> str | None:
    """The repository path that a stored link names, if it is in plain form and stays in the repository."""
    if not stored or len(stored) > 4096 or not _PLAIN.fullmatch(stored) or stored.startswith("/"):
        return None
    target = nfc(posixpath.normpath(posixpath.join(posixpath.dirname(path), stored)))
    return None if unsafe_because(target) else target


def stored_form(path: str, target: str, written: str) -> bytes:
    """A link keeps its own spelling where that means the same in the repository."""
    if target_of(path, written) != target:
        written = _relative(target, path.rpartition("/")[0])
    return written.encode("utf-8", "surrogateescape")


def _relative(target: str, folder: str) -> str:
    """Like `relpath` for paths in normal form, at a tenth of its cost."""
    down, up = target.split("/"), folder.split("/") if folder else []
    shared = sum(itertools.takewhile(bool, map(str.__eq__, down, up)))
    return "/".join([".."] * (len(up) - shared) + down[shared:]) or "."


def local_form(path: str, stored: bytes, local: str, layout: Layout) -> str | None:
    """What a stored link says on this disk, or None if it leads to no root that is here."""
    written = stored.decode("utf-8", "surrogateescape")
    target = target_of(path, written)
    placed = layout.owner(target) if target else None
    if not target or not placed:
        return None
    wanted, folder = placed.local(target), os.path.dirname(local)
    return (
        written
        if nfc(os.path.normpath(os.path.join(folder, written))) == nfc(wanted)
        else os.path.relpath(wanted, folder)
    )


def can_link(local: str, *, to_folder: bool) -> bool:
    """Only trying tells, in the nearest folder that is there. Any other failure is for the write itself to report."""
    folder = next(filter(os.path.isdir, folders_above(os.path.dirname(local))), local)
    trial = os.path.join(folder, f".syncd-0-{to_folder:d}.tmp")  # always one name, so that none outlasts a crash
    try:
        with contextlib.suppress(FileExistsError):
            system.make_link(".", trial, to_folder=to_folder)
        system.remove(trial)
    except OSError as error:
        with contextlib.suppress(OSError):  # an agent that looks into subfolders would go round in it
            system.remove(trial)
        return not isinstance(error, NoLinks)
    return True


def is_vacant(place: Path) -> bool:
    """Whether nothing is there but perhaps an empty folder, which an agent makes at its first start."""
    try:
        return not os.path.lexists(place) or not (system.is_link(place) or os.path.ismount(place) or os.listdir(place))
    except OSError:
        return False


def make_alias(place: Path, target: Path) -> None:
    """It fails unless the place is vacant. The link is relative, so that it outlasts a move of the whole home."""
    if os.path.lexists(place):
        place.rmdir()
    durable.make_folder(folder := Path(system.real_path(place.parent)))
    system.make_link(os.path.relpath(target, folder), folder / place.name, to_folder=target.is_dir())


def remove_alias(place: Path, target: Path) -> None:
    """Whatever else has taken its place stays."""
    if system.is_link(place) and system.real_path(place) == system.real_path(target):
        system.remove(place)
