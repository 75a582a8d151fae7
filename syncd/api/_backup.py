"""`backup`, `sync` and `verify`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import syncd.engine.backup
from syncd.api._destinations import ConfirmPublic, public_question
from syncd.api._report import BackupResult, backup_result
from syncd.api._shared import items_of, open_workspace
from syncd.codes import Code
from syncd.errors import SyncdError
from syncd.places import Places, current_folder
from syncd.progress import Progress
from syncd.roots.given import Given
from syncd.sync.targets import Recovery

if TYPE_CHECKING:
    from syncd.summaries.message import Summary


def backup(
    message: str | None = None,
    *,
    memory_dir: str | Path | None = None,
    skill_dirs: str | Path | Sequence[str | Path] = (),
    artifacts: str | Path | Sequence[str | Path] = (),
    backup_root: str | Path | None = None,
    deep: bool = False,
    agent: str | None = None,
    confirm_public: ConfirmPublic | None = None,
    places: Places | None = None,
    progress: Progress | None = None,
) -> BackupResult:
    """Saves everything, and has every destination confirm it. `message` becomes the subject of a commit by `agent`."""
    with open_workspace(places, progress) as workspace:
        given = _given(workspace.places, memory_dir, items_of(skill_dirs), backup_root)
        paths = [workspace.places.expand(path) for path in items_of(artifacts) if path]
        summary, public = _summary(message, agent), public_question(confirm_public)
        report = syncd.engine.backup.backup(
            workspace, given, summary, deep=deep, cwd=current_folder(), artifacts=paths, confirm_public=public
        )
    return backup_result(report)


def sync(
    message: str | None = None,
    *,
    recovery: Literal["rejoin", "republish"] | None = None,
    dry_run: bool = False,
    confirm_public: ConfirmPublic | None = None,
    places: Places | None = None,
    progress: Progress | None = None,
) -> BackupResult:
    """A backup that needs a remote. `recovery` says how to go on after the remote's history was rewritten.

    With `dry_run` it only says what would go out and what would arrive.
    """
    way = Recovery(recovery) if recovery else None
    if way and dry_run:
        raise SyncdError(Code.USAGE, f"a dry run cannot show what --{way} would do", "give only one of the two")
    with open_workspace(places, progress, create=not dry_run) as workspace:
        given, public = Given.read(workspace.places), public_question(confirm_public)
        if dry_run:
            return backup_result(syncd.engine.backup.preview_sync(workspace, given))
        return backup_result(syncd.engine.backup.sync(workspace, given, _summary(message), way, public))


def verify(
    *,
    memory_dir: str | Path | None = None,
    backup_root: str | Path | None = None,
    places: Places | None = None,
    progress: Progress | None = None,
) -> BackupResult:
    """Proves that every destination can be restored from. It changes no root and no destination."""
    with open_workspace(places, progress, create=False) as workspace:
        given = _given(workspace.places, memory_dir, (), backup_root)
        return backup_result(syncd.engine.backup.verify(workspace, given, current_folder()))


def _given(places: Places, memory: str | Path | None, skills: Sequence[str], backup_root: str | Path | None) -> Given:
    return Given.read(places, str(memory or ""), skills, str(backup_root or ""))


def _summary(message: str | None, agent: str | None = None) -> Summary | None:
    if not message or not message.strip():
        return None
    from syncd.summaries.message import Source, Summary

    return Summary(message, Source.MESSAGE, agent)
