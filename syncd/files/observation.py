"""What a scan found: each path that differs from the base has either changed, or the scan has no opinion on it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Set
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from syncd.codes import Code
from syncd.files.layout import Placed
from syncd.model import Aside, Change, Problem, parents


class Reason(StrEnum):
    """Why a scan has no opinion. A fault is reported with this as its code."""

    LEFT_OUT = "passed-over"
    """Litter, an agent's own state, another root, or what the user ignores."""
    NOT_TAKEN = "not-taken"
    """This machine's choice of roots, projects and skills leaves it out."""
    NOT_TAKEN_UNSAVED = "left-out"
    """Likewise, and this disk has something there that was never saved."""
    FOREIGN = "foreign"
    """Known by what it holds, and someone else's to keep."""
    BARE_REPOSITORY = "bare-repository"
    """Git's own files, as in `.git`. Merged file by file, they would be no repository."""
    IN_DESTINATION = "in-destination"
    """The user's own, inside a backup, a remote or a bare repository."""
    TRACKED = "left-to-git"
    """Saved once, now tracked by its project's git, and no longer as it was saved."""
    GIT_REMOVED = "git-removed"
    """Gone from the disk and from another git's index, and still known to that git."""
    GIT_BUSY = "git-busy"
    """Gone while another git was at work, or gave no answer."""
    SIDECAR = "sidecar"
    """A database's log or shared memory. What it holds is saved as part of the database."""
    NO_SNAPSHOT = "database-unsaved"
    SPECIAL_FILE = "special-file"
    DANGLING_LINK = "dangling-link"
    OUTSIDE_LINK = "outside-link"
    PRIVATE = "never-saved"
    """It is, or leads to, an agent's credentials, settings or transcripts, or it is a copy of what is left out."""
    UNREADABLE = "unreadable"
    IN_USE = "file-in-use"
    TOO_LARGE = "too-large"
    TOO_DEEP = "too-deep"
    TOO_MANY = "root-too-large"
    BAD_PATTERN = "bad-pattern"
    BAD_NAME = "bad-name"
    NAME_CLASH = "name-clash"
    SECRET = "secret"
    BROKEN_SKILL = "broken-skill"

    @property
    def is_fault(self) -> bool:
        """Whether something that should be saved is not, which is a problem until it is mended."""
        harmless = (Reason.LEFT_OUT, Reason.SIDECAR, Reason.DANGLING_LINK, Reason.GIT_REMOVED, Reason.GIT_BUSY)
        return not self.drops and self not in (*harmless, Reason.NOT_TAKEN)

    @property
    def drops(self) -> bool:
        """Whether it is a problem only for a path that was saved before, and then until the user gives that up."""
        return self in (Reason.FOREIGN, Reason.BARE_REPOSITORY, Reason.TRACKED, Reason.SPECIAL_FILE)

    @property
    def stops_writes(self) -> bool:
        """Whether the disk is left alone at and under the path. For the rest, placing a write finds what it meets."""
        return self not in (Reason.LEFT_OUT, Reason.DANGLING_LINK)


class NoOpinion(NamedTuple):
    """`main` keeps its entry for the path, and the base does not move."""

    reason: Reason
    message: str = ""
    remedy: str = ""
    line: int | None = None

    def at(self, path: str) -> Problem:
        return Problem(path, Code(self.reason), self.message, self.remedy, self.line)


IGNORED = NoOpinion(Reason.LEFT_OUT, "a pattern leaves it out")
TRACKED = NoOpinion(
    Reason.TRACKED,
    "its project's git tracks it now, and it differs from the saved version",
    "to go on saving it, untrack it with `git rm --cached`",
)


class Missing(NamedTuple):
    """A root that is not on the disk."""

    placed: Placed
    has_project: bool = True
    """False if it belongs to a project whose folder is gone too."""
    has_parent: bool = True
    """Whether the folder that it would be in is there."""
    is_cut_off: bool = False
    """Whether it is a link into a folder that is gone, as on an unplugged disk."""


class Observation(Struct, frozen=True):
    changes: Mapping[str, Change] = {}
    no_opinion: Mapping[str, NoOpinion] = {}
    missing: tuple[Missing, ...] = ()
    followed: Mapping[str, str] = {}
    """Links whose content is saved, with their real paths."""
    outside: Mapping[str, str] = {}
    """Links that are not followed, likewise."""
    dangling: Mapping[str, str | None] = {}
    """Links that lead nowhere, each with the repository path that it names, if that is in a root."""
    copies: Mapping[str, int] = {}
    """The links in `main` for which this disk has a copy, or is to get one, each with the inode of its target."""
    moved_onto: Set[str] = frozenset()
    """Those among them in whose place lies what was their target."""
    copied_aliases: Mapping[str, str] = {}
    """The targets of those among them that are aliases."""
    files: int = 0
    bytes: int = 0
    is_whole: bool = True
    """False if the scan looked only at some places."""
    written: Mapping[str, int] = {}
    """The modification times of the changed memory files, in Unix seconds."""
    blank: Set[str] = frozenset()
    """The changed files that now hold nothing but white space or zeros."""
    modeless: Set[str] = frozenset()
    """The new files on a disk with no executable bit, if one that had it is gone. A rename keeps the bit."""
    broken: tuple[Aside, ...] = ()
    """The edits that break a skill."""
    secrets: Mapping[str, tuple[str, str, int]] = {}
    """Per file that is held for a secret: its blob id, the kind of secret and the line."""
    redacted: tuple[Aside, ...] = ()
    """For those that are prose, a copy without its secrets."""
    reverted: Set[str] = frozenset()
    """The changed files in which another git has put back a version of its own, undoing what was saved."""
    left_behind: tuple[str, ...] = ()
    """The released places at which the same folder is still there, or is back, and in no root."""
    also_tracked: Mapping[str, Path] = {}
    """The roots of which another git tracks files too, each with the top of its work tree."""

    @property
    def faulty(self) -> list[str]:
        """The paths that should be saved and cannot be."""
        return [path for path, why in self.no_opinion.items() if why.reason.is_fault]

    def out_of_sight(self, paths: Iterable[str]) -> list[str]:
        """Those that lie behind a fault, or in a root that is missing."""
        hiding = {*self.faulty, *(each.placed.prefix for each in self.missing)}
        return sorted(path for path in paths if not hiding.isdisjoint((path, *parents(path))))

    @property
    def faults(self) -> list[Problem]:
        return [self.no_opinion[path].at(path) for path in self.faulty]
