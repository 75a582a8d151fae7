"""Each machine's last verdict: kept here, and left at each destination outside `main`."""

from __future__ import annotations

import contextlib
import json
import math
import time
from typing import NamedTuple

from msgspec.structs import replace

from syncd import __version__, locks
from syncd.codes import Code
from syncd.destinations.base import Destination
from syncd.errors import SyncdError
from syncd.model import Address, Problem, Report, Role, Verdict
from syncd.state.kinds import LastVerdict, Verdicts
from syncd.state.machine import own_tags
from syncd.store.queries import new_systems_of
from syncd.sync.proof import Target
from syncd.text import slug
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
    problems: int | None = None
    """How many it had, not counting destinations that failed. Older releases do not say."""


def unique_name(name: str, identity: str) -> str:
    """What tells a machine from others of its name."""
    return f"{slug(name)}-{identity[:SHORT_ID]}"


def record(workspace: Workspace, report: Report, before: LastVerdict | None) -> LastVerdict:
    """Keeps the last verdict, and the last one of each recent day. `before` was the last when this cycle began."""
    file = workspace.files.verdicts
    last = LastVerdict(report.verdict, time.time(), report.commit, len(report.problems))
    with contextlib.suppress(OSError), locks.hold(workspace.places.data / "verdicts.lock"):
        known = file.read()
        last = replace(last, commit=report.commit or (known.last.commit if known.last else None))
        last = _graver(last, known.last, before)  # another's stays as it is, or the next cycle would take it for news
        days = known.days | {time.strftime("%Y-%m-%d"): last.verdict}
        file.write(Verdicts(last, dict(sorted(days.items())[-_DAYS_KEPT:])))
    return last


def _graver(own: LastVerdict, last: LastVerdict | None, before: LastVerdict | None) -> LastVerdict:
    """Of two cycles that overlap, either may have seen what the other did not, so neither hides a warning."""
    if last is None or last == before:
        return own
    return max(own, last, key=lambda each: (each.problems > 0, each.verdict is not Verdict.OK))


def has_news(target: Target, last: LastVerdict) -> bool:
    """Whether the verdict there has changed or grown old. Each time that it is left costs a push."""
    if not target.address:
        return False
    known = target.workspace.known_of(target.address).statuses.read()
    # Anywhere but at the remote only a restore reads it, and that has nothing to say of an OK.
    ages = target.address.role is Role.REMOTE or last.verdict is not Verdict.OK
    is_fresh = not ages or 0 <= time.time() - known.published_at < _REPUBLISH_SECONDS
    return known.published != _status(target.workspace, last) or not is_fresh


def _status(workspace: Workspace, last: LastVerdict) -> dict[str, str | int]:
    status: dict[str, str | int] = {"id": workspace.machine.id, "name": workspace.machine.name}
    status["verdict"] = last.verdict
    return status if last.verdict is Verdict.OK else status | {"problems": last.problems}


def publish(target: Target, last: LastVerdict) -> None:
    """Leaves the verdict there. A host may refuse such refs."""
    assert target.address
    workspace, now = target.workspace, time.time()
    file = workspace.known_of(target.address).statuses

    def leave(destination: Destination) -> None:
        file.update(published=None)  # first, so that a verdict which comes after the next line counts as news
        status = _status(workspace, _graver(last, workspace.files.verdicts.read().last, last))
        try:
            data = json.dumps(status | {"time": now, "syncd": __version__}).encode()
            destination.publish_status(workspace.machine.id, data)
        except SyncdError as error:
            if error.code != Code.PUSH_REFUSED:
                raise
        file.update(published=status, published_at=now)

    with contextlib.suppress(SyncdError, OSError):
        target.visit(leave)


def statuses_at(destination: Destination) -> list[MachineStatus]:
    """As of its last fetch. A record that makes no sense is left out."""
    found = []
    for data in destination.statuses().values():
        with contextlib.suppress(ValueError, KeyError, TypeError, RecursionError, OverflowError):
            values = json.loads(data)
            if math.isfinite(when := float(values["time"])):
                status = MachineStatus(
                    str(values["id"])[:64], str(values["name"])[:200], Verdict(values["verdict"]), when
                )
                problems = values.get("problems")
                found.append(status._replace(problems=problems) if isinstance(problems, int) else status)
    return found


def remember(workspace: Workspace, address: Address, remote: Destination) -> None:
    """Keeps what the last fetch brought, so that `status` works offline."""
    rows = sorted((each.id, each.name, each.verdict, each.time) for each in statuses_at(remote))
    workspace.known_of(address).statuses.update(machines=rows)


def part_from_twin(workspace: Workspace, ours: str | None, theirs: str | None) -> bool:
    """Takes a new id if a head brings commits from this disk's clone, or from its original. Says whether it did.

    Commits from this very system are its own, even if it lacks them, as after it was put back from an image.
    """
    if not ours or not theirs or theirs == ours:
        return False
    known = [ours, workspace.last_seen or ours]
    if theirs in known:
        return False
    if new_systems_of(workspace.store, workspace.machine.id, theirs, known) <= own_tags(workspace.places.data):
        return False
    workspace.renew_machine()
    message = "another machine, such as a clone of this disk, was using its id, so it has taken a new one"
    remedy = "if both have the same name, give this one its own with `syncd init --machine NAME`"
    workspace.notes.append(Problem(workspace.machine.name, Code.NEW_MACHINE_ID, message, remedy))
    return True


def this_machine(workspace: Workspace) -> MachineStatus | None:
    last, machine = workspace.files.verdicts.read().last, workspace.machine
    return MachineStatus(machine.id, machine.name, last.verdict, last.time, True) if last else None


def daily_verdicts(workspace: Workspace) -> dict[str, Verdict]:
    """By ISO date."""
    return workspace.files.verdicts.read().days


def other_machines(workspace: Workspace) -> list[MachineStatus]:
    remote = workspace.config.remote
    rows = workspace.known_of(remote).statuses.read().machines if remote else []
    found = [MachineStatus(key, name, verdict, when) for key, name, verdict, when in rows]
    return sorted((each for each in found if each.id != workspace.machine.id), key=lambda each: -each.time)
