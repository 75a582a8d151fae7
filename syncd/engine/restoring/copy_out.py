"""Writes files from a snapshot without making them roots. It only ever fills in what is missing."""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Mapping
from dataclasses import dataclass, field

from syncd.checks.paths import unsafe_because
from syncd.codes import Code
from syncd.files import apply
from syncd.files.ignore import Rules
from syncd.files.layout import Layout, Placed
from syncd.files.links import can_link
from syncd.files.placement import Placement
from syncd.hosts.left_out import Tracked
from syncd.model import LINK, Change, Changes, Problem, Root, Step, blob_id
from syncd.store.history import past_of
from syncd.sync.ages import ages_of
from syncd.sync.copies import Links
from syncd.sync.sidecars import stored_in, without_sidecars
from syncd.sync.writing import ROUND, Written, place, stage
from syncd.system import system
from syncd.workspace import Workspace


@dataclass
class Copied(Written):
    differing: list[str] = field(default_factory=list)
    """Paths that are there already with other content."""
    files: int = 0
    bytes: int = 0


def copy_out(workspace: Workspace, commit: str, places: Mapping[str, Root], *, dry_run: bool = False) -> Copied:
    """`places` gives, for a root's path in the repository, where it goes."""
    store, unreplayed = workspace.store, list[Problem]()
    trees, tree, past = store.trees, store.tree_of(commit), past_of(store, commit)
    left_out = workspace.left_out_of(tree)
    offered: Changes = {
        path: Change(None, entry)
        for prefix in places
        for path, entry in trees.files(trees.get(tree, prefix), prefix).items()
        if not left_out.holds(path)
    }
    changes = without_sidecars(store, tree, offered)
    for stored in stored_in(store, tree, offered):
        whole, problems = stored.as_one(store, past)
        changes |= {stored.path: Change(None, whole)} if whole else {}
        unreplayed += problems
        store.flush()
    result = write_out(workspace, places, changes, commit, dry_run=dry_run)
    result.problems[:0] = unreplayed
    return result


def write_out(
    workspace: Workspace,
    places: Mapping[str, Root],
    changes: Changes,
    commit: str | None = None,
    *,
    dry_run: bool = False,
) -> Copied:
    """`commit` is where the files come from, and gives memory its age."""
    layout = Layout(
        [Placed(root, prefix, system.real_path(root.path)) for prefix, root in places.items()],
        workspace.layout.off_limits,
    )
    rules = functools.cache(lambda placed: Rules(placed, (), Tracked(workspace.places.env), obey_user=False))
    links = Links(workspace.store.trees, workspace.store.tree_of(commit), layout)
    changes = changes if dry_run else _with_copies(links, changes)
    paths, result = sorted(changes), Copied()
    ages = {} if dry_run else ages_of(workspace.store, commit, layout, changes)
    workspace.progress.step("Writing files", len(paths))
    for start in range(0, len(paths), ROUND):
        targets = Placement(layout, rules, {}, dry_run=dry_run)
        steps = list(map(_with_own_temp, place(layout, targets, changes, paths[start : start + ROUND], result)))
        absent = [step for step in steps if not targets.is_there(step.target)]
        if dry_run:
            result.applied += [step.path for step in absent]
            result.files += len(absent)
            result.bytes += sum(map(len, workspace.store.read_many([step.new.sha for step in absent if step.new])))
        else:
            for step in steps:  # a temporary file can outlive its write, where that takes two calls
                if targets.is_there(step.temp):
                    apply.discard(step.temp)
            _write(workspace, links, targets, absent, ages, result)
        failed = {each.path for each in result.problems}
        failed.update(result.applied if dry_run else ())
        _check([step for step in steps if step.path not in failed], result)
    return result


def _with_copies(links: Links, changes: Changes) -> Changes:
    changes = dict(changes)
    for path in [path for path, (_, new) in changes.items() if new and new.mode == LINK]:
        placed = None if unsafe_because(path) or not links.source(path) else links.layout.owner(path)
        if placed and not can_link(placed.local(path), to_folder=links.leads_to_folder(path)):
            del changes[path]
            changes |= {inner: Change(None, entry) for inner, entry in links.copy_of(path)}
    return changes


def _with_own_temp(step: Step) -> Step:
    """With no record of intent, a second run finds what a killed one left by its name."""
    return step._replace(temp=apply.temp_beside(step.target, blob_id(os.fsencode(step.target))[:12], 0))


def _write(
    workspace: Workspace, links: Links, targets: Placement, steps: list[Step], ages: Mapping[str, int], result: Copied
) -> None:
    waiting = {step.temp for step in steps}
    try:
        ready = list(stage(workspace, links, steps, ages, result))
        apply.flush(ready, targets.made, contents=True)
        for step in ready:
            try:
                if apply.swap(step, agent_locks=False):
                    waiting.remove(step.temp)
                    result.applied.append(step.path)
            except OSError as error:
                result.failed(step.path, error)
        apply.flush(ready, contents=False)
    finally:
        for temp in waiting:
            with contextlib.suppress(OSError):
                apply.discard(temp)


def _check(steps: list[Step], result: Copied) -> None:
    """Reads back what was written, and what was there before."""
    for step in steps:
        assert step.new
        try:
            if apply.holds(step.target, step.new) and apply.is_executable_as(step.target, step.new):
                result.files += 1
                result.bytes += os.lstat(step.target).st_size
            else:
                result.differing.append(step.path)
        except OSError as error:
            result.failed(step.path, error)


def left_alone(path: str, remedy: str) -> Problem:
    return Problem(path, Code.EXISTS, "not restored: a different file is there, and was left alone", remedy)
