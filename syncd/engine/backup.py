"""`backup`, `sync` and `verify`."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from syncd.destinations.base import NotHeld
from syncd.errors import SyncdError
from syncd.model import Address, Problem, Report, Role
from syncd.roots.discover import discover
from syncd.roots.given import Given, take_backup_root, take_roots
from syncd.roots.summaries_file import take_summaries
from syncd.sync import default_folder as export
from syncd.sync import targets as proof
from syncd.sync.cycle import Delivery, is_drilling
from syncd.sync.exchange import Recovery
from syncd.sync.housekeeping import tidy_store
from syncd.sync.look import UNSAVED, look
from syncd.sync.projects import adopt_current, unadopted
from syncd.sync.report import build_report
from syncd.sync.save import Saved, save
from syncd.tasks import freshness, open_tasks
from syncd.workspace import Workspace

if TYPE_CHECKING:
    from syncd.summaries.message import Summary

_GATE_MEMORY = ".superagent/memory"


def prepare(workspace: Workspace, given: Given, cwd: Path | None = None) -> None:
    """All that comes before a save. With `cwd`, the project there is adopted, and its memory counts as given."""
    take_backup_root(workspace, given)
    discover(workspace)
    if cwd:
        adopt_current(workspace, cwd)
    take_roots(workspace, given)
    if not given.memory and (memory := _gate_memory(workspace, cwd)):  # one in the home folder is no project's
        take_roots(workspace, Given(memory))
    take_folders(workspace, given, cwd)
    if cwd:
        freshness.remember(workspace, str(cwd))


def take_folders(workspace: Workspace, given: Given, cwd: Path | None = None) -> None:
    """The backup folders of this call, and the summaries in them. It writes nothing, so it suits `status` too."""
    take_backup_root(workspace, given)
    if not given.backup_root and (memory := given.memory or _memory_above(cwd)):
        export.take_default_folder(workspace, memory)
    take_summaries(workspace)


def look_from(workspace: Workspace, given: Given, cwd: Path | None, *, rehash: bool = False) -> Saved:
    """Like `look`, but what a backup from this folder would adopt counts as unsaved too."""
    seen = look(workspace, replace(given, memory=given.memory or _gate_memory(workspace, cwd)), rehash=rehash)
    for path in map(workspace.places.tilde, unadopted(workspace, cwd) if cwd else ()):
        if all(problem.path != path for problem in seen.problems):
            seen.problems.append(Problem(path, UNSAVED, "it has never been backed up", "run `syncd backup`"))
    return seen


def _gate_memory(workspace: Workspace, cwd: Path | None) -> Path | None:
    """The memory that an OK from this folder must cover, unless the user or a link has a say in it."""
    memory = _memory_above(cwd) if workspace.config.discover else None
    is_plain = memory and memory not in workspace.config.skip and os.path.realpath(memory) == str(memory)
    return memory if is_plain else None


def _memory_above(cwd: Path | None) -> Path | None:
    """The search ends at the top of a checkout, since a project inside another has no part in its memory."""
    for folder in (cwd, *cwd.parents) if cwd else ():
        with contextlib.suppress(OSError):
            if (folder / _GATE_MEMORY).is_dir():
                return folder / _GATE_MEMORY
            if (folder / ".git").exists():
                break
    return None


def delivery_for(workspace: Workspace, saved: Saved, summary: Summary | None = None) -> Delivery:
    def snapshot_for(address: Address, commit: str) -> str:
        if address.export_of:
            commit = export.export(workspace, address, summary)
        if _has_artifacts(workspace, address):
            from syncd.sync.artifacts import with_artifacts

            commit = with_artifacts(workspace, address, commit)
        return commit

    return Delivery(workspace, saved, snapshot_for=snapshot_for)


def _has_artifacts(workspace: Workspace, address: Address) -> bool:
    return workspace.store.ref(export.ref_for(workspace, address, export.ARTIFACT_FILES)) is not None


def backup(
    workspace: Workspace,
    given: Given,
    summary: Summary | None = None,
    *,
    deep: bool = False,
    recovery: Recovery | None = None,
    cwd: Path | None = None,
    artifacts: Sequence[Path] = (),
) -> Report:
    prepare(workspace, given, cwd)
    rehash = deep or is_drilling(workspace)
    if summary:
        from syncd.tasks.closing import save_for_gate

        saved = save_for_gate(workspace, summary, given, cwd, rehash=rehash)
    elif workspace.config.projects and open_tasks.is_urgent(workspace, None):
        from syncd.tasks.closing import save_news

        saved = save_news(workspace, None, list(filter(None, (cwd, given.memory))), rehash=rehash)
    else:
        saved = save(workspace, rehash=rehash)
    extra = _add_artifacts(workspace, given, artifacts) if artifacts else None
    return deliver(workspace, saved, summary, deep=deep, recovery=recovery, extra=extra)


def deliver(
    workspace: Workspace,
    saved: Saved,
    summary: Summary | None = None,
    *,
    deep: bool = False,
    recovery: Recovery | None = None,
    extra: tuple[int, int] | None = None,
) -> Report:
    """`extra` is the number and size of the artifacts."""
    with contextlib.suppress(SyncdError, OSError):  # the proof that follows says whether anything is wrong
        tidy_store(workspace)
    delivery = delivery_for(workspace, saved, summary)
    delivery.deep, delivery.recovery = deep, recovery
    if _rests_on_store(workspace):
        delivery.visit(None)
        if (outcome := delivery.outcomes.pop(None, None)) and outcome.error:
            workspace.problems.append(outcome.error)
    report = delivery.run()
    return replace(report, files=report.files + extra[0], bytes=report.bytes + extra[1]) if extra else report


def _rests_on_store(workspace: Workspace) -> bool:
    """Whether there are roots that no destination gets, so that an OK must vouch for the store as well."""
    addresses = workspace.destinations
    return bool(addresses) and all(each.export_of and export.leaves_out_roots(workspace, each) for each in addresses)


def _add_artifacts(workspace: Workspace, given: Given, paths: Sequence[Path]) -> tuple[int, int]:
    from syncd.sync.artifacts import add_artifacts

    named = take_backup_root(workspace, given)
    folders = [address for address in workspace.destinations if address.role is Role.FOLDER]
    folders = [named] if named else [address for address in folders if address.export_of] or folders
    if not folders:
        message, remedy = "not saved: artifacts go to a backup folder, and there is none", "name one with --backup-root"
        workspace.problems += [Problem(str(path), "no-backup-folder", message, remedy) for path in paths]
    found = add_artifacts(workspace, folders, paths)
    workspace.problems += found.problems
    return found.files, found.bytes


def sync(workspace: Workspace, given: Given, summary: Summary | None, recovery: Recovery | None) -> Report:
    if not workspace.config.remote:
        remedy = "set one with `syncd init REMOTE`, or run `syncd backup` to save without one"
        raise SyncdError("no-remote", "there is no remote to sync with", remedy)
    return backup(workspace, given, summary, recovery=recovery, cwd=current_folder())


def current_folder() -> Path | None:
    """None when it has been deleted, as a finished task's worktree often is."""
    with contextlib.suppress(OSError):
        return Path.cwd()
    return None


def verify(workspace: Workspace, given: Given, cwd: Path | None = None) -> Report:
    """Commits nothing, and changes no root and no destination."""
    workspace.require_history()
    take_folders(workspace, given, cwd)
    seen = look_from(workspace, given, cwd, rehash=True)
    assert seen.commit
    outcomes = [] if workspace.destinations else [proof.prove_store(workspace, seen.commit, deep=True)]
    if _rests_on_store(workspace) and (fault := proof.prove_store(workspace, seen.commit, deep=True).error):
        workspace.problems.append(fault)
    for address in workspace.destinations:
        try:
            with proof.visiting(workspace, address) as destination:
                commit = _expected(workspace, address, seen.commit)
                outcomes.append(proof.prove(workspace, address, destination, commit, deep=True))
        except (SyncdError, OSError) as error:
            outcomes.append(proof.failed(workspace, address, error))
    return build_report(workspace, seen, outcomes)


def _expected(workspace: Workspace, address: Address, commit: str) -> str:
    """The commit that a destination must hold for this snapshot."""
    wanted = export.exported(workspace, address, commit) if address.export_of else commit
    if wanted and _has_artifacts(workspace, address):
        from syncd.sync.artifacts import delivered

        wanted = delivered(workspace, address, wanted)
    if wanted is None:
        raise NotHeld(commit)
    return wanted
