"""Finds out where the roots are and what has changed in them, and has a plan made from that."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from syncd.files.focus import focus_on
from syncd.files.links import target_of
from syncd.files.observation import Observation
from syncd.files.scan import Scanner
from syncd.files.statcache import StatCache
from syncd.files.whereabouts import is_still_there, whereabouts
from syncd.marks import mark_of
from syncd.model import Problem, with_parents
from syncd.roots.manage import covering_root
from syncd.state.sync import State
from syncd.store.draft import Draft
from syncd.store.history import past_across_moves
from syncd.sync.base import Base
from syncd.sync.copy_finding import find_copies
from syncd.sync.git_work import GitWork
from syncd.sync.holds import NO_RELEASE, Release
from syncd.sync.intake import Intake
from syncd.sync.left_out import follow_choice, with_left_out
from syncd.sync.plan import Plan, make_plan
from syncd.sync.planning import Situation
from syncd.workspace import Workspace

_LARGEST_FOCUS = 2000


class Observed(NamedTuple):
    seen: Observation
    contents: Draft
    """The store, and what was read and not put into it."""
    remarks: list[Problem]
    """Notes on what was let through, which are true once it is saved."""


def locate_roots(workspace: Workspace, state: State) -> None:
    """Comes before anything that relies on the base."""
    roots = [whereabouts(placed, state.place_of(placed.prefix)) for placed in workspace.layout.roots]
    base, main = Base(workspace.store.trees, state), workspace.store.tree_of(state.head)
    workspace.notes += base.align(workspace.machine.id, roots, main, mark_of(str(workspace.places.data)))


def observe(
    workspace: Workspace,
    state: State,
    focus: Collection[str] | None = None,
    *,
    keep: bool,
    rehash: bool = False,
    release: Release = NO_RELEASE,
) -> Observed:
    """Looks at the repository paths in `focus` and at all that a plan needs; with None, at everything.

    With `keep`, what has changed goes into the store, so that no later write can lose it.
    """
    store, layout = workspace.store, workspace.layout
    main = store.tree_of(state.head)
    workspace.forget_rules()
    follow_choice(workspace, state)
    taken = Draft(store).trees
    wanted = taken.edit(main, dict.fromkeys(workspace.left_out.paths))
    arriving = Base(taken, state).differences(wanted, layout.by_prefix)
    if focus is not None:
        focus = {*focus, *arriving, *state.copies, *state.left_out}
    open_matters = (*state.unsettled, *state.doubts, *state.joining, *state.git_removed, *state.git_busy)
    paths = None if focus is None or len(focus) > _LARGEST_FOCUS else {*focus, *open_matters}
    workspace.progress.step("Reading files")
    intake = Intake(workspace, state, release, keep=keep)
    began_ns = time.time_ns()
    with contextlib.closing(StatCache(workspace.places.data / "stat-cache")) as cache:
        seen = Scanner(
            layout,
            store.trees,
            state.base,
            cache,
            workspace.rules,
            intake.admit,
            main,
            state.accepted_links,
            workspace.config.max_file_size,
            workspace.progress,
            rehash,
        ).scan(None if paths is None else focus_on(paths))
        scanned = state.base
        seen = with_left_out(workspace, state, seen, cache)
    if state.base != scanned:  # what is taken again has its last base now, and the checks of an edit need that
        return observe(workspace, state, focus, keep=keep, rehash=rehash, release=release)
    if paths is not None and seen.changes:
        # What is stored as a link has no event of its own when its target is deleted, or comes to be another file.
        links = {path for prefix in layout.by_prefix for path in store.trees.links_in(state.base, prefix)}
        if all(change.new for change in seen.changes.values()):
            changed = with_parents(seen.changes)
            stored = ((path, store.trees.get(state.base, path)) for path in links)
            links = {path for path, link in stored if link and target_of(path, store.trees.link_text(link)) in changed}
        if not links <= paths:
            return observe(workspace, state, {*(focus or ()), *links}, keep=keep, rehash=rehash, release=release)
    seen = find_copies(workspace, state, arriving, seen, intake)
    seen = replace(seen, blank=intake.blank, broken=tuple(intake.broken), secrets=intake.secrets)
    seen = replace(seen, redacted=tuple(intake.redacted), left_behind=tuple(_left_behind(workspace, state)))
    seen = GitWork(workspace, state, intake.contents, began_ns).judge(seen)
    return Observed(seen, intake.contents, intake.notes)


def _left_behind(workspace: Workspace, state: State) -> Iterator[str]:
    for place, mark in state.released.items():
        is_wanted = is_still_there(place, mark) and not workspace.skips(place)
        if is_wanted and not covering_root(workspace, Path(place)):
            yield place


def plan_for(workspace: Workspace, state: State, observed: Observed, release: Release = NO_RELEASE) -> Plan:
    store = workspace.store
    situation = Situation(
        observed.contents,
        store.tree_of(state.head),
        past_across_moves(store, state.head),
        workspace.layout,
        workspace.machine,
        time.time(),
        release,
        workspace.places.tilde,
    )
    return make_plan(observed.seen, state, situation)
