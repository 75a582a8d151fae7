"""`backup`, `status` and the reading of history, for an agent that must learn nothing of other projects."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import TypeVar

import syncd.engine.tracing.search
from syncd.api import _backup, _history, _status, _tracing
from syncd.api._history import CommitInfo, LogEntry, ShowResult
from syncd.api._report import BackupResult
from syncd.api._shared import open_for, open_workspace, without_passwords
from syncd.api._status import Status
from syncd.api._tracing import BlamedLine, SearchResult
from syncd.api.internal import failed_backup
from syncd.checks.names import redact_name
from syncd.engine.compare import of_commit
from syncd.engine.history.naming import find, find_commit, unseen
from syncd.engine.history.timeline import Wanted
from syncd.engine.history.viewed import Messages
from syncd.engine.tracing.patterns import pattern_for
from syncd.engine.view import View
from syncd.errors import SyncdError, problem_of
from syncd.model import Exact, Problem
from syncd.places import Places, current_folder
from syncd.workspace import Workspace

_ELSEWHERE = "the cause lies outside this project"
_BATCH = 200
"""Of the log. Most entries may be other projects'."""
_ASK = "ask the user to run `syncd status`"
Result = TypeVar("Result", "ViewedBackup", "ViewedStatus")
Commit = TypeVar("Commit", bound=CommitInfo)


@dataclass
class ViewedBackup(BackupResult):
    problems_elsewhere: int = field(default=0, kw_only=True)
    """Those outside the view. They count in the verdict, and are not named."""


@dataclass
class ViewedStatus(Status):
    problems_elsewhere: int = 0
    """Like `unsaved_elsewhere`, they count in the verdict and the headline, and are not named."""
    unsaved_elsewhere: int = 0


class ProjectView:
    """The operations of these names, limited to the user's shared files and those of the current folder's project.

    Nothing is kept between calls.
    """

    def __init__(self, places: Places | None = None) -> None:
        self._places = places

    def backup(self, message: str | None = None, *, agent: str | None = None) -> ViewedBackup:
        """It saves every project, and asks nothing. Whatever stops it is a problem, with the verdict FAIL."""
        try:
            whole = _backup.backup(message, agent=agent, places=self._places)
        except (SyncdError, OSError) as error:
            return ViewedBackup(**vars(failed_backup(self._cause(error))))
        return self._narrowed(ViewedBackup(**vars(whole)), _narrow_backup)

    def status(self) -> ViewedStatus:
        whole = ViewedStatus(**vars(_status.status(places=self._places)))
        if whole.commit or whole.roots or whole.destinations or whole.unsaved:
            return self._narrowed(whole, _narrow_status)
        return replace(whole, problems=[self._told(each) for each in whole.problems])  # it could not look

    def search(
        self, text: str, target: str | None = None, *, history: bool = False, regex: bool = False
    ) -> SearchResult:
        pattern, result = pattern_for(text, is_regex=regex), SearchResult()
        result.notes = []

        def look(workspace: Workspace, view: View) -> None:
            hits, notes = syncd.engine.tracing.search.search(workspace, pattern, target, history=history)
            matches = [_tracing._match(workspace, hit, history) for hit in hits if view.sees(hit.path)]
            removals = [match.gone for match in matches if match.gone]
            withheld = Messages(workspace, view.sees).withheld(each.commit for each in removals) if removals else {}
            for each in removals:
                each.subject = withheld.get(each.commit or "", each.subject)
            result.extend(matches)
            result.notes += without_passwords(_in_view(view, notes))

        with self._open(target) as (workspace, view):
            has_local = target is None and workspace.places.has_local()
            if not has_local or workspace.store.peek().head:
                look(workspace, view)
        if has_local:
            with ProjectView(workspace.places.local)._open(None) as (local, view):
                if local.store.peek().head:
                    look(local, view)
        return result

    def log(self, target: str | None = None, *, limit: int | None = None) -> list[LogEntry]:
        """Only entries that changed something in view."""
        with self._open(target) as (workspace, view):
            exact = None if target is None else _commit_in_view(workspace, view, target) or _path(workspace, target)
            with _history.open_log(exact, max(limit or 0, _BATCH), False, Wanted(), workspace.places, None) as (
                _,
                entries,
            ):
                found = list(itertools.islice(_entries_in_view(view, entries), limit))
            commits: list[CommitInfo] = [each for entry in found for each in (entry, *entry.folded)]
            withheld = Messages(workspace, view.sees).withheld(each.commit for each in commits)
        for each in commits:
            if each.commit in withheld:
                each.subject, each.body = withheld[each.commit], ""
        return found

    def blame(self, target: str) -> list[BlamedLine]:
        with self._open(target) as (workspace, view):
            lines = _tracing.blame(_path(workspace, target), places=workspace.places)
            if lines and not view.sees(lines[0].path):
                raise unseen(target)
            withheld = Messages(workspace, view.sees).withheld(each.commit for each in lines)
        for each in lines:
            each.subject = withheld.get(each.commit or "", each.subject)
            each.first_path = each.first_path if view.sees(each.first_path) else ""
        return lines

    def show(self, target: str, *, at: str | None = None) -> ShowResult:
        with self._open(target) as (workspace, view):
            if (commit := _commit_in_view(workspace, view, target)) and (named := of_commit(workspace, commit, at)):
                change = named.revisions
                if subject := Messages(workspace, view.sees).withheld([commit]).get(commit):
                    change = [replace(change[0], message=replace(change[0].message, subject=subject, body=""))]
                text = _history._as_patch(change, _history._diffs(each for each in named.files if view.sees(each.path)))
                data = text.encode("utf-8", "backslashreplace")
                return ShowResult("", str(commit), False, len(data), text, data)
            found = _history.show(_path(workspace, target), at=at, places=workspace.places)
            if not view.sees(found.path):  # it was another project's at that time
                raise unseen(target)
            return found

    @contextlib.contextmanager
    def _open(self, target: str | None) -> Iterator[tuple[Workspace, View]]:
        try:
            with open_for(target, self._places, None, create=False) as workspace:
                view = View(workspace, current_folder())
                workspace.sees = view.sees
                yield workspace, view
        except (SyncdError, OSError) as error:
            is_about_target = isinstance(error, SyncdError) and not error.problem.path and f"`{target}`" in str(error)
            if is_about_target or (cause := self._cause(error)) == problem_of(error):
                raise
            raise SyncdError(**vars(cause)) from None

    def _cause(self, error: SyncdError | OSError) -> Problem:
        return self._told(problem_of(error))

    def _told(self, problem: Problem) -> Problem:
        """For what stopped an operation. If syncd's own files cannot be read, it is about those."""
        with contextlib.suppress(SyncdError, OSError), open_workspace(self._places, create=False) as workspace:
            if not View(workspace, current_folder()).may_tell(problem):
                return Problem("", problem.code, _ELSEWHERE, _ASK)
        return problem

    def _narrowed(self, result: Result, narrow: Callable[[Result, View | _Blind], None]) -> Result:
        try:
            with open_workspace(self._places, create=False) as workspace:
                narrow(result, View(workspace, current_folder()))
        except (SyncdError, OSError) as error:
            narrow(result, _Blind())
            result.notes = without_passwords([problem_of(error)])
        return result


class _Blind:
    """Where it cannot be told what is whose, the verdict stands and nothing is named."""

    projects: frozenset[str] = frozenset()

    def sees(self, _: object) -> bool:
        return False

    may_say = may_tell = covers = sees


def _in_view(view: View | _Blind, problems: Iterable[Problem]) -> list[Problem]:
    """A file may be held for a secret in its name, and a result goes to a model."""
    return [
        replace(each, path=redact_name(each.path), message=redact_name(each.message), remedy=redact_name(each.remedy))
        for each in filter(view.may_tell, problems)
    ]


def _narrow(result: ViewedBackup | ViewedStatus, view: View | _Blind) -> None:
    problems = _in_view(view, result.problems)
    result.problems_elsewhere += len(result.problems) - len(problems)
    result.problems, result.notes = problems, _in_view(view, result.notes)
    result.next = list(filter(view.may_say, result.next))
    if result.problems_elsewhere:
        result.next.append(f"{_ASK}, which names the problems outside this project")
    for each in result.destinations:
        each.error = _ELSEWHERE if each.error and not view.may_say(each.error) else each.error


def _narrow_backup(result: ViewedBackup, view: View | _Blind) -> None:
    _narrow(result, view)
    result.roots = [root for root in result.roots if view.covers(str(root.path))]
    result.saved = [each for each in result.saved if view.sees(each.path)]
    result.sent = [each for each in result.sent if view.sees(each.path)]
    result.arrived = [each for each in result.arrived if view.sees(each.path)]
    result.new_roots = [root.name for root in result.roots if root.name in result.new_roots]


def _narrow_status(result: ViewedStatus, view: View | _Blind) -> None:
    _narrow(result, view)
    result.roots = [root for root in result.roots if view.covers(str(root.path))]
    unsaved = _in_view(view, result.unsaved)
    result.unsaved_elsewhere += len(result.unsaved) - len(unsaved)
    result.unsaved, result.projects = unsaved, [each for each in result.projects if each.id in view.projects]


def _path(workspace: Workspace, target: str) -> Exact:
    return Exact(find(workspace, workspace.require_history().head or "", target))


def _commit_in_view(workspace: Workspace, view: View, target: str) -> Exact | None:
    if not (commit := find_commit(workspace, workspace.require_history().head or "", target)):
        return None
    named = of_commit(workspace, Exact(commit), None)
    if not named or not any(view.sees(path) for revision in named.revisions for path in revision.changes):
        raise unseen(target)
    return Exact(commit)


def _entries_in_view(view: View, entries: Iterable[LogEntry]) -> Iterator[LogEntry]:
    def narrowed(commit: Commit) -> Commit:
        return replace(commit, files=[each for each in commit.files if view.sees(each.path)])

    for entry in map(narrowed, entries):
        entry.folded = [each for each in map(narrowed, entry.folded) if each.files]
        entry.conflicts = [each for each in entry.conflicts if view.sees(each.path)]
        if entry.files or entry.conflicts:
            yield entry
