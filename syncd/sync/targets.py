"""Finds out whether a destination really holds a snapshot: by asking again, or by a restore drill."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Iterator

from syncd import locks
from syncd.destinations.base import Destination, NotHeld
from syncd.destinations.opening import open_destination
from syncd.destinations.vault.keyring import is_encrypted
from syncd.errors import SyncdError, problem_of
from syncd.model import Address, Depth, Outcome, Problem, Role
from syncd.state.file import Fact
from syncd.state.kinds import Checks
from syncd.store import audit, upkeep
from syncd.store.commits import descends
from syncd.workspace import Workspace

DRILL_SECONDS = 7 * 86400
STORE = "store"


@contextlib.contextmanager
def visiting(workspace: Workspace, address: Address) -> Iterator[Destination]:
    """One process at a time talks to a destination. The store's lock may be taken inside, never outside."""
    context = workspace.context_for(address)
    with locks.hold(context.folder / "lock"), workspace.store.using_git():
        upkeep.sweep(context.folder)
        yield open_destination(context, workspace.places, workspace.config)


def checks_of(workspace: Workspace, address: Address | None) -> Fact[Checks]:
    """`drilled` and `confirmed` are times, `commit` is what was proved, and `failed` stays until a drill passes."""
    return workspace.known_of(address).checks if address else workspace.files.store_checks


def drill_is_due(workspace: Workspace, address: Address | None) -> bool:
    checks = checks_of(workspace, address).read()
    if address and address.role is not Role.REMOTE and checks.encrypted != is_encrypted(workspace.places):
        return True  # the last drill read the plaintext copy, which is no longer the one that is written
    return checks.failed or not -86400 < time.time() - (checks.drilled or 0) < DRILL_SECONDS


def prove(
    workspace: Workspace, address: Address, destination: Destination, commit: str, *, deep: bool, asked: bool = False
) -> Outcome:
    """`asked` says that it has just named this very commit as its head, which is all that a server can be asked."""
    if not deep and not checks_of(workspace, address).read().failed:
        if not asked or os.path.isabs(address.location):
            destination.confirm(commit)
        return _passed(workspace, address, commit, Depth.CONFIRMED)
    workspace.progress.step(f"Restoring from {address.name} as a drill")
    with _sticking(workspace, address), destination.standalone() as copy:
        head = copy.ref()
        if not head or not descends(copy, head, commit):
            raise NotHeld(commit)
        audit.rehash_snapshot(copy, commit, workspace.progress)
    return _passed(workspace, address, commit, Depth.RESTORED)


def prove_store(workspace: Workspace, commit: str, *, deep: bool) -> Outcome:
    """With no destination, the store is the destination."""
    store = workspace.store
    try:
        with locks.hold(workspace.places.data / "audit.lock"), store.using_git(), _sticking(workspace, None):
            audit.check_files(store, commit, workspace.files.store_files, thorough=deep)
            if deep:
                audit.rehash_snapshot(store, commit, workspace.progress)
            return _passed(workspace, None, commit, Depth.RESTORED if deep else Depth.CONFIRMED)
    except (SyncdError, OSError) as error:
        return failed(workspace, None, error)


@contextlib.contextmanager
def _sticking(workspace: Workspace, address: Address | None) -> Iterator[None]:
    try:
        yield
    except (SyncdError, OSError):
        checks_of(workspace, address).update(failed=True)
        raise


def _passed(workspace: Workspace, address: Address | None, commit: str, depth: Depth) -> Outcome:
    checks, now = checks_of(workspace, address), time.time()
    drill: dict[str, object] = {}
    if depth is Depth.RESTORED:
        drill = {"drilled": now, "failed": False, "encrypted": is_encrypted(workspace.places)}
    checks.update(confirmed=now, commit=commit, error=None, **drill)
    return _outcome(workspace, address, depth, None)


def failed(workspace: Workspace, address: Address | None, error: SyncdError | OSError) -> Outcome:
    cause = problem_of(error)
    where = f" ({cause.path})" if cause.path else ""
    problem = Problem(address.name if address else STORE, cause.code, cause.message + where, cause.remedy)
    with contextlib.suppress(OSError):  # the disk that is full may be ours
        checks = checks_of(workspace, address)
        checks.update(error=problem, failed=checks.read().failed or cause.code == "damaged")
    return _outcome(workspace, address, None, problem)


def _outcome(workspace: Workspace, address: Address | None, depth: Depth | None, error: Problem | None) -> Outcome:
    drilled = checks_of(workspace, address).read().drilled
    return Outcome(address.name if address else STORE, depth, error, drilled, not address or bool(address.export_of))
