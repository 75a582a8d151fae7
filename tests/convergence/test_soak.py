"""The long runs. Each test is a life of its own, so `-n auto` spreads them."""

import random

import pytest

from tests.convergence.cycles import CYCLES
from tests.convergence.edits import WEIGHTS, some
from tests.convergence.ledger import Violation
from tests.convergence.lives import play, short_life, shrink
from tests.convergence.machine import explore
from tests.convergence.upsets import FAMILIES, UPSETS
from tests.convergence.world import World

SHARDS = 100
OPERATIONS_IN_A_SHARD = 1000
SHORT_LIVES_IN_A_FAMILY = 25
_LONGEST_BURST = 80
_UPSETS_IN_A_BURST = 0.2


def live(folder, seed, operations, *, encrypted, upsets):
    """Bursts of edits on one machine, each followed by a cycle. Seeds differ in how crowded the names are."""
    rng = random.Random(seed)
    world = World(folder, rng, machines=5, names=rng.choice([4, 12, 30]), encrypted=encrypted)
    try:
        while True:
            for _ in range(rng.choice([10, 30, 60])):
                node = rng.choice(world.nodes)
                burst = rng.randrange(rng.choice([4, _LONGEST_BURST]))
                names = some(rng, WEIGHTS, burst)
                if upsets and rng.random() < _UPSETS_IN_A_BURST:
                    names.insert(rng.randint(0, burst), rng.choice(upsets).__name__)
                for name in names + some(rng, CYCLES, 1):
                    world.perform(name, node, rng)
                if world.operations.total() >= operations:
                    world.finish()
                    return world
            world.converge()
    finally:
        world.close()


def upsets_for(seed):
    """Shards take turns: each family alone, all together, and none, since an upset makes the oracle excuse more."""
    everything = tuple(UPSETS.values())
    turns = [*FAMILIES.values(), *[everything] * 5, *[()] * 3]
    return turns[seed % len(turns)]


@pytest.mark.soak
@pytest.mark.parametrize("seed", range(SHARDS))
def test_five_machines_lose_nothing_through_kills(scratch, record_property, seed):
    world = live(scratch, seed, OPERATIONS_IN_A_SHARD, encrypted=seed % 2 == 1, upsets=upsets_for(seed))
    mode = "encrypted" if world.encrypted else "plain"
    counts = {
        "operations": {"in all": world.operations.total(), mode: world.operations.total()},
        "operations by kind": dict(world.operations),
        "events": dict(world.events),
        "judged": dict(world.ledger.judged),
    }
    record_property("convergence", counts)


@pytest.mark.soak
@pytest.mark.parametrize("seed", range(SHORT_LIVES_IN_A_FAMILY))
@pytest.mark.parametrize("family", FAMILIES)
def test_a_short_life_survives_its_upsets(scratch, family, seed):
    steps = short_life(seed, FAMILIES[family])
    encrypted = seed % 4 == 3
    try:
        play(scratch, steps, encrypted=encrypted)
    except Violation as violation:
        raise shrink(scratch, steps, violation, encrypted=encrypted) from None


@pytest.mark.soak
@pytest.mark.parametrize("encrypted", [False, True], ids=["plain", "encrypted"])
def test_three_machines_converge_through_any_upsets(scratch, encrypted):
    explore(scratch, examples=30, steps=24, encrypted=encrypted, upsets=UPSETS.values())
