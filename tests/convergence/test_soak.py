"""Five machines for 100,000 operations. Each shard is a life of its own, so `-n auto` spreads them."""

import random

import pytest

from tests.convergence.edits import WEIGHTS
from tests.convergence.world import CYCLES, World, some

SHARDS = 100
OPERATIONS_IN_A_SHARD = 1000
_LONGEST_BURST = 80


def live(folder, seed, operations, *, encrypted):
    """Bursts of edits on one machine, each followed by a cycle. Seeds differ in how crowded the names are."""
    rng = random.Random(seed)
    world = World(folder, rng, machines=5, names=rng.choice([4, 12, 30]), encrypted=encrypted)
    try:
        while True:
            for _ in range(rng.choice([10, 30, 60])):
                node = rng.choice(world.nodes)
                burst = rng.randrange(rng.choice([4, _LONGEST_BURST]))
                for name in some(rng, WEIGHTS, burst) + some(rng, CYCLES, 1):
                    world.perform(name, node, rng)
                if world.operations.total() >= operations:
                    world.finish()
                    return world
            world.converge()
    finally:
        world.close()


@pytest.mark.soak
@pytest.mark.parametrize("seed", range(SHARDS))
def test_five_machines_lose_nothing_through_kills(scratch, record_property, seed):
    world = live(scratch, seed, OPERATIONS_IN_A_SHARD, encrypted=seed % 2 == 1)
    mode = "encrypted" if world.encrypted else "plain"
    counts = {
        "operations": {"in all": world.operations.total(), mode: world.operations.total()},
        "operations by kind": dict(world.operations),
        "events": dict(world.events),
        "judged": dict(world.ledger.judged),
    }
    record_property("convergence", counts)
