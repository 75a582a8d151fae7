"""The remote half of the cycle: fetch, merge, apply, push, behind the two guards."""

from __future__ import annotations

import random
import re
import time
from dataclasses import dataclass
from enum import StrEnum

from syncd.destinations.base import Destination, Overtaken
from syncd.destinations.opening import accept_rewrite
from syncd.errors import SyncdError
from syncd.model import Address
from syncd.roots.elsewhere import adopt_roots
from syncd.store.commits import descends
from syncd.sync.histories import merge_head, rejoin
from syncd.sync.save import Saved, settle
from syncd.workspace import Workspace

_TRIES = 12
_STARTER_FILE = re.compile(r"(readme|licen[cs]e|copying)([._-].*)?|\.git(ignore|attributes|keep)", re.IGNORECASE)


class Recovery(StrEnum):
    """What to do about a remote whose history was rewritten."""

    REJOIN = "rejoin"
    REPUBLISH = "republish"


@dataclass
class Exchange:
    """One conversation with the remote. What it learnt stays readable when it ends in an error."""

    workspace: Workspace
    address: Address
    remote: Destination
    saved: Saved
    recovery: Recovery | None = None
    arrived: bool = False
    pushed: bool = False

    def pull(self) -> str | None:
        """Fetches, merges and applies. Returns the remote's head."""
        workspace, known = self.workspace, self.workspace.known_of(self.address)
        workspace.progress.step(f"Fetching from {self.address.name}")
        head, seen = self.remote.fetch(), known.seen
        rewritten = seen is not None and not (head and descends(workspace.store, head, seen))
        if rewritten and not self.recovery:
            raise SyncdError(
                "history-rewritten",
                "its history was rewritten or reset, so nothing is pushed; changes are still saved here",
                "`syncd sync --rejoin` adopts its history and loses no file; `syncd sync --republish` pushes ours",
            )
        guard_foreign(workspace, self.address, head)
        with workspace.locked() as state:
            moved = head is not None and self.recovery is Recovery.REJOIN and (rewritten or seen is None)
            if head and moved:
                rejoin(workspace, state, head)
            elif head:
                moved = merge_head(workspace, state, head)
            if adopt_roots(workspace, state) or moved or state.head != self.saved.commit:
                earlier = self.saved
                self.saved = settle(workspace, state, None, None if earlier.is_whole else ())
                self.saved.notes = list(dict.fromkeys(earlier.notes + self.saved.notes))
                self.saved.applied |= earlier.applied
                self.arrived |= moved
        known.history.update(seen=head)
        return head

    def run(self) -> None:
        """Afterwards the remote's head is `saved.commit` or comes after it."""
        if self.recovery:
            accept_rewrite(self.remote)
        for attempt in range(_TRIES):
            if self.pull() == self.saved.commit or self.saved.commit is None:
                return
            self.workspace.progress.step(f"Pushing to {self.address.name}")
            try:
                self.remote.push(self.saved.commit)
            except Overtaken:
                time.sleep(random.uniform(0, min(0.05 * 2**attempt, 1)))
            else:
                self.workspace.known_of(self.address).history.update(seen=self.saved.commit, approved=False)
                self.pushed = True
                return
        raise Overtaken()


def guard_foreign(workspace: Workspace, address: Address, head: str | None) -> None:
    names = workspace.store.trees.listing(workspace.store.tree_of(head))
    if (
        ".syncd" in names
        or all(map(_STARTER_FILE.fullmatch, names))
        or workspace.known_of(address).history.read().approved
    ):
        return
    command = (
        f"init {address.location}" if address.role == "remote" else f"destination add {address.name} {address.location}"
    )
    raise SyncdError(
        "foreign-repository",
        "it holds other content and is not a syncd repository, so it may be a team's; nothing was pushed",
        f"use an empty private repository, or confirm with `syncd {command}` at a terminal",
    )
