"""`search`, `blame` and `forget`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from syncd.api._shared import OPTIONAL, open_for, open_workspace, without_passwords
from syncd.engine.tracing.patterns import pattern_for
from syncd.model import Problem
from syncd.places import Places
from syncd.progress import Progress
from syncd.system import shell

if TYPE_CHECKING:
    from syncd.engine.tracing.forget import Forgetting
    from syncd.engine.tracing.hits import Hit
    from syncd.store.history import Node
    from syncd.workspace import Workspace


@dataclass
class Authorship:
    """A commit. `agent` and `subject` are those of its task, if it has one."""

    commit: str | None
    """None, like `time`, for a change on this disk that is not saved yet."""
    time: int | None
    machine: str | None
    agent: str | None
    subject: str


@dataclass
class BlamedLine(Authorship):
    line: int
    text: str
    path: str
    first_path: str
    """The file in which it first appeared."""


@dataclass
class SearchMatch:
    path: str
    line: int
    text: str
    local_path: Path | None
    """None if its root is not on this machine."""
    commit: str | None = field(default=None, metadata=OPTIONAL)
    """With `history`, the last commit that holds the line. A file with unsaved changes has none."""
    gone: Authorship | None = field(default=None, metadata=OPTIONAL)
    """What took the line out."""
    recover: str | None = field(default=None, metadata=OPTIONAL)
    """The shell command that prints the file as it was, with the line."""


class SearchResult(list[SearchMatch]):
    """What is there now, by path, and then what is gone, the latest loss first."""

    notes: list[Problem]
    """The files that could not be read as they are on the disk."""


@dataclass
class ForgottenEntry:
    path: str
    line: int
    text: str


@dataclass
class ForgetResult:
    entries: list[ForgottenEntry]
    commit: str | None
    """None if nothing was changed."""
    sent: bool
    """Whether the remote has the commit."""
    undo: str | None
    """The shell command that brings the entries back."""
    purge: str | None
    """The shell command that takes them out of history too, once NEW_REMOTE is filled in."""
    problems: list[Problem]
    notes: list[Problem]


def search(
    text: str,
    target: str | None = None,
    *,
    history: bool = False,
    regex: bool = False,
    memory_only: bool = False,
    limit: int | None = None,
    places: Places | None = None,
    progress: Progress | None = None,
) -> SearchResult:
    """Finds text in every saved file and unsaved edit, whatever its case; with `history`, also text that is gone.

    `memory_only` keeps to the files of `memory_files`. It stops after `limit` matches.
    """
    import syncd.engine.tracing.search

    if limit is not None and limit < 0:
        raise ValueError("`limit` cannot be negative")
    pattern, result = pattern_for(text, is_regex=regex), SearchResult()
    result.notes = []

    def look(workspace: Workspace) -> None:
        left = None if limit is None else limit - len(result)
        hits, notes = syncd.engine.tracing.search.search(
            workspace, pattern, target, history=history, memory_only=memory_only, limit=left
        )
        result.extend(_match(workspace, hit, history) for hit in hits)
        result.notes += without_passwords(notes)

    with open_for(target, places, progress, create=False) as workspace:
        has_local = target is None and workspace.places.has_local()
        if not has_local or workspace.store.peek().head:
            look(workspace)
    if has_local:
        with open_workspace(workspace.places.local, progress, create=False) as local:
            if local.store.peek().head:
                look(local)
    return result


def blame(target: str, *, places: Places | None = None, progress: Progress | None = None) -> list[BlamedLine]:
    """Where each line of a file first appeared, through merges, renames and moves. For a skill, of its SKILL.md."""
    import syncd.engine.tracing.blame

    with open_for(target, places, progress, create=False) as workspace:
        path, lines = syncd.engine.tracing.blame.blame(workspace, target)
        return [
            BlamedLine(
                **vars(_authorship(workspace, each.node, each.task)),
                line=number,
                text=each.text,
                path=path,
                first_path=each.path,
            )
            for number, each in enumerate(lines, 1)
        ]


def forget(
    text: str,
    target: str | None = None,
    *,
    dry_run: bool = False,
    confirm: Callable[[ForgetResult], bool] | None = None,
    places: Places | None = None,
    progress: Progress | None = None,
) -> ForgetResult:
    """Takes the entries that hold a text out of memory, in one commit, and sends that. History keeps them."""
    from syncd.engine.tracing import forget as forgetting

    pattern = pattern_for(text)
    with open_for(target, places, progress, create=False) as workspace:
        workspace.require_history()
        if dry_run:
            return _forgotten(forgetting.preview(workspace, pattern, target))
    with open_for(target, places, progress) as workspace:
        return _forgotten(
            forgetting.forget(workspace, pattern, target, lambda plan: not confirm or confirm(_forgotten(plan)))
        )


def _authorship(workspace: Workspace, node: Node | None, task: Node | None) -> Authorship:
    from syncd.summaries.message import parse

    if node is None:
        return Authorship(None, None, workspace.machine.name, None, "not saved yet")
    own, told = parse(node.message), parse((task or node).message)
    return Authorship(node.sha, node.time, own.machine_name, told.agent or own.agent, told.subject)


def _match(workspace: Workspace, hit: Hit, history: bool) -> SearchMatch:
    placed = workspace.layout.owner(hit.path)
    local = placed.root.path / placed.inner(hit.path) if placed else None
    found = SearchMatch(hit.path, hit.line, hit.text, local, hit.commit if history else None)
    if hit.stored_as and hit.commit:
        found.gone = _authorship(workspace, *(hit.removal or (None, None)))
        name, at = shell.quote(hit.stored_as), f"--at {hit.commit[:10]}"
        found.recover = f"syncd show {at} -- {name}" if hit.stored_as[0] == "-" else f"syncd show {name} {at}"
    return found


def _forgotten(done: Forgetting) -> ForgetResult:
    without = " ".join(f"--without {shell.quote(path)}" for path in dict.fromkeys(done.paths + done.earlier))
    return ForgetResult(
        entries=[ForgottenEntry(*each) for each in done.entries],
        commit=done.commit,
        sent=done.is_sent,
        undo=f"syncd rollback {done.commit[:10]}" if done.commit else None,
        purge=f"syncd move NEW_REMOTE {without} --keep-current" if done.commit else None,
        problems=without_passwords(done.problems),
        notes=without_passwords(done.notes),
    )
