"""What this machine has seen of its projects' folders."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from syncd.model import Mark


@dataclass(frozen=True)
class Sighting:
    """What git last said about a project's folder, kept so that it is asked again only after a change.

    Release 5ccf9f5 fails on a field that it does not know, so new ones go into `Sightings`.
    """

    identities: list[str]
    """Oldest first."""
    oldest: str | None = None
    """A commit by which a renamed repository is told from another one in the same folder."""
    stamps: list[list[int] | None] = field(default_factory=list)
    replaces: str | None = None
    """The id of a different project that this folder held before."""
    chosen: str | None = None
    """The user's override, as last seen."""
    leaves: str | None = None
    """The id that the project had before that override was set, changed or removed."""

    def disowns(self, project_id: str | None) -> bool:
        return project_id in (self.replaces, self.leaves)


class GitMarks(NamedTuple):
    own: Mark
    """Of a work tree's git folder."""
    common: Mark
    """Of the one that all the repository's work trees share."""


@dataclass(frozen=True)
class Sightings:
    seen: dict[str, Sighting] = field(default_factory=dict)
    """By the real path of each project."""
    folders: dict[str, Mark] = field(default_factory=dict)
    """By the real path of each project and work tree."""
    home_births: list[int] = field(default_factory=list)
    """The birth times of the home folder and the data folder when those marks were taken."""
    ledgers: dict[str, GitMarks] = field(default_factory=dict)
    """By the name of a ledger's root: where it was last seen, or was placed."""
    is_marked: bool = False
    """False while `seen` is as release 5ccf9f5, which took no marks, left it."""
