"""Writes changes to the roots in an order that a crash cannot confuse: objects, intent, files, base."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from syncd.engine.workspace import Workspace
from syncd.errors import SyncdError, os_problem
from syncd.files import apply, displaced, links
from syncd.files.layout import Layout
from syncd.files.targets import Targets, Waiting
from syncd.model import LINK, Changes, Displaced, Problem, Step
from syncd.store.state import Intent, Phase, State

ROUND = 5000
_MOST_KEPT = 200


@dataclass
class Written:
    applied: list[str] = field(default_factory=list)
    surprises: list[str] = field(default_factory=list)
    """Paths that were not as the plan expected."""
    problems: list[Problem] = field(default_factory=list)
    notes: list[Problem] = field(default_factory=list)

    def failed(self, path: str, error: SyncdError | OSError) -> None:
        if isinstance(error, OSError):
            cause = os_problem(error, path, "unwritable")
            self.problems.append(Problem(path, cause.code, f"cannot be written: {cause.message}", cause.remedy))
        elif error.code == "busy":
            self.problems.append(Problem(path, "busy", "not written: its agent holds the lock", "try again later"))
        else:
            problem = Problem(path, error.code, error.problem.message, error.problem.remedy)
            (self.notes if isinstance(error, Waiting) else self.problems).append(problem)


def plan(layout: Layout, targets: Targets, changes: Changes, paths: Sequence[str], result: Written) -> list[Step]:
    token, steps = os.urandom(6).hex(), []
    for number, path in enumerate(paths):
        placed, change = layout.owner(path), changes[path]
        try:
            if placed and targets.is_wanted(placed, path, change):
                target = targets.locate(placed, path, change)
                steps.append(Step(path, target, apply.temp_beside(target, token, number), *change))
        except (SyncdError, OSError) as error:
            result.failed(path, error)
    return steps


def stage(workspace: Workspace, layout: Layout, steps: Sequence[Step], result: Written) -> Iterator[Step]:
    """Yields the steps that are ready to be swapped in."""
    contents = workspace.store.read_many([step.new.sha for step in steps if step.new])
    for step in steps:
        content = next(contents) if step.new else b""
        try:
            if step.new:
                apply.stage(step, _link_text(layout, step, content) if step.new.mode == LINK else content)
        except (SyncdError, OSError) as error:
            result.failed(step.path, error)
        else:
            yield step
        workspace.progress.advance()


def _link_text(layout: Layout, step: Step, stored: bytes) -> bytes:
    if text := links.local_form(step.path, stored, step.target, layout):
        return os.fsencode(text)
    message = f"not written: it links to {os.fsdecode(stored[:200])}, which is in no root on this machine"
    raise SyncdError("unsafe-link", message, "restore that root, or remove the link from the repository")


@dataclass
class Writer:
    workspace: Workspace
    state: State
    followed: Mapping[str, str]
    result: Written

    def write(self, changes: Changes) -> None:
        """Deletions go first, since they make room: for a folder in a file's place, or a name in another case."""
        self.workspace.progress.step("Writing files", len(changes))
        for deleting in (True, False):
            paths = sorted(path for path, change in changes.items() if (change.new is None) == deleting)
            for start in range(0, len(paths), ROUND):
                self._round(changes, paths[start : start + ROUND])

    def _round(self, changes: Changes, paths: list[str]) -> None:
        workspace, state, layout = self.workspace, self.state, self.workspace.layout
        targets = Targets(layout, workspace.rules, self.followed)
        if not (steps := plan(layout, targets, changes, paths, self.result)):
            return
        _record(workspace, state, Intent(Phase.STAGING, steps))
        ready = list(stage(workspace, layout, steps, self.result))
        for step in set(steps).difference(ready):
            apply.discard(step.temp)
        apply.flush(ready, targets.made, contents=True)
        _record(workspace, state, Intent(Phase.SWAPPING, ready))
        made = [step for step in ready if self._swap(step)]
        _conclude(workspace, state, ready, made)
        self.result.applied += [step.path for step in made]

    def _swap(self, step: Step) -> bool:
        placed = self.workspace.layout.owner(step.path)
        assert placed
        try:
            if apply.swap(step, agent_locks=placed.preset.locked):
                return True
            if self.workspace.rules(placed).covers(placed.inner(step.path)):
                self.result.surprises.append(step.path)
        except (SyncdError, OSError) as error:
            if apply.was_swapped(step):  # an exchange in several calls failed after the one that counts
                return True
            self.result.failed(step.path, error)
        return False


def recover(workspace: Workspace, state: State) -> None:
    """Finishes what a crash interrupted."""
    if state.intent and state.intent.phase is Phase.SWAPPING:
        _conclude(workspace, state, state.intent.steps, list(filter(apply.was_swapped, state.intent.steps)))
    elif state.intent:
        _tidy(workspace, state, state.intent.steps)


def _conclude(workspace: Workspace, state: State, steps: list[Step], made: list[Step]) -> None:
    """Until the base is durable, the temporary files are the only record of which steps were made."""
    apply.flush((step for step in made if os.path.isdir(os.path.dirname(step.target))), contents=False)
    state.base = workspace.store.trees.edit(state.base, {step.path: step.new for step in made})
    until = time.time() + displaced.KEEP_SECONDS if len(made) <= _MOST_KEPT else 0
    state.displaced += [Displaced(step.path, step.temp, step.old, until) for step in made if step.old]
    untidy = [step for step in steps if os.path.lexists(step.temp)]
    _record(workspace, state, Intent(Phase.TIDYING, untidy) if untidy else None)
    _tidy(workspace, state, untidy)


def _tidy(workspace: Workspace, state: State, steps: list[Step]) -> None:
    kept = {each.temp: each for each in state.displaced}
    for step in steps:
        if step.temp in kept:
            displaced.shelve(kept[step.temp], workspace.places.displaced)
        else:
            apply.discard(step.temp)
        if step.new is None and (placed := workspace.layout.owner(step.path)):
            apply.prune(step.target, os.path.dirname(placed.real) if placed.preset.disposable else placed.real)
    _record(workspace, state, None)


def _record(workspace: Workspace, state: State, intent: Intent | None) -> None:
    state.intent = intent
    workspace.store.save(state)
