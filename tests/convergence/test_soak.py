"""Five machines for 100,000 operations. Each shard is a life of its own, so `-n auto` spreads them."""

import random

import pytest

from tests.convergence.cycles import CYCLES
from tests.convergence.edits import WEIGHTS, some
from tests.convergence.upsets import FAMILIES
from tests.convergence.world import World

SHARDS = 100
OPERATIONS_IN_A_SHARD = 1000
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
    everything = sum(FAMILIES.values(), ())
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
