"""Joins another line of history to `main`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from syncd.model import Change, Changes, Entry, Kind, is_within, parents
from syncd.state.sync import State
from syncd.store import commits, queries, records, stand_ins
from syncd.store.history import Past, past_across_moves, unbraked_losses
from syncd.store.share_records import Shares
from syncd.store.trees import Trees
from syncd.sync.ancestry import Joined, find_bases
from syncd.sync.commit import commit_tree, merging_onto, missing_root_records
from syncd.sync.doubt import outdated_notes
from syncd.sync.leveling import level
from syncd.sync.losses import emptied
from syncd.sync.merging import Edits, Merging, set_aside
from syncd.sync.messages import for_command
from syncd.sync.rewrites import Sides
from syncd.sync.several_heads import Merges
from syncd.sync.shared_edits import wrongly_spare
from syncd.sync.taken_edits import Line
from syncd.workspace import Workspace


def merge_head(
    workspace: Workspace, state: State, head: str, *, is_older: bool = False, pushed: str | None = None
) -> bool:
    """Says whether `main` moved. The disk follows at the next `sync_disk`.

    Of two unrelated histories ours is the one that joins, and so gives way, unless the other `is_older`.
    For a history that was rewritten, `pushed` is where it ended before.
    """
    store, ours = workspace.store, state.head
    if ours and commits.descends(store, ours, head):
        return False
    tree = store.tree_of(head)
    records.check_format(store, tree)
    shared = stand_ins.shared_work(store, ours, head) if ours else []
    common = next(iter(shared), None)
    if common:
        state.unbraked = sorted({*state.unbraked, *unbraked_losses(store, head, common)})
    if not ours or (ours == common and commits.descends(store, head, ours)):
        state.head = head
        if edits := missing_root_records(workspace, tree):  # deleted by hand
            _commit_merge(workspace, state, store.trees.edit(tree, edits), [head], "Describe the roots again")
        store.save(state)
        return True
    kinds = {record.path: record.kind for record in records.roots(store, tree)}
    machine_id: str | None = workspace.machine.id
    if is_older and not common:
        ours, head, machine_id = head, ours, None
    tree = _merged_tree(workspace, state, ours, head, shared, kinds, machine_id, pushed)
    tree = store.trees.edit(tree, missing_root_records(workspace, tree))
    subject = "Merge changes from other machines" if common else f"Join {workspace.machine.name}"
    _commit_merge(workspace, state, tree, [head, ours], subject)
    return True


def _merged_tree(
    workspace: Workspace,
    state: State,
    ours: str,
    head: str,
    shared: Sequence[str],
    kinds: dict[str, Kind],
    machine_id: str | None,
    pushed: str | None,
) -> str | None:
    """A root that the common commit lacks is joined: its files get what base their side's history gives them."""
    store, merging = workspace.store, merging_onto(workspace, head, kinds)
    common = next(iter(shared), None)
    trees, tree = store.trees, merging.tree
    start = Merges(workspace).start([stand_ins.first_form(store, each) for each in shared], [ours, head])
    since = [*shared, pushed] if pushed else shared
    lines = Line(store, since, [ours]), Line(store, since, [head])
    base, our_tree, tree = level(store, start.tree, store.tree_of(ours), tree, lines)
    merging = merging._replace(tree=tree)
    mine, theirs = trees.diff(base, our_tree), trees.diff(base, tree)
    if common and any(path.startswith(records.ROOTS) for path in mine.keys() & theirs.keys()):
        bases, left = _moved_on_both_sides(workspace, ours, head, common)
        base = trees.edit(base, bases)
        mine, theirs = trees.diff(base, our_tree), trees.diff(base, tree)
        mine = {path: change for path, change in mine.items() if not any(is_within(path, each) for each in left)}
    our_shares = Shares(store, our_tree)
    for place, remover in wrongly_spare(Shares(store, base), our_shares, Shares(store, tree)):
        if remover is our_shares:
            mine = {path: change for path, change in mine.items() if change.new or not is_within(path, place)}
        else:
            back = {path: old for path, (old, new) in theirs.items() if not new and is_within(path, place)}
            theirs = {path: change for path, change in theirs.items() if path not in back}
            merging = merging._replace(tree=(tree := trees.edit(tree, back)))
    prefixes = {*workspace.layout.by_prefix, *kinds}

    def root_of(path: str) -> str | None:
        return next((each for each in (path, *parents(path)) if each in prefixes), None)

    def is_new(path: str) -> bool:
        return base is None or ((root := root_of(path)) is not None and trees.get(base, root) is None)

    def is_arranged(path: str) -> bool:
        """What sharing has put into a root is no old copy."""
        return bool(our_shares.home_around(path) or our_shares.link_at(path))

    apart = trees.diff(our_tree, tree) if pushed or not common else {}
    apart = {path: change for path, change in apart.items() if not path.startswith(".syncd/")}
    sides = Sides(store, ours, head, pushed)
    deleted = sides.their_deletions(apart, state.unsettled) if pushed else {}
    edited = [path for path in state.unbraked if path in mine and mine[path].new]
    known = emptied(store, tree, edited) | sides.bases(apart) | deleted
    state.unbraked = sorted({*state.unbraked, *deleted})
    files = {path: new for path, (_, new) in mine.items() if new and path not in known and root_of(path)}
    files = {path: new for path, new in files.items() if is_new(path) and not is_arranged(path)}
    joined = join_files(workspace, state, merging, files, past_across_moves(store, head, common), machine_id, root_of)
    known |= joined.bases
    mine, theirs = rebased(trees, mine, known, sides.saved), rebased(trees, theirs, known, tree)
    edits = merging.onto(mine, theirs, lambda path: path not in known and is_new(path))
    merged = trees.edit(tree, edits)
    asides = [*joined.asides, *start.outvoted(store, our_tree, tree, merged)]
    return trees.edit(merged, set_aside(store, asides, workspace.machine))


def join_files(
    workspace: Workspace,
    state: State,
    merging: Merging,
    files: Mapping[str, Entry],
    past: Past,
    machine_id: str | None,
    root_of: Callable[[str], str | None],
) -> Joined:
    """Finds bases for saved files that come into a root with a history of its own."""
    joined = find_bases(
        workspace.store,
        files,
        merging.tree,
        past,
        is_memory=merging.is_memory,
        machine_id=machine_id,
        unsaved=state.joining,
        root_of=root_of,
    )
    state.unbraked = sorted({*state.unbraked, *joined.unbraked})
    workspace.notes += outdated_notes(joined)
    return joined


def rebased(trees: Trees, changes: Changes, bases: Mapping[str, Entry], tree: str | None) -> Changes:
    """The changes that lead to `tree`, if some paths start from other versions."""
    changes = changes | {path: Change(old, trees.file(tree, path)) for path, old in bases.items()}
    return {path: change for path, change in changes.items() if change.old != change.new}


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


def _commit_merge(workspace: Workspace, state: State, tree: str | None, parents: list[str], subject: str) -> None:
    commit_tree(workspace, state, tree, parents, for_command(workspace, subject, source="merge"))
