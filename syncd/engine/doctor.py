"""`doctor`: one pass over everything that can go wrong. It commits, pushes and mends nothing."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Iterator
from dataclasses import replace

from syncd.config import read
from syncd.destinations.access_check import about, try_access
from syncd.engine.checkup import files as doctor_files
from syncd.engine.checkup import system as doctor_system
from syncd.engine.checkup.result import Findings
from syncd.errors import SyncdError, problem_of
from syncd.model import Address, Problem, Role
from syncd.places import Places
from syncd.progress import Progress
from syncd.roots.given import Given, take_backup_root
from syncd.roots.summaries_file import take_summaries
from syncd.store import audit, records
from syncd.store.repository import Damaged
from syncd.sync import targets as proof
from syncd.text import age
from syncd.workspace import Workspace

REBUILD = "run `syncd doctor --rebuild`, which keeps the damaged store and loses no live file"


def open_workspace(findings: Findings, places: Places, progress: Progress) -> Workspace | None:
    """Checks what every other check needs. None if git or the config is unusable."""
    with _step(findings, "git"):
        doctor_system.examine_git(findings, places)
    with _step(findings, "config"):
        text = read.read_text(places)
        read.parse(text or "", places)
        findings.passed("config", "none yet" if text is None else places.tilde(places.config))
    if not findings.problems:
        with _step(findings, "config"):
            return Workspace(places, progress, create=False)
    return None


def examine(findings: Findings, places: Places, workspace: Workspace | None) -> None:
    with _step(findings, "hooks"):
        doctor_system.examine_hooks(findings, places, workspace)
    if workspace is None:
        return
    head, has_files = None, False
    with _step(findings, "config"):
        take_backup_root(workspace, Given.read(places))
        take_summaries(workspace)
    with _step(findings, proof.STORE):
        head = _examine_store(findings, workspace)
    with _step(findings, "roots"):
        doctor_files.examine_roots(findings, workspace)
    if head:
        with _step(findings, "files"):
            has_files = doctor_files.examine_files(findings, workspace)
    holding = [each for each in workspace.destinations if _examine_destination(findings, workspace, each, head)]
    findings.is_held = has_files and (bool(holding) or not workspace.destinations)
    with _step(findings, "system"):
        findings.notes += _one_disk(workspace) if head else ()
        doctor_system.examine_limits(findings, workspace)


@contextlib.contextmanager
def _step(findings: Findings, subject: str) -> Iterator[None]:
    """A check that cannot finish is a finding, and the next one still runs."""
    try:
        yield
    except (SyncdError, OSError) as error:
        problem = problem_of(error)
        remedy = REBUILD if isinstance(error, Damaged) else problem.remedy or "mend it, and run `syncd doctor` again"
        findings.problems.append(replace(problem, path=problem.path or subject, remedy=remedy))


def store_damage(workspace: Workspace) -> Problem | None:
    """Reads back every object file, and follows every link from `main` and from the base."""
    store = workspace.store
    if not store.path.exists():
        was_used = (last := workspace.files.verdicts.read().last) and last.commit
        return Problem(proof.STORE, "damaged", f"{store.path} is gone", REBUILD) if was_used else None
    workspace.progress.step("Checking the store")
    try:
        with store.using_git():
            if not store.exists():
                raise Damaged(store.path, "its HEAD is missing")
            if (state := store.peek()).head:
                audit.check_files(store, state.head, None, thorough=True)
            if state.base:
                store.git("rev-list", "--objects", "--quiet", state.base)
    except (Damaged, OSError) as error:
        problem = problem_of(error)
        if problem.code == "disk-full" or isinstance(error, PermissionError):
            raise
        return Problem(proof.STORE, "damaged", problem.message, REBUILD)
    return None


def _examine_store(findings: Findings, workspace: Workspace) -> str | None:
    """Returns the head, if there is one and it can be trusted."""
    if damage := store_damage(workspace):
        findings.problems.append(damage)
        with contextlib.suppress(OSError):  # as after a drill, so that `status` does not go on vouching for the store
            proof.checks_of(workspace, None).update(failed=True)
        return None
    head = workspace.require_history().head
    records.check_format(workspace.store, workspace.store.tree_of(head))
    findings.passed(proof.STORE, f"{workspace.places.tilde(workspace.store.path)}, every object read back")
    return head


def _examine_destination(findings: Findings, workspace: Workspace, address: Address, head: str | None) -> bool:
    """Says whether it holds the snapshot. What it said last time proves nothing, so it is asked."""
    checks = proof.checks_of(workspace, address).read()
    since = f"last confirmed {age(time.time() - checks.confirmed)}" if checks.confirmed else "never confirmed"
    problem = try_access(workspace, address, workspace.places.env)
    if not problem:
        findings.reached.append(address)
        problem = _not_holding(workspace, address, head) if head else None
    if not problem and head and checks.failed:
        remedy = "run `syncd backup --deep`, which tries again and repairs a backup folder"
        problem = about(address, Problem("", "drill-failed", "its last restore drill failed", remedy))
    if problem:
        findings.problems.append(replace(problem, message=f"{problem.message}; {since}"))
        return False
    findings.passed(address.name, f"{address.location} " + ("holds the snapshot" if head else "can be reached"))
    if head and proof.drill_is_due(workspace, address):
        message = "nothing has been restored from it as a drill for over a week"
        findings.notes.append(Problem(address.name, "drill-due", message, "run `syncd verify`"))
    return head is not None


def _not_holding(workspace: Workspace, address: Address, head: str) -> Problem | None:
    try:
        with proof.visiting(workspace, address) as destination:
            destination.confirm(head)
    except (SyncdError, OSError) as error:
        problem, last = problem_of(error), proof.checks_of(workspace, address).read().error
        if problem.code == "not-held" and last and last.code not in ("unreachable", "timeout"):
            message = f"{problem.message}, and the last try ended with: {last.message}"
            problem = Problem("", last.code, message, last.remedy)
        elif isinstance(error, Damaged) and address.role is Role.FOLDER:
            problem = replace(problem, remedy="run `syncd backup`, which writes this copy anew")
        return about(address, problem)
    return None


def _one_disk(workspace: Workspace) -> Iterator[Problem]:
    """Partitions of one drive count as several disks, and a folder that a cloud client uploads as this one."""
    places = [str(workspace.places.data), *(placed.real for placed in workspace.layout.roots)]
    ours = set(map(_device, places)) - {None}
    locations = [address.location for address in workspace.destinations]
    if all(os.path.isabs(location) and _device(location) in ours for location in locations):
        why = (
            "every destination is on the same disk as this machine's files" if locations else "there is no destination"
        )
        remedy = "add a remote or a folder on another disk with `syncd destination add`"
        yield Problem("backup", "one-disk", f"it exists on one disk only, this machine's: {why}", remedy)


def _device(path: str) -> int | None:
    try:
        return os.stat(path).st_dev
    except OSError:
        return None
