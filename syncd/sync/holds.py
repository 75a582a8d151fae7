"""Changes that a plan keeps back until the user decides, and the user's word on them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from enum import StrEnum

from msgspec import Struct

from syncd.codes import Code
from syncd.model import Change, Entry, Problem, is_within, parents
from syncd.text import count


class HoldKind(StrEnum):
    """Each is also the code under which it is reported."""

    DELETIONS = "deletions-held"
    INCOMING = "incoming-deletions-held"
    ROOT_MISSING = "root-missing"
    OLD_COPY = "old-copy-held"
    IN_THE_WAY = "in-the-way"


class Hold(Struct, frozen=True):
    kind: HoldKind
    path: str
    message: str
    remedy: str
    assets: Sequence[str]
    """The skills and files that are held. Nothing is written at or under them, unless the hold is on the way in."""
    changes: Mapping[str, Change] = {}
    undo: Mapping[str, Entry | None] = {}
    """Where the base must move for the saved versions to come back to the disk."""

    @property
    def problem(self) -> Problem:
        return Problem(self.path, Code(self.kind), self.message, self.remedy)


class Release(Struct, frozen=True):
    """What the user asks of one pass: to let holds go, or to undo what has been lost."""

    target: str | None = None
    everything: bool = False
    """Deletions, old copies, broken skills and dropped files. Never a secret, a link or a missing root."""
    secret: str | None = None
    """The file whose secret is allowed. Whoever allows one was asked about that, and about no hold."""
    restoring: bool = False
    """A loss that is too small for the brake is put back, not saved."""
    assets: frozenset[str] = frozenset()
    """Those of one hold, where its root may have others."""
    linked: frozenset[str] = frozenset()
    """What goes with the held links that are let go: their targets, and the other links to those."""

    def names(self, path: str) -> bool:
        if self.assets and not self.assets.isdisjoint((path, *parents(path))):
            return True
        return self.target is not None and is_within(path, self.target)

    def names_skill_of(self, path: str) -> bool:
        """For a SKILL.md, which a word on its whole root does not reach."""
        return self.target in (path, path.rpartition("/")[0])

    def covers(self, path: str) -> bool:
        return self.everything or self.names(path) or any(is_within(path, each) for each in self.linked)


NO_RELEASE = Release()


def as_on_disk(changes: Mapping[str, Change]) -> dict[str, Entry | None]:
    return {path: change.new for path, change in changes.items()}


def some(assets: Sequence[str]) -> str:
    names = ", ".join(asset.rpartition("/")[2] for asset in assets[:3]) + (", …" if len(assets) > 3 else "")
    return f"{count(len(assets), 'item')} ({names})"
