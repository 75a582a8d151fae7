"""`uninstall`."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from dataclasses import dataclass, replace

from syncd.api._service import service_status, uninstall_service
from syncd.api._shared import enter, open_workspace, without_passwords
from syncd.codes import Code
from syncd.errors import SyncdError, problem_of
from syncd.model import Findings, Problem
from syncd.places import Places
from syncd.progress import Progress
from syncd.text import hide_passwords


@dataclass
class InstalledPart:
    what: str
    place: str


@dataclass
class RemovalResult:
    done: bool
    """False for the plan that `confirm` gets, and if it said no."""
    removed: list[InstalledPart]
    kept: list[InstalledPart]
    problems: list[Problem]
    """What could not be removed, and what is unsaved or has not reached a destination."""
    notes: list[Problem]


def uninstall(
    *,
    confirm: Callable[[RemovalResult], bool] | None = None,
    places: Places | None = None,
    progress: Progress | None = None,
) -> RemovalResult:
    """Removes the service and the hooks, and retires this machine. It deletes no skill, memory or backup.

    A step that fails is a problem and stops no other, so it also works offline and with a broken config.
    """
    from syncd.engine.uninstall import Removal, find_unsafe, hooks_of, listing_of, what_stays
    from syncd.service import manager_for

    places, findings, workspace = enter(places), Findings(), None

    def result(done: bool, steps: list[Removal]) -> RemovalResult:
        removed = [InstalledPart(each.what, hide_passwords(each.place)) for each in steps]
        kept = [InstalledPart(what, hide_passwords(place)) for what, place in what_stays(places, workspace)]
        problems = list(findings.problems)
        try:
            unsafe = find_unsafe(workspace) if workspace else Findings()
        except (SyncdError, OSError) as error:
            unsafe = Findings([_unknown(error)])
        notes = [*findings.notes, *unsafe.notes]
        return RemovalResult(done, removed, kept, *map(without_passwords, (problems + unsafe.problems, notes)))

    def remove_service() -> None:
        findings.notes += uninstall_service(places=places).notes

    with contextlib.ExitStack() as stack:
        try:
            if places.config.exists() or places.store.exists():
                workspace = stack.enter_context(open_workspace(places, progress, create=False))
        except (SyncdError, OSError) as error:
            findings.problems.append(_unknown(error))
        service = manager_for(places).path  # it goes first, or the daemon would list this machine again
        steps = [Removal("the service", places.tilde(service), remove_service)] if service.exists() else []
        steps += [*hooks_of(places, workspace, findings), *(listing_of(workspace) if workspace else ())]
        if confirm and not confirm(plan := result(False, steps)):
            return plan
        for step in list(steps):
            try:
                step.run()
            except (SyncdError, OSError) as error:
                cause = problem_of(error)
                message = f"could not remove {step.what}: {cause.message}"
                findings.problems.append(Problem(step.place, cause.code, message, step.if_it_fails or cause.remedy))
                steps.remove(step)
        if daemon := service_status(places=places).daemon:
            message = f"syncd is still running (process {daemon.pid}), and lists this machine again"
            findings.problems.append(Problem("", Code.ALREADY_RUNNING, message, "stop it, then run this again"))
        return result(True, steps)


def _unknown(error: SyncdError | OSError) -> Problem:
    cause = problem_of(error)
    return replace(cause, message=f"syncd cannot tell what is saved: {cause.message}")
