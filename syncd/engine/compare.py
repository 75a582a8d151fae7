"""What `diff` and `show` print. Neither takes the lock or changes anything."""

from __future__ import annotations

import contextlib
import unicodedata
from collections.abc import Container, Iterator
from dataclasses import dataclass, field, replace
from enum import StrEnum

from syncd.codes import Code
from syncd.engine.history.latest import Walk, stretches
from syncd.engine.history.naming import find, find_commit, refuse_at
from syncd.engine.history.one_change import change_at
from syncd.engine.history.points import commits_at
from syncd.engine.history.sharing import as_named_now, named_then
from syncd.engine.history.timeline import Revision, Timeline, is_record
from syncd.errors import SyncdError
from syncd.files import databases
from syncd.model import LINK, SKILL_FILE, TREE, Change, Changes, Entry, Problem, blob_id, is_within
from syncd.state.sync import State
from syncd.store import queries
from syncd.store.draft import Draft
from syncd.store.share_records import Shares
from syncd.summaries.message import Source
from syncd.sync.holds import HoldKind
from syncd.sync.several_heads import tree_at
from syncd.sync.unsaved import preview
from syncd.system import system
from syncd.workspace import Workspace

_SHOWN = (HoldKind.DELETIONS, HoldKind.OLD_COPY)


class Span(StrEnum):
    UNSAVED = "unsaved"
    LATEST = "latest"
    SINCE = "since"
    COMMIT = "commit"


@dataclass(frozen=True)
class FileChange:
    path: str
    change: Change
    old: bytes
    new: bytes | None
    """None where the disk's version cannot be shown."""


@dataclass(frozen=True)
class FileChanges:
    """Read one at a time, while the workspace is open."""

    workspace: Workspace
    changes: list[tuple[str, Change]]
    unsaved: Container[str] = ()

    def __len__(self) -> int:
        return len(self.changes)

    def __getitem__(self, part: slice) -> FileChanges:
        return replace(self, changes=self.changes[part])

    def __iter__(self) -> Iterator[FileChange]:
        workspace = self.workspace
        for path, change in self.changes:
            if path in self.unsaved and change.new:
                # Only the very bytes that the scan let through: a later write may have brought a secret.
                data = _on_disk(workspace, path) if change.new.is_file else None
                new = data if data is not None and blob_id(data) == change.new.sha else None
            else:
                new = _stored(workspace, change.new)
            yield FileChange(path, change, _stored(workspace, change.old), new)


@dataclass(frozen=True)
class Comparison:
    span: Span
    path: str | None
    files: FileChanges
    revisions: list[Revision] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)


@dataclass(frozen=True)
class Version:
    path: str
    commit: str
    entry: Entry
    data: bytes
    is_deleted: bool = False


def compare(workspace: Workspace, target: str | None, at: str | None) -> Comparison:
    """With `at`, from then to the disk as it is. Otherwise what is unsaved, or failing that the latest change."""
    store, state = workspace.store, workspace.require_history()
    assert state.head
    if named := of_commit(workspace, target, at):
        return named
    unsaved, problems = _unsaved(workspace, state)
    path = None
    if target is not None:
        path = find(workspace, state.head, target, [*unsaved, *(problem.path for problem in problems)])
        unsaved = {each: change for each, change in unsaved.items() if is_within(each, path)}
        problems = [each for each in problems if is_within(each.path, path) or is_within(path, each.path)]
    if at is not None:
        then = tree_at(workspace, commits_at(store, state.head, at))
        shares = Shares(Draft(store), store.tree_of(state.head))
        then = as_named_now(shares, then, path or "")
        changes = shares.trees.diff(then, shares.tree, path or "")
        changes |= {each: Change(shares.trees.file(then, each), change.new) for each, change in unsaved.items()}
        changes = {each: change for each, change in changes.items() if change.old != change.new and not is_record(each)}
        return Comparison(Span.SINCE, path, _contents(workspace, changes, unsaved), problems=problems)
    if unsaved or any(problem.code == Code.SECRET for problem in problems):
        return Comparison(Span.UNSAVED, path, _contents(workspace, unsaved, unsaved), problems=problems)
    latest = _latest(workspace, state.head, path)
    return Comparison(Span.LATEST, path, changed_by(workspace, latest), latest, problems)


def of_commit(workspace: Workspace, target: str | None, at: str | None) -> Comparison | None:
    """What an entry of the log changed, if the target is its id."""
    head = workspace.require_history().head
    if not (head and target and (commit := find_commit(workspace, head, target))):
        return None
    refuse_at(target, at)
    store, change = workspace.store, change_at(workspace.store, head, commit)
    if change[0].message.source is Source.MERGE:  # what it brought to the machine that made it, whose side is last
        brought = store.trees.diff(store.tree_of(change[0].node.parents[-1]), store.tree_of(commit))
        change = [replace(change[0], changes={path: each for path, each in brought.items() if not is_record(path)})]
    return Comparison(Span.COMMIT, None, changed_by(workspace, change), change)


def _latest(workspace: Workspace, head: str, path: str | None) -> list[Revision]:
    """What `rollback` would undo, unless something newer is a creation or itself a rollback."""
    timeline = Timeline(workspace.store, head, path, discarded=False)
    newest = next((revision for revision in timeline.revisions() if revision.changes), None)
    if newest is None:
        return []
    if newest.task:
        return timeline.read([newest.task, *timeline.members(newest.task)])
    if newest.is_automatic and all(change.old for change in newest.changes.values()):
        run = next(Walk(workspace.store, timeline, path).changes(), [])
        if run and run[0].node == newest.node and stretches(run):
            return run
    return [newest]


def changed_by(workspace: Workspace, revisions: list[Revision]) -> FileChanges:
    chains = stretches(revisions).items()
    return FileChanges(workspace, [(path, change) for path, chain in chains for change in reversed(chain)])


def _unsaved(workspace: Workspace, state: State) -> tuple[Changes, list[Problem]]:
    """A file that is held for a secret is among the problems, and never among the changes."""
    observed, plan = preview(workspace, state)
    trees, main = workspace.store.trees, workspace.store.tree_of(state.head)
    held = {path: each for hold in plan.holds if hold.kind in _SHOWN for path, each in hold.changes.items()}
    changes = {path: change for path, change in (plan.saves | held).items() if trees.file(main, path) != change.new}
    changes |= {aside.path: Change(aside.base, aside.version) for aside in observed.seen.broken}
    return changes, plan.findings.problems


def _contents(workspace: Workspace, changes: Changes, unsaved: Changes) -> FileChanges:
    return FileChanges(workspace, sorted(changes.items()), unsaved)


def _stored(workspace: Workspace, entry: Entry | None) -> bytes:
    return workspace.store.read(entry.sha) if entry and (entry.is_file or entry.mode == LINK) else b""


def _on_disk(workspace: Workspace, path: str) -> bytes | None:
    if placed := workspace.layout.owner(path):
        for spelling in (path, placed.prefix + unicodedata.normalize("NFD", path[len(placed.prefix) :])):
            with contextlib.suppress(OSError):
                return databases.read(system.real_path(placed.local(spelling)), workspace.config.max_file_size)[0]
    return None


def version(workspace: Workspace, target: str, at: str | None) -> Version:
    """A file as it was saved; for a skill, its SKILL.md. Without `at`, a deleted one as it last was."""
    store, head = workspace.store, workspace.require_history().head
    assert head
    tips = commits_at(store, head, at) if at is not None else [head]
    path = find(workspace, head, target, [each for tip in tips if tip != head for each in queries.paths_in(store, tip)])
    commit, tree = tips[0], tree_at(workspace, tips)
    path = named_then(Shares(store, store.tree_of(head)), tree, path)
    is_deleted = at is None and not store.trees.get(tree, path)
    if is_deleted:
        timeline = Timeline(store, head, path)
        around = (timeline.original(sha) for node in timeline.nodes() for sha in (node.sha, *node.parents))
        commit = next((sha for sha in around if store.trees.get(store.tree_of(sha), path)), head)
        tree = store.tree_of(commit)
    if not (entry := store.trees.get(tree, path)):
        raise SyncdError(Code.NOT_THERE, "it did not exist at that time", "`syncd log` shows its history", path)
    if entry.mode == TREE:
        names = store.trees.children(entry)
        if SKILL_FILE not in names or names[SKILL_FILE].mode == TREE:
            listed = ", ".join(list(names)[:10]) + ", …" * (len(names) > 10)
            raise SyncdError(Code.IS_A_FOLDER, "it is a folder, and not a skill", f"name one of {listed}", path)
        path, entry = f"{path}/{SKILL_FILE}", names[SKILL_FILE]
    return Version(path, commit, entry, _stored(workspace, entry), is_deleted)
