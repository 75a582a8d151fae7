"""What was last learnt about each destination, and whether that still says anything about the current snapshot."""

from __future__ import annotations

import os
from dataclasses import dataclass
from enum import StrEnum

from syncd.model import Address, Problem
from syncd.sync import default_folder as export
from syncd.sync.targets import STORE, checks_of
from syncd.workspace import Workspace

FRESH_SECONDS = 26 * 3600
"""The daily backup confirms every destination, so an older confirmation means that something has stopped."""
_CLOCK_SLACK = 300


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


def copies(workspace: Workspace, head: str | None, now: float) -> list[Copy]:
    addresses: list[Address | None] = [*workspace.destinations]
    if all(address.export_of for address in workspace.destinations):  # an export holds only some of the roots
        addresses.append(None)
    return [_copy(workspace, address, head, now) for address in addresses]


def is_recent(when: float | None, now: float, seconds: float = FRESH_SECONDS) -> bool:
    """A time in the future was taken from a wrong clock, and proves nothing."""
    return when is not None and -_CLOCK_SLACK < now - when < seconds


def _copy(workspace: Workspace, address: Address | None, head: str | None, now: float) -> Copy:
    checks, name = checks_of(workspace, address).read(), address.name if address else STORE
    commit, confirmed = checks.commit, checks.confirmed
    error = checks.error
    if not error and checks.failed:
        error = Problem(name, "drill-failed", "it failed its last restore drill", "run `syncd verify`")
    if not error and commit and address and _has_vanished(address):
        remedy = "plug in or mount its disk, then run `syncd backup`"
        error = Problem(name, "vanished", f"{address.location} is not there", remedy)
    if error:
        standing = Standing.FAILED
    elif address is None:
        standing = Standing.CURRENT
    elif not head or not commit or commit != _expected(workspace, address, head):
        standing = Standing.BEHIND
    else:
        standing = Standing.CURRENT if is_recent(confirmed, now) else Standing.UNCONFIRMED
    return Copy(address, standing, commit, confirmed, checks.drilled, error)


def _has_vanished(address: Address) -> bool:
    """An unmounted disk may leave its empty mount point behind."""
    try:
        return os.path.isabs(address.location) and not os.listdir(address.location)
    except OSError:
        return True


def _expected(workspace: Workspace, address: Address, head: str) -> str | None:
    """A backup folder that gets an export, or artifacts, has commits of its own."""
    wanted = export.exported(workspace, address, head) if address.export_of else head
    if wanted and workspace.store.ref(export.ref_for(workspace, address, export.ARTIFACT_FILES)):
        from syncd.sync.artifacts import delivered

        return delivered(workspace, address, wanted)
    return wanted
