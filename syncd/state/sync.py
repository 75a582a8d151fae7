"""What this machine knows about its own disk. Read and written under the store's lock."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from syncd.model import Displaced, Step


class Phase(StrEnum):
    STAGING = "staging"
    SWAPPING = "swapping"
    TIDYING = "tidying"


class Intent(NamedTuple):
    """Writes to the roots that were begun. After a crash it tells the next run how to find which were made."""

    phase: Phase
    steps: list[Step]


class Deletion(NamedTuple):
    """An asset whose deletion went through the brake."""

    time: float
    root: str
    asset: str
    base: str
    """A tree that still holds it."""


@dataclass
class State:
    """Paths are repository paths, and a root is known by its own."""

    machine: str = ""
    head: str | None = None
    """Written before `main` moves, together with the base, so that the two never disagree."""
    leaving: str | None = None
    """Where `main` pointed before a rejoin, which is the one move that is not forward."""
    base: str | None = None
    """A tree laid out like `main`: per path, the version that this disk is known to have held."""
    places: dict[str, str] = field(default_factory=dict)
    """The real path of each root when its base was made."""
    former: dict[str, tuple[str, str]] = field(default_factory=dict)
    """Per removed root: its real path, and the base at the time."""
    intent: Intent | None = None
    postponed: list[Intent] = field(default_factory=list)
    """What a crash interrupted in a root that has been away ever since."""
    displaced: list[Displaced] = field(default_factory=list)
    deletions: list[Deletion] = field(default_factory=list)
    held_out: dict[str, list[str]] = field(default_factory=dict)
    """Per root, assets deleted here that the brake holds."""
    held_in: dict[str, list[str]] = field(default_factory=dict)
    """Per root, assets deleted in `main` that the brake keeps on this disk."""
    unbraked: list[str] = field(default_factory=list)
    """Deletions in `main` that were made outside syncd and are not applied yet."""
    secrets: dict[str, tuple[str, str, int]] = field(default_factory=dict)
    """Per held file: its blob id, the kind of secret and the line. Never the value."""
    accepted_links: dict[str, str] = field(default_factory=dict)
    arrivals: dict[str, list[str]] = field(default_factory=dict)
    """Per memory file, its versions since the last local write, oldest first."""
    unsettled: list[str] = field(default_factory=list)
    """Paths with a problem or a note. Every scan looks at them again, so every scan can report them."""
