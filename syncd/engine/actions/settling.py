"""Accepts one hold, or puts back what it keeps out, and leaves every other as it is."""

from __future__ import annotations

import copy

from syncd.codes import Code
from syncd.engine.actions.held import Held, broken_by_others, held_in
from syncd.engine.effect import Confirm, Effect, changed, effect_of
from syncd.engine.holds import lost_from_main, make_root
from syncd.engine.prepare import cycle_for
from syncd.errors import SyncdError
from syncd.model import is_within, parents
from syncd.state.sync import State
from syncd.store import records
from syncd.store.draft import Draft
from syncd.sync.base import Base
from syncd.sync.commit import commit_edits, commit_plan
from syncd.sync.holds import NO_RELEASE, HoldKind, Release
from syncd.sync.merging import Edits
from syncd.sync.messages import for_command
from syncd.sync.observe import Observed, observe, plan_for
from syncd.sync.plan import Plan
from syncd.sync.report import Saved
from syncd.text import count, some_of
from syncd.workspace import Workspace


def look(workspace: Workspace, state: State, release: Release = NO_RELEASE) -> tuple[Observed, Plan]:
    """Under the lock and after a save, when only what is unsettled can differ."""
    observed = observe(workspace, state, (), keep=True, release=release)
    return observed, plan_for(workspace, state, observed, release)


class Settling:
    """Under the store's lock."""

    def __init__(self, workspace: Workspace, state: State, path: str, seen: str) -> None:
        self._workspace, self._state, self._cycle = workspace, state, cycle_for(workspace)
        self._cycle.sync_disk(state)
        workspace.store.save(state)
        self._main = workspace.store.tree_of(state.head)
        observed, plan = look(workspace, state)
        self._all, self._holds = held_in(workspace, state, observed, plan), plan.holds
        self.held = _chosen(self._all, path, seen)

    def accept(self, confirm: Confirm) -> Saved:
        """It commits the very plan that is confirmed, so a later write is held like any other."""
        workspace, state, held = self._workspace, self._state, self.held
        if not held.can_accept:
            raise self._refusal("accepted")
        if held.problem.code is Code.BROKEN_ELSEWHERE:
            edits = Edits.fromkeys(each.folder for each in broken_by_others(workspace, self._main, held.problem.path))
            confirm(effect_of(workspace, state, edits))
            commit_edits(workspace, state, edits, self._message("Drop another machine's broken edit of {}"))
            return self._cycle.sync_disk(state)
        observed, plan = look(workspace, state, Release(assets=held.assets))
        confirm(self._effect(state, observed, plan, {}, "accepted"))
        what = "deletion" if held.problem.code is Code.DELETIONS_HELD else "edit"
        commit_plan(workspace, state, plan, self._message(f"Accept the held {what} of {{}}"), observed.seen.broken)
        return self._cycle.sync_disk(state)

    def put_back(self, confirm: Confirm) -> Saved:
        """Like `restore`, it also brings back what the root lost just before the brake caught on."""
        workspace, state, held = self._workspace, self._state, self.held
        if not held.can_put_back:
            raise self._refusal("put back")
        holds, kind = [held.hold] if held.hold else [], held.hold and held.hold.kind
        roots = {held.problem.path} - state.doubts.keys() if kind in (HoldKind.DELETIONS, HoldKind.INCOMING) else set()
        edits, assets = lost_from_main(workspace, state, holds, roots)
        if kind in (HoldKind.ROOT_MISSING, HoldKind.INCOMING):
            confirm(effect_of(workspace, state, edits, on_disk=held.on_disk, holds=holds))
        else:
            trial = copy.deepcopy(state)
            Base(workspace.store.trees, trial).move(held.undo)
            confirm(self._effect(state, *look(workspace, trial), edits, "put back"))
        if kind is HoldKind.ROOT_MISSING:
            make_root(workspace, state, held.problem.path)
        Base(workspace.store.trees, state).move(held.undo)
        state.deletions = [each for each in state.deletions if each.root not in roots]
        if edits:
            subject = f"Restore {count(len(assets), 'deleted asset')}"
            commit_edits(workspace, state, edits, for_command(workspace, subject, assets))
        return self._cycle.sync_disk(state)

    def _effect(self, state: State, observed: Observed, plan: Plan, edits: Edits, verb: str) -> Effect:
        """Of a plan in which the hold has ended. What an agent has written meanwhile is no part of it."""
        workspace, held = self._workspace, self.held
        left = held_in(workspace, plan.state, observed, plan)
        if any(each.problem.code == held.problem.code and not held.assets.isdisjoint(each.assets) for each in left):
            raise self._refusal(verb)
        objects = Draft(observed.contents)
        objects.objects |= plan.objects
        still = {path for each in left for path in each.on_disk} - held.on_disk.keys()
        on_disk = {path: entry for each in self._all for path, entry in each.on_disk.items() if path not in still}
        displacing = (hold for hold in self._holds if hold.kind is HoldKind.IN_THE_WAY and hold not in plan.holds)
        on_disk |= {path: change.new for hold in displacing for path, change in hold.changes.items()}
        scope = {*held.assets, *on_disk}

        def concerns(path: str) -> bool:
            return not scope.isdisjoint((path, *parents(path)))

        asides = (each for tree in (self._main, plan.tree) for each in records.asides(objects, tree))
        folders = [each.folder for each in asides if concerns(each.aside.path)]
        changes = objects.trees.diff(self._main, plan.tree).items()
        own = {path: new for path, (_, new) in changes if concerns(path) or any(is_within(path, f) for f in folders)}
        scoped = held.assets if held.problem.code is Code.DROPPED else ()
        return effect_of(workspace, state, own | edits, objects=objects, on_disk=on_disk, scope=scoped)

    def _message(self, subject: str) -> str:
        paths = sorted(self.held.assets or [self.held.problem.path])
        names = [path.removesuffix("/SKILL.md").rpartition("/")[2] for path in paths]
        return for_command(self._workspace, subject.format(some_of(names)), paths)

    def _refusal(self, verb: str) -> SyncdError:
        problem = self.held.problem
        return SyncdError(problem.code, f"it cannot be {verb} from here", problem.remedy, problem.path, problem.line)


def _chosen(held: list[Held], path: str, seen: str) -> Held:
    found = [each for each in held if each.problem.path == path and seen in ("", each.version)]
    if seen and not found:
        raise changed(path)
    if not found:
        raise SyncdError(Code.NO_HOLD, "nothing is held here", "it may have been settled meanwhile", path)
    if len(found) > 1:
        raise SyncdError(Code.AMBIGUOUS, "it has several holds", "give the version of the one that you mean", path)
    return found[0]
