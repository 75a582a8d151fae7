"""Every hold of this machine, with what it keeps back and the ways in which it can end. It changes nothing."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from syncd.codes import Code
from syncd.engine.effect import digest
from syncd.engine.holds import HOLDS
from syncd.engine.rollback import proper_path
from syncd.files.observation import Observation
from syncd.model import Aside, AsideReason, Change, Changes, Problem, is_within, parents, with_parents
from syncd.state.sync import State
from syncd.store import records
from syncd.store.trees import Objects
from syncd.sync.holds import Hold, HoldKind, as_on_disk
from syncd.sync.merging import Edits
from syncd.sync.observe import Observed
from syncd.sync.plan import Plan
from syncd.sync.report import conflict_notes
from syncd.workspace import Workspace


@dataclass(frozen=True)
class Held:
    problem: Problem
    changes: Changes = field(default_factory=dict)
    """From the saved version to what is held. A secret's are redacted."""
    assets: frozenset[str] = frozenset()
    on_disk: Edits = field(default_factory=dict)
    undo: Edits = field(default_factory=dict)
    """Where the base must move for the saved versions to come back to the disk."""
    hold: Hold | None = None
    can_accept: bool = False
    can_put_back: bool = False

    @property
    def version(self) -> str:
        return digest(self.problem.path, self.problem.code.value, sorted(self.changes.items()), sorted(self.assets))


def held_in(workspace: Workspace, state: State, observed: Observed, plan: Plan) -> list[Held]:
    """An action is offered only where it ends this hold alone, and can be undone."""
    seen, objects, main = observed.seen, observed.contents, workspace.store.tree_of(state.head)
    found = [_of_the_brake(hold, plan, seen) for hold in plan.holds if hold.kind in HOLDS]
    braked = {each.problem for each in found}
    for problem in dict.fromkeys(plan.findings.problems):
        if problem.code in HOLDS and problem not in braked:
            found.append(_of_one_path(objects, state, seen, problem))
    found += map(Held, workspace.dropped)
    found += _broken_elsewhere(workspace, main)
    for index, each in enumerate(found):
        if each.hold and each.can_accept and any(_lies_in(other, each) for other in found if other is not each):
            found[index] = replace(each, can_accept=False)
    return sorted(found, key=lambda each: (each.problem.path, each.problem.code))


def _lies_in(inner: Held, outer: Held) -> bool:
    """Whether a release of the outer one would reach it. One link's hold may list what another root's does."""
    is_alike = inner.problem.code == outer.problem.code
    return not is_alike and not outer.assets.isdisjoint(with_parents(inner.assets))


def _of_the_brake(hold: Hold, plan: Plan, seen: Observation) -> Held:
    changes, assets, is_missing = dict(hold.changes), frozenset(hold.assets), hold.kind is HoldKind.ROOT_MISSING
    held = Held(hold.problem, changes, assets, as_on_disk(changes), dict(hold.undo), hold, can_accept=not is_missing)
    if hold.kind is HoldKind.INCOMING:
        return replace(held, on_disk={path: old for path, (old, _) in changes.items()}, can_put_back=True)
    coming = with_parents(hold.undo)
    is_cut_off = any(target not in coming for link, target in seen.dangling.items() if link in assets)
    blockers = [each.path for each in plan.holds if each.kind is HoldKind.IN_THE_WAY]
    is_blocked = any(path in coming or not assets.isdisjoint(parents(path)) for path in blockers)
    is_away = is_missing and not any(each.placed.prefix == hold.path and each.has_parent for each in seen.missing)
    return replace(held, can_put_back=bool(hold.undo) and not (is_cut_off or is_blocked or is_away))


def _of_one_path(objects: Objects, state: State, seen: Observation, problem: Problem) -> Held:
    path = problem.path
    if problem.code is Code.SECRET:
        return Held(problem, {each.path: _change(each) for each in seen.redacted if each.path == path})
    if problem.code is Code.DROPPED and path in seen.no_opinion:
        return Held(problem, assets=frozenset([path]), can_accept=True)
    aside = next((each for each in seen.broken if each.path == path), None)
    if problem.code is not Code.BROKEN_SKILL or not aside:
        return Held(problem)
    proper = proper_path(path)
    on_disk: Edits = {proper: None, path: aside.version}  # they differ after a rename to `skill.md`
    is_own = not state.is_copied(path)
    return Held(
        problem,
        {path: _change(aside)},
        frozenset(on_disk),
        on_disk,
        on_disk,
        can_accept=is_own and path == proper,
        can_put_back=is_own and objects.trees.file(state.base, proper) is not None,
    )


def _broken_elsewhere(workspace: Workspace, main: str | None) -> Iterator[Held]:
    notes = [note for note in conflict_notes(workspace, main) if note.code is Code.BROKEN_ELSEWHERE]
    for path, note in {note.path: note for note in notes}.items():
        versions = sorted(each.aside.version for each in broken_by_others(workspace, main, path))
        yield Held(note, {path: Change(workspace.store.trees.file(main, path), versions[0])}, can_accept=True)


def broken_by_others(workspace: Workspace, main: str | None, path: str) -> Iterator[records.StoredAside]:
    for each in records.asides(workspace.store, main):
        is_broken = each.aside.reason is AsideReason.BROKEN and is_within(each.aside.path, path)
        if is_broken and each.machine_id != workspace.machine.id:
            yield each


def _change(aside: Aside) -> Change:
    return Change(aside.base, aside.version)
