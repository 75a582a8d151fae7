"""Renames and releases roots under the lock, so that the repository, the base and the config stay in step."""

from __future__ import annotations

from dataclasses import replace

from syncd.files.layout import Placed, prefix_of
from syncd.model import Change, Root
from syncd.roots.manage import add_roots
from syncd.roots.plan import RootChange
from syncd.state.sync import State
from syncd.store import records
from syncd.sync.base import Base
from syncd.sync.commit import commit_edits, merging_onto, root_record
from syncd.sync.messages import for_command
from syncd.sync.observe import locate_roots
from syncd.sync.writing import recover
from syncd.workspace import Workspace


def rehome(workspace: Workspace, state: State, change: RootChange) -> None:
    """The config changes last. A crash before that leaves the old root with no base, which deletes nothing."""
    old, new = change.old, change.new
    assert old
    locate_roots(workspace, state)
    recover(workspace, state)
    if new and change.carries:
        _carry(workspace, state, old, new)
    if not (new and new.name == old.name):
        Base(workspace.store.trees, state).forget(prefix_of(old, workspace.machine))
    workspace.store.save(state)

    def swap(roots: tuple[Root, ...]) -> tuple[Root, ...]:
        return tuple(filter(None, (new if root == old else root for root in roots)))

    workspace.change_config(lambda config: replace(config, roots=swap(config.roots)))
    add_roots(workspace, [new] if new else [])


def _carry(workspace: Workspace, state: State, old: Root, new: Root) -> None:
    """Joins what the old name holds to what the new one does, as a union, and takes the base along."""
    store, trees = workspace.store, workspace.store.trees
    source, target = prefix_of(old, workspace.machine), prefix_of(new, workspace.machine)
    main = store.tree_of(state.head)
    ours = {path: Change(None, entry) for path, entry in trees.walk(trees.get(main, source), target)}
    merging = merging_onto(workspace, state.head, {target: new.kind})
    edits = merging.onto(ours, trees.diff(None, main, target), lambda path: True)
    Base(trees, state).rename(source, target, trees.edit(main, edits))
    if ours:
        edits |= {source: None, records.root_record_path(source): None}
        if not trees.get(main, record_path := records.root_record_path(target)):
            edits[record_path] = root_record(workspace, Placed(new, target, str(new.path)))
        commit_edits(workspace, state, edits, for_command(workspace, f"Move {old.name} to {new.name}"))
