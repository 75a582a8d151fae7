"""Leaves word of holds, conflicts and failures for the next hook. It goes to a model, so no file's text is in it."""

from __future__ import annotations

import zlib
from collections.abc import Iterable

from syncd.codes import Code
from syncd.hosts.agent_memory import has_own_name
from syncd.model import Problem, Report
from syncd.places import Places
from syncd.state.alerts import Alert, Alerts, Topic
from syncd.sync.holds import HoldKind
from syncd.workspace import Workspace

_FAILING = "the backup is failing"
_TITLES: dict[str, str] = {
    **dict.fromkeys((*HoldKind, Code.SECRET, Code.BROKEN_SKILL, Code.OUTSIDE_LINK), "a change is held"),
    Code.CONFLICT: "there is a conflict",
}
_NO_CAUSE = (Code.NOTHING_TO_BACK_UP, Code.BUSY)
_NOWHERE = ""
_MOST = 500
"""Every hook reads them all."""


def after_cycle(workspace: Workspace, report: Report) -> None:
    of_run(workspace.places, None)
    of_files(workspace, report)
    of_destinations(workspace, [outcome.error for outcome in report.destinations if outcome.error])


def of_run(places: Places, failure: Code | None) -> None:
    """For work that did not get as far as a report."""
    if failure is not Code.BUSY:
        Alerts(places.data).put(Topic.RUN, [Alert(failure, _FAILING, failure)] if failure else [])


def of_files(workspace: Workspace, report: Report) -> None:
    found = [problem for problem in report.problems if problem.code not in _NO_CAUSE]
    found += [note for note in report.notes if note.code == Code.CONFLICT]
    found.sort(key=lambda problem: problem.code not in _TITLES)
    Alerts(workspace.places.data).put(Topic.FILES, (_of_file(workspace, problem) for problem in found[:_MOST]))


def of_destinations(workspace: Workspace, errors: Iterable[Problem]) -> None:
    """A destination that goes on failing is told of once, whatever its causes."""
    alerts = (Alert(_key(each.path), _FAILING, _detail(each)) for each in errors if each.code not in _NO_CAUSE)
    Alerts(workspace.places.data).put(Topic.DESTINATIONS, alerts)


def _of_file(workspace: Workspace, problem: Problem) -> Alert:
    placed, project = workspace.layout.owner(problem.path), None
    if not placed or has_own_name(placed.root):
        project = _NOWHERE
    elif placed.root.project or placed.root.name.startswith("projects/"):
        project = str(placed.root.project or _NOWHERE)
    title = _TITLES.get(problem.code, "the backup is partial")
    return Alert(_key(f"{problem.code} {problem.path}"), title, _detail(problem), project)


def _detail(problem: Problem) -> str:
    from syncd.summaries.plain import clean_line

    return f"{clean_line(problem.path)[:200]}: {problem.code}"


def _key(text: str) -> str:
    return f"{zlib.crc32(text.encode('utf-8', 'backslashreplace')):08x}"
