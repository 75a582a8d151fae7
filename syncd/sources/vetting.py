"""Decides which files of a source's skill are taken, and whether the skill may be taken at all."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from syncd.checks.loaders import LOADERS
from syncd.checks.names import redact_name, secret_in_name
from syncd.checks.paths import unsafe_because
from syncd.checks.skill import breakage, error_for, explained, skill_errors, why_dropped
from syncd.codes import Code
from syncd.files.databases import database_of
from syncd.files.ignore import VENV_MARKER, is_litter, is_litter_folder
from syncd.files.links import target_of
from syncd.model import (
    BACKUP_MARKER,
    GITLINK,
    IGNORE_FILE,
    LINK,
    SKILL_FILE,
    Change,
    Entry,
    Problem,
    is_within,
    parents,
)
from syncd.sources.layouts import Offered, skill_file
from syncd.sources.upstream import File
from syncd.sync.intake import Intake
from syncd.system import folded
from syncd.text import nfc, size

_STEERING = frozenset(name.lower() for name in (IGNORE_FILE, VENV_MARKER, BACKUP_MARKER))
"""With these, a source could keep the user's edits out of the backup."""
_DEEPEST = 50
_LONGEST_NAME, _LONGEST_PATH = 255, 700
_UPSTREAM = "that is for the source to mend"


class Refused(Exception):
    """A skill is passed over, for this reason."""

    def __init__(self, path: str, code: Code, message: str, remedy: str = _UPSTREAM, line: int | None = None) -> None:
        self.problem = Problem(path, code, f"not taken: {message}", remedy, line)

    @classmethod
    def of(cls, why: Problem) -> Refused:
        refusal = cls(why.path, why.code, "")
        refusal.problem = why
        return refusal


def _is_left_out(path: str, entry: Entry) -> bool:
    return entry.mode == GITLINK or path.rpartition("/")[2].lower() in _STEERING


def _is_litter(path: str) -> bool:
    *folders, name = path.split("/")
    return is_litter(name, False) or any(map(is_litter_folder, folders))


def is_taken(path: str, entry: Entry | None) -> bool:
    return entry is not None and not _is_litter(path) and not _is_left_out(path, entry)


def taken(found: Offered) -> dict[str, File]:
    """By the names under which they are stored. What may be a database's log is litter too."""
    files = {path: file for path, file in found.files.items() if is_taken(path, file.entry)}
    return {
        nfc(path): file for path, file in files.items() if database_of(path) == path or database_of(path) not in files
    }


def files_of(found: Offered) -> dict[str, Entry]:
    return {path: file.entry for path, file in taken(found).items()}


def left_out(found: Offered) -> Iterator[Problem]:
    for path, file in found.files.items():
        if _is_left_out(path, file.entry) and not _is_litter(path):
            why = "it is a submodule" if file.entry.mode == GITLINK else "a source has no say in what is backed up"
            yield Problem(f"{found.name}/{path}", Code.NOT_FOLLOWED, f"left out: {why}")


def _unsafe_because(path: str) -> str | None:
    return unsafe_because(nfc(path), windows=False) or (None if path.isprintable() else "its name is not plain text")


def check_paths(found: Offered, max_file_size: int) -> None:
    """Before anything of it is read. The skill goes to every machine, so its names must do on every system."""
    seen: dict[str, str] = {}
    if why := found.path and _unsafe_because(found.path):
        raise Refused(found.path, Code.UNSAFE_PATH, why)
    for path in (found.path, found.name, *(f"{found.name}/{inner}" for inner in found.files)):
        if kind := next(filter(None, map(secret_in_name, path.split("/"))), None):
            raise Refused("/".join(map(redact_name, path.split("/"))), Code.SECRET, f"its path holds {kind}")
    for inner, file in found.files.items():
        path = nfc(f"{found.name}/{inner}")
        if why := _unsafe_because(path):
            raise Refused(path, Code.UNSAFE_PATH, why)
        if _is_litter(inner):
            continue
        if why := unsafe_because(path, windows=True):
            raise Refused(path, Code.BAD_NAME, why)
        if path.count("/") > _DEEPEST:
            raise Refused(path[:200], Code.TOO_DEEP, f"folders nest more than {_DEEPEST} deep")
        if len(path.encode()) > _LONGEST_PATH or any(len(name.encode()) > _LONGEST_NAME for name in path.split("/")):
            raise Refused(path[:200], Code.BAD_NAME, "its name or path is too long for some systems")
        if file.size > max_file_size:
            message = f"at {size(file.size)} it is over the limit of {size(max_file_size)}"
            raise Refused(path, Code.TOO_LARGE, message, "raise `max_file_size` on every machine")
        for each in (f"{found.name}/{inner}", *(f"{up}/" for up in parents(f"{found.name}/{inner}"))):
            if (other := seen.setdefault(folded(each.removesuffix("/")), each)) != each:
                raise Refused(path, Code.NAME_CLASH, f"some disks cannot tell it from {other.removesuffix('/')}")


def check_links(name: str, files: Mapping[str, Entry], blobs: Mapping[str, bytes]) -> None:
    """A link must name a file or folder of its own skill, by a way that never leaves that."""
    there = {
        *(path for path, entry in files.items() if entry.mode != LINK),
        *(up for path in files for up in parents(path)),
    }
    for inner in (inner for inner, entry in files.items() if entry.mode == LINK):
        written = blobs[files[inner].sha].decode("utf-8", "replace")
        target = target_of(inner, written)
        if not target or target not in there or is_within(inner, target):
            message = f"it links to {written[:200]}, which is no other file or folder of that skill"
            raise Refused(f"{name}/{inner}", Code.UNSAFE_LINK, message)


def check_skill_file(found: Offered, data: bytes, before: bytes | None) -> Problem | None:
    """A new skill must load in most agents, and an update in all that loaded it. Returns a note on the rest."""
    path = f"{found.name}/{skill_file(found)}"
    if not found.files[skill_file(found)].entry.is_file:
        raise Refused(path, Code.UNSAFE_LINK, "it is a link, and not a file")
    if not skill_errors(data, path):
        return None
    error = error_for(LOADERS, data, path)
    assert error
    is_lost = skill_file(found) != SKILL_FILE or why_dropped([""], data, path, is_link=False)
    if is_lost or (before is not None and breakage(LOADERS, data, path, before)):
        raise Refused(path, Code.BROKEN_SKILL, explained(error), f"{_UPSTREAM}: {error.fix}", error.line)
    return Problem(path, Code.INVALID_SKILL, f"not every agent loads it: {explained(error)}", line=error.line)


def check_secret(intake: Intake, path: str, data: bytes, change: Change) -> None:
    if why := intake.secret_in(path, data, change):
        remedy = f"{_UPSTREAM}; if it is no real secret, list this path under `allow_secrets` in the config"
        raise Refused(path, Code.SECRET, f"it {why.message}", remedy, why.line)
