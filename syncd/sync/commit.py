"""Moves `main` forward: merges changes onto it, and writes the commit."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence

from syncd.files.layout import Placed
from syncd.model import Aside, Changes, Entry, Scope
from syncd.roots.project_ids import missing_project_records
from syncd.state.sync import State
from syncd.store import commits, records
from syncd.workspace import Workspace

Edits = dict[str, Entry | None]


def commit_edits(workspace: Workspace, state: State, edits: Mapping[str, Entry | None], message: str) -> None:
    """Commits even when the edits change nothing."""
    tree = workspace.store.trees.edit(workspace.store.tree_of(state.head), edits)
    commit_tree(workspace, state, tree, [state.head] if state.head else [], message)


def commit_tree(workspace: Workspace, state: State, tree: str | None, parents: Sequence[str], message: str) -> None:
    store = workspace.store
    if not store.trees.get(tree, records.FORMAT_PATH):
        tree = store.trees.edit(tree, {records.FORMAT_PATH: records.format_entry(store)})
    state.head = commits.write_commit(store, tree, parents, message, workspace.machine.name)
    store.save(state)


def merge_onto(
    workspace: Workspace, ours: Changes, theirs: Changes, their_head: str | None, joining: Callable[[str], bool]
) -> Edits:
    """The edits that bring our changes into their tree, with the records of what had to be set aside."""
    if not theirs:
        return {path: change.new for path, change in ours.items()}
    from syncd.merge.trees import reconcile

    store = workspace.store
    history: set[tuple[str, str]] | None = None

    def in_history(path: str, sha: str) -> bool:
        nonlocal history
        if history is None:
            tops = sorted({each.partition("/")[0] for each in ours.keys() & theirs.keys()})
            history = commits.versions_in_history(store, their_head, tops) if their_head else set()
        return (path, sha) in history

    def occupants(path: str) -> list[str]:
        tree = store.tree_of(their_head)
        return [path] if store.trees.file(tree, path) else list(store.trees.in_the_way(tree, path))

    is_memory = workspace.layout.is_memory
    merged = reconcile(
        ours, theirs, read=store.read, is_memory=is_memory, joining=joining, in_history=in_history, occupants=occupants
    )
    for sha, data in merged.blobs.items():
        store.add("blob", data, sha)
    return dict(merged.edits) | set_aside(workspace, merged.asides)


def set_aside(workspace: Workspace, asides: Iterable[Aside]) -> Edits:
    edits: Edits = {}
    for aside in asides:
        edits |= records.put_aside(workspace.store, aside, workspace.machine)
    return edits


def missing_root_records(workspace: Workspace, tree: str | None) -> Edits:
    """A shared root's record is written once, so that machines that differ never take turns rewriting it."""
    trees, edits = workspace.store.trees, missing_project_records(workspace, tree)
    for placed in workspace.layout.roots:
        path = records.root_record_path(placed.prefix)
        if trees.get(tree, placed.prefix) and not records.has_root_record(workspace.store, tree, placed.prefix):
            edits[path] = root_record(workspace, placed)
        elif placed.root.scope is Scope.MACHINE:  # a restore finds it by the machine's name
            values = records.load(workspace.store, trees.get(tree, path))
            if values and values.get("machine") != workspace.machine.name:
                edits[path] = records.put(workspace.store, values | {"machine": workspace.machine.name})
    return edits


def root_record(workspace: Workspace, placed: Placed) -> Entry:
    root = placed.root
    if root.project and root.path.is_relative_to(root.project):
        place = root.path.relative_to(root.project).as_posix()
    else:
        place = workspace.places.tilde(root.path) if root.path.is_relative_to(workspace.places.home) else ""
    values = {
        "path": placed.prefix,
        "name": root.name,
        "kind": str(root.kind),
        "scope": str(root.scope),
        "place": place,
    }
    if root.preset:
        values["preset"] = root.preset
    if root.scope is Scope.MACHINE:
        values["machine"] = workspace.machine.name
    return records.put(workspace.store, values)
