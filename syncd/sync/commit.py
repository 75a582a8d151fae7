"""Moves `main` forward."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence

from syncd.checks.names import redact_name
from syncd.files.layout import Placed
from syncd.model import Aside, Entry, Kind, Scope
from syncd.roots.project_ids import missing_project_records
from syncd.state.sync import State
from syncd.store import ages, commits, records
from syncd.store.history import past_of
from syncd.sync.ages import saved_ages
from syncd.sync.aliases import changed_aliases
from syncd.sync.instructions import in_step
from syncd.sync.left_out import keep_what_begins_here
from syncd.sync.merging import Edits, Merging
from syncd.sync.messages import for_command
from syncd.sync.plan import Plan
from syncd.workspace import Workspace


def commit_edits(workspace: Workspace, state: State, edits: Mapping[str, Entry | None], message: str) -> None:
    """Commits even when the edits change nothing."""
    tree = workspace.store.trees.edit(workspace.store.tree_of(state.head), edits)
    commit_tree(workspace, state, tree, [state.head] if state.head else [], message)


def commit_tree(workspace: Workspace, state: State, tree: str | None, parents: Sequence[str], message: str) -> None:
    store = workspace.store
    if not store.trees.get(tree, records.FORMAT_PATH):
        tree = store.trees.edit(tree, {records.FORMAT_PATH: records.format_entry(store)})
    tree = in_step(store, tree, parents, workspace.machine)
    if len(parents) < 2:
        keep_what_begins_here(workspace, state, store.tree_of(parents[0] if parents else None), tree)
    state.head = commits.write_commit(store, tree, parents, message, workspace.machine.name)
    store.save(state)


def commit_plan(workspace: Workspace, state: State, plan: Plan, message: str | None, broken: Sequence[Aside]) -> bool:
    """Moves `main` and the base together. `message` is for the user's changes. Says whether those made a commit."""
    store, tree = workspace.store, plan.tree
    main = store.tree_of(state.head)
    for sha, (kind, data) in plan.objects.items():
        store.add(kind, data, sha)
    fresh = set(plan.state.redacted).difference(state.redacted)
    vars(state).update(vars(plan.state))
    if aliases := changed_aliases(workspace, state, tree) if tree else {}:
        tree = store.trees.edit(tree, {each.path: each.put(store) if aliases[each] else None for each in aliases})
    if plan.saves or tree != main:
        tree = store.trees.edit(tree, missing_root_records(workspace, tree))
    if tree == main:
        return False
    if message is None:
        skills = [aside.path.rpartition("/")[0] for aside in broken]
        subject = f"Set aside a broken edit of {skills[0].rpartition('/')[2]}" if skills else "Update what is set aside"
        copied = [each.aside.path for each in records.redacted(store, tree) if each.folder in fresh]
        if copied and not skills:
            subject = f"Set aside a redacted copy of {copied[0].rpartition('/')[2]}"
        if aliases and plan.tree == main:
            verb = "Record" if any(aliases.values()) else "Remove"
            subject = f"{verb} the alias {', '.join(sorted({each.name for each in aliases}))}"
        message = for_command(workspace, subject, skills + copied)
    message += ages.trailer(saved_ages(store, state.head, workspace.layout, plan))
    commit_tree(workspace, state, tree, [state.head] if state.head else [], message)
    return bool(plan.saves)


def merging_onto(workspace: Workspace, head: str | None, kinds: Mapping[str, Kind] | None = None) -> Merging:
    """`kinds` are those of roots that are not on this machine."""
    store = workspace.store
    is_memory = functools.partial(workspace.layout.is_memory, elsewhere=kinds or {})
    return Merging(store, store.tree_of(head), past_of(store, head), is_memory, workspace.machine)


def missing_root_records(workspace: Workspace, tree: str | None) -> Edits:
    """A shared root's record is written once, so that machines that differ never take turns rewriting it."""
    trees, edits = workspace.store.trees, missing_project_records(workspace, tree)
    for placed in workspace.layout.roots:
        path = records.root_record_path(placed.prefix)
        values = records.load(workspace.store, trees.get(tree, path))
        is_reused = str(values.get("renamed", "")) in workspace.layout.by_prefix  # an old name, for another folder
        is_sound = records.has_root_record(workspace.store, tree, placed.prefix) and not is_reused
        if not is_sound and records.held_at(workspace.store, tree, placed.prefix):
            edits[path] = root_record(workspace, placed)
        elif placed.root.scope is Scope.MACHINE and values and values.get("machine") != workspace.machine.name:
            # A restore finds it by the machine's name.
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
        "place": place if redact_name(place) == place else "",
    }
    if root.preset:
        values["preset"] = root.preset
    if root.scope is Scope.MACHINE:
        values["machine"] = workspace.machine.name
    return records.put(workspace.store, values)
