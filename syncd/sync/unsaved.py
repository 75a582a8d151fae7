"""Reads the plan of the next backup without applying it. It takes no lock, and changes nothing."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from syncd.codes import Code
from syncd.errors import SyncdError
from syncd.files import displaced
from syncd.files.apply import holds
from syncd.files.placement import Placement
from syncd.model import LINK, Changes, Problem
from syncd.roots.discover import undiscovered
from syncd.state.sync import State
from syncd.sync.aliases import changed_aliases
from syncd.sync.holds import NO_RELEASE, Release
from syncd.sync.observe import Observed, locate_roots, observe, plan_for
from syncd.sync.plan import Plan
from syncd.sync.plugins import unrecorded_notes
from syncd.sync.report import Saved, has_files
from syncd.sync.writing import Written, link_text, place
from syncd.system import system
from syncd.workspace import Workspace

_REMEDY = "run `syncd backup`"


def preview(
    workspace: Workspace,
    state: State,
    focus: Collection[str] | None = None,
    *,
    rehash: bool = False,
    release: Release = NO_RELEASE,
) -> tuple[Observed, Plan]:
    """`state` is a reader's own copy."""
    locate_roots(workspace, state)
    observed = observe(workspace, state, focus, keep=False, rehash=rehash, release=release)
    return observed, plan_for(workspace, state, observed, release)


def find_unsaved(workspace: Workspace, unknown: Iterable[Path] = (), *, rehash: bool = False) -> Saved:
    """Whatever a backup would save is a problem with the code `unsaved`. `unknown` are folders that it would add."""
    state = workspace.store.peek()
    observed, plan = preview(workspace, state, rehash=rehash)
    saved = Saved(commit=state.head, has_files=has_files(workspace, state))
    saved.take(observed.seen, plan)
    trees, main = workspace.store.trees, workspace.store.tree_of(state.head)
    for path, (old, new) in plan.saves.items():
        if trees.file(main, path) != new:
            what = "deleted" if not new else "changed" if old else "added"
            saved.problems.append(Problem(path, Code.UNSAVED, f"{what} since the last snapshot", _REMEDY))
    for alias, is_new in changed_aliases(workspace, plan.state, main).items() if main else ():
        message = f"{'made' if is_new else 'no longer'} an alias of {alias.target} since the last snapshot"
        saved.problems.append(Problem(alias.name, Code.UNSAVED, message, _REMEDY))
    due = placed_writes(
        workspace, observed, {path: each for path, each in plan.writes.items() if path not in plan.saves}
    )
    saved.add(due)
    message = "the snapshot has another version than this disk"
    saved.problems += [Problem(path, Code.NOT_APPLIED, message, _REMEDY) for path in due.applied]
    for folder in dict.fromkeys([*(root.path for root in undiscovered(workspace)), *unknown]):
        saved.problems.append(
            Problem(workspace.places.tilde(folder), Code.UNSAVED, "it has never been backed up", _REMEDY)
        )
    saved.problems += _late_writes(workspace, state)
    saved.notes += unrecorded_notes(workspace, main)
    return saved


def placed_writes(workspace: Workspace, observed: Observed, writes: Changes) -> Written:
    """Finds the writes' places as a backup would, so it meets the same obstacles. The others count as `applied`."""
    placement, result = Placement(workspace.layout, workspace.rules, observed.seen.followed, dry_run=True), Written()
    for step in place(workspace.layout, placement, writes, sorted(writes), result):
        try:
            if step.new and step.new.mode == LINK:
                link_text(workspace.layout, step.path, step.target, observed.contents.read(step.new.sha))
            system.require_free(step.target)
        except (SyncdError, OSError) as error:
            result.failed(step.path, error)
        else:
            result.applied.append(step.path)
    return result


def _late_writes(workspace: Workspace, state: State) -> Iterator[Problem]:
    for each in state.displaced:
        if (local := displaced.location(each, workspace.places.displaced)) and not holds(local, each.seen):
            yield Problem(each.path, Code.UNSAVED, "written to while it was being replaced", _REMEDY)
