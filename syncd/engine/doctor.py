"""`doctor`: one pass over everything that can go wrong. It commits, pushes and mends nothing."""

from __future__ import annotations

import contextlib
import errno
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from syncd.codes import Code
from syncd.config import read
from syncd.destinations.access_check import about
from syncd.engine import exposure
from syncd.engine.checkup import files as doctor_files
from syncd.engine.checkup import system as doctor_system
from syncd.engine.checkup.result import Checkup
from syncd.engine.destination_status import cloud_notes, one_disk_notes
from syncd.engine.prepare import take_folders
from syncd.errors import SyncdError, problem_of
from syncd.model import Address, Problem, Role
from syncd.places import Places, current_folder
from syncd.progress import Progress
from syncd.roots.given import Given
from syncd.roots.summaries_file import is_passed_over, knock_again
from syncd.store import audit, records
from syncd.store.queries import require_whole
from syncd.store.repository import Damaged
from syncd.sync import proof
from syncd.sync.lanes import side_by_side
from syncd.sync.late_summaries import still_unsaved, unsaved_summaries
from syncd.sync.targets import targets_of
from syncd.text import age
from syncd.workspace import Workspace

REBUILD = "run `syncd doctor --rebuild`, which keeps the damaged store and loses no live file"


def open_workspace(findings: Checkup, places: Places, progress: Progress) -> Workspace | None:
    """Checks what every other check needs. None if git or the config is unusable."""
    with _step(findings, "git"):
        doctor_system.examine_git(findings, places)
    with _step(findings, "config"):
        workspace = None if findings.problems else Workspace(places, progress, create=False)
        if not workspace:
            read.parse(read.read_text(places) or "", places)
        if not (workspace and workspace.dropped):
            findings.passed("config", places.tilde(places.config) if places.config.exists() else "none yet")
        return workspace
    return None


def examine(findings: Checkup, places: Places, workspace: Workspace | None) -> None:
    with _step(findings, "hooks"):
        doctor_system.examine_hooks(findings, places, workspace)
    if workspace is None:
        return
    head, has_files = None, False
    with _step(findings, proof.STORE):
        head = _examine_store(findings, workspace)
    with _step(findings, "config"):
        take_folders(workspace, Given.read(places), current_folder())
    with _step(findings, "roots"):
        doctor_files.examine_roots(findings, workspace)
    if head:
        with _step(findings, "files"):
            has_files = doctor_files.examine_files(findings, workspace)
    exposure.look_again(workspace, patiently=True)
    is_named = any(problem.path == proof.STORE for problem in findings.problems)
    unread = [address for address in workspace.destinations if is_passed_over(workspace, address)]
    for target, found in side_by_side(targets_of(workspace), partial(_examine_target, head, is_named, unread)).items():
        findings.add(found)
        findings.sound += found.sound
        findings.reached += found.reached
        findings.is_held |= has_files and found.is_held and not target.is_backstop
    with _step(findings, "system"):
        knock_again(workspace)
        findings.notes += one_disk_notes(workspace) if head else ()
        findings.notes += cloud_notes(workspace, workspace.destinations)
        doctor_system.examine_exposure(findings, workspace)
        doctor_system.examine_limits(findings, workspace)


@contextlib.contextmanager
def _step(findings: Checkup, subject: str) -> Iterator[None]:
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
        return Problem(proof.STORE, Code.DAMAGED, f"{store.path} is gone", REBUILD) if was_used else None
    workspace.progress.step("Checking the store")
    try:
        with store.using_git():
            if not store.exists():
                raise Damaged(store.path, "its HEAD is missing")
            if (state := store.peek()).head:
                audit.check_files(store, state.head, None, thorough=True)
            store.check_refs()
            if state.base:
                require_whole(store, state.base)
    except (Damaged, OSError) as error:
        problem = problem_of(error)
        is_read_only = isinstance(error, OSError) and error.errno == errno.EROFS
        if problem.code == Code.DISK_FULL or isinstance(error, PermissionError) or is_read_only:
            raise
        return Problem(proof.STORE, Code.DAMAGED, problem.message, REBUILD)
    return None


def _examine_store(findings: Checkup, workspace: Workspace) -> str | None:
    """Returns the head. A damaged store may still have one that a destination can be asked about."""
    if damage := store_damage(workspace):
        findings.problems.append(damage)
        with contextlib.suppress(OSError):  # as after a drill, so that no other command goes on vouching for it
            workspace.files.store_checks.update(failed=True)
        with contextlib.suppress(SyncdError, OSError):
            return head if (head := workspace.store.peek().head) and workspace.store.has(head) else None
        return None
    head = workspace.require_history().head
    records.check_format(workspace.store, workspace.store.tree_of(head))
    findings.passed(proof.STORE, f"{workspace.places.tilde(workspace.store.path)}, every object read back")
    return head


def _examine_target(head: str | None, is_store_named: bool, unread: list[Address], target: proof.Target) -> Checkup:
    """`unread` are the backup folders that were too slow for the check of the files."""
    findings = Checkup()
    findings.is_held = _is_held(findings, target, head, is_store_named)
    with _step(findings, target.name):
        if findings.is_held and target.address in unread:
            path = unsaved_summaries(target.workspace, target.address)
            findings.problems += [still_unsaved(path)] if path else []
    return findings


def _is_held(findings: Checkup, target: proof.Target, head: str | None, is_store_named: bool) -> bool:
    """Says whether it holds the snapshot. What it said last time proves nothing, so it is asked."""
    workspace, address, checks = target.workspace, target.address, target.checks.read()
    if address is None:  # the store, which has just been read back
        if head and checks.failed and not is_store_named:
            message = "its last restore test failed"
            findings.problems.append(Problem(proof.STORE, Code.DRILL_FAILED, message, "run `syncd verify`"))
        return head is not None and not checks.failed
    since = f"last confirmed {age(time.time() - checks.confirmed)}" if checks.confirmed else "never confirmed"
    problem = proof.try_access(workspace, address, workspace.places.env)
    if not problem:
        findings.reached.append(address)
        problem = _not_holding(target, address, head) if head else None
    if not problem and head and checks.failed:
        remedy = "run `syncd backup --deep`, which tries again and repairs a backup folder"
        problem = about(address, Problem("", Code.DRILL_FAILED, "its last restore test failed", remedy))
    if problem and head and not checks.error and not checks.failed and checks.commit == target.expected(head):
        target.failed(SyncdError(problem.code, problem.message, problem.remedy))  # or `status` would go on vouching
    if problem:
        findings.problems.append(replace(problem, message=f"{problem.message}; {since}"))
        return False
    findings.passed(address.name, f"{address.location} " + ("holds the snapshot" if head else "can be reached"))
    if head and (why := target.why_drill_is_due()):
        findings.notes.append(Problem(address.name, Code.DRILL_DUE, why, "run `syncd verify`"))
    return head is not None


def _not_holding(target: proof.Target, address: Address, head: str) -> Problem | None:
    try:
        target.visit(lambda destination: target.confirm(destination, target.require_expected(head)))
    except (SyncdError, OSError) as error:
        problem, last = problem_of(error), target.checks.read().error
        if problem.code == Code.NOT_HELD and last and last.code not in (Code.NOT_HELD, Code.UNREACHABLE, Code.TIMEOUT):
            message = f"{problem.message}, and the last try ended with: {last.message}"
            problem = Problem("", last.code, message, last.remedy)
        elif isinstance(error, Damaged) and address.role is Role.FOLDER:
            problem = replace(problem, remedy="run `syncd backup`, which writes this copy anew")
        return about(address, problem)
    return None
