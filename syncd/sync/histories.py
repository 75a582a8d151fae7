"""Joins another line of history to `main`."""

from __future__ import annotations

from syncd.model import Changes, Entry, is_within
from syncd.state.sync import State
from syncd.store import commits, records
from syncd.sync.commit import Edits, commit_tree, merge_onto, missing_root_records
from syncd.workspace import Workspace

BRAKE_TRAILER = "Syncd-Brake: passed"


def merge_head(workspace: Workspace, state: State, head: str, *, is_older: bool = False) -> bool:
    """Says whether `main` moved. The disk follows at the next `settle`.

    Of two unrelated histories ours is the one that joins, and so gives way, unless the other `is_older`.
    """
    store, ours = workspace.store, state.head
    if ours and commits.descends(store, ours, head):
        return False
    tree = store.tree_of(head)
    records.check_format(store, tree)
    common = commits.merge_base(store, ours, head) if ours else None
    if common:
        state.unbraked = sorted({*state.unbraked, *commits.deleted_without(store, BRAKE_TRAILER, head, common)})
    if ours == common:
        state.head = head
        if edits := missing_root_records(workspace, tree):  # deleted by hand
            _commit_merge(workspace, state, store.trees.edit(tree, edits), [head], "Describe the roots again")
        store.save(state)
        return True
    assert ours
    kinds = {record.path: record.kind for record in records.roots(store, tree)}
    if is_older and not common:
        ours, head, tree = head, ours, store.tree_of(ours)
    base = store.tree_of(common)
    mine, theirs = store.trees.diff(base, store.tree_of(ours)), store.trees.diff(base, tree)
    workspace.layout.kinds_elsewhere = kinds

    def joining(path: str) -> bool:
        root = next((prefix for prefix in (*workspace.layout.by_prefix, *kinds) if is_within(path, prefix)), None)
        return base is None or (root is not None and store.trees.get(base, root) is None)

    ahead = {} if common else _ahead(workspace, ours, mine, head, theirs)
    mine = {path: change for path, change in mine.items() if path not in ahead}
    tree = store.trees.edit(tree, merge_onto(workspace, mine, theirs, head, joining) | ahead)
    tree = store.trees.edit(tree, missing_root_records(workspace, tree))
    subject = "Merge changes from other machines" if common else f"Join {workspace.machine.name}"
    _commit_merge(workspace, state, tree, [head, ours], subject)
    return True


def _ahead(workspace: Workspace, ours: str, mine: Changes, head: str, theirs: Changes) -> Edits:
    """Where an unrelated history, such as a rewritten one, ends at a version that ours has edited since."""
    pairs = {
        path: (here, there)
        for path in mine.keys() & theirs.keys()
        if (here := mine[path].new) and (there := theirs[path].new) and here.sha != there.sha
    }
    if not (tops := sorted({path.partition("/")[0] for path in pairs} - {".syncd"})):
        return {}
    in_ours, in_theirs = (commits.versions_in_history(workspace.store, each, tops) for each in (ours, head))
    return {
        path: here
        for path, (here, there) in pairs.items()
        if (path, there.sha) in in_ours and (path, here.sha) not in in_theirs
    }


def _commit_merge(workspace: Workspace, state: State, tree: str | None, parents: list[str], subject: str) -> None:
    from syncd.sync.messages import for_command

    commit_tree(workspace, state, tree, parents, for_command(workspace, subject, source="merge"))


def rejoin(workspace: Workspace, state: State, head: str) -> None:
    """Adopts a rewritten history, and sets the base so that every live file counts as what it is to that history."""
    store, old = workspace.store, state.head
    tree = store.tree_of(head)
    records.check_format(store, tree)
    prefixes = list(workspace.layout.by_prefix)
    differing = {
        path: change for prefix in prefixes for path, change in store.trees.diff(state.base, tree, prefix).items()
    }
    theirs = commits.versions_in_history(store, head, prefixes) if differing else set()
    ours = commits.versions_in_history(store, old, prefixes) if differing and old else set()
    edits = {}
    for path, (here, there) in differing.items():
        if here:
            is_behind = there is not None and (path, here.sha) in theirs
            is_ahead = there is not None and (path, there.sha) in ours
            if is_behind and is_ahead:
                # One side went back to an earlier version and nothing says which, so both are kept. With no base at
                # all, a root of one file would be joined anew, which takes that version for an outdated one.
                empty = Entry(here.mode, store.add("blob", b""))
                edits[path] = there if here == empty else empty
            else:
                edits[path] = there if is_ahead else here if is_behind else None
    base = store.trees.edit(state.base, edits)
    state.base = store.trees.edit(None, {prefix: store.trees.get(base, prefix) for prefix in prefixes})
    if old:
        store.set_ref(old, f"refs/syncd/earlier/{old}")
    state.head, state.unbraked, state.held_in, state.arrivals, state.deletions = head, [], {}, {}, []
    state.leaving = old
    store.save(state)
