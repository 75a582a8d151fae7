"""A plan in the making: what its steps read, and what they work on."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping
from pathlib import Path

from msgspec import Struct

from syncd.files.layout import Layout, Placed
from syncd.files.observation import Observation
from syncd.model import Aside, AsideReason, Change, Changes, Entry, Findings, Machine, Problem, is_within
from syncd.state.sync import State
from syncd.store.draft import Draft
from syncd.store.history import Past
from syncd.store.trees import Objects
from syncd.sync.base import Base
from syncd.sync.holds import NO_RELEASE, Hold, HoldKind, Release


class Situation(Struct, frozen=True):
    """All that a plan depends on, beside the observation and the state."""

    objects: Objects
    """Only read."""
    main: str | None
    """The tree of `main`, which holds whatever has come from other machines."""
    past: Past
    layout: Layout
    machine: Machine
    now: float
    release: Release = NO_RELEASE
    tilde: Callable[[Path], str] = str


class Planning:
    """It works on copies, so that neither the state nor the store changes."""

    def __init__(self, seen: Observation, state: State, situation: Situation) -> None:
        self.seen, self.situation = seen, situation
        self.layout, self.main, self.release = situation.layout, situation.main, situation.release
        self.state = State(**{name: copy.copy(value) for name, value in vars(state).items()})
        self.draft = Draft(situation.objects)
        self.trees = self.draft.trees
        self.base = Base(self.trees, self.state)
        self.changes: Changes = dict(seen.changes)
        """What is still to be saved."""
        self.renames: dict[str, str] = {}
        self.holds: list[Hold] = []
        self.asides: list[Aside] = []
        self.findings = Findings()
        self.remarks: list[Problem] = []
        self.untouchable = {path for path, why in seen.no_opinion.items() if why.reason.stops_writes}
        """Paths at and under which the disk is left alone."""

    def changes_in(self, placed: Placed) -> Changes:
        return {path: change for path, change in self.changes.items() if is_within(path, placed.prefix)}

    def is_seen(self, placed: Placed) -> bool:
        """Whether the root was there and could be listed."""
        return placed.prefix not in self.untouchable and all(each.placed != placed for each in self.seen.missing)

    def doubted(self) -> list[Placed]:
        return [placed for placed in self.layout.roots if placed.prefix in self.state.doubts and self.is_seen(placed)]

    def hold(self, hold: Hold) -> None:
        """A secret is allowed for one pass, so its file cannot wait: what it replaces is set aside instead."""
        self.holds.append(hold)
        self.untouchable.update(hold.assets, hold.changes)
        for path, (old, _) in hold.changes.items():
            if path != self.release.secret or hold.kind is HoldKind.IN_THE_WAY:
                self.changes.pop(path, None)
            elif old and all(aside.path != path for aside in self.asides):
                detail = "replaced by a file that would have been held, when a secret in that was allowed"
                self.asides.append(Aside(path, AsideReason.CONFLICT, detail, old))

    def rebase(self, versions: Mapping[str, Entry | None]) -> None:
        """Takes changed files to stem from other versions than the base said."""
        self.base.move(versions)
        for path, old in versions.items():
            if (new := self.changes.pop(path).new) != old:
                self.changes[path] = Change(old, new)
