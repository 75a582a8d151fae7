"""The Hypothesis state machine: three machines that edit, sync, are upset and converge."""

import random
import tempfile
from collections import Counter
from pathlib import Path

from hypothesis import Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule, run_state_machine_as_test

from tests.convergence.cycles import CYCLES
from tests.convergence.edits import WEIGHTS, some
from tests.convergence.world import World

_STEPS_IN_A_ROUND = 12
_EDITS_IN_A_STEP = 5
_CYCLES_IN_TURN = list(CYCLES)


class Machines(RuleBasedStateMachine):
    def __init__(self, scratch, encrypted, upsets, events):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp(dir=scratch))
        self.encrypted = encrypted
        self.upsets = [upset.__name__ for upset in upsets]
        self.events = events
        self.world = None
        self.taken = 0

    @initialize(salt=st.integers(0, 2**32), names=st.sampled_from([3, 8]))
    def join(self, salt, names):
        self.rng = random.Random(salt)
        self.world = World(self.folder, self.rng, machines=3, names=names, encrypted=self.encrypted)

    @rule(turn=st.integers(0, 2), edit=st.sampled_from(list(WEIGHTS)), skip=st.integers(0, len(CYCLES) - 1))
    def work(self, turn, edit, skip):
        """Hypothesis favours plain choices, so a step gets everyday edits, and machines and cycles take turns."""
        self.taken += 1
        node = self.world.nodes[(self.taken + turn) % len(self.world.nodes)]
        cycle = _CYCLES_IN_TURN[(self.taken + skip) % len(_CYCLES_IN_TURN)]
        for name in (edit, *some(self.rng, WEIGHTS, _EDITS_IN_A_STEP), cycle):
            self.world.perform(name, node, self.rng)
        if self.taken % _STEPS_IN_A_ROUND == 0:
            self.world.converge()

    @precondition(lambda self: self.upsets)
    @rule(turn=st.integers(0, 2), data=st.data())
    def upset(self, turn, data):
        self.world.perform(data.draw(st.sampled_from(self.upsets)), self.world.nodes[turn], self.rng)

    def teardown(self):
        if self.world:
            try:
                if self.world.is_sound:
                    self.world.finish()
            finally:
                self.events.update(self.world.events)
                self.world.close()


def explore(scratch, *, examples, steps, encrypted=False, upsets=()):
    """Returns the count of each event. Nothing is shrunk: a failure comes with the story of its round."""
    events = Counter()
    limits = settings(
        max_examples=examples, stateful_step_count=steps, phases=[Phase.generate], report_multiple_bugs=False
    )
    run_state_machine_as_test(seed(1)(lambda: Machines(scratch, encrypted, upsets, events)), settings=limits)
    return events
