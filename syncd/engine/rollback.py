"""`rollback`: snapshot first, then lift a hold or commit the undoing, and let the cycle write the files."""

from __future__ import annotations

import os
from dataclasses import dataclass, field, replace

from syncd.codes import Code
from syncd.engine.effect import Confirm, effect_of
from syncd.engine.history.latest import subject_of, undoes_trailers, undone_by
from syncd.engine.history.naming import find, find_commit, refuse_at
from syncd.engine.history.one_change import undo_change
from syncd.engine.history.points import commits_at
from syncd.engine.history.shared_instructions import command_back
from syncd.engine.history.timeline import Revision, is_record
from syncd.engine.history.undoing import Plan, return_to, undo_latest
from syncd.engine.prepare import cycle_for
from syncd.errors import SyncdError
from syncd.files.contents import make_room
from syncd.hosts.installed import INSTRUCTION_FILES
from syncd.merge.renames import is_skill_file
from syncd.model import SKILL_FILE, TREE, AsideReason, Change, Changes, Problem, is_within
from syncd.roots.elsewhere import placeable
from syncd.roots.manage import add_roots
from syncd.state.sync import State
from syncd.store import records
from syncd.store.records import StoredAside
from syncd.store.rewriting import keep_old_names
from syncd.store.share_records import Shares
from syncd.store.source_records import SOURCES, TRAILER
from syncd.sync.base import Base
from syncd.sync.commit import commit_edits, commit_tree
from syncd.sync.forgotten import watch_before
from syncd.sync.holds import HoldKind
from syncd.sync.merging import Edits
from syncd.sync.messages import asset_finder, for_command
from syncd.sync.report import Saved
from syncd.system import shell
from syncd.workspace import Workspace

# Under these holds every byte on the disk is in the store.
_LIFTED = (Code.BROKEN_SKILL, Code.DELETIONS_HELD, Code.INCOMING_DELETIONS_HELD, Code.ROOT_MISSING)


@dataclass(frozen=True)
class RolledBack:
    path: str
    commit: str
    changes: Changes
    undone: list[Revision]
    holds: list[str]
    """What was undone that had never reached `main`, in words."""
    undo: str | None
    """A shell command."""
    problems: list[Problem]
    notes: list[Problem]


@dataclass
class _Held:
    """This disk's changes that were kept out of `main`."""

    broken: list[StoredAside] = field(default_factory=list)
    deleted: list[str] = field(default_factory=list)
    on_disk: Edits = field(default_factory=dict)


def rollback(workspace: Workspace, target: str, at: str | None = None, confirm: Confirm | None = None) -> RolledBack:
    store = workspace.store
    workspace.require_history()
    with workspace.locked() as state:
        shown = state.head  # what `log` calls HEAD; the snapshot may add a commit
        saved = cycle_for(workspace).sync_disk(state)
        store.save(state)
        assert state.head
        before, main = state.head, store.tree_of(state.head)
        if commit := find_commit(workspace, shown or before, target, wary=True):
            refuse_at(target, at)
            return _roll_back_commit(workspace, state, saved, before, commit, confirm)
        path = find(workspace, before, target, [each.aside.path for each in _broken(workspace, main)], wary=True)
        if is_record(path):
            raise SyncdError(Code.RESERVED, "these are syncd's own records", "name a skill or a file", path)
        tips = commits_at(store, before, at) if at is not None else None
        held = _held(workspace, state, saved, path)
        if tips:
            plan = return_to(workspace, before, path, tips)
        else:
            # The latest change is the one that holds the secret, and undoing that would destroy it.
            _refuse([each for each in saved.problems if each.code == Code.SECRET and is_within(each.path, path)])
            if not held.on_disk:  # the latest change is a loss that only its own remedy can undo
                cut = [hold for hold in saved.holds if hold.kind is HoldKind.DELETIONS]
                _refuse([hold.problem for hold in cut if _concerns(replace(hold.problem, path=path), set(hold.assets))])
            plan = Plan() if held.on_disk else undo_latest(workspace, before, path)
        written = {*plan.edits, *held.on_disk}
        _refuse([each for each in saved.problems if each.code not in _LIFTED and _concerns(each, written)])
        dangling = [each for each in saved.notes if each.code == Code.DANGLING_LINK and _concerns(each, {*plan.edits})]
        _refuse([each for each in dangling if not tips and Base(store.trees, state).was_followed(each.path)])
        _refuse(ignored_among(workspace, written))
        if confirm:
            effect = effect_of(workspace, state, plan.edits, on_disk=held.on_disk, holds=saved.holds)
            confirm(replace(effect, notes=plan.notes))
        undo = _undo_command(workspace, path, before, plan, held)
        changes = {
            each: Change(held.on_disk.get(each, stored := store.trees.file(main, each)), plan.edits.get(each, stored))
            for each in sorted(written)
            if not is_record(each)
        }
        _lift(workspace, state, saved, path, held)
        if plan.edits:
            commit_edits(workspace, state, plan.edits, _message(workspace, path, plan, at, tips))
            add_roots(workspace, placeable(workspace, store.tree_of(state.head)))  # a skill may return to an empty root
            changes, undo = _with_instructions(workspace, before, state.head, changes, undo)
            written |= changes.keys()
        saved = cycle_for(workspace).sync_disk(state)
        problems = unwritten(workspace, state, saved, written)
        holds = ["a broken edit"] * bool(held.broken) + ["a held deletion"] * bool(held.deleted)
        notes = plan.notes + [each for each in saved.notes if each.code == Code.MOVED]
        return RolledBack(path, state.head, changes, plan.undone, holds, undo, problems, notes)


def _roll_back_commit(
    workspace: Workspace, state: State, saved: Saved, before: str, commit: str, confirm: Confirm | None
) -> RolledBack:
    """No hold is lifted: what is held came after that commit."""
    store, plan = workspace.store, undo_change(workspace, before, commit)
    unsettled = [*saved.problems, *(each for each in saved.notes if each.code == Code.DANGLING_LINK)]
    held = [replace(hold.problem, path=path) for hold in saved.holds for path in hold.assets]
    going = {path.rpartition("/")[0] for path, new in plan.edits.items() if not new and is_skill_file(path)}
    _refuse([each for each in (*unsettled, *held) if _concerns(each, {*plan.edits, *going})])
    _refuse(ignored_among(workspace, {*plan.edits}))
    assets = set(map(asset_finder(workspace, store.tree_of(before), {}), plan.edits))
    message = for_command(workspace, f"Roll back {commit[:7]}: {subject_of(plan.undone)}", assets)
    # Undoing a rollback brings a change back, so it must count as one for the next rollback by name.
    message += "" if undone_by(plan.undone[0]) else undoes_trailers(plan.undone)
    main, watch = store.tree_of(before), watch_before(store, commit)
    if confirm:
        confirm(replace(effect_of(workspace, state, plan.edits | watch), notes=plan.notes))
    tree = store.trees.edit(main, plan.edits | watch)
    commit_tree(workspace, state, keep_old_names(store, main, tree) if watch else tree, [before], message)
    made = state.head
    assert made
    changes = store.trees.diff(store.tree_of(before), store.tree_of(made))
    changes = {path: change for path, change in sorted(changes.items()) if not is_record(path)}
    add_roots(workspace, placeable(workspace, store.tree_of(made)))
    saved = cycle_for(workspace).sync_disk(state)
    problems = unwritten(workspace, state, saved, {*changes})
    message = "rolled back in history, but its root is not looked after on this machine"
    notes = plan.notes + [Problem(path, Code.LEFT_OUT, message) for path in changes if not workspace.layout.owner(path)]
    undo = f"syncd rollback {made[:10]}"
    return RolledBack("", state.head or made, changes, plan.undone, [], undo, problems, notes)


def _with_instructions(
    workspace: Workspace, before: str, after: str, changes: Changes, undo: str | None
) -> tuple[Changes, str | None]:
    """The commit has made the shared files equal, and so has changed more of them than was planned."""
    store = workspace.store
    old, new = (Shares(store, store.tree_of(each)) for each in (before, after))
    names = sorted((old.instruction_files | new.instruction_files) & INSTRUCTION_FILES.keys())
    edited = {path: change for name in names for path, change in store.trees.diff(old.tree, new.tree, name).items()}
    if back := command_back(old, new):
        again = [name for name in edited if edited[name].old]
        again = [name for name in again if name not in old.instruction_files] + sorted(
            old.instruction_files.intersection(again)
        )[:1]
        undo = shell.chain([*back, *(f"syncd rollback {name} --at {before[:10]}" for name in again)])
    return {path: change for path, change in changes.items() if path not in names} | edited, undo


def _concerns(problem: Problem, paths: set[str]) -> bool:
    return any(is_within(path, problem.path) or is_within(problem.path, path) for path in paths)


def _refuse(problems: list[Problem]) -> None:
    for problem in problems:
        message = f"{problem.message}; what is on the disk is not saved, so nothing was rolled back"
        raise SyncdError(Code.UNSAVED, message, problem.remedy, problem.path, problem.line)


def ignored_among(workspace: Workspace, paths: set[str]) -> list[Problem]:
    ignored = (Code.IGNORED, "it is ignored", "take it out of the ignore rules, or name another file")
    elsewhere = "roll it back on a machine that has it, or run `syncd restore --everything`"
    left_out = (Code.LEFT_OUT, "this machine leaves it out", elsewhere)
    return [
        Problem(path, *(left_out if workspace.left_out.holds(path) else ignored))
        for path in sorted(paths)
        if (placed := workspace.layout.owner(path))
        and not workspace.rules(placed).covers(placed.inner(path))
        and os.path.lexists(placed.local(path))
    ]


def _broken(workspace: Workspace, main: str | None) -> list[StoredAside]:
    asides = records.asides(workspace.store, main)
    return [e for e in asides if e.aside.reason is AsideReason.BROKEN and e.machine_id == workspace.machine.id]


def proper_path(path: str) -> str:
    folder, _, name = path.rpartition("/")
    return f"{folder}/{SKILL_FILE}" if name.upper() == SKILL_FILE.upper() else path


def _held(workspace: Workspace, state: State, saved: Saved, target: str) -> _Held:
    store, held = workspace.store, _Held()
    for stored in _broken(workspace, store.tree_of(state.head)):
        path, proper = stored.aside.path, proper_path(stored.aside.path)
        if is_within(path, target) or proper == target:
            held.broken.append(stored)
            held.on_disk |= {proper: None, path: stored.aside.version}  # they differ after a rename to `skill.md`
    for hold in saved.holds:
        if hold.kind not in (HoldKind.DELETIONS, HoldKind.ROOT_MISSING):
            continue
        linked = {_whole_skill(workspace, state, path) for path in hold.undo} - set(hold.assets)
        linked = set() if hold.kind is HoldKind.ROOT_MISSING else linked
        for asset in sorted({*hold.assets, *linked}):
            is_named = is_within(asset, target) or is_within(target, asset)
            if not (is_named or (asset in linked and is_within(hold.path, target))):
                continue
            if hold.kind is HoldKind.ROOT_MISSING and is_within(target, asset):
                asset = _whole_skill(workspace, state, target)
            if lost := {path: entry for path, entry in hold.undo.items() if is_within(path, asset)}:
                if anew := next((path for path in lost if lost[path] != hold.changes[path].new), None):
                    _refuse([Problem(anew, Code.UNSAVED, "it was begun anew", "`syncd restore` keeps both versions")])
                held.deleted.append(asset)
                held.on_disk |= lost
    for path in (*state.git_removed, *state.git_busy):
        if is_within(path, target):
            held.deleted.append(path)
            held.on_disk[path] = None
    return held


def _whole_skill(workspace: Workspace, state: State, path: str) -> str:
    """With only a part of a skill put back, the rest would count as deleted on purpose."""
    return asset_finder(workspace, state.base, {})(path)


def _lift(workspace: Workspace, state: State, saved: Saved, target: str, held: _Held) -> None:
    """Once the base says what is on the disk, `main` is simply a version that has yet to arrive."""
    trees, on_disk = workspace.store.trees, held.on_disk
    for problem in saved.problems:
        if problem.code == Code.ROOT_MISSING and _concerns(problem, {target}):
            placed, entry = workspace.layout.by_prefix[problem.path], trees.get(state.base, problem.path)
            if not os.path.isdir(os.path.dirname(placed.real)):
                raise SyncdError(**vars(problem))
            if entry and entry.mode == TREE:
                make_room(placed.real, entry)
                # The root is now emptied, so the brake holds all else that it had; on a new computer, it all arrives.
                cycle_for(workspace).sync_disk(state)
                back = [
                    path for path in on_disk if is_within(path, problem.path) and os.path.lexists(placed.local(path))
                ]
                on_disk = {path: on_disk[path] for path in on_disk.keys() - back}
    Base(trees, state).move(on_disk)
    for root, assets in state.held_out.items():
        state.held_out[root] = [asset for asset in assets if not any(is_within(asset, e) for e in held.deleted)]


def _message(workspace: Workspace, path: str, plan: Plan, at: str | None, tips: list[str] | None) -> str:
    name = path.rpartition("/")[2]
    if tips:
        message = for_command(workspace, f"Roll back {name} to {tips[0][:7] if len(tips) == 1 else at}", [path])
        return message + (TRAILER if any(is_within(each, SOURCES) for each in plan.edits) else "")
    subject = f"Roll back {name}: {subject_of(plan.undone)}"
    return for_command(workspace, subject, [path]) + undoes_trailers(plan.undone)


def unwritten(
    workspace: Workspace, state: State, saved: Saved, paths: set[str], did: str = "rolled back"
) -> list[Problem]:
    trees, main = workspace.store.trees, workspace.store.tree_of(state.head)
    problems = []
    for path in sorted(paths):
        is_here = state.is_copied(path) or trees.file(state.base, path) == trees.file(main, path)
        placed = workspace.layout.owner(path)
        if placed and not is_here and (os.path.lexists(placed.local(path)) or not workspace.left_out.holds(path)):
            causes = [each for each in (*saved.problems, *saved.notes) if is_within(path, each.path)]
            problems += causes or [Problem(path, Code.NOT_APPLIED, f"{did} in history, but it is ignored here")]
    return list(dict.fromkeys(problems))


def _undo_command(workspace: Workspace, target: str, before: str, plan: Plan, held: _Held) -> str | None:
    def local(path: str) -> str:
        placed = workspace.layout.owner(path)
        assert placed
        return placed.local(path)

    at = f"--at {before[:10]}"
    name = shell.quote(target)
    steps = [f"syncd rollback {at} -- {name}" if target[0] == "-" else f"syncd rollback {name} {at}"] * bool(plan.edits)
    for stored in held.broken:
        path, proper = stored.aside.path, proper_path(stored.aside.path)
        steps += [shell.move(local(proper), local(path))] * (path != proper)
        steps.append(shell.print_to(local(path), "syncd", "show", f"{stored.folder}/version", *at.split()))
    for asset in held.deleted:
        placed = workspace.layout.owner(asset)
        if placed and os.path.lexists(placed.local(asset)):  # what is left of it may be saved nowhere
            inside = {path: entry for path, entry in held.on_disk.items() if is_within(path, asset)}
            steps += [(shell.empty if entry else shell.remove)(local(path)) for path, entry in inside.items()]
        else:
            steps.append(shell.remove(local(asset), with_contents=True))
    return shell.chain(steps) or None
