"""How a round of work begins, and how it may end, on either of the daemon's threads."""

from __future__ import annotations

from syncd.codes import Code
from syncd.daemon.logs import log
from syncd.engine.prepare import prepare
from syncd.errors import SyncdError, problem_of
from syncd.model import Problem
from syncd.roots.given import Given
from syncd.roots.summaries_file import drop_summaries, take_summaries
from syncd.workspace import Workspace


def describe(error: Exception) -> Problem:
    if isinstance(error, SyncdError | OSError):
        return problem_of(error)
    log.error("internal error", exc_info=error)
    return Problem("", Code.INTERNAL_ERROR, f"{type(error).__name__}: {error}", "report it, with `syncd service logs`")


def refresh(workspace: Workspace, given: Given) -> None:
    """Sets the workspace up as a new command would. While the config is broken, the last good one stays in use."""
    workspace.problems, workspace.notes = [], []
    workspace.knocks, workspace.awake = False, {}
    drop_summaries(workspace)  # their disk may no longer answer
    workspace.refresh()
    if workspace.config_problem:
        workspace.problems.append(workspace.config_problem)
        take_summaries(workspace)
    else:
        workspace.extra_roots, workspace.extra_destinations = [], []
        prepare(workspace, given.without_removed(workspace))
        given.without_removed(workspace)  # it notes the roots that were just added
