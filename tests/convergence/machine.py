"""The Hypothesis state machine: three machines that edit, sync, are upset and converge."""

import itertools
import random
import tempfile
from pathlib import Path

from hypothesis import Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from tests.convergence.cycles import CYCLES
from tests.convergence.edits import WEIGHTS, some
from tests.convergence.world import World

_STEPS_IN_A_ROUND = 12
_EDITS_IN_A_STEP = 5
_STEPS_TO_AN_UPSET = 2


class Machines(RuleBasedStateMachine):
    def __init__(self, scratch, encrypted, upsets):
        super().__init__()
        self.upsets = upsets
        self.folder, self.encrypted = Path(tempfile.mkdtemp(dir=scratch)), encrypted
        self.world, self.taken = None, 0

    @initialize(salt=st.integers(0, 2**32), names=st.sampled_from([3, 8]))
    def join(self, salt, names):
        self.rng = random.Random(salt)
        self.world = World(self.folder, self.rng, machines=3, names=names, encrypted=self.encrypted)

    @rule(turn=st.integers(0, 2), edit=st.sampled_from(list(WEIGHTS)), cycle=st.sampled_from(list(CYCLES)))
    def work(self, turn, edit, cycle):
        """Hypothesis favours plain choices, so each step is given company: everyday edits, and the next machine."""
        self.taken += 1
        node = self.world.nodes[(self.taken + turn) % len(self.world.nodes)]
        names = [edit, *some(self.rng, WEIGHTS, _EDITS_IN_A_STEP)]
        if self.taken % _STEPS_TO_AN_UPSET == 0 and (upset := next(self.upsets, None)):
            names.insert(self.rng.randint(0, len(names)), upset.__name__)
        for name in (*names, cycle):
            self.world.perform(name, node, self.rng)
        if self.taken % _STEPS_IN_A_ROUND == 0:
            self.world.converge()

    def teardown(self):
        if self.world:
            try:
                if self.world.is_sound:
                    self.world.finish()
            finally:
                self.world.close()


def explore(scratch, *, examples, steps, encrypted=False, upsets=()):
    """Nothing is shrunk: every try costs seconds, and a failure comes with the story of its round.

    The upsets come in turn, so that a short run meets each.
    """
    limits = settings(
        max_examples=examples, stateful_step_count=steps, phases=[Phase.generate], report_multiple_bugs=False
    )
    run_state_machine_as_test(seed(1)(lambda: Machines(scratch, encrypted, itertools.cycle(upsets))), settings=limits)
