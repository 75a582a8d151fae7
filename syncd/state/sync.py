"""What this machine knows about its own disk. Read and written under the store's lock."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from syncd.model import Displaced, Entry, Mark, Step, is_within

_MOST_RELEASED = 200

_BY_PATH = ("places", "marks", "doubts", "secrets", "accepted_links", "copies", "arrivals", "replayed", "git_back")
"""The tables of `State` in which only the keys follow a root to its new name."""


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


class Doubt(StrEnum):
    """Why a root's folder may not be the one that its base was made from."""

    RESUMED = "resumed"
    """The root was removed, and has been added again."""
    MOVED = "moved"
    """It has left its place, and is a copy where it is now."""
    ELSEWHERE = "elsewhere"
    """It is another folder in another place, or on another machine."""
    REPLACED = "replaced"
    """Another folder has taken its place."""
    COPIED = "copied"
    """It was put back together with this very state, as from an image of the whole home."""
    LOST = "lost"
    """The state was lost, so `main` stands in for the base."""

    @property
    def absent_arrives(self) -> bool:
        """Whether a file that is not there was most likely never there."""
        return self in (Doubt.RESUMED, Doubt.MOVED, Doubt.ELSEWHERE)

    @property
    def holds_any_loss(self) -> bool:
        """Whether a loss is held even if it is too small for the brake."""
        return self in (Doubt.REPLACED, Doubt.LOST)

    @property
    def holds_old_copies(self) -> bool:
        """Whether an older version is most likely an old copy. If not it is an edit, and gets a conflict."""
        return self in (Doubt.ELSEWHERE, Doubt.REPLACED)


class AliasOrigin(StrEnum):
    USER = "user"
    SYNCD = "syncd"
    """It was made from its record, and goes when that does."""
    APART = "apart"
    """It has no part in the records: a project's git tracks it, or another machine removed its record."""
    NOT_MADE = "not-made"
    """It has a record and is not here, and the user has been told why."""


class SeenAlias(NamedTuple):
    place: str
    target: str
    origin: AliasOrigin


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
    marks: dict[str, Mark] = field(default_factory=dict)
    """Likewise the mark of its folder."""
    own_mark: Mark | None = None
    """That of the data folder."""
    doubts: dict[str, Doubt] = field(default_factory=dict)
    """Per root, until a scan of all of it has left nothing held or unsaved."""
    joining: list[str] = field(default_factory=list)
    """Roots that have had no base yet, and what of them could not be saved when the rest was."""
    was_lost: bool = False
    """Until each root has been given its doubt."""
    former: dict[str, tuple[str, str]] = field(default_factory=dict)
    """Per removed root: its real path, and the base at the time."""
    intent: Intent | None = None
    postponed: list[Intent] = field(default_factory=list)
    """What a crash interrupted in a root that has been away ever since, and what another program has open."""
    displaced: list[Displaced] = field(default_factory=list)
    deletions: list[Deletion] = field(default_factory=list)
    held_out: dict[str, list[str]] = field(default_factory=dict)
    """Per root, assets deleted here that the brake holds."""
    held_in: dict[str, list[str]] = field(default_factory=dict)
    """Per root, assets deleted in `main` that the brake keeps on this disk."""
    waiting: dict[str, str] = field(default_factory=dict)
    """Per held deletion, the new file that may be its other half and cannot be saved."""
    given_up: list[str] = field(default_factory=list)
    """Paths that were saved once, are passed over now, and that the user has let go."""
    git_removed: list[str] = field(default_factory=list)
    """Saved files that another git took off this disk. It is not asked again, since it may forget them."""
    git_busy: list[str] = field(default_factory=list)
    """Saved files that went while another git was at work or gave no answer. Every scan asks it again."""
    git_back: dict[str, str] = field(default_factory=dict)
    """Per deleted file that another git brought back, its blob id. That git may since have let go of it."""
    replayed: dict[str, list[str]] = field(default_factory=dict)
    """Per database that `main` has with sidecars: its blob id with the log applied, then the stored ones."""
    unbraked: list[str] = field(default_factory=list)
    """Losses in `main` that no brake has seen and that are not applied yet."""
    secrets: dict[str, tuple[str, str, int]] = field(default_factory=dict)
    """Per held file: its blob id, the kind of secret and the line. Never the value."""
    redacted: list[str] = field(default_factory=list)
    """The folders in `main` of the redacted copies that follow those files."""
    accepted_links: dict[str, str] = field(default_factory=dict)
    copies: dict[str, int] = field(default_factory=dict)
    """The links in `main` for which this disk has copies, each with the inode that its target last had, or zero."""
    aliases: dict[str, SeenAlias] = field(default_factory=dict)
    """By name, as this disk last had them."""
    arrivals: dict[str, list[str]] = field(default_factory=dict)
    """Per file, its versions since the last local write, oldest first."""
    unsettled: list[str] = field(default_factory=list)
    """Paths with a problem or a note. Every scan looks at them again, so every scan can report them."""
    left_out: list[str] = field(default_factory=list)
    """What this machine's choice leaves out, and is on its disk all the same."""
    last_base: str | None = None
    """A tree like `base`: per file among those, the version in which it was last in step."""
    begun_here: list[str] = field(default_factory=list)
    """What was first saved from this machine though its choice does not name it, and so counts as chosen."""

    released: dict[str, Mark | None] = field(default_factory=dict)
    """The places, as local paths, of saved roots that syncd let go of or moved by itself, with their marks."""
    abandoned: dict[str, dict[str, Entry]] = field(default_factory=dict)
    """Per folder that stayed behind when its root moved, by its local path: the files that were saved from it."""

    def abandon(self, place: str, saved: dict[str, Entry]) -> None:
        self.abandoned = dict([*self.abandoned.items(), (place, saved)][-_MOST_RELEASED:])

    def release(self, place: str, mark: Mark | None) -> None:
        self.released = dict([*self.released.items(), (place, mark)][-_MOST_RELEASED:])

    def rename(self, old: str, new: str) -> None:
        """Takes all that is known of a root and of the paths in it, but for the trees, to another name."""

        def moved(path: str) -> str:
            return new + path.removeprefix(old) if is_within(path, old) else path

        for paths in (self.joining, self.given_up, self.git_removed, self.git_busy, self.unbraked, self.unsettled):
            paths[:] = map(moved, paths)
        self.begun_here = list(map(moved, self.begun_here))
        for name in _BY_PATH:
            setattr(self, name, {moved(path): value for path, value in getattr(self, name).items()})
        self.held_out, self.held_in = (
            {moved(root): list(map(moved, assets)) for root, assets in held.items()}
            for held in (self.held_out, self.held_in)
        )
        self.waiting = {moved(path): moved(half) for path, half in self.waiting.items()}
        for intent in self.postponed:
            intent.steps[:] = [step._replace(path=moved(step.path)) for step in intent.steps]
        self.deletions = [each._replace(root=moved(each.root), asset=moved(each.asset)) for each in self.deletions]
        self.displaced = [each._replace(path=moved(each.path)) for each in self.displaced]

    def is_copied(self, path: str) -> bool:
        return any(is_within(path, link) for link in self.copies)

    def place_of(self, prefix: str) -> str | None:
        return self.places.get(prefix) or self.former.get(prefix, (None,))[0]
