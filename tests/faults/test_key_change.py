"""Wherever a change of passphrase stops, one of the two passphrases opens each destination, and saving goes on."""

import pytest

from tests.faults.injection import succeed
from tests.faults.sweep import Sweep, extents
from tests.faults.world import World, assert_same, live

NEW = "a second phrase that is just as long"


@extents(1)
@pytest.mark.parametrize("fault", ["kill", "fail"])
def test_a_change_of_passphrase(tmp_path, fault, sample):
    world = World(tmp_path, encrypted=True).in_step().keep()
    b, env = world.b, {"SYNCD_NEW_PASSPHRASE": NEW}

    def check_claim():
        for destination in (world.remote, world.folder):
            assert_same(world.held_by(destination, SYNCD_PASSPHRASE=NEW), live(b), destination.name)

    def recover(edits):
        if not edits:
            succeed(b, "key", "passwd", env=env)
            check_claim()
            return
        b.append("notes/MEMORY.md", "- after the crash\n")
        succeed(b, "sync", env={"SYNCD_PASSPHRASE": ""})
        for destination in (world.remote, world.folder):
            held = world.held_by(destination, SYNCD_PASSPHRASE=NEW) or world.held_by(destination)
            assert_same(held, live(b), destination.name)

    sweep = Sweep(world, b, ("key", "passwd"), check_claim, recover, env=env)
    getattr(sweep, fault)(sweep.steps(), sample)
