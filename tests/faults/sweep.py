"""Takes a command through its steps, with one fault in each run."""

import random
from collections.abc import Callable
from dataclasses import dataclass, field

import pytest

from tests.faults.injection import ERRORS, KILL, TEAR, Disk, Run, Step, run, succeed
from tests.faults.world import ROOTS, World
from tests.support import Machine


def extents(sample):
    """Each sweep runs as a seeded sample, and in full under `make soak`."""
    every = pytest.param(None, id="all", marks=[pytest.mark.soak, pytest.mark.timeout(0)])
    return pytest.mark.parametrize("sample", [pytest.param(sample, id="sample"), every])


def try_each(cases, sample, attempt):
    """Goes on after a failure, since the pattern of failures says more than the first."""
    assert cases
    failures = []
    chosen = random.Random(1).sample(cases, min(sample or len(cases), len(cases)))
    print(f"{len(chosen)} of {len(cases)} cases", flush=True)
    for case in chosen:
        try:
            attempt(case)
        except AssertionError as error:
            failures.append(f"{case}: {error}")
            print("FAULT", failures[-1][:1500], flush=True)
        else:
            print("passed", case, flush=True)
    assert not failures, f"{len(failures)} of {len(chosen)} failed; the first: {failures[0]}"


def in_a_root(step, roots):
    inner = step.path.partition("/")[2]
    return inner.startswith((*roots, "out/"))


def distinct(steps, roots):
    """Where a call is repeated to store objects, or to look at the same thing outside a root, its first and last."""
    last = {(step.call, step.path): step.nth for step in steps}

    def is_routine(step):
        is_in_root = in_a_root(step, roots) and not step.path.endswith(roots)
        return "objects" in step.path if step.changes else not is_in_root

    return [step for step in steps if not is_routine(step) or step.nth in (1, last[step.call, step.path])]


def effects(code, steps):
    """Two runs that agree in this leave the same disk."""
    return code, [step for step in steps if step.changes and "objects" not in step.path]


@dataclass
class Sweep:
    world: World
    machine: Machine
    command: tuple
    check_claim: Callable[[], None]
    """Asserts what an OK from the command promises."""
    recover: Callable[[bool], None]
    """Runs what a user would run next, and asserts that all is well. It is told whether to edit the files first."""
    disk: Disk = Disk.FULL_FEATURED
    env: dict = field(default_factory=dict)
    roots: tuple = tuple(ROOTS.values())

    def steps(self) -> list[Step]:
        """Leaves the world as a run without faults does."""
        self.world.reset()
        steps = succeed(self.machine, *self.command, env=self.env, disk=self.disk, watch=self.world.top).steps
        self._clean = effects(0, steps)
        # A lesser disk changes only what is done in the roots.
        return steps if self.disk is Disk.FULL_FEATURED else [step for step in steps if in_a_root(step, self.roots)]

    def strike(self, step, how) -> Run:
        self.world.reset()
        options = {"env": self.env, "disk": self.disk, "watch": self.world.top}
        result = run(self.machine, *self.command, **options, step=step, how=how)
        # How many objects, and how many folders for them, depends on the commit's id, and so on the time.
        # A displaced file is looked at again only for some seconds.
        is_uncertain = "objects" in step.path or (step.path.endswith(".tmp") and not step.changes)
        assert result.fired or is_uncertain, "the step was never reached"
        if result.code == 0:
            self.check_claim()
        return result

    def kill(self, steps, sample):
        """A kill before a step that only looks or flushes leaves what a kill before the next step would."""

        def attempt(case):
            step, how, edits = case
            self.strike(step, how)
            self.recover(edits)

        points = [step for step in steps if step.changes and step.call != "fsync"]
        cases = [(step, KILL, edits) for step in points for edits in (False, True)]
        try_each(cases + [(step, TEAR, True) for step in steps if step.call == "write"], sample, attempt)

    def fail(self, steps, sample):
        def attempt(step):
            turn = steps.index(step) % 2
            recovered = [] if step.changes else [self._clean]
            for error in ERRORS if step.changes else [("EIO", "EACCES")[turn]]:
                result = self.strike(step, error)
                if (done := effects(result.code, result.steps)) not in recovered:
                    recovered.append(done)
                    self.recover(turn == 1)

        # The steps that only look are the same whatever the disk, but for those on temporary files.
        is_whole = self.disk is Disk.FULL_FEATURED
        steps = [step for step in distinct(steps, self.roots) if is_whole or step.changes or ".syncd-" in step.path]
        try_each(steps, sample, attempt)
