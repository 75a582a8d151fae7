"""What this machine has seen of its projects' folders."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Sighting:
    """What git last said about a project's folder, kept so that it is asked again only after a change."""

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


@dataclass(frozen=True)
class Sightings:
    seen: dict[str, Sighting] = field(default_factory=dict)
    """By the real path of each project."""
