"""A target is a place that must hold the snapshot. This is what all have in common: how one proves that it does."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from syncd import locks
from syncd.codes import Code
from syncd.destinations.base import Context, Destination, NotHeld
from syncd.destinations.opening import open_destination
from syncd.destinations.own_store import OwnStore
from syncd.destinations.urls import is_path
from syncd.destinations.vault.keyring import is_encrypted
from syncd.errors import SyncdError, problem_of
from syncd.model import Address, Depth, Outcome, Problem, Role
from syncd.state.file import Fact
from syncd.state.kinds import Checks
from syncd.store import audit, upkeep
from syncd.store.commits import descends
from syncd.sync.messages import Narrator
from syncd.text import age
from syncd.workspace import Workspace

T = TypeVar("T")
DRILL_SECONDS = 7 * 86400
STORE = "store"


@contextlib.contextmanager
def holding(workspace: Workspace, address: Address) -> Iterator[Context]:
    """One process at a time talks to a destination. The store's lock may be taken inside, never outside."""
    context = workspace.context_for(address)
    with workspace.deadline_of(address).turn(), workspace.store.using_git():
        yield context


@contextlib.contextmanager
def visiting(workspace: Workspace, address: Address) -> Iterator[Destination]:
    with holding(workspace, address) as context:
        upkeep.sweep(context.folder)
        yield open_destination(context, workspace.places, workspace.config)


def work_at(workspace: Workspace, address: Address, work: Callable[[Context], T]) -> T:
    """Under the deadline of a visit, for a place that cannot be opened in the pinned mode, or not yet."""
    with holding(workspace, address) as context:
        return workspace.watched(address, lambda: work(context))


def visit(workspace: Workspace, address: Address, work: Callable[[Destination], T]) -> T:
    """Like `visiting`, and it also ends if a disk stops answering halfway."""
    with visiting(workspace, address) as destination:
        return workspace.watched(address, lambda: work(destination))


def try_access(workspace: Workspace, address: Address, env: Mapping[str, str]) -> Problem | None:
    """Whether a destination can be read and written in an environment. It sends nothing."""
    from syncd.destinations.access_check import about, probe

    workspace.progress.step(f"Trying {address.name}")
    was_used, patience = workspace.known_of(address).was_used, workspace.config.network_timeout
    try:
        workspace.deadline_of(address).require_answer()
        return workspace.watched(address, lambda: probe(address, env, was_used=was_used, patience=patience))
    except SyncdError as error:
        return about(address, error.problem)


class Delivery(NamedTuple):
    """What a cycle hands to each target."""

    commit: str
    deep: bool
    narrator: Narrator
    earlier: Mapping[Target, Outcome]
    """What came of the targets before this one."""
    pushed: bool
    """Whether this cycle has pushed to the remote."""


@dataclass(frozen=True)
class Target:
    """With no address it is the store. Each kind of destination has a subclass in `targets.py`."""

    workspace: Workspace = field(compare=False, repr=False)
    address: Address | None
    is_backstop: bool = False
    """It holds what the others leave out. Its failure lowers the verdict, but its success is no backup."""

    @property
    def name(self) -> str:
        return self.address.name if self.address else STORE

    @property
    def checks(self) -> Fact[Checks]:
        return self.workspace.known_of(self.address).checks if self.address else self.workspace.files.store_checks

    @property
    def may_go_early(self) -> bool:
        """Whether it may be served before the remote has answered."""
        return True

    def visit(self, work: Callable[[Destination], T]) -> T:
        workspace = self.workspace
        if self.address:
            return visit(workspace, self.address, work)
        with locks.hold(workspace.places.data / "audit.lock"), workspace.store.using_git():
            return work(OwnStore(workspace.store, workspace.files.store_files))

    def expected(self, snapshot: str) -> str | None:
        """The commit that it must hold for a snapshot. None if no backup has made that commit yet."""
        return snapshot

    def still_current(self, snapshot: str) -> str:
        """The snapshot to send or prove now, so that a visit which had to wait sets no copy and no proof back.

        A purge, a rejoin or a refusal may have replaced `main` meanwhile, or a later backup may have got there first.
        """
        store = self.workspace.store
        if (head := store.peek().head or snapshot) == snapshot or not descends(store, head, snapshot):
            return head
        held = self.workspace.known_of(self.address).held.read().commit if self.address else None
        return held if held and descends(store, head, held) and descends(store, held, snapshot) else snapshot

    def deliver(self, destination: Destination, delivery: Delivery) -> Outcome:
        """Sends the snapshot, and proves that it is there."""
        return self.prove(destination, delivery.commit, deep=delivery.deep)

    def require_expected(self, snapshot: str) -> str:
        if commit := self.expected(snapshot):
            return commit
        raise NotHeld(snapshot)

    def is_drill_due(self) -> bool:
        return self.why_drill_is_due() is not None

    def why_drill_is_due(self) -> str | None:
        checks, is_copy = self.checks.read(), self.address and self.address.role is not Role.REMOTE
        if checks.failed:
            return "its last restore test failed"
        if checks.drilled is None:
            return "no restore test of it is on record here yet"
        if is_copy and checks.encrypted != is_encrypted(self.workspace.places):
            return f"its last restore test was before encryption was turned {'off' if checks.encrypted else 'on'}"
        if (elapsed := time.time() - checks.drilled) <= -86400:
            return "its last restore test is dated in the future, so the clock was or is wrong"
        return f"its last restore test was {age(elapsed)}" if elapsed >= DRILL_SECONDS else None

    def prove(self, destination: Destination, commit: str, *, deep: bool, asked: bool = False) -> Outcome:
        """Asks again, or with `deep` restores from it as a drill. It raises unless the commit is there.

        `asked` says that it has just named this very commit as its head, which is all that a server can be asked.
        """
        now, progress = time.time(), self.workspace.progress
        if not deep and not self.checks.read().failed:
            if not asked or (self.address and is_path(self.address.location)):
                self.confirm(destination, commit)
            self.checks.update(confirmed=now, commit=commit, error=None)
            return self.outcome(Depth.CONFIRMED)
        progress.step(f"Testing a restore from {self.name}")
        try:
            with destination.standalone() as copy:
                if not (head := copy.ref()) or not descends(copy, head, commit):
                    raise NotHeld(commit)
                audit.rehash_snapshot(copy, commit, progress)
        except (SyncdError, OSError):
            self.checks.update(failed=True)
            raise
        if head != commit:
            self.judge_later(head)
        self.checks.write(Checks(commit, now, now, is_encrypted(self.workspace.places)))
        return self.outcome(Depth.RESTORED)

    def confirm(self, destination: Destination, commit: str) -> None:
        if (head := destination.confirm(commit)) != commit:
            self.judge_later(head)

    def judge_later(self, head: str) -> None:
        """A restore gives the head. One that comes after the snapshot must be work that is yet to arrive here."""
        store = self.workspace.store
        if head == self.checks.read().outdated or (store.has(head) and store.is_left_behind(head)):
            remedy = "run `syncd backup`; for a mirror, first put an empty repository in its place"
            raise SyncdError(Code.NOT_HELD, "it goes on past the snapshot, with commits that were given up", remedy)

    def failed(self, error: SyncdError | OSError) -> Outcome:
        cause = problem_of(error)
        where = f" ({cause.path})" if cause.path else ""
        problem = Problem(self.name, cause.code, cause.message + where, cause.remedy)
        with contextlib.suppress(OSError):  # the disk that is full may be ours
            self.checks.update(error=problem, failed=self.checks.read().failed or cause.code == Code.DAMAGED)
        return self.outcome(None, problem)

    def outcome(self, depth: Depth | None, error: Problem | None = None) -> Outcome:
        is_here = self.address is None or self.address.export_of is not None
        return Outcome(self.name, depth, error, self.checks.read().drilled, is_here)
