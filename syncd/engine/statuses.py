"""Each machine's last verdict: kept here, and shared through the remote outside `main`."""

from __future__ import annotations

import contextlib
import json
import math
import time
from typing import NamedTuple

from syncd import __version__, locks
from syncd.destinations.base import Destination
from syncd.engine.proof import visiting
from syncd.engine.workspace import Workspace
from syncd.errors import SyncdError
from syncd.model import Address, Report, Verdict
from syncd.store.notebook import Notebook

_REPUBLISH_SECONDS = 1800
_DAYS_KEPT = 30


class MachineStatus(NamedTuple):
    id: str
    name: str
    verdict: Verdict
    time: float


def record(workspace: Workspace, report: Report) -> None:
    """Keeps the last verdict, and the last one of each recent day."""
    notebook = workspace.notebook("verdicts")
    with contextlib.suppress(OSError), locks.hold(workspace.places.data / "verdicts.lock"):
        days = notebook.get("days", {}) | {time.strftime("%Y-%m-%d"): report.verdict}
        last = {"verdict": report.verdict, "time": time.time(), "commit": report.commit}
        notebook.write({"last": last, "days": dict(sorted(days.items())[-_DAYS_KEPT:])})


def publish(workspace: Workspace, address: Address, report: Report) -> None:
    """Only when the verdict changed or has grown old, since each costs a push. A host may refuse such refs."""
    notebook, now = _notebook(workspace, address), time.time()
    status = {"id": workspace.machine.id, "name": workspace.machine.name, "verdict": report.verdict}
    known = notebook.read()
    if known.get("published") == status and 0 <= now - known.get("published_at", 0) < _REPUBLISH_SECONDS:
        return
    with contextlib.suppress(SyncdError, OSError), visiting(workspace, address) as remote:
        notebook.update(published=status, published_at=now)
        try:
            remote.publish_status(
                workspace.machine.id, json.dumps(status | {"time": now, "syncd": __version__}).encode()
            )
        except SyncdError as error:
            if error.code != "push-refused":
                notebook.update(published=None)


def remember(workspace: Workspace, address: Address, remote: Destination) -> None:
    """Keeps what the last fetch brought, so that `status` works offline."""
    found = []
    for data in remote.statuses().values():
        with contextlib.suppress(ValueError, KeyError, TypeError, RecursionError, OverflowError):
            values = json.loads(data)
            if math.isfinite(when := float(values["time"])):
                found.append([str(values["id"])[:64], str(values["name"])[:200], Verdict(values["verdict"]), when])
    _notebook(workspace, address).update(machines=sorted(found))


def other_machines(workspace: Workspace) -> list[MachineStatus]:
    remote = workspace.config.remote
    rows = _notebook(workspace, remote).get("machines", []) if remote else []
    return [
        MachineStatus(key, name, Verdict(verdict), when)
        for key, name, verdict, when in rows
        if key != workspace.machine.id
    ]


def _notebook(workspace: Workspace, address: Address) -> Notebook:
    return Notebook(workspace.folder_for(address) / "statuses")
