"""A restore that is killed, or fails, at any step is finished by the same command."""

import pytest

from tests.faults.injection import KILL, Disk, Step, run, succeed
from tests.faults.sweep import Sweep, extents
from tests.faults.world import World, archived, assert_merged, assert_same, edit_everything, laid_out, live


@extents(2)
@pytest.mark.parametrize("fault", ["kill", "fail"])
@pytest.mark.parametrize("disk", Disk)
def test_joining(tmp_path, disk, fault, sample):
    world = World(tmp_path).in_step()
    c = world.machine("c")
    c.add_skill("own")
    wanted = live(world.a) | live(c)
    world.keep()
    command = ("restore", world.remote, "--machine", "c", "--yes")

    def check_claim():
        assert_same(live(c), wanted, "the disk")

    def recover(edits):
        added = edit_everything(c) if edits else {}
        succeed(c, *command, disk=disk)
        assert_merged(live(c), wanted, added)
        assert_same(archived(world.remote), live(c), "the remote")

    sweep = Sweep(world, c, command, check_claim, recover, disk)
    getattr(sweep, fault)(sweep.steps(), sample)


@extents(2)
@pytest.mark.parametrize("fault", ["kill", "fail"])
@pytest.mark.parametrize("disk", Disk)
def test_copying_out(tmp_path, disk, fault, sample):
    world = World(tmp_path).in_step()
    c, wanted = world.machine("c"), live(world.a)
    world.keep()
    command = ("restore", world.folder, "--to", c.home / "out")

    def check_claim():
        assert_same(laid_out(c.home / "out"), wanted, "the copy")

    def recover(edits):
        if edits:
            (c.home / "out/memory/MEMORY.md").unlink(missing_ok=True)
        succeed(c, *command, disk=disk)
        check_claim()

    sweep = Sweep(world, c, command, check_claim, recover, disk)
    getattr(sweep, fault)(sweep.steps(), sample)


def test_a_kill_before_the_roots_are_configured_leaves_their_places_free(tmp_path):
    world = World(tmp_path).in_step()
    c = world.machine("c")
    command = ("restore", world.remote, "--machine", "c", "--yes")
    step = Step("replace", "c/.syncd-home/config.yaml", 2, True)
    assert run(c, *command, watch=world.top, step=step, how=KILL).fired
    succeed(c, *command)
    assert_same(live(c), live(world.a), "the disk")


def test_a_temporary_file_that_outlived_its_write_is_removed(tmp_path):
    world = World(tmp_path).in_step()
    c = world.machine("c")
    command = ("restore", world.folder, "--to", c.home / "out")
    step = Step("unlink", "c/out/memory/.syncd-*-0.tmp", 1, True)
    assert run(c, *command, disk=Disk.NO_EXCHANGE, watch=world.top, step=step, how=KILL).fired
    succeed(c, *command, disk=Disk.NO_EXCHANGE)
    assert_same(laid_out(c.home / "out"), live(world.a), "the copy")
