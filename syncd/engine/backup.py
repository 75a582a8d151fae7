"""`backup`, `sync` and `verify`."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from syncd.codes import Code
from syncd.engine import exposure, news
from syncd.engine.prepare import cycle_for, prepare, take_folders, unsaved_from
from syncd.errors import SyncdError
from syncd.model import News, Problem, Report, Role
from syncd.places import current_folder
from syncd.roots.given import Given, take_backup_root
from syncd.roots.summaries_file import is_passed_over
from syncd.roots.uncovered import newly_uncovered_notes
from syncd.sync.artifacts import Added, add_artifacts
from syncd.sync.cycle import Cycle
from syncd.sync.default_folder import ARTIFACT_FILES, ref_for
from syncd.sync.targets import Folder, Recovery, target_at
from syncd.tasks import open_tasks
from syncd.tasks.narrator import TaskNarrator
from syncd.workspace import Workspace

if TYPE_CHECKING:
    from syncd.summaries.message import Summary


def backup(
    workspace: Workspace,
    given: Given,
    summary: Summary | None = None,
    *,
    deep: bool = False,
    recovery: Recovery | None = None,
    cwd: Path | None = None,
    artifacts: Sequence[Path] = (),
    confirm_public: exposure.Confirm = exposure.never,
) -> Report:
    """A summary ends a task that was started by hand; an agent's own hook ends the others."""
    start, held, known = workspace.store.peek(), workspace.last_seen, set(workspace.config.roots)
    prepare(workspace, given, cwd)
    task = open_tasks.at(workspace.places, str(cwd)) if summary and cwd else None
    folders = list(filter(None, (cwd, given.memory)))
    narrator = TaskNarrator(workspace, summary, task, folders, summary.text if summary else None)
    cycle = Cycle(workspace, narrator, deep=deep, recovery=recovery)
    cycle.save(rehash=cycle.is_drilling())
    if task and task.is_by_hand:
        open_tasks.forget(workspace.places, task)
    added = _add_artifacts(workspace, given, artifacts) if artifacts else Added()
    workspace.problems += added.problems
    exposure.look_again(workspace)
    report = cycle.deliver()
    if exposure.ask_about_waiting(workspace, confirm_public):
        report = cycle.deliver()
    notes = [*report.notes, *newly_uncovered_notes(workspace)]
    found = News(new_roots=[root.name for root in workspace.config.roots if root not in known])
    with contextlib.suppress(SyncdError, OSError):  # a damaged store must not cost the verdict, which tells of it
        found = replace(news.news_of(workspace, start, report.commit, cycle.saved.applied), new_roots=found.new_roots)
        if cycle.pushed and not recovery:
            found = replace(found, sent=news.unsent(workspace.store, held, start.head, found.saved))
    return replace(report, files=report.files + added.files, bytes=report.bytes + added.bytes, notes=notes, news=found)


def _add_artifacts(workspace: Workspace, given: Given, paths: Sequence[Path]) -> Added:
    named = take_backup_root(workspace, given)
    folders = [address for address in workspace.destinations if address.role is Role.FOLDER]
    folders = [named] if named else [address for address in folders if address.export_of] or folders
    if not folders:
        message, remedy = "not saved: artifacts go to a backup folder, and there is none", "name one with --backup-root"
        return Added([Problem(str(path), Code.NO_BACKUP_FOLDER, message, remedy) for path in paths])
    for address in folders:  # to know which names are taken; the delivery reports what goes wrong
        target = target_at(workspace, address)
        has_names = workspace.store.ref(ref_for(workspace, address, ARTIFACT_FILES))
        if isinstance(target, Folder) and not (has_names and is_passed_over(workspace, address)):
            with contextlib.suppress(SyncdError, OSError):
                target.visit(target.catch_up)
    return add_artifacts(workspace, folders, paths)


def sync(
    workspace: Workspace,
    given: Given,
    summary: Summary | None,
    recovery: Recovery | None,
    confirm_public: exposure.Confirm = exposure.never,
) -> Report:
    if not workspace.config.remote and not workspace.dropped:
        raise _no_remote()
    return backup(workspace, given, summary, recovery=recovery, cwd=current_folder(), confirm_public=confirm_public)


def preview_sync(workspace: Workspace, given: Given) -> Report:
    from syncd.engine.dry_run import dry_run

    if not workspace.config.remote:
        raise SyncdError(**vars(workspace.dropped[0])) if workspace.dropped else _no_remote()
    return dry_run(workspace, workspace.config.remote, given, current_folder())


def _no_remote() -> SyncdError:
    remedy = "set one with `syncd init REMOTE`, or run `syncd backup` to save without one"
    return SyncdError(Code.NO_REMOTE, "there is no remote to sync with", remedy)


def verify(workspace: Workspace, given: Given, cwd: Path | None = None) -> Report:
    """Commits nothing, and changes no root and no destination."""
    workspace.require_history()
    take_folders(workspace, given, cwd)
    exposure.look_again(workspace, patiently=True)
    return cycle_for(workspace).verify(unsaved_from(workspace, given, cwd, rehash=True))
