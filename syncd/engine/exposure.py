"""Asks before the first plain push to a repository that anyone can read."""

from __future__ import annotations

import contextlib
from collections.abc import Callable

from syncd.destinations.exposure import Public, can_be_public
from syncd.model import Address
from syncd.sync import proof
from syncd.sync.report import plain_on_network
from syncd.text import hide_passwords
from syncd.workspace import Workspace

Confirm = Callable[[Address], bool]
"""Asks whether the roots may be pushed to this repository."""


def never(address: Address) -> bool:
    return False


def look_again(workspace: Workspace, *addresses: Address, patiently: bool = False) -> None:
    """Has the next visits try a read with no login, and with `patiently` wait for one that last got no answer."""
    for address in filter(can_be_public, addresses or workspace.destinations):
        if (probed := workspace.known_of(address).probed).find():
            with contextlib.suppress(OSError):
                probed.remove() if patiently else probed.update(time=0)


def require_consent(workspace: Workspace, address: Address, confirm: Confirm) -> None:
    """For a destination that has just been read."""
    if _waiting(workspace, [address]) and not _ask(workspace, address, confirm):
        raise Public(is_new=True, path=hide_passwords(address.location))


def ask_about_waiting(workspace: Workspace, confirm: Confirm) -> bool:
    """After a delivery, which no question may hold up. Says whether there is more to deliver now."""
    answers = [_ask(workspace, address, confirm) for address in _waiting(workspace, workspace.destinations)]
    return any(answers)


def _waiting(workspace: Workspace, addresses: list[Address]) -> list[Address]:
    known = {address: workspace.known_of(address).exposure.read() for address in plain_on_network(workspace, addresses)}
    return [address for address, each in known.items() if each.readable and not each.lets_pushes_go]


def _ask(workspace: Workspace, address: Address, confirm: Confirm) -> bool:
    if is_allowed := confirm(address):
        with proof.visiting(workspace, address):
            workspace.known_of(address).exposure.update(allowed=True)
    return is_allowed
