"""What this machine has seen of its projects' folders."""

from __future__ import annotations

from typing import NamedTuple

from msgspec import Struct

from syncd.model import Mark


class Sighting(Struct, frozen=True):
    """What git last said about a project's folder, kept so that it is asked again only after a change.

    Release 5ccf9f5 fails on a field that it does not know, so new ones go into `Sightings`.
    """

    identities: list[str]
    """Oldest first."""
    oldest: str | None = None
    """A commit by which a renamed repository is told from another one in the same folder."""
    stamps: list[list[int] | None] = []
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


class Sightings(Struct, frozen=True):
    seen: dict[str, Sighting] = {}
    """By the real path of each project."""
    folders: dict[str, Mark] = {}
    """By the real path of each project and work tree."""
    home_births: list[int] = []
    """The birth times of the home folder and the data folder when those marks were taken."""
    ledgers: dict[str, GitMarks] = {}
    """By the name of a ledger's root: where it was last seen, or was placed."""
    is_marked: bool = False
    """False while `seen` is as release 5ccf9f5, which took no marks, left it."""
