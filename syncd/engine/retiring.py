"""Takes machines off the list, by removing their status records from the remote. Their files stay."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from datetime import datetime

from syncd.codes import Code
from syncd.dates import parse_date
from syncd.destinations.base import Destination
from syncd.errors import SyncdError
from syncd.model import Address
from syncd.sync.machines import SHORT_ID, MachineStatus, other_machines, remember, statuses_at
from syncd.sync.proof import visit
from syncd.text import age, did_you_mean, nfc, shorten
from syncd.workspace import Workspace


def retire(workspace: Workspace, name: str) -> MachineStatus:
    return retire_many(workspace, [name], None, lambda found: False)[0]


def retire_many(
    workspace: Workspace, names: Sequence[str], silent: str | None, confirm: Callable[[list[MachineStatus]], bool]
) -> list[MachineStatus]:
    """`confirm` is asked about those that were found by their silence. Each is listed again if it ever syncs."""
    since = None if silent is None else _time_of(silent)
    if not (address := workspace.config.remote):
        raise SyncdError(Code.NO_REMOTE, "there is no remote, so no other machine is listed", "see `syncd status`")

    def look(remote: Destination) -> None:
        remote.fetch()
        remember(workspace, address, remote)

    visit(workspace, address, look)
    named = list(dict.fromkeys(_named(workspace, name) for name in names))
    found = [each for each in other_machines(workspace) if since and each.time < since and each not in named]
    if found and not confirm(found):  # between two visits, so that no backup waits for the answer
        raise SyncdError(Code.NOT_CONFIRMED, "no machine was retired", "--yes retires them")
    if named or found:
        _remove(workspace, address, [each.id for each in (*named, *found)])
    return named + found


def retire_here(workspace: Workspace, address: Address) -> None:
    """The next sync, if there is one, lists this machine again."""
    workspace.known_of(address).statuses.update(published=None)
    _remove(workspace, address, [workspace.machine.id])


def _remove(workspace: Workspace, address: Address, ids: Sequence[str]) -> None:
    def remove(remote: Destination) -> None:
        remote.fetch()
        for key in {each.id for each in statuses_at(remote)}.intersection(ids):
            remote.publish_status(key, None)
        remember(workspace, address, remote)

    visit(workspace, address, remove)


def _time_of(text: str) -> float:
    now = datetime.now()
    if (when := parse_date(text, now)) is None or when.timestamp() > now.timestamp():
        message = f"`{shorten(text, 60)}` is neither a length of time nor a date in the past"
        raise SyncdError(Code.BAD_INPUT, message, "give one such as 30d, 12h or 2026-01-31")
    return when.timestamp()


def _named(workspace: Workspace, name: str) -> MachineStatus:
    others = other_machines(workspace)
    found = [each for each in others if nfc(each.name) == nfc(name)]
    found = found or [each for each in others if len(name) >= SHORT_ID and each.id.startswith(name)]
    if len(found) > 1:
        listed = ", ".join(f"{each.id[:SHORT_ID]} (heard {age(time.time() - each.time)})" for each in found)
        raise SyncdError(Code.AMBIGUOUS, f"`{name}` could mean {listed}", "give one of these ids")
    if found:
        return found[0]
    if name in (workspace.machine.name, workspace.machine.id):
        raise SyncdError(Code.THIS_MACHINE, f"`{name}` is this machine", "stop syncd here, and retire it from another")
    names = [each.name for each in others]
    remedy = f"give one of {', '.join(names)}" if names else "no other machine is listed"
    raise SyncdError(Code.NO_MACHINE, f"no machine is called `{name}`", did_you_mean(name, names, "`{}`") or remedy)
