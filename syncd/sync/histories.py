"""Joins another line of history to `main`."""

from __future__ import annotations

from syncd.codes import Code
from syncd.errors import SyncdError
from syncd.files.whereabouts import whereabouts
from syncd.model import SKILL_FILE, Change, Changes, Entry, Kind, is_within, parents
from syncd.state.sync import State
from syncd.store import commits, queries, records
from syncd.store.history import past_of, unbraked_losses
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
        state.unbraked = sorted({*state.unbraked, *unbraked_losses(store, head, common)})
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
    if common and any(path.startswith(records.ROOTS) for path in mine.keys() & theirs.keys()):
        bases, left = _moved_on_both_sides(workspace, ours, head, common)
        base = trees.edit(base, bases)
        mine, theirs = trees.diff(base, store.tree_of(ours)), trees.diff(base, tree)
        mine = {path: change for path, change in mine.items() if not any(is_within(path, each) for each in left)}
    prefixes = {*workspace.layout.by_prefix, *kinds}

    def root_of(path: str) -> str | None:
        return next((each for each in (path, *parents(path)) if each in prefixes), None)

    def is_new(path: str) -> bool:
        return base is None or ((root := root_of(path)) is not None and trees.get(base, root) is None)

    ahead = {} if common else _ahead(workspace, ours, mine, head, theirs)
    mine = {path: change for path, change in mine.items() if path not in ahead}
    files = {path: new for path, (_, new) in mine.items() if new and root_of(path) and is_new(path)}
    past = past_of(store, head, common)
    joined = find_bases(
        store,
        files,
        tree,
        past,
        is_memory=merging.is_memory,
        machine_id=machine_id,
        unsaved=state.joining,
        root_of=root_of,
    )
    for path, old in joined.bases.items():
        for side, new in ((mine, files[path]), (theirs, trees.file(tree, path))):
            side.pop(path, None)
            side.update({path: Change(old, new)} if new != old else {})
    state.unbraked = sorted({*state.unbraked, *joined.unbraked})
    workspace.notes += outdated_notes(joined)
    edits = merging.onto(mine, theirs, lambda path: path not in joined.bases and is_new(path))
    return trees.edit(tree, edits | ahead | set_aside(store, joined.asides, workspace.machine))


def _moved_on_both_sides(workspace: Workspace, ours: str, head: str, common: str) -> tuple[Edits, list[str]]:
    """For a root that each side gave the same new name, the base is what the old name held before either did.

    Also returns the paths at which our side has only what the new name has too, so that theirs can stand.
    """
    store, bases, left = workspace.store, Edits(), list[str]()

    def held(commit: str | None, path: str) -> Entry | None:
        return store.trees.get(store.tree_of(commit), path)

    def origins(side: str) -> dict[str, tuple[str, str]]:
        found: dict[str, tuple[str, str]] = {}
        for commit, old, new in queries.moves_after(store, common, side):
            found.setdefault(new, found.get(old, (commit, old)))
        return {new: origin for new, origin in found.items() if held(side, new) and not held(common, new)}

    theirs = origins(head)
    for new, (commit, old) in origins(ours).items():
        if new in theirs and theirs[new][1] == old:
            bases[new] = held(commits.merge_base(store, commit, theirs[new][0]), old)
            left += [old, records.root_record_path(old)] if held(ours, old) == held(commit, old) else []
    return bases, left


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
    _refuse_while_held(
        workspace, state, [p for p, (here, _) in differing.items() if here and (p, here.sha) not in theirs]
    )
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
    deleted_here, deleted_there = _standing_deletions(workspace, state, differing, theirs)
    base.move({path: entry for path, entry in edits.items() if path not in deleted_there} | deleted_here)
    base.keep_only(prefixes)
    if old:
        store.set_ref(old, f"refs/syncd/earlier/{old}")
    state.head, state.unbraked, state.held_in, state.arrivals, state.deletions = head, deleted_there, {}, {}, []
    state.leaving = old
    store.save(state)
    return True


def _refuse_while_held(workspace: Workspace, state: State, only_ours: list[str]) -> None:
    """A version that is saved and not on the disk would be left behind with the old history."""
    held = {
        *state.held_out,
        *state.waiting,
        *state.git_removed,
        *state.git_busy,
        *state.doubts.keys() & state.unsettled,
    }
    held.update(placed.prefix for placed in workspace.layout.roots if not whereabouts(placed, None).exists)
    for path in only_ours:
        if not held.isdisjoint((path, *parents(path))):
            message = f"{path} has a hold, and only the history that would be left behind has its saved version"
            raise SyncdError(Code.UNSAVED, message, "run `syncd restore` or `syncd accept` first")


def _standing_deletions(
    workspace: Workspace, state: State, differing: Changes, theirs: set[tuple[str, str]]
) -> tuple[Edits, list[str]]:
    """The deletions that a rewrite cannot have meant to undo, since only one side had heard of them.

    First ours that were never pushed, with the base that makes them deletions again. Then theirs, of unedited files.
    """
    store, remote, old = workspace.store, workspace.config.remote, state.head
    seen = workspace.known_of(remote).seen if remote else None
    pushed, main = store.tree_of(seen if seen and store.has(seen) else None), store.tree_of(old)
    past, here, there = past_of(store, old), Edits(), []
    for path, (ours, adopted) in differing.items():
        if not ours and adopted == store.trees.file(pushed, path) and not store.trees.get(main, path):
            here[path] = adopted
        elif ours and not adopted and (path, ours.sha) in theirs and all(each.entry for each in past(path)):
            there.append(path)
    gone = [path for path, change in differing.items() if not change.new]
    skills = {path.rpartition("/")[0] for path in gone if path.endswith("/" + SKILL_FILE)}
    edited = skills.intersection(up for path in {*gone} - {*there} | {*state.unsettled} for up in parents(path))
    return here, [path for path in there if edited.isdisjoint(parents(path))]  # an edit keeps all of its skill
