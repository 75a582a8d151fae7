"""What was last learnt about each destination, and whether that still says anything about the current snapshot."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TypeVar

from syncd.codes import Code
from syncd.destinations.deadline import SUMMARIES_FOLDER
from syncd.destinations.folder import mirrors_in
from syncd.destinations.opening import lacks_key_change
from syncd.destinations.plain import is_unmounted
from syncd.destinations.urls import as_path, is_path
from syncd.destinations.vault import keyring
from syncd.errors import SyncdError
from syncd.model import Address, Depth, Outcome, Problem, Role
from syncd.sync.proof import STORE, Target
from syncd.system import shell
from syncd.workspace import Workspace

FRESH_SECONDS = 26 * 3600
"""The daily backup confirms every destination, so an older confirmation means that something has stopped."""
_CLOCK_SLACK = 300
BRIEFLY = 1
T = TypeVar("T")


class Standing(StrEnum):
    CURRENT = "current"
    UNCONFIRMED = "unconfirmed"
    """It held this very snapshot, but too long ago to be relied on."""
    BEHIND = "behind"
    FAILED = "failed"


@dataclass(frozen=True)
class Copy:
    address: Address | None
    """None stands for the store, where there is no destination."""
    standing: Standing
    commit: str | None
    confirmed: float | None
    drilled: float | None
    error: Problem | None

    @property
    def name(self) -> str:
        return self.address.name if self.address else STORE

    @property
    def is_elsewhere(self) -> bool:
        return self.address is not None and not self.address.export_of

    @property
    def outcome(self) -> Outcome:
        """What a visit would find, if nothing has happened there since the last."""
        error = self.error
        if self.standing is Standing.BEHIND:
            error = Problem(self.name, Code.NOT_HELD, "it does not hold the latest snapshot", "run `syncd backup`")
        return Outcome(self.name, None if error else Depth.CONFIRMED, error, self.drilled, not self.is_elsewhere)


def is_recent(when: float | None, now: float, seconds: float = FRESH_SECONDS) -> bool:
    """A time in the future was taken from a wrong clock, and proves nothing."""
    return when is not None and -_CLOCK_SLACK < now - when < seconds


def copy_of(target: Target, head: str | None) -> Copy:
    checks, name, address = target.checks.read(), target.name, target.address
    commit, confirmed, error, workspace = checks.commit, checks.confirmed, checks.error, target.workspace
    if not error and checks.failed:
        error = Problem(name, Code.DRILL_FAILED, "it failed its last restore drill", "run `syncd verify`")
    if not error and commit and address:
        error = _absence(workspace, address)
    if not error and commit and address and lacks_key_change(workspace.context_for(address), workspace.places):
        error = Problem(name, Code.OLD_KEYS, "when last read, it lacked the last key change", "run `syncd backup`")
    if error:
        standing = Standing.FAILED
    elif address is None:
        standing = Standing.CURRENT
    elif not head or not commit or commit != target.expected(head):
        standing = Standing.BEHIND
    else:
        standing = Standing.CURRENT if is_recent(confirmed, time.time()) else Standing.UNCONFIRMED
    return Copy(address, standing, commit, confirmed, checks.drilled, error)


def _absence(workspace: Workspace, address: Address) -> Problem | None:
    if not is_path(address.location):
        return None
    try:
        is_gone = _look(workspace, address, lambda: _is_gone(workspace, address))
    except SyncdError:
        return Problem(address.name, Code.TIMEOUT, "its disk does not answer", "check that disk, or run `syncd backup`")
    message = f"this machine's backup in {address.location} is not there"
    remedy = "plug in or mount its disk, then run `syncd backup`"
    return Problem(address.name, Code.VANISHED, message, remedy) if is_gone else None


def _look(workspace: Workspace, address: Address, question: Callable[[], T]) -> T:
    """Waits only briefly for another disk, and not at all for one that has timed out."""
    deadline = workspace.deadline_of(address)
    if not deadline.is_far:
        return question()
    if deadline.was_silent or not (workspace.awake.get(address.location) or deadline.answers(BRIEFLY)):
        raise deadline.expired()
    return workspace.watched(address, question, BRIEFLY)


def _is_gone(workspace: Workspace, address: Address) -> bool:
    if address.role is not Role.FOLDER:
        return is_unmounted(as_path(address.location))
    keys, machine = keyring.find(workspace.places), workspace.machine
    own = keys.mirror_of(machine.id) if keys else machine.folder
    try:
        return all(mirror.stem != own for mirror in mirrors_in(Path(address.location)))
    except OSError:
        return True


def one_disk_notes(workspace: Workspace) -> Iterator[Problem]:
    """Partitions of one drive count as several disks, and a folder that a cloud client uploads as this one."""
    roots = (placed for placed in workspace.layout.roots if not placed.root.name.startswith(SUMMARIES_FOLDER))
    places = [str(workspace.places.data), *(placed.real for placed in roots)]
    ours = set(map(_device, places)) - {None}
    locations = [address.location for address in workspace.destinations]

    def is_ours(address: Address) -> bool:
        with contextlib.suppress(SyncdError):
            return _look(workspace, address, lambda: _device(as_path(address.location))) in ours
        return False

    if all(map(is_path, locations)) and all(map(is_ours, workspace.destinations)):
        why = "every copy is on the same disk as your files" if locations else "there is no copy on another disk"
        remedy = "add a remote or a folder on another disk with `syncd destination add`"
        yield Problem("backup", Code.ONE_DISK, why, remedy)


def cloud_notes(workspace: Workspace, addresses: Iterable[Address]) -> Iterator[Problem]:
    """For the data folder, and those of these that are git repositories. A backup folder is made for a cloud drive."""
    from syncd.destinations.cloud import cloud_around

    if service := cloud_around(data := workspace.places.data):
        message = f"syncd's data folder is inside {service}, which can damage it or mix it with another machine's"
        yield Problem(workspace.places.tilde(data), Code.CLOUD_FOLDER, message, f"exclude it from {service}")
    for address in (each for each in addresses if each.role is not Role.FOLDER and is_path(each.location)):
        with contextlib.suppress(SyncdError):
            if service := _look(workspace, address, partial(cloud_around, as_path(address.location))):
                message = f"it is inside {service}, which can damage a git repository or undo a push"
                leave = "move URL" if address.role is Role.REMOTE else f"destination remove {shell.quote(address.name)}"
                remedy = f"run `syncd {leave}`; for a copy there, use `syncd destination add NAME PATH --folder`"
                yield Problem(address.name, Code.CLOUD_FOLDER, message, remedy)


def _device(path: str) -> int | None:
    try:
        return os.stat(path).st_dev
    except OSError:
        return None
