"""The words that every part of syncd shares."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Literal, NamedTuple

from syncd.codes import Code

FILE = 0o100644
EXECUTABLE = 0o100755
LINK = 0o120000
TREE = 0o040000
GITLINK = 0o160000

SKILL_FILE = "SKILL.md"
IGNORE_FILE = ".syncdignore"
BACKUP_MARKER = "SYNCD-BACKUP.txt"
BACKUP_IGNORE = b"/.gitignore\n/syncd/\n/task-summaries/\n"
"""The `.gitignore` that syncd puts beside a backup."""


class Entry(NamedTuple):
    """One version of a path: a git mode and a 40-digit object id."""

    mode: int
    sha: str

    @property
    def is_file(self) -> bool:
        return self.mode in (FILE, EXECUTABLE)


class Change(NamedTuple):
    """What happened to a path. None means absent."""

    old: Entry | None
    new: Entry | None


Changes = dict[str, Change]
"""By repository path, with `/` between names. Files and links only."""

ReadBlob = Callable[[str], bytes]


def blob_id(data: bytes) -> str:
    digest = hashlib.sha1(b"blob %d\0" % len(data), usedforsecurity=False)
    digest.update(data)
    return digest.hexdigest()


def is_within(path: str, folder: str) -> bool:
    """Whether a repository path is `folder` or lies under it."""
    return path == folder or path.startswith(folder + "/")


def parents(path: str) -> Iterator[str]:
    """The folders above a repository path, nearest first."""
    while path := path.rpartition("/")[0]:
        yield path


def with_parents(paths: Iterable[str]) -> set[str]:
    return {up for path in paths for up in (path, *parents(path))}


class Kind(StrEnum):
    SKILLS = "skills"
    MEMORY = "memory"
    FILES = "files"


class Scope(StrEnum):
    SHARED = "shared"
    MACHINE = "machine"


@dataclass(frozen=True)
class Root:
    """A folder, or one file, that syncd looks after."""

    name: str
    path: Path
    kind: Kind = Kind.FILES
    scope: Scope = Scope.SHARED
    preset: str | None = None
    """The key in `hosts.presets` of the known folder that this is."""
    project: Path | None = None
    write_links: bool = False


class Mark(NamedTuple):
    """What a folder keeps when it is renamed, and what no copy of it has."""

    inode: int
    born: int
    """Its birth time, or 0 on a disk that keeps none. It is only ever compared for equality."""

    def is_replaced_by(self, other: Mark) -> bool:
        """For two marks taken at one path. Disks hand an inode out again, and some renumber theirs at each mount."""
        return self.born != other.born if self.born and other.born else self.inode != other.inode


@dataclass(frozen=True)
class Machine:
    id: str
    name: str
    folder: str
    """Its folder under `machines/`. Unlike the name it is unique and never changes."""
    system: str = ""
    """Once its id has been used under several systems, a tag of the present one. Its commits carry it."""


class Exact(str):
    """A target that is a path in the backup or a commit's id, as a result gave it. It never means a place on disk."""


@dataclass(frozen=True)
class Problem:
    """Something not saved or not applied. A note has the same fields and does not lower the verdict."""

    path: str
    code: Code
    message: str
    remedy: str = ""
    line: int | None = None


@dataclass
class Findings:
    """Problems lower the verdict, and notes do not."""

    problems: list[Problem] = field(default_factory=list)
    notes: list[Problem] = field(default_factory=list)

    def add(self, other: Findings) -> None:
        self.problems += other.problems
        self.notes += other.notes


class AsideReason(StrEnum):
    CONFLICT = "conflict"
    STALE_REWRITE = "stale-rewrite"
    BROKEN = "broken"
    REDACTED = "redacted"
    """Release 5ccf9f5 passes over a reason that it does not know, and carries the record along."""


@dataclass(frozen=True)
class Aside:
    """A version of `path` that is stored but is not the current one."""

    path: str
    reason: AsideReason
    detail: str
    version: Entry
    base: Entry | None = None
    """What both this version and the current one came from."""


class Verdict(StrEnum):
    OK = "OK"
    PARTIAL = "PARTIAL"
    FAIL = "FAIL"

    @property
    def exit_code(self) -> int:
        return {"OK": 0, "PARTIAL": 3, "FAIL": 1}[self.value]


class Depth(StrEnum):
    CONFIRMED = "confirmed"
    RESTORED = "restored"


@dataclass(frozen=True)
class Outcome:
    """What was learnt about one destination. It holds the snapshot only if a depth was reached."""

    name: str
    depth: Depth | None = None
    error: Problem | None = None
    last_drill: float | None = None
    this_machine_only: bool = False

    @property
    def holds_snapshot(self) -> bool:
        return self.depth is not None and self.error is None


class Moved(NamedTuple):
    """A skill, or a file outside any skill, that a run has carried to or from this machine."""

    path: str
    change: Literal["added", "changed", "deleted"]
    is_skill: bool
    machine: str | None = None
    is_here: bool = True


@dataclass(frozen=True)
class News:
    """What a run changed, or with `dry_run` would change."""

    saved: Sequence[Moved] = ()
    sent: Sequence[Moved] = ()
    """Saved earlier, and new to the remote."""
    arrived: Sequence[Moved] = ()
    written: Sequence[Moved] = ()
    """Put back from the store."""
    new_roots: Sequence[str] = ()
    dry_run: bool = False


@dataclass(frozen=True)
class Report:
    """The result of `backup`, `verify`, `sync` or `restore`."""

    verdict: Verdict
    commit: str | None = None
    files: int = 0
    bytes: int = 0
    roots: list[Root] = field(default_factory=list)
    destinations: list[Outcome] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    notes: list[Problem] = field(default_factory=list)
    next_steps: list[str] = field(default_factory=list)
    news: News = field(default_factory=News)

    @property
    def all_problems(self) -> list[Problem]:
        """Those of the files, then those of the destinations."""
        return self.problems + [outcome.error for outcome in self.destinations if outcome.error]


class Step(NamedTuple):
    """One write to a root. `target` and `temp` are local paths in one folder."""

    path: str
    target: str
    temp: str
    old: Entry | None
    new: Entry | None


class Displaced(NamedTuple):
    """A file that was replaced or deleted, kept for a while because an agent may still be writing to it."""

    path: str
    temp: str
    seen: Entry
    until: float


class Role(StrEnum):
    REMOTE = "remote"
    MIRROR = "mirror"
    FOLDER = "folder"


@dataclass(frozen=True)
class Address:
    """A destination as the user names it. A location that is a local path is absolute."""

    name: str
    location: str
    role: Role
    export_of: Root | None = None
    """For the default backup folder: the memory root beside which it lies."""
