"""Leaves word of holds, conflicts and failures for the next hook. It goes to a model, so no file's text is in it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from syncd.codes import Code
from syncd.hosts.agent_memory import has_own_name
from syncd.model import Problem, Report
from syncd.places import Places
from syncd.state.alerts import Alert, Alerts, Topic, short_key
from syncd.sync.holds import HoldKind
from syncd.sync.proof import STORE, Target
from syncd.sync.targets import Remote, targets_of
from syncd.workspace import Workspace

_FAILING = "the backup is failing"
_TITLES: dict[str, str] = {
    **dict.fromkeys((*HoldKind, Code.SECRET, Code.BROKEN_SKILL, Code.OUTSIDE_LINK), "a change is held"),
    Code.CONFLICT: "there is a conflict",
    Code.FORGOTTEN_RETURNED: "an entry that the user had removed from memory is back",
    Code.UPDATE_WAITS: "an update of followed skills waits for the user's review",
}
_NO_CAUSE = (Code.NOTHING_TO_BACK_UP, Code.BUSY)
_NOWHERE = ""
_MOST = 500
"""Every hook reads them all."""


def after_cycle(workspace: Workspace, report: Report) -> None:
    of_files(workspace, report)
    of_destinations(workspace)


def of_run(places: Places, topic: Topic, failure: Code | None) -> None:
    """For work that did not get as far as a report."""
    if failure is not Code.BUSY:
        Alerts(places.data).put(topic, [Alert(failure, _FAILING, failure)] if failure else [])


def of_files(workspace: Workspace, report: Report) -> None:
    own = set(workspace.problems)
    found = [problem for problem in report.problems if problem not in own and problem.path != STORE]
    found += [note for note in report.notes if note.code in (Code.CONFLICT, Code.UPDATE_WAITS, Code.FORGOTTEN_RETURNED)]
    Alerts(workspace.places.data).put(Topic.FILES, _of_problems(workspace, found))


def of_destinations(workspace: Workspace, fetch_error: Problem | None = None) -> None:
    """A destination that goes on failing is told of once, whatever its causes."""
    targets = [each for each in targets_of(workspace) if each.address not in workspace.extra_destinations]
    Alerts(workspace.places.data).put(Topic.DESTINATIONS, _of_targets(targets, fetch_error))


def of_caller(workspace: Workspace, topic: str) -> None:
    """What comes of this caller's folder or variables. No other meets it, so no other may take it for ended."""
    problems = [each for each in workspace.problems if each != workspace.config_problem]  # a hook fails on that
    targets = [each for each in targets_of(workspace) if each.address in workspace.extra_destinations]
    Alerts(workspace.places.data).put(topic, [*_of_problems(workspace, problems), *_of_targets(targets, None)])


def _of_targets(targets: Iterable[Target], fetch_error: Problem | None) -> Iterator[Alert]:
    for target in targets:
        error = fetch_error if fetch_error and isinstance(target, Remote) else target.checks.read().error
        if error and error.code not in _NO_CAUSE:
            key = short_key(target.address.location if target.address else STORE)
            yield Alert(key, _FAILING, f"{target.name}: {error.code}")


def _of_problems(workspace: Workspace, problems: Iterable[Problem]) -> Iterator[Alert]:
    found = sorted((each for each in problems if each.code not in _NO_CAUSE), key=lambda each: each.code not in _TITLES)
    for problem in found[:_MOST]:
        title = _TITLES.get(problem.code, "the backup is partial")
        if problem.code == Code.UPDATE_WAITS:  # each commit is news, and a source belongs to no project
            yield Alert(short_key(f"{problem.path} {problem.message}"), title, _detail(problem))
        else:
            yield Alert(
                short_key(f"{problem.code} {problem.path}"), title, _detail(problem), _scope(workspace, problem)
            )


def _scope(workspace: Workspace, problem: Problem) -> str | None:
    """The folder in which its file may be named. Those of an agent's second home are named in none."""
    placed = workspace.layout.owner(problem.path)
    if not placed or has_own_name(placed.root) or "@" in placed.root.name.partition("/")[0]:
        return _NOWHERE
    if placed.root.project or placed.root.name.startswith("projects/"):
        return str(placed.root.project or _NOWHERE)
    return None


def _detail(problem: Problem) -> str:
    from syncd.summaries.plain import clean_line

    return f"{clean_line(problem.path)[:200]}: {problem.code}"
