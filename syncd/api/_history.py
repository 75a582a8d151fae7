"""`log`, `diff`, `show` and `rollback`."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from syncd.api._shared import open_for, without_passwords
from syncd.dates import moment
from syncd.engine.compare import FileChange, changed_by, compare, of_commit, version
from syncd.engine.diffs import file_diff
from syncd.engine.history.latest import stretches, subject_of
from syncd.engine.history.naming import find, find_commit
from syncd.engine.history.timeline import Event, Revision, Timeline, Wanted
from syncd.merge.encoding import as_text
from syncd.model import Change, Changes, Exact, Problem
from syncd.places import Places
from syncd.progress import Progress
from syncd.text import without_file_list

_LARGEST_BATCH = 500


@dataclass
class ChangedFile:
    path: str
    change: Literal["added", "changed", "deleted"]


@dataclass
class FileDiff(ChangedFile):
    diff: str


@dataclass
class CommitInfo:
    commit: str
    time: int
    subject: str
    body: str
    machine: str | None
    """None for a commit that syncd did not make."""
    agent: str | None
    source: str | None
    files: list[ChangedFile]


@dataclass
class LoggedConflict:
    path: str
    detail: str


@dataclass
class LogEntry(CommitInfo):
    """A commit, or a task with its automatic commits. `files` covers them all."""

    folded: list[CommitInfo]
    conflicts: list[LoggedConflict]
    is_task: bool
    diffs: list[FileDiff]
    """Empty unless a patch was asked for."""


@dataclass
class ChangeSummary:
    """A task, or a run of automatic commits. `commit`, `time` and `machine` are those of the newest."""

    subject: str
    commit: str
    time: int
    machine: str | None


@dataclass
class DiffResult:
    span: Literal["unsaved", "latest", "since", "commit"]
    path: str | None
    commits: list[str]
    files: list[FileDiff]
    problems: list[Problem]
    latest: ChangeSummary | None
    total: int = 0
    """How many `files` there are without a limit."""


@dataclass
class ShowResult:
    path: str
    """Empty for a commit, whose text is its message and its patch."""
    commit: str
    deleted: bool
    size: int
    text: str | None
    """None for a binary file."""
    data: bytes = field(metadata={"name": "base64"})


@dataclass
class RollbackResult:
    path: str
    """Empty if the target was a commit."""
    commit: str
    undone: list[str]
    """The commits."""
    files: list[ChangedFile]
    undo: str | None
    """The shell command that undoes the rollback."""
    problems: list[Problem]
    notes: list[Problem]
    undone_change: ChangeSummary | None
    undone_holds: list[str]
    """What was undone that had never been saved, in words."""


def log(
    target: str | None = None,
    *,
    limit: int | None = None,
    patch: bool = False,
    machine: str | None = None,
    agent: str | None = None,
    skip: int = 0,
    places: Places | None = None,
    progress: Progress | None = None,
) -> list[LogEntry]:
    """History, newest first, with automatic commits folded under their task.

    `machine` and `agent` keep only the entries of that name, and `skip` passes over the first of those.
    """
    _require_counts(limit, skip)
    with open_log(target, limit, patch, Wanted(machine, agent, skip), places, progress) as (_, entries):
        return list(itertools.islice(entries, limit))


@contextlib.contextmanager
def open_log(
    target: str | None,
    expected: int | None,
    patch: bool,
    wanted: Wanted,
    places: Places | None,
    progress: Progress | None,
) -> Iterator[tuple[str | None, Iterator[LogEntry]]]:
    """Gives the target's repository path, and all its entries. They are read in batches that suit `expected`."""
    with open_for(target, places, progress, create=False) as workspace:
        head = workspace.require_history().head
        assert head
        commit = find_commit(workspace, head, target)
        path = find(workspace, head, target) if target is not None and not commit else None
        events = Timeline(workspace.store, commit or head, path, renamed=True).events(
            min((expected or _LARGEST_BATCH) + 1, _LARGEST_BATCH),
            wanted,
            keep=commit if isinstance(target, Exact) else None,
        )
        yield path, (_entry(event, changed_by(workspace, event.revisions) if patch else ()) for event in events)


def diff(
    target: str | None = None,
    *,
    at: str | None = None,
    limit: int | None = None,
    skip: int = 0,
    places: Places | None = None,
    progress: Progress | None = None,
) -> DiffResult:
    """What has changed since `at`. Without it, what is unsaved, or failing that the latest change.

    `skip` and `limit` choose some of the files. The others are not read.
    """
    _require_counts(limit, skip)
    with open_for(target, places, progress, create=False) as workspace:
        found = compare(workspace, target, at)
        return DiffResult(
            span=found.span.value,
            path=found.path,
            commits=[revision.node.sha for revision in found.revisions],
            files=_diffs(found.files[skip:][:limit]),
            problems=without_passwords(found.problems),
            latest=_summary(found.revisions),
            total=len(found.files),
        )


def show(
    target: str, *, at: str | None = None, places: Places | None = None, progress: Progress | None = None
) -> ShowResult:
    """A file as it was saved; for a skill, its SKILL.md. Without `at`, a deleted one as it last was."""
    with open_for(target, places, progress, create=False) as workspace:
        if named := of_commit(workspace, target, at):
            text = _as_patch(named.revisions, _diffs(named.files))
            data = text.encode("utf-8", "backslashreplace")
            return ShowResult("", named.revisions[0].node.sha, False, len(data), text, data)
        found = version(workspace, target, at)
    return ShowResult(found.path, found.commit, found.is_deleted, len(found.data), as_text(found.data), found.data)


def rollback(
    target: str, *, at: str | None = None, places: Places | None = None, progress: Progress | None = None
) -> RollbackResult:
    """Undoes the latest change to a skill or file, or returns it to how it was at `at`, as a new commit."""
    import syncd.engine.rollback

    with open_for(target, places, progress) as workspace:
        done = syncd.engine.rollback.rollback(workspace, target, at)
    if workspace.places.is_local:
        from syncd.sources.local import give_links

        with open_for(None, places, progress, create=False) as workspace:
            give_links(workspace)
    return RollbackResult(
        path=done.path,
        commit=done.commit,
        undone=list(dict.fromkeys(revision.node.sha for revision in done.undone)),
        files=_files(done.changes),
        undo=done.undo,
        problems=without_passwords(done.problems),
        notes=without_passwords(done.notes),
        undone_change=_summary(done.undone),
        undone_holds=done.holds,
    )


def _require_counts(limit: int | None, skip: int) -> None:
    if min(limit or 0, skip) < 0:
        raise ValueError("`limit` and `skip` cannot be negative")


def _as_patch(change: list[Revision], files: list[FileDiff]) -> str:
    node, message = change[0].node, change[0].message
    who = ", ".join(filter(None, (message.machine_name or "outside syncd", message.agent)))
    when = moment(node.time)
    body = without_file_list(message.body)
    parts = (f"{node.sha[:7]}  {when:%Y-%m-%d %H:%M}  {who}", message.subject, body, *(file.diff for file in files))
    return "\n\n".join(filter(None, parts)) + "\n"


def _entry(event: Event, changed: Iterable[FileChange]) -> LogEntry:
    net = {path: Change(chain[-1].old, chain[0].new) for path, chain in stretches(event.revisions).items()}
    return LogEntry(
        **vars(_commit(event.revision, net)),
        folded=[_commit(each, each.changes) for each in event.folded],
        conflicts=[LoggedConflict(aside.path, aside.detail) for aside in event.conflicts],
        is_task=event.revision.task is not None,
        diffs=_diffs(changed),
    )


def _commit(revision: Revision, changes: Changes) -> CommitInfo:
    message = revision.message
    return CommitInfo(
        commit=revision.node.sha,
        time=revision.node.time,
        subject=message.subject,
        body=message.body,
        machine=message.machine_name,
        agent=message.agent,
        source=message.source,
        files=_files(changes),
    )


def _summary(revisions: list[Revision]) -> ChangeSummary | None:
    if not revisions:
        return None
    newest = revisions[0]
    return ChangeSummary(subject_of(revisions), newest.node.sha, newest.node.time, newest.message.machine_name)


def _files(changes: Changes) -> list[ChangedFile]:
    return [ChangedFile(path, kind_of(change)) for path, change in changes.items()]


def _diffs(files: Iterable[FileChange]) -> list[FileDiff]:
    return [
        FileDiff(file.path, kind_of(file.change), "\n".join(file_diff(file.path, file.change, file.old, file.new)))
        for file in files
    ]


def kind_of(change: Change) -> Literal["added", "changed", "deleted"]:
    if not change.new:
        return "deleted"
    return "changed" if change.old else "added"
