"""A cycle that is killed, or fails, at any step is finished by the next one."""

import pytest

from tests.faults.injection import Disk, succeed
from tests.faults.sweep import Sweep, extents
from tests.faults.world import World, assert_merged, assert_same, edit_everything, live


def cycle(tmp_path, disk, *, encrypted=False):
    world = World(tmp_path, encrypted=encrypted).in_step().diverge().keep()
    b = world.b

    def check_claim():
        world.assert_backed_up(b)
        assert_same(live(b), wanted, "the disk")

    def recover(edits):
        added = edit_everything(b) if edits else {}
        succeed(b, "sync", disk=disk)
        assert_merged(live(b), wanted, added)
        world.assert_backed_up(b)

    sweep = Sweep(world, b, ("sync",), check_claim, recover, disk)
    steps = sweep.steps()
    wanted = live(b)
    assert wanted["memory/MEMORY.md"][0].endswith(b"- second\n- appended on a\n- appended on b\n")
    assert wanted["claude/skills/alias"] == "two" and wanted["claude/skills/one/run.sh"][1]
    assert {"memory/new/deep.md", "memory/link.md", "memory/local.md"} <= wanted.keys()
    assert not [path for path in wanted if "gone" in path or ".syncd" in path]
    # Encryption changes nothing in the roots or in the store.
    outside = [step for step in steps if any(word in step.path for word in ("backup", "destinations", "keys"))]
    return sweep, outside + [step for step in steps if step.call == "git"] if encrypted else steps


@extents(5)
@pytest.mark.parametrize("disk", Disk)
def test_a_cycle_is_killed(tmp_path, disk, sample):
    sweep, steps = cycle(tmp_path, disk)
    sweep.kill(steps, sample)


@extents(3)
@pytest.mark.parametrize("disk", Disk)
def test_a_step_of_a_cycle_fails(tmp_path, disk, sample):
    sweep, steps = cycle(tmp_path, disk)
    sweep.fail(steps, sample)


@extents(1)
@pytest.mark.parametrize("fault", ["kill", "fail"])
def test_an_encrypted_push(tmp_path, fault, sample):
    sweep, steps = cycle(tmp_path, Disk.FULL_FEATURED, encrypted=True)
    getattr(sweep, fault)(steps, sample)
