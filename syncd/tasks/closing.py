"""Saves the roots under a task's summary."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from syncd.roots.given import Given
from syncd.roots.summaries_file import append_summary
from syncd.state.sync import State
from syncd.summaries.message import Source, Summary, compose, parse
from syncd.sync.commit import commit_edits
from syncd.sync.save import Saved, settle
from syncd.tasks import file_summaries as news
from syncd.tasks import open_tasks
from syncd.tasks.claims import Claim, last_summary, project_at, project_of, roots_of_others, unclaimed_range
from syncd.workspace import Workspace


def save_for_gate(workspace: Workspace, summary: Summary, given: Given, cwd: Path | None, *, rehash: bool) -> Saved:
    """For `backup -m`. It ends a task that was started by hand; an agent's own hook ends the others."""
    task = open_tasks.at(workspace.places, str(cwd)) if cwd else None
    saved = save_task(workspace, summary, task, list(filter(None, (cwd, given.memory))), rehash=rehash, append=True)
    if task and task.is_by_hand:
        open_tasks.forget(workspace.places, task)
    return saved


def save_task(
    workspace: Workspace,
    summary: Summary,
    task: open_tasks.Task | None,
    folders: list[Path],
    *,
    rehash: bool = False,
    append: bool = False,
) -> Saved:
    """`folders` say which project the task was in. One lock covers it all, so the daemon cannot come between."""
    with workspace.locked() as state:
        if append and append_summary(workspace, summary.text):
            workspace.align(state)
        busy = [each.cwd for each in open_tasks.every(workspace.places) if each != task]
        foreign = roots_of_others(workspace, _projects_at(workspace, folders), busy)
        claim = Claim(summary.text, summary.source, summary.agent, summary.body, task.head if task else "", foreign)
        saved = _save_apart(workspace, state, claim, None, rehash=rehash)
        if not saved.committed and saved.has_files:
            saved.committed = _record_alone(workspace, state, claim)
            saved.commit = state.head
    return saved


def save_news(
    workspace: Workspace, focus: Collection[str] | None = None, folders: Collection[Path] = (), *, rehash: bool = False
) -> Saved:
    """For a summary that lies in a file. It is about one project: the one with the file, or else that of `folders`."""
    with workspace.locked() as state:
        tellers = {project_of(placed.root) for placed in news.on_disk(workspace, focus)}
        own = _projects_at(workspace, folders if None in tellers else ()) or sorted(filter(None, tellers))[:1]
        claim = Claim("", Source.DIFF, foreign=roots_of_others(workspace, own))
        return _save_apart(workspace, state, claim, focus, rehash=rehash)


def _projects_at(workspace: Workspace, folders: Collection[Path]) -> list[str]:
    return [project for folder in folders if (project := project_at(workspace, folder))]


def _save_apart(
    workspace: Workspace, state: State, claim: Claim, focus: Collection[str] | None, *, rehash: bool
) -> Saved:
    """Other projects get a commit of their own. It also takes what is unsettled, which no scan may pass over."""
    others = settle(workspace, state, None, claim.foreign) if claim.foreign else Saved()
    saved = settle(workspace, state, claim, focus, rehash=rehash)
    saved.notes = list(dict.fromkeys(others.notes + saved.notes))
    return saved


def _record_alone(workspace: Workspace, state: State, claim: Claim) -> bool:
    """An empty commit, for a summary whose changes were committed before it came. Says whether there is one."""
    covers = unclaimed_range(workspace, state.head, claim.since, claim.foreign)
    is_meant = bool(claim.text.strip()) and claim.source is not Source.HOOK
    if not (is_meant or (covers and (claim.text.strip() or claim.body))):
        return False
    message = compose(
        replace(claim, text=claim.text.strip() or "".join(claim.body[:1])), [], workspace.machine, covers=covers
    )
    last = None if covers else last_summary(workspace, state.head)
    if last and last.subject == parse(message).subject:  # a gate that is run again
        return False
    commit_edits(workspace, state, {}, message)
    return True
