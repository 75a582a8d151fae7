"""`share` and `unshare`: save, plan, ask, commit the plan, and let the cycle write it."""

from __future__ import annotations

from collections.abc import Callable

from syncd.codes import Code
from syncd.engine.manage_roots import discover
from syncd.engine.prepare import cycle_for
from syncd.library.instructions import plan_sharing, plan_unsharing
from syncd.library.request import Proposal, Request
from syncd.library.share import plan_share
from syncd.library.unshare import plan_unshare
from syncd.model import Findings, Problem, parents
from syncd.roots.discover import in_homes
from syncd.roots.library import Library
from syncd.state.sync import State
from syncd.store.draft import Draft
from syncd.store.share_records import TRAILER
from syncd.sync.messages import for_command
from syncd.sync.sharing import commit_arrangement
from syncd.sync.unsaved import preview
from syncd.text import count
from syncd.workspace import Workspace

_WAITING = (Code.BEHIND_LINK, Code.DATABASE_IN_USE)


def propose(workspace: Workspace, request: Request, *, undoes: bool) -> Proposal:
    """From the disk as a backup would save it. It takes no lock, and changes nothing."""
    workspace.extra_roots += in_homes(workspace)
    workspace.refresh()
    observed, plan = preview(workspace, workspace.store.peek())
    objects = Draft(observed.contents)
    objects.objects |= plan.objects
    return _plan(Proposal(Library(workspace, adds=True), objects, plan.tree, request, _unsaved(plan.findings)), undoes)


def carry_out(
    workspace: Workspace, request: Request, confirm: Callable[[Proposal], bool], *, undoes: bool
) -> tuple[Proposal, str | None]:
    """Returns the commit too, if there was something to do and it was confirmed."""
    store = workspace.store
    discover(workspace)
    with workspace.locked() as state:
        saved = cycle_for(workspace).sync_disk(state)
        store.save(state)
        objects, library = Draft(store), Library(workspace, adds=True)
        work = _plan(Proposal(library, objects, store.tree_of(state.head), request, _unsaved(saved)), undoes)
        if not confirm(work) or not work.edits:
            return work, None
        for sha, (kind, data) in objects.objects.items():
            store.add(kind, data, sha)
        commit_arrangement(workspace, state, work, _message(workspace, work, undoes))
        commit = state.head
        _write(workspace, state, work)
        return work, commit


def _plan(work: Proposal, undoes: bool) -> Proposal:
    if work.request.instructions:
        (plan_unsharing if undoes else plan_sharing)(work)
    else:
        (plan_unshare if undoes else plan_share)(work)
    return work


def _unsaved(findings: Findings) -> list[Problem]:
    return [*findings.problems, *(note for note in findings.notes if note.code in _WAITING)]


def _message(workspace: Workspace, work: Proposal, undoes: bool) -> str:
    names, agents = work.names, ", ".join(work.request.agents)
    what = ", ".join(names) if 0 < len(names) <= 3 else count(len(names), "skill") if names else "all skills"
    what = "the instructions" if work.request.instructions else what
    subject = f"Unshare {what}" if undoes else f"Share {what}"
    subject += f" {'from' if undoes else 'with'} {agents}" if agents else ""
    assets = [work.in_library(name) for name in names] or [step.path for step in work.steps]
    return for_command(workspace, subject, assets) + TRAILER


def _write(workspace: Workspace, state: State, work: Proposal) -> None:
    """Adds what stood in the way to the proposal's findings."""
    saved = cycle_for(workspace).sync_disk(state, ())
    above = {up for path in work.edits for up in parents(path)}

    def concerns(problem: Problem) -> bool:
        return problem.path in above or not work.edits.keys().isdisjoint((problem.path, *parents(problem.path)))

    work.findings.problems += filter(concerns, _unsaved(saved))
    work.findings.notes += [note for note in saved.notes if note.code in (Code.MOVED, Code.MEMORY_TOO_LONG)]
