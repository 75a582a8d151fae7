"""Works out what a run changed, by asset, and on which machine each change was made."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Collection, Iterable, Mapping

from syncd.model import SKILL_FILE, Moved, News
from syncd.state.sync import State
from syncd.store import commits, queries
from syncd.store.history import changes_of
from syncd.store.store import Store
from syncd.summaries.assets import asset_of
from syncd.workspace import Workspace

_MOST_COMMITS = 2000
"""A machine that joins a long history does not read all of it. What came earlier is from no machine in particular."""


def news_of(workspace: Workspace, start: State, after: str | None, written: Collection[str]) -> News:
    """`main` went from where it was at the `start` to `after`, and `written` are the paths that this disk got."""
    store, before = workspace.store, start.head
    changed = _changed(store, before, after)
    own, others = _makers(workspace, before, after, changed) if after and changed else (set(), {})
    waiting = [path for path in changed if path in others and not workspace.layout.owner(path)]
    waiting = list(itertools.filterfalse(workspace.left_out.holds, waiting)) if waiting else []
    groups: dict[tuple[str | None, bool], list[str]] = {}
    for is_here, paths in ((True, written), (False, waiting)):
        for path in paths:
            for machine in others.get(path, [] if path in own else [None]):
                groups.setdefault((machine, is_here), []).append(path)
    arrived = [
        each._replace(machine=machine, is_here=is_here)
        for (machine, is_here), paths in groups.items()
        for each in assets(store, before, after, paths, start.base if is_here else None)
    ]
    return News(saved=assets(store, before, after, own.intersection(changed)), arrived=arrived)


def unsent(store: Store, sent: str | None, head: str | None, besides: Iterable[Moved]) -> list[Moved]:
    """What `head` has saved since `sent`, the last commit that the remote is known to hold."""
    if sent == head or (sent and not store.has(sent)):
        return []
    named = {each.path for each in besides}
    return [each for each in assets(store, sent, head, _changed(store, sent, head)) if each.path not in named]


def assets(
    store: Store, before: str | None, after: str | None, paths: Iterable[str], base: str | None = None
) -> list[Moved]:
    """What the disk had, its `base`, stands in for `before`. An asset that is the same in both has come back."""
    old, new, trees = base or store.tree_of(before), store.tree_of(after), store.trees
    paths = set(paths)

    @functools.cache
    def is_skill(folder: str) -> bool:
        return (path := f"{folder}/{SKILL_FILE}") in paths or any(trees.file(tree, path) for tree in (new, old))

    found = []
    for asset, path in sorted({asset_of(path, is_skill): path for path in paths}.items()):
        was, now = trees.get(old, asset), trees.get(new, asset)
        found.append(
            Moved(asset, "deleted" if not now else "changed" if was and was != now else "added", asset != path)
        )
    return found


def _changed(store: Store, before: str | None, after: str | None) -> list[str]:
    if not after or before == after:
        return []
    # For a first backup, git lists the files several times faster.
    paths = store.trees.diff(store.tree_of(before), store.tree_of(after)) if before else queries.paths_in(store, after)
    return [path for path in paths if not path.startswith(".syncd/")]


def _makers(
    workspace: Workspace, before: str | None, after: str, changed: Collection[str]
) -> tuple[set[str], Mapping[str, list[str]]]:
    """The paths that this machine changed in between, and for each path the other machines that did."""
    store, own_id = workspace.store, workspace.machine.id
    is_one_commit = commits.read_commit(store, after).parents == ((before,) if before else ())
    if is_one_commit and queries.maker_of(store, after)[1] == own_id:  # the usual backup, which so starts no git
        return set(changed), {}
    between = queries.commits_after(store, before, after, _MOST_COMMITS)
    edits = [commit for commit in between if len(commits.read_commit(store, commit).parents) < 2]
    own, others = set[str](), dict[str, list[str]]()
    for commit, changes in changes_of(store, edits).items():
        name, machine_id = queries.maker_of(store, commit)
        if machine_id == own_id:
            own.update(changes)
            continue
        for path in changes:
            if (name := name or "outside syncd") not in others.setdefault(path, []):
                others[path].append(name)
    return own, others
