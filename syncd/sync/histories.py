"""Joins another line of history to `main`."""

from __future__ import annotations

from syncd.model import Change, Changes, Entry, Kind, parents
from syncd.state.sync import State
from syncd.store import commits, records
from syncd.store.history import past_of, unbraked_changes
from syncd.sync.ancestry import find_bases
from syncd.sync.base import Base
from syncd.sync.commit import commit_tree, merging_onto, missing_root_records
from syncd.sync.doubt import outdated_notes
from syncd.sync.merging import Edits, set_aside
from syncd.sync.messages import for_command
from syncd.workspace import Workspace


def merge_head(workspace: Workspace, state: State, head: str, *, is_older: bool = False) -> bool:
    """Says whether `main` moved. The disk follows at the next `sync_disk`.

    Of two unrelated histories ours is the one that joins, and so gives way, unless the other `is_older`.
    """
    store, ours = workspace.store, state.head
    if ours and commits.descends(store, ours, head):
        return False
    tree = store.tree_of(head)
    records.check_format(store, tree)
    common = commits.merge_base(store, ours, head) if ours else None
    if common:
        state.unbraked = sorted({*state.unbraked, *unbraked_changes(store, head, common)})
    if ours == common:
        state.head = head
        if edits := missing_root_records(workspace, tree):  # deleted by hand
            _commit_merge(workspace, state, store.trees.edit(tree, edits), [head], "Describe the roots again")
        store.save(state)
        return True
    assert ours
    kinds = {record.path: record.kind for record in records.roots(store, tree)}
    machine_id: str | None = workspace.machine.id
    if is_older and not common:
        ours, head, machine_id = head, ours, None
    tree = _merged_tree(workspace, state, ours, head, common, kinds, machine_id)
    tree = store.trees.edit(tree, missing_root_records(workspace, tree))
    subject = "Merge changes from other machines" if common else f"Join {workspace.machine.name}"
    _commit_merge(workspace, state, tree, [head, ours], subject)
    return True


def _merged_tree(
    workspace: Workspace,
    state: State,
    ours: str,
    head: str,
    common: str | None,
    kinds: dict[str, Kind],
    machine_id: str | None,
) -> str | None:
    """A root that the common commit lacks is joined: its files get what base their side's history gives them."""
    store, merging = workspace.store, merging_onto(workspace, head, kinds)
    trees, base, tree = store.trees, store.tree_of(common), merging.tree
    mine, theirs = trees.diff(base, store.tree_of(ours)), trees.diff(base, tree)
    prefixes = {*workspace.layout.by_prefix, *kinds}

    def root_of(path: str) -> str | None:
        return next((each for each in (path, *parents(path)) if each in prefixes), None)

    def is_new(path: str) -> bool:
        return base is None or ((root := root_of(path)) is not None and trees.get(base, root) is None)

    ahead = {} if common else _ahead(workspace, ours, mine, head, theirs)
    mine = {path: change for path, change in mine.items() if path not in ahead}
    files = {path: new for path, (_, new) in mine.items() if new and root_of(path) and is_new(path)}
    past = past_of(store, head, common)
    joined = find_bases(store, files, tree, past, is_memory=merging.is_memory, machine_id=machine_id, root_of=root_of)
    for path, old in joined.bases.items():
        for side, new in ((mine, files[path]), (theirs, trees.file(tree, path))):
            side.pop(path, None)
            side.update({path: Change(old, new)} if new != old else {})
    state.unbraked = sorted({*state.unbraked, *joined.unbraked})
    workspace.notes += outdated_notes(joined)
    edits = merging.onto(mine, theirs, lambda path: path not in joined.bases and is_new(path))
    return trees.edit(tree, edits | ahead | set_aside(store, joined.asides, workspace.machine))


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
    commit_tree(workspace, state, tree, parents, for_command(workspace, subject, source="merge"))


def rejoin(workspace: Workspace, state: State, head: str) -> bool:
    """Adopts a rewritten history, and sets the base so that every live file counts as what it is to that history.

    Like `merge_head`, it says whether `main` moved.
    """
    store, old = workspace.store, state.head
    tree = store.tree_of(head)
    records.check_format(store, tree)
    prefixes = list(workspace.layout.by_prefix)
    base = Base(store.trees, state)
    differing = base.differences(tree, prefixes)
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
    base.move(edits)
    base.keep_only(prefixes)
    if old:
        store.set_ref(old, f"refs/syncd/earlier/{old}")
    state.head, state.unbraked, state.held_in, state.arrivals, state.deletions = head, [], {}, {}, []
    state.leaving = old
    store.save(state)
    return True
