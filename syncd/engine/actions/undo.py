"""The one undo of every action. Its receipt is a blob in this machine's store, which no commit names."""

from __future__ import annotations

import contextlib
import json
import re
from collections.abc import Callable
from dataclasses import replace
from enum import StrEnum
from functools import partial

import msgspec

from syncd.codes import Code
from syncd.engine.actions.held import held_in
from syncd.engine.actions.settling import look
from syncd.engine.effect import Effect, OnDisk, Pending, effect_of, refuse_unsaved, replace_pending
from syncd.engine.history.following import Undoing
from syncd.engine.history.naming import find_commit
from syncd.engine.history.one_change import change_at
from syncd.engine.history.sharing import undo_sharing
from syncd.engine.history.undoing import reverse
from syncd.engine.prepare import cycle_for
from syncd.engine.rollback import ignored_among
from syncd.errors import SyncdError
from syncd.merge.renames import is_skill_file
from syncd.model import Change, Entry, Exact, Problem, is_within
from syncd.roots.elsewhere import placeable
from syncd.roots.manage import add_roots
from syncd.state.sync import State
from syncd.store import queries, share_records, source_records
from syncd.store.commits import descends, read_commit
from syncd.store.share_records import Shares
from syncd.sync.base import Base
from syncd.sync.commit import commit_edits
from syncd.sync.merging import Edits
from syncd.sync.messages import asset_finder, for_command
from syncd.sync.moving import MovingWriter
from syncd.sync.report import Saved
from syncd.sync.taken_edits import Line
from syncd.sync.writing import Written
from syncd.workspace import Workspace


class Way(StrEnum):
    """Records of sharing and following are never simply put back: other machines must see that they were undone."""

    PLAIN = "plain"
    SHARING = "sharing"
    FOLLOWING = "following"


class Receipt(msgspec.Struct, frozen=True):
    machine: str
    head: str
    title: str
    """Of the first action. It quotes nothing that a file says."""
    turns: int
    """How many undos have come since that."""
    way: Way
    main: dict[str, Change]
    disk: dict[str, OnDisk]
    scope: list[str]
    pending: list[Pending]

    @property
    def is_redo(self) -> bool:
        return self.turns % 2 == 1


def keep_receipt(workspace: Workspace, effect: Effect, title: str, way: Way, turns: int = 0) -> str:
    """Under the lock, before the change is made. Returns its id."""
    receipt = Receipt(
        workspace.machine.id,
        effect.head or "",
        title,
        turns,
        way,
        effect.main,
        effect.disk,
        effect.scope,
        effect.pending,
    )
    sha = workspace.store.add("blob", json.dumps(msgspec.structs.asdict(receipt)).encode())
    workspace.store.flush()
    return sha


def _read(workspace: Workspace, state: State, sha: str) -> Receipt:
    """One from before a purge is void, or it would bring back what was purged."""
    store = workspace.store
    if re.fullmatch(r"[0-9a-f]{40}", sha) and store.has(sha):
        with contextlib.suppress(ValueError, RecursionError, msgspec.ValidationError):
            receipt = msgspec.convert(json.loads(store.read(sha)), Receipt)
            is_ours = receipt.machine == workspace.machine.id and re.fullmatch(r"[0-9a-f]{40}", receipt.head)
            if is_ours and state.head and descends(store, state.head, receipt.head):
                return receipt
    raise SyncdError(Code.NOTHING_TO_UNDO, "this machine knows no such action", "roll it back from the history")


def receipt_of_commit(workspace: Workspace, target: str) -> Receipt | None:
    """For a commit that shared or updated skills, which `rollback` takes back only by a skill's name."""
    store, head = workspace.store, workspace.require_history().head
    if not head or not (commit := find_commit(workspace, head, Exact(target))):
        return None
    made = change_at(store, head, commit)[0]
    if len(made.node.parents) != 1 or not (made.is_sharing or made.is_following):
        return None
    before = made.node.parents[0]
    changes = store.trees.diff(store.tree_of(before), store.tree_of(commit))
    if not any(
        is_within(path, source_records.SOURCES if made.is_following else share_records.SKILLS) for path in changes
    ):
        return None
    way = Way.FOLLOWING if made.is_following else Way.SHARING
    return Receipt(workspace.machine.id, before, made.message.subject, 0, way, changes, {}, [], [])


def undo(workspace: Workspace, named: str | Receipt, confirm: Callable[[Receipt, Effect], None]) -> Saved:
    """A later edit of a file stays in it. Where that cannot be, nothing is done."""
    store, cycle = workspace.store, cycle_for(workspace)
    workspace.require_history()
    with workspace.locked() as state:
        saved = cycle.sync_disk(state)
        store.save(state)
        receipt = _read(workspace, state, named) if isinstance(named, str) else named
        main = store.tree_of(state.head)
        observed, plan = look(workspace, state)
        held = {path: e for each in held_in(workspace, state, observed, plan) for path, e in each.on_disk.items()}
        on_disk = {path: held.get(path, store.trees.file(state.base, path)) for path in receipt.disk}
        for path, was in receipt.disk.items():
            expected = receipt.main[path].new if path in receipt.main else store.trees.file(main, path)
            if on_disk[path] != was.after or store.trees.file(main, path) != expected:
                raise _overtaken(path)
        if not (edits := _edits(workspace, state, receipt)) and receipt.main:
            raise _overtaken("")
        effect = effect_of(workspace, state, edits, on_disk=on_disk, holds=plan.holds, scope=receipt.scope)
        effect.disk = {path: now._replace(after=receipt.disk[path].before) for path, now in effect.disk.items()}
        _check(workspace, saved, main, effect, receipt)
        confirm(receipt, effect)
        base = Base(store.trees, state)
        base.move(on_disk)
        # What was held is in `main` until it is held again, so a crash leaves the action either done or undone.
        if receipt.is_redo:
            replace_pending(state, receipt.scope, receipt.pending)
            _commit(workspace, state, receipt, effect)
        writes = {path: Change(old, new) for path, (_, old, new) in effect.disk.items() if old != new}
        written = MovingWriter(workspace, state, observed.seen.followed).write(writes)
        failed = [_not_written(path, written) for path in sorted(writes.keys() - written.applied)]
        if failed and not receipt.is_redo:  # the commit would take out of `main` what the disk has not got back
            cycle.sync_disk(state)
            raise SyncdError(**vars(replace(failed[0], message=f"{failed[0].message}, so it was not undone")))
        base.move({path: was.base for path, was in receipt.disk.items() if base.file(path) == was.before})
        if not receipt.is_redo:
            replace_pending(state, receipt.scope, receipt.pending)
            _commit(workspace, state, receipt, effect)
        saved = cycle.sync_disk(state)
        saved.problems += failed
        return saved


def _not_written(path: str, written: Written) -> Problem:
    causes = (each for each in (*written.problems, *written.notes) if is_within(path, each.path))
    cause = next(causes, Problem(path, Code.BUSY, "not written: it has just changed", "look at it again"))
    return Problem(path, Code.NOT_APPLIED, cause.message, cause.remedy)


def _commit(workspace: Workspace, state: State, receipt: Receipt, effect: Effect) -> None:
    if effect.main:
        edits = {path: change.new for path, change in effect.main.items()}
        commit_edits(workspace, state, edits, _message(workspace, receipt, effect))
        add_roots(workspace, placeable(workspace, workspace.store.tree_of(state.head)))


def _edits(workspace: Workspace, state: State, receipt: Receipt) -> Edits:
    store, head = workspace.store, state.head
    assert head
    trees, main, before = store.trees, store.tree_of(head), store.tree_of(receipt.head)
    after = trees.edit(before, {path: change.new for path, change in receipt.main.items()})
    if receipt.way is Way.SHARING and not receipt.is_redo:
        now, old, new = (Shares(store, tree) for tree in (main, before, after))
        homes = (new.homes(name)[0] for name in new.names if old.skill(name) != new.skill(name))
        return undo_sharing(now, old, new, next(homes, "").rpartition("/")[0])
    if receipt.way is Way.FOLLOWING and not receipt.is_redo and any(map(_is_a_file, receipt.main)):
        return _unfollowed(workspace, head, receipt, after)
    return {path: _reversed(workspace, path, change, trees.file(main, path)) for path, change in receipt.main.items()}


def _is_a_file(path: str) -> bool:
    return not is_within(path, ".syncd") or path.startswith(".syncd/aside/")


def _unfollowed(workspace: Workspace, head: str, receipt: Receipt, after: str | None) -> Edits:
    store, before = workspace.store, workspace.store.tree_of(receipt.head)
    pins = store.trees.get(after, source_records.SOURCES)
    later = ((sha, read_commit(store, sha)) for sha in reversed(queries.commits_after(store, receipt.head, head)))
    made = ((sha, each.tree) for sha, each in later if each.parents == (receipt.head,))
    if not (commit := next((sha for sha, tree in made if store.trees.get(tree, source_records.SOURCES) == pins), None)):
        return {}
    old, new = (source_records.sources_in(store, tree) for tree in (before, after))
    sources = [each[name] for each in (new, old) for name in each if old.get(name) != new.get(name)]
    library = next((top for source in sources for skill in source.skills for top in skill.folders), "")
    take_back = partial(reverse, workspace, change=[])
    undoing = Undoing(store, store.tree_of(head), before, after, take_back, Line(store, [commit], [head]))
    return undoing.edits(library)


def _reversed(workspace: Workspace, path: str, change: Change, current: Entry | None) -> Entry | None:
    if current in change:
        return change.old
    if not is_within(path, ".syncd"):
        with contextlib.suppress(SyncdError):
            if (entry := reverse(workspace, path, change, current, [])) != current:
                return entry
    raise _overtaken(path)


def _check(workspace: Workspace, saved: Saved, main: str | None, effect: Effect, receipt: Receipt) -> None:
    trees, files = effect.objects.trees, effect.files
    for path in (path for path, (_, new) in files.items() if new and receipt.way is Way.PLAIN):
        for other in trees.in_the_way(main, path):
            if other not in receipt.main and other not in receipt.disk:
                raise _overtaken(other)
    after = trees.edit(main, {path: change.new for path, change in effect.main.items()})
    going = [path.rpartition("/")[0] for path, (_, new) in effect.main.items() if not new and is_skill_file(path)]
    going = [each for each in going if not is_within(each, ".syncd")]
    for skill in going:
        left = trees.files(trees.get(after, skill), skill)
        if any(path not in effect.main for path in left):  # half a skill would be left
            raise _overtaken(skill)
    refuse_unsaved(saved, [*files, *going], but=effect.disk)
    for problem in ignored_among(workspace, {*files}):
        raise SyncdError(**vars(problem))


def _message(workspace: Workspace, receipt: Receipt, effect: Effect) -> str:
    assets = set(map(asset_finder(workspace, workspace.store.tree_of(effect.head), effect.files), effect.files))
    message = for_command(workspace, f"{'Redo' if receipt.is_redo else 'Undo'}: {receipt.title}", assets)
    if any(is_within(path, source_records.SOURCES) for path in effect.main):
        return message + source_records.TRAILER
    return message + (share_records.TRAILER if receipt.way is Way.SHARING else "")


def _overtaken(path: str) -> SyncdError:
    message = "it has changed since, and undoing this would destroy that; nothing was done"
    return SyncdError(
        Code.ENTANGLED, message, "pick a version from its history", "" if is_within(path, ".syncd") else path
    )
