"""The steps of every command that changes the library: save, plan, ask, commit the plan, and let the cycle write it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeVar

from syncd.codes import Code
from syncd.engine.manage_roots import discover
from syncd.engine.prepare import cycle_for
from syncd.library.request import LibraryPlan
from syncd.model import Findings, Problem, parents
from syncd.roots.discover import in_homes
from syncd.roots.library import Library
from syncd.store.draft import Draft
from syncd.store.trees import Objects
from syncd.sync.holds import Release
from syncd.sync.sharing import commit_arrangement
from syncd.sync.unsaved import preview
from syncd.workspace import Workspace

P = TypeVar("P", bound=LibraryPlan)
Planner = Callable[[Library, Objects, str | None, Sequence[Problem]], P]
"""It gets the tree of `main`, and what is not saved in that."""

_WAITING = (Code.BEHIND_LINK, Code.DATABASE_IN_USE)


def release_for(workspace: Workspace) -> Release:
    """Nothing is held among local skills, since no other machine could suffer from it."""
    return Release(everything=workspace.places.is_local)


def dry_run(workspace: Workspace, planner: Planner[P], focus: Sequence[str] | None = None) -> P:
    """From the disk as a backup would save it, or only from the paths in `focus`. It locks and changes nothing."""
    workspace.extra_roots += in_homes(workspace)
    workspace.refresh()
    observed, plan = preview(workspace, workspace.store.peek(), focus, release=release_for(workspace))
    objects = Draft(observed.contents)
    objects.objects |= plan.objects
    return planner(Library(workspace, adds=True), objects, plan.tree, unsaved(plan.findings))


def carry_out(
    workspace: Workspace, planner: Planner[P], confirm: Callable[[P], bool], message: Callable[[P], str]
) -> tuple[P, str | None]:
    """Returns the commit too, if there was something to do and it was confirmed."""
    store, release = workspace.store, release_for(workspace)
    discover(workspace)
    with workspace.locked() as state:
        saved = cycle_for(workspace).sync_disk(state, release=release)
        store.save(state)
        objects = Draft(store)
        work = planner(Library(workspace, adds=True), objects, store.tree_of(state.head), unsaved(saved))
        if not confirm(work) or not work.edits:
            return work, None
        for sha, (kind, data) in objects.objects.items():
            store.add(kind, data, sha)
        commit_arrangement(workspace, state, work, message(work))
        commit = state.head
        _tell_of_obstacles(work, cycle_for(workspace).sync_disk(state, (), release=release))
        return work, commit


def unsaved(findings: Findings) -> list[Problem]:
    return [*findings.problems, *(note for note in findings.notes if note.code in _WAITING)]


def _tell_of_obstacles(work: LibraryPlan, saved: Findings) -> None:
    above = {up for path in work.edits for up in parents(path)}

    def concerns(problem: Problem) -> bool:
        return problem.path in above or not work.edits.keys().isdisjoint((problem.path, *parents(problem.path)))

    work.findings.problems += filter(concerns, unsaved(saved))
    work.findings.notes += [note for note in saved.notes if note.code in (Code.MOVED, Code.MEMORY_TOO_LONG)]
