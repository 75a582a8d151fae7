"""Keeps what this machine's choice leaves out from the base, so that no scan can take its absence for a deletion."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from syncd.codes import Code
from syncd.files.focus import focus_on
from syncd.files.layout import Placed
from syncd.files.modes import mode_of
from syncd.files.observation import NoOpinion, Observation, Reason
from syncd.files.scan import Scanner
from syncd.files.statcache import StatCache
from syncd.model import Entry, Kind, Problem, parents
from syncd.progress import Progress
from syncd.state.sync import State
from syncd.store.draft import Draft
from syncd.store.history import has_had, past_across_moves
from syncd.store.mending import is_whole
from syncd.store.share_records import Shares, name_of
from syncd.store.trees import folder
from syncd.sync.base import Base
from syncd.sync.copies import Links
from syncd.system import shell
from syncd.text import some_of
from syncd.workspace import Workspace

_TAKE_ALL = "`syncd restore --everything`"
_MOST_NAMED = 4
_NOT_TAKEN = NoOpinion(Reason.NOT_TAKEN)


def follow_choice(workspace: Workspace, state: State) -> None:
    """Comes before a scan. What is taken again, and is on the disk, joins unless `_resume` finds its last base."""
    left_out, base = workspace.left_out, Base(workspace.store.trees, state)
    state.joining = [*state.joining, *(path for path in state.left_out if not left_out.holds(path))]
    had = list(filter(base.has, left_out.paths))
    state.left_out = [*state.left_out, *had]
    sure = (path for path in had if state.doubts.keys().isdisjoint((path, *parents(path))))
    if state.last_base and not is_whole(workspace.store, state.last_base):
        state.last_base = None
    level = (each for path in sure for each in _to_keep(base, path))
    state.last_base = base.trees.edit(state.last_base, dict(level))
    base.move(dict.fromkeys(had))
    if not any(workspace.choice):
        state.begun_here = []


def _to_keep(base: Base, path: str) -> Iterable[tuple[str, Entry | None]]:
    """Where it can, it shares the trees of the base, so that a reader builds few."""
    if base.trees.get(base.state.last_base, path):
        return base.files(path)
    return [(path, base.trees.get(base.state.base, path))]


def with_left_out(workspace: Workspace, state: State, seen: Observation, cache: StatCache) -> Observation:
    """Has the disk left alone at what is left out, and makes a fault of whatever is only there."""
    left_out, layout = workspace.left_out, workspace.layout
    paths = [path for path in left_out.paths if layout.owner(path)]
    present = [path for path in paths if path in seen.no_opinion]
    state.left_out = sorted({*present, *seen.out_of_sight(filter(left_out.holds, state.left_out))})
    if state.last_base:
        _resume(workspace, state, seen)
        trees = workspace.store.trees
        unseen = {*state.left_out, *seen.faulty, *(each.placed.prefix for each in seen.missing)}
        done = (path for path, _ in trees.walk(folder(state.last_base)) if unseen.isdisjoint((path, *parents(path))))
        state.last_base = trees.edit(state.last_base, dict.fromkeys(done))
    if not any(workspace.choice):
        return seen
    no_opinion = dict.fromkeys(paths, _NOT_TAKEN)
    for path in _unsaved(workspace, state, present, cache) if present else ():
        part = next((each for each in (path, *parents(path)) if each in left_out.paths), None)
        if part and (placed := layout.owner(part)):
            no_opinion[part] = _not_saved(placed, part)
    missing = tuple(each for each in seen.missing if not left_out.takes_nothing_of(each.placed.prefix))
    return replace(seen, no_opinion={**seen.no_opinion, **no_opinion}, missing=missing)


def _resume(workspace: Workspace, state: State, seen: Observation) -> None:
    """Gives files that are taken again their last base, where a join would guess. The scan must then be repeated."""
    store, past = workspace.store, past_across_moves(workspace.store, state.head)
    links, bases = Links(store.trees, store.tree_of(state.head), workspace.layout), dict[str, Entry]()
    for path, (old, new) in seen.changes.items():
        was = store.trees.file(state.last_base, path) if new and not old else None
        if was and any(has_had(past(each), was.sha) for each in (path, links.source(path) or path)):
            bases[path] = was
    Base(store.trees, state).move(bases)


def _with_mode(workspace: Workspace, path: str, here: Entry, was: Entry) -> Entry:
    """A disk with no executable bit has no say in it."""
    if here.is_file and here.mode != was.mode and (placed := workspace.layout.owner(path)):
        with contextlib.suppress(OSError):
            return Entry(mode_of(local := placed.local(path), os.stat(local), was), here.sha)
    return here


def _unsaved(workspace: Workspace, state: State, parts: list[str], cache: StatCache) -> Iterator[str]:
    """Scans them as if they were taken, and stores nothing. With no last base, any version from history is safe."""
    store, layout = workspace.store, workspace.layout
    trees, main = Draft(store).trees, store.tree_of(state.head)
    seen = Scanner(
        layout,
        trees,
        trees.edit(state.base, {path: trees.get(main, path) for path in parts}),
        cache,
        workspace.new_rules,
        lambda path, data, change: None,
        main,
        state.accepted_links,
        workspace.config.max_file_size,
        Progress(),
    ).scan(focus_on(parts))
    links, past = Links(trees, main, layout), past_across_moves(store, state.head)
    hidden = {*seen.changes, *seen.no_opinion, *(each.placed.prefix for each in seen.missing)}
    behind = (each for part in parts for each in store.trees.diff(state.last_base, main, part).items())
    in_step = {path: change.new for path, change in behind if hidden.isdisjoint((path, *parents(path)))}
    state.last_base = store.trees.edit(state.last_base, in_step)  # as a base would move

    def is_saved(path: str, here: Entry) -> bool:
        if (was := store.trees.file(state.last_base, path)) and _with_mode(workspace, path, here, was) != was:
            return False
        return any(has_had(past(each), here.sha) for each in (path, links.source(path) or path))

    yield from seen.faulty
    changed = ((path, new) for path, (_, new) in seen.changes.items() if new and workspace.left_out.holds(path))
    yield from (path for path, new in changed if not is_saved(path, new))


def _not_saved(placed: Placed, part: str) -> NoOpinion:
    message = "not saved: this machine leaves it out, and has changes to it"
    other_way = "to save it apart, rename it"
    if part == placed.prefix:
        other_way = f"`syncd remove {shell.quote(placed.root.name)}` stops looking at it"
    return NoOpinion(Reason.NOT_TAKEN_UNSAVED, message, f"{_TAKE_ALL} merges them in; {other_way}")


def keep_what_begins_here(workspace: Workspace, state: State, before: str | None, after: str | None) -> None:
    """For a commit of this machine's own. What it adds goes on being saved, though no pattern names it.

    Sharing gives a skill that is left out further places. Those were never on this disk, and stay out.
    """
    if not any(workspace.choice):
        return
    store, layout, trees = workspace.store, workspace.layout, workspace.store.trees
    earlier = {name_of(path) for path in workspace.left_out_of(before).paths}
    own, shares = set(state.begun_here), Shares(store, after)
    for path in workspace.left_out_of(after).paths:
        is_new = not trees.get(before, path) and path not in state.left_out
        if is_new and (placed := layout.owner(path)) and (trees.get(state.base, path) or name_of(path) not in earlier):
            own.add(path if placed.root.kind is Kind.SKILLS or trees.get(before, placed.prefix) else placed.prefix)
    state.begun_here = sorted(path for path in own if trees.get(after, path) or shares.move_at(path))


def left_out_notes(workspace: Workspace, tree: str | None) -> Iterator[Problem]:
    """What the choice comes to, and what of that is on this disk all the same."""
    if not (left_out := workspace.left_out_of(tree)).paths:
        return
    tops = {[path, *filter(left_out.takes_nothing_of, parents(path))][-1] for path in left_out.paths}
    remedy = f"the backup keeps all of that; {_TAKE_ALL} brings it"
    yield Problem("", Code.LEFT_OUT, f"this machine leaves out {listed(tops)}", remedy)
    if here := workspace.store.peek().left_out:
        message = f"left out, still on this disk, and no longer kept in step: {listed(here)}"
        yield Problem("", Code.LEFT_OUT, message, "deleting that here deletes it nowhere else")


def listed(names: Iterable[str]) -> str:
    return some_of(sorted(names), _MOST_NAMED)
