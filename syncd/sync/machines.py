"""Each machine's last verdict: kept here, and shared through the remote outside `main`."""

from __future__ import annotations

import contextlib
import json
import math
import time
from typing import NamedTuple

from syncd import __version__, locks
from syncd.destinations.base import Destination
from syncd.errors import SyncdError
from syncd.model import Address, Report, Verdict
from syncd.state.kinds import LastVerdict, Verdicts
from syncd.sync.targets import visiting
from syncd.text import age, nfc
from syncd.workspace import Workspace

SHORT_ID = 6
_REPUBLISH_SECONDS = 1800
_DAYS_KEPT = 30


class MachineStatus(NamedTuple):
    id: str
    name: str
    verdict: Verdict
    time: float
    is_here: bool = False


def record(workspace: Workspace, report: Report) -> None:
    """Keeps the last verdict, and the last one of each recent day."""
    file = workspace.files.verdicts
    with contextlib.suppress(OSError), locks.hold(workspace.places.data / "verdicts.lock"):
        days = file.read().days | {time.strftime("%Y-%m-%d"): report.verdict}
        last = LastVerdict(report.verdict, time.time(), report.commit)
        file.write(Verdicts(last, dict(sorted(days.items())[-_DAYS_KEPT:])))


def publish(workspace: Workspace, address: Address, report: Report) -> None:
    """Only when the verdict changed or has grown old, since each costs a push. A host may refuse such refs."""
    file, now = workspace.known_of(address).statuses, time.time()
    status = {"id": workspace.machine.id, "name": workspace.machine.name, "verdict": report.verdict}
    known = file.read()
    if known.published == status and 0 <= now - known.published_at < _REPUBLISH_SECONDS:
        return
    with contextlib.suppress(SyncdError, OSError), visiting(workspace, address) as remote:
        file.update(published=status, published_at=now)
        try:
            remote.publish_status(
                workspace.machine.id, json.dumps(status | {"time": now, "syncd": __version__}).encode()
            )
        except SyncdError as error:
            if error.code != "push-refused":
                file.update(published=None)


def remember(workspace: Workspace, address: Address, remote: Destination) -> None:
    """Keeps what the last fetch brought, so that `status` works offline."""
    found = []
    for data in remote.statuses().values():
        with contextlib.suppress(ValueError, KeyError, TypeError, RecursionError, OverflowError):
            values = json.loads(data)
            if math.isfinite(when := float(values["time"])):
                found.append([str(values["id"])[:64], str(values["name"])[:200], Verdict(values["verdict"]), when])
    workspace.known_of(address).statuses.update(machines=sorted(found))


def this_machine(workspace: Workspace) -> MachineStatus | None:
    last, machine = workspace.files.verdicts.read().last, workspace.machine
    return MachineStatus(machine.id, machine.name, last.verdict, last.time, True) if last else None


def daily_verdicts(workspace: Workspace) -> dict[str, Verdict]:
    """By ISO date."""
    return workspace.files.verdicts.read().days


def other_machines(workspace: Workspace) -> list[MachineStatus]:
    remote = workspace.config.remote
    rows = workspace.known_of(remote).statuses.read().machines if remote else []
    found = [MachineStatus(key, name, Verdict(verdict), when) for key, name, verdict, when in rows]
    return sorted((each for each in found if each.id != workspace.machine.id), key=lambda each: -each.time)


def retire(workspace: Workspace, name: str) -> MachineStatus:
    """Removes another machine's record from the remote. Its files stay, and it is listed again if it ever syncs."""
    if not (address := workspace.config.remote):
        raise SyncdError("no-remote", "there is no remote, so no other machine is listed", "see `syncd status`")
    with visiting(workspace, address) as remote:
        remote.fetch()
        remember(workspace, address, remote)
        machine = _named(workspace, name)
        remote.publish_status(machine.id, None)
        remember(workspace, address, remote)
    return machine


def _named(workspace: Workspace, name: str) -> MachineStatus:
    others = other_machines(workspace)
    found = [each for each in others if nfc(each.name) == nfc(name)]
    found = found or [each for each in others if len(name) >= SHORT_ID and each.id.startswith(name)]
    if len(found) > 1:
        listed = ", ".join(f"{each.id[:SHORT_ID]} (heard {age(time.time() - each.time)})" for each in found)
        raise SyncdError("ambiguous", f"`{name}` could mean {listed}", "give one of these ids")
    if found:
        return found[0]
    if name in (workspace.machine.name, workspace.machine.id):
        raise SyncdError("this-machine", f"`{name}` is this machine", "stop syncd here, and retire it from another")
    remedy = f"give one of {', '.join(each.name for each in others)}" if others else "no other machine is listed"
    raise SyncdError("no-machine", f"no machine is called `{name}`", remedy)
