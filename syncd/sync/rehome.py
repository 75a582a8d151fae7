"""Renames and releases roots under the lock, so that the repository, the base and the config stay in step."""

from __future__ import annotations

from dataclasses import replace

from syncd.files.layout import Placed, prefix_of
from syncd.model import Change, Root
from syncd.roots.manage import add_roots
from syncd.roots.plan import RootChange
from syncd.state.sync import State
from syncd.store import records
from syncd.sync.commit import commit_edits, merge_onto, root_record
from syncd.sync.messages import for_command
from syncd.sync.writing import recover
from syncd.workspace import Workspace


def rehome(workspace: Workspace, state: State, change: RootChange) -> None:
    """The config changes last. A crash before that leaves the old root with no base, which deletes nothing."""
    old, new = change.old, change.new
    assert old
    recover(workspace, state)
    if new and change.carries:
        _carry(workspace, state, old, new)
    if not (new and new.name == old.name):
        workspace.forget_base(state, prefix_of(old, workspace.machine))
    workspace.store.save(state)

    def swap(roots: tuple[Root, ...]) -> tuple[Root, ...]:
        return tuple(filter(None, (new if root == old else root for root in roots)))

    workspace.change_config(lambda config: replace(config, roots=swap(config.roots)))
    add_roots(workspace, [new] if new else [])


def _carry(workspace: Workspace, state: State, old: Root, new: Root) -> None:
    """Joins what the old name holds to what the new one does, as a union, and takes the base along."""
    store, trees = workspace.store, workspace.store.trees
    source, target = prefix_of(old, workspace.machine), prefix_of(new, workspace.machine)
    main, base = store.tree_of(state.head), state.base
    ours = {path: Change(None, entry) for path, entry in trees.walk(trees.get(main, source), target)}
    theirs = trees.diff(None, main, target)
    workspace.layout.kinds_elsewhere |= {target: new.kind}
    edits = merge_onto(workspace, ours, theirs, state.head, lambda path: True)
    joined = trees.edit(main, edits)
    real = state.places.get(source)
    workspace.forget_base(state, source)
    workspace.forget_base(state, target)
    if real:
        # A base entry that the new name lacks would be applied as a deletion.
        held = {path: entry for path, entry in trees.walk(trees.get(base, source), target) if trees.file(joined, path)}
        state.base, state.places[target] = trees.edit(state.base, held), real
    if ours:
        edits |= {source: None, records.root_record_path(source): None}
        if not trees.get(main, record_path := records.root_record_path(target)):
            edits[record_path] = root_record(workspace, Placed(new, target, str(new.path)))
        commit_edits(workspace, state, edits, for_command(workspace, f"Move {old.name} to {new.name}"))
