"""Moves, renames and releases roots under the lock, so that the repository, the base and the config stay in step."""

from __future__ import annotations

import re
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from syncd.files.layout import Placed, prefix_of
from syncd.model import AsideReason, Entry, Machine, Root, Scope, is_within
from syncd.roots.left_over import is_left_over
from syncd.roots.manage import add_roots
from syncd.roots.plan import RootChange
from syncd.roots.renamed import successors
from syncd.state.sync import State
from syncd.store import queries, records
from syncd.store.history import BRAKE_TRAILER, has_had, past_across_moves, past_of
from syncd.sync.base import Base
from syncd.sync.commit import commit_edits, commit_plan, merging_onto, root_record
from syncd.sync.histories import join_files, rebased
from syncd.sync.machines import other_machines
from syncd.sync.merging import Edits
from syncd.sync.messages import for_command
from syncd.sync.observe import locate_roots, observe, plan_for
from syncd.sync.writing import recover
from syncd.system import system
from syncd.workspace import Workspace


def rehome(workspace: Workspace, state: State, change: RootChange) -> None:
    """The config changes last. A crash before that leaves the old root with no sure base, which deletes nothing.

    A root that keeps its name keeps its base, and `Base.align` judges the new folder. One that is released has its
    base shelved, since it may be taken again.
    """
    old, new = change.old, change.new
    assert old
    locate_roots(workspace, state)
    recover(workspace, state)
    base, source = Base(workspace.store.trees, state), prefix_of(old, workspace.machine)
    if change.abandons:
        saved = dict(base.files(source)) | _save_last_edits(workspace, state, source)
        state.abandon(str(old.path), {path.removeprefix(f"{source}/"): each for path, each in saved.items() if each})
    elif base.has(source) and not (new and new.path == old.path):
        state.release(str(old.path), state.marks.get(source))
    if not new or prefix_of(new, workspace.machine) != source:
        is_saved = base.has(source) or workspace.store.trees.get(workspace.store.tree_of(state.head), source)
        if new and change.carries and is_saved:
            _carry(workspace, state, old, new, others_follow=change.others_follow)
        if base.has(source):
            base.shelve(source)
        else:
            base.forget(source)
    elif new.path != old.path and is_left_over(workspace, state, new.path):
        _return_to(workspace, state, source, new.path)
    if new:
        state.abandoned.pop(str(new.path), None)
    workspace.store.save(state)

    def swap(roots: tuple[Root, ...]) -> tuple[Root, ...]:
        return tuple(filter(None, (new if root == old else root for root in roots)))

    workspace.change_config(lambda config: replace(config, roots=swap(config.roots)))
    add_roots(workspace, [new] if new else [])


def _save_last_edits(workspace: Workspace, state: State, prefix: str) -> Edits:
    """Commits one root and leaves the state alone, since other roots may be waiting for a change of their own."""
    observed = observe(workspace, state, [prefix], keep=True)
    changes = {path: change for path, change in observed.seen.changes.items() if is_within(path, prefix)}
    # The folder gets a root of its own for these, but only from the next run on.
    workspace.problems += [fault for fault in observed.seen.faults if is_within(fault.path, prefix)]
    if not changes:
        return {}
    observed = observed._replace(seen=structs.replace(observed.seen, changes=changes, missing=()))
    plan = structs.replace(plan_for(workspace, state, observed), state=state)
    commit_plan(workspace, state, plan, for_command(workspace, f"Save {prefix} before it moves"), ())
    return {path: change.new for path, change in plan.saves.items()}


def _return_to(workspace: Workspace, state: State, prefix: str, place: Path) -> None:
    """The folder is brought up to date, and is no old copy to be held. A version that was purged is no base."""
    past = past_of(workspace.store, state.head)
    held = {f"{prefix}/{inner}": entry for inner, entry in state.abandoned[str(place)].items()}
    known = {path: entry for path, entry in held.items() if has_had(past(path), entry.sha)}
    Base(workspace.store.trees, state).resume(prefix, system.real_path(place), known)


def _carry(workspace: Workspace, state: State, old: Root, new: Root, *, others_follow: bool) -> None:
    """Merges what the old name holds into what the new one does, and takes the base and the conflicts along."""
    store, trees = workspace.store, workspace.store.trees
    source, target = prefix_of(old, workspace.machine), prefix_of(new, workspace.machine)
    main = store.tree_of(state.head)
    held = trees.get(main, source)
    earlier = _in_common(workspace, state, source, target)
    common, brought = trees.edit(None, earlier or {}), trees.edit(None, {target: held})
    ours, theirs = trees.diff(common, brought, target), trees.diff(common, main, target)
    merging, bases = merging_onto(workspace, state.head, {target: new.kind}), dict[str, Entry]()
    unsure = {path: now for path, (was, now) in ours.items() if now and not was}
    files = unsure if earlier is None else {path: now for path, now in unsure.items() if path in earlier}
    if files and trees.get(main, target):
        past = past_across_moves(store, state.head, _last_move_from(workspace, state, target))
        bases = join_files(workspace, state, merging, files, past, None, lambda path: target).bases
        ours, theirs = rebased(trees, ours, bases, brought), rebased(trees, theirs, bases, main)
    edits = merging.onto(ours, theirs, lambda path: path in files and path not in bases) if held else {}
    # What the new name has deleted stays in the base, so that the deletion arrives.
    deleted = {path: change.old for path, change in theirs.items() if not change.new and path not in ours}
    versions = past_of(store, state.head)
    state.unbraked += [p for p in deleted if not all(v.entry or v.is_merge or v.is_braked for v in versions(p))]
    _rename_base(workspace, state, source, target, trees.edit(main, edits | deleted))
    if not held:
        return
    conflicts = _moved_conflicts(workspace, main, source, target)
    target_record = records.root_record_path(target)
    if not (values := records.load(store, trees.get(main, target_record))) or "renamed" in values:
        edits[target_record] = root_record(workspace, Placed(new, target, str(new.path)))
    message = for_command(workspace, f"Move {source} to {target}")  # `queries.moves_after` reads this
    may_be_in_use = old.scope is Scope.SHARED and not others_follow
    if may_be_in_use and _has_company(workspace, state):
        if new.scope is Scope.MACHINE:  # no other machine follows, so each keeps its conflicts
            conflicts = {path: entry for path, entry in conflicts.items() if entry}
        values = records.load(store, trees.get(main, records.root_record_path(source)))
        values = values or records.load(store, root_record(workspace, Placed(old, source, str(old.path))))
        edits[records.root_record_path(source)] = records.put(
            store, values | {"renamed": target, "renamed_at": held.sha}
        )
    else:
        edits |= {source: None, records.root_record_path(source): None}
        if may_be_in_use:  # by a machine that has joined unheard of, whose own brake then keeps its files
            message = message.replace(f"\n{BRAKE_TRAILER}", "")
    commit_edits(workspace, state, edits | conflicts, message)


def _rename_base(workspace: Workspace, state: State, source: str, target: str, carried: str | None) -> None:
    """A deletion that has yet to arrive under the old name arrives under the new one, or stays held there."""
    store, base = workspace.store, Base(workspace.store.trees, state)
    main = store.tree_of(state.head)
    gone = {path: entry for path, entry in base.files(source) if not store.trees.file(main, path)}
    if gone and state.head and not records.has_root_record(store, main, source):
        moves = [move[1:] for move in queries.moves_after(store, None, state.head)]
        gone = gone if (source, target) in moves else {}  # they may only have gone to a third name
    base.rename(source, target, carried)
    if target in state.places:
        base.move({target + path.removeprefix(source): entry for path, entry in gone.items()})


def _in_common(workspace: Workspace, state: State, source: str, target: str) -> Edits | None:
    """What two names last shared, by a rename or by this folder having had both. Per file, the later of those."""
    store, main = workspace.store, workspace.store.tree_of(state.head)
    parted, own = _parted_at(workspace, main, source, target), _last_held_as(workspace, state, source, target)
    if not parted:
        return own
    common = Edits(store.trees.walk(parted, target))
    if own and (moved := _last_move_from(workspace, state, source, target)):
        then, since = store.tree_of(moved), past_of(store, state.head, moved)
        for path, entry in own.items():
            if entry and (entry == store.trees.file(then, path) or has_had(since(path), entry.sha)):
                common[path] = entry
    return common


def _parted_at(workspace: Workspace, main: str | None, source: str, target: str) -> Entry | None:
    """What the earlier of two names held when it was renamed to the other."""
    listed = records.roots(workspace.store, main)
    for record in (each for each in listed if each.path in (source, target)):
        is_related = any(each.path in (source, target) for each in successors(record, listed))
        if is_related and re.fullmatch("[0-9a-f]{40}", sha := record.renamed_at or ""):
            return queries.entry_for(workspace.store, sha)
    return None


def _last_held_as(workspace: Workspace, state: State, source: str, target: str) -> Edits | None:
    """For a folder that returns to its earlier name, the base that it had then. None stands where that is unsure."""
    place, base = state.former.get(target) or (state.places.get(target), state.base)
    mark = state.marks.get(target)
    if not place or mark != state.marks.get(source) or not (place == state.places.get(source) or (mark and mark.born)):
        return None
    trees, known = workspace.store.trees, Edits()
    past = past_of(workspace.store, state.head, _last_move_from(workspace, state, source))
    is_sure = mark is not None and target not in state.doubts  # a hold leaves a doubt
    for path, entry in trees.walk(trees.get(base, target), target):
        # What went while it was no root is no deletion, and what changed then is an edit only if the base is sure.
        since = [each.entry for each in past(source + path.removeprefix(target))]
        known[path] = entry if since and (is_sure or since[-1] == entry) else None
    return known


def _last_move_from(workspace: Workspace, state: State, *names: str) -> str | None:
    """A name's past starts there. What went with an earlier root that moved away from it was not deleted."""
    moves = queries.moves_after(workspace.store, None, state.head) if state.head else []
    return next((commit for commit, old, _ in reversed(moves) if old in names), None)


def _moved_conflicts(workspace: Workspace, main: str | None, source: str, target: str) -> Edits:
    edits = Edits()
    for folder, aside, machine_id, name in records.asides(workspace.store, main):
        if is_within(aside.path, source) and aside.reason is not AsideReason.BROKEN:
            moved = replace(aside, path=target + aside.path.removeprefix(source))
            edits |= {folder: None} | records.put_aside(workspace.store, moved, Machine(machine_id, name, ""))
    return edits


def _has_company(workspace: Workspace, state: State) -> bool:
    """Whether another machine has ever committed, or has told the remote of itself."""
    has_commits = state.head and queries.has_commit_by_another(workspace.store, state.head, workspace.machine.id)
    return bool(has_commits or other_machines(workspace))
