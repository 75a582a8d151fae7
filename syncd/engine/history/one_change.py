"""A commit id as a target: the entry of the log that it names, and the edits that take just that back."""

from __future__ import annotations

from collections.abc import Iterator

from syncd.codes import Code
from syncd.destinations.moves import PURGES
from syncd.engine.history.latest import asset_within, stretches
from syncd.engine.history.sharing import withdrawn_links
from syncd.engine.history.timeline import Revision, Timeline
from syncd.engine.history.undoing import Plan, reverse
from syncd.errors import SyncdError
from syncd.merge.renames import is_skill_file
from syncd.model import Problem, is_within
from syncd.roots.renamed import successors
from syncd.store import queries, records, stand_ins
from syncd.store.rewriting import SCRUBBED
from syncd.store.share_records import Shares
from syncd.store.store import Store
from syncd.sync.merging import Edits
from syncd.sync.shared_edits import edit_after_move
from syncd.workspace import Workspace

_BY_NAME = "`syncd rollback NAME --at COMMIT` returns one skill or file to how it was"


def change_at(store: Store, head: str, commit: str) -> list[Revision]:
    """Newest first. A task comes with the automatic commits that `log` folds under it."""
    timeline = Timeline(store, head)
    node = timeline.graph.nodes[timeline.graph.index[commit]]
    return timeline.read([node, *(timeline.members(node) if timeline.task_of(node) is node else [])])


def undo_change(workspace: Workspace, head: str, commit: str) -> Plan:
    """All of it or nothing, and no later edit with it. The files that a root was first saved with are kept."""
    store, main = workspace.store, workspace.store.tree_of(head)
    change, shares = change_at(store, head, commit), Shares(store, store.tree_of(head))
    _refuse_rearranging(store, change)
    before, after = _parent_tree(store, change[-1]), store.tree_of(commit)
    new_roots = sorted({root for revision in change for root in _new_roots(store, revision)})
    asset, edits = asset_within(store, (before, after), None), Edits()
    renamed = _left_behind(store, main, [path for revision in change for path in revision.changes])
    moved = _moved_since(workspace, head, change[-1])
    for old_path, chain in stretches(change).items():
        if any(is_within(old_path, root) for root in moved):
            raise _overtaken(commit, old_path)
        if any(is_within(old_path, root) for root in renamed) and not workspace.layout.owner(old_path):
            raise _overtaken(commit, old_path)
        if not before or (not chain[-1].old and any(is_within(old_path, root) for root in new_roots)):
            continue
        path = edit_after_move(shares, old_path)
        current = entry = store.trees.file(main, path)
        for step in chain:
            earlier, entry = entry, reverse(workspace, path, step, entry, change)
            if entry == earlier != step.old:  # it was moved, deleted or rewritten since, or undone among other edits
                raise _overtaken(commit, path)
        if entry == current:
            if not current and chain[0].new:  # what it created was renamed or deleted since
                raise _overtaken(commit, path)
            continue
        whole = asset(old_path)
        now = store.trees.get(main, edit_after_move(shares, whole))
        if not store.trees.get(before, whole) and now != store.trees.get(after, whole):
            raise _overtaken(commit, whole)  # half a skill would be left
        if store.trees.get(after, whole) and not now:
            raise _overtaken(commit, whole)
        edits[path] = entry
    for skill in (path.rpartition("/")[0] for path, entry in edits.items() if not entry and is_skill_file(path)):
        if not store.trees.get(before, skill) and store.trees.get(store.trees.edit(main, edits), skill):
            raise _overtaken(commit, skill)  # another machine added to it during the task
    for path in (path for path, entry in edits.items() if entry):
        if any(other not in edits for other in store.trees.in_the_way(main, path)):
            raise _overtaken(commit, path)
    for problem in withdrawn_links(shares, Shares(store, before), edits) if shares else ():
        raise SyncdError(**vars(problem))
    if not edits:
        cause = (
            "is a first save, which is never undone" if new_roots or not before else "has no change that still stands"
        )
        raise SyncdError(Code.NOTHING_TO_UNDO, f"{commit[:7]} {cause}", _BY_NAME)
    return Plan(
        edits, change, [Problem(root, Code.NEWER, "it was first saved then, and is kept") for root in new_roots]
    )


def _refuse_rearranging(store: Store, change: list[Revision]) -> None:
    """These go with records that an undoing would leave untrue, or their diff is not what their author changed."""
    newest, parents = change[0], change[0].node.parents
    if len(parents) > 1:
        what, remedy = "is a merge", "roll back one of the commits that it joins, or see `syncd conflicts`"
    elif newest.is_sharing or newest.is_following:
        what, remedy = "changed what is shared or followed", "`syncd rollback SKILL` undoes that for a skill"
    elif parents and store.trees.diff(store.tree_of(parents[0]), store.tree_of(newest.node.sha), PURGES):
        what, remedy = "ends a purge, and holds the only saved version of its files", _BY_NAME
    elif any(each.message.subject == SCRUBBED for each in change):
        what, remedy = "also changed files that were purged", _BY_NAME
    elif any(_lacks_original(store, each.node.sha) for each in change):
        what, remedy = "was written again after a refused push", "roll it back on the machine that made it"
    elif parents and queries.moves_after(store, parents[0], newest.node.sha):
        what, remedy = "moved a root", "`syncd add PATH --name NAME` gives it another name"
    else:
        return
    raise SyncdError(Code.ENTANGLED, f"{newest.node.sha[:7]} {what}, so nothing was done", remedy)


def _left_behind(store: Store, main: str | None, paths: list[str]) -> set[str]:
    """The old names of roots, less those whose present name has one of these paths too, as after a `forget`."""
    roots = records.roots(store, main)
    names = {root.path: (successors(root, roots) or [root])[-1].path for root in roots if root.renamed}
    return {old for old, new in names.items() if new == old or not any(is_within(path, new) for path in paths)}


def _moved_since(workspace: Workspace, head: str, oldest: Revision) -> set[str]:
    """The names that roots have left since, less the old names that this machine still uses."""
    store = workspace.store
    old = {root.path for root in records.roots(store, store.tree_of(head)) if root.renamed}
    left = {source for _, source, _ in queries.moves_after(store, oldest.node.sha, head)}
    return left - (old & workspace.layout.by_prefix.keys())


def _lacks_original(store: Store, commit: str) -> bool:
    """A stand-in also carries the edits that the commits before it had to leave out."""
    return bool(stand_ins.read(store, commit).stands_for) and commit not in stand_ins.originals(store)


def _parent_tree(store: Store, revision: Revision) -> str | None:
    return store.tree_of(next(iter(revision.node.parents), None))


def _new_roots(store: Store, revision: Revision) -> Iterator[str]:
    before, after = _parent_tree(store, revision), store.tree_of(revision.node.sha)
    if store.trees.get(before, records.ROOTS) != store.trees.get(after, records.ROOTS):
        described = (root.path for root in records.roots(store, after))
        yield from (root for root in described if not records.has_root_record(store, before, root))


def _overtaken(commit: str, path: str) -> SyncdError:
    message = f"it has changed since {commit[:7]}, so that cannot be taken out alone; nothing was done"
    return SyncdError(Code.ENTANGLED, message, _BY_NAME, path)
