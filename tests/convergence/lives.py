"""Short lives of two machines, as lists of steps that can be replayed and shrunk."""

import random
import tempfile
from pathlib import Path
from typing import NamedTuple

from tests.convergence.cycles import CYCLES
from tests.convergence.edits import WEIGHTS, some
from tests.convergence.ledger import Violation
from tests.convergence.world import World

_MACHINES = 2
_DELETIONS = ("delete_lines", "delete_lines", "delete_file", "delete_skill")


class Step(NamedTuple):
    """It has a seed of its own, so that leaving out another step changes it as little as possible."""

    machine: int
    name: str
    seed: int


def short_life(seed, upsets):
    """Each upset comes once, after a deletion that has been synced and among edits that have not."""
    rng = random.Random(seed)
    steps = []
    for upset in rng.sample(upsets, len(upsets)):
        first, second = rng.choices(range(_MACHINES), k=2)
        before = [*some(rng, WEIGHTS, 2), rng.choice(_DELETIONS), "sync"]
        unsaved = [*some(rng, WEIGHTS, 1), "edit_line", "delete_lines"]
        around = [*unsaved, upset.__name__, *some(rng, WEIGHTS, 1), *some(rng, CYCLES, 1)]
        steps += [Step(first, name, rng.getrandbits(32)) for name in before]
        steps += [Step(second, name, rng.getrandbits(32)) for name in around]
    return steps


def play(scratch, steps, *, encrypted=False, kind=World, machines=_MACHINES):
    """Returns the count of each event."""
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        world = kind(Path(folder), random.Random(0), machines=machines, names=3, encrypted=encrypted)
        try:
            for step in steps:
                world.perform(step.name, world.nodes[step.machine], random.Random(step.seed))
            world.finish()
            return world.events
        finally:
            world.close()


def shrink(scratch, steps, violation, *, play=play, encrypted=False):
    """Leaves out ever smaller runs of steps while the symptom stays. Returns the violation of what is left."""
    size = len(steps)
    while size > 1:
        size = (size + 1) // 2
        for start in reversed(range(0, len(steps), size)):
            fewer = steps[:start] + steps[start + size :]
            try:
                play(scratch, fewer, encrypted=encrypted)
            except Violation as other:
                if other.symptom == violation.symptom:
                    steps = fewer
                    violation = other
    violation.add_note(f"To replay: play(scratch, {steps}, encrypted={encrypted})")
    return violation
