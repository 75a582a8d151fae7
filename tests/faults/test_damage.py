"""Each stored file is damaged in turn. An OK must still be true, and no live file may suffer."""

import random
import shutil
import subprocess

import pytest

from tests.faults.injection import run, succeed
from tests.faults.sweep import extents, try_each
from tests.faults.world import World, assert_same, laid_out, live, page
from tests.remote_edits import push_by_hand
from tests.support import git


def flip(data):
    spot = random.Random(len(data)).randrange(len(data))
    return data[:spot] + bytes([data[spot] ^ 1]) + data[spot + 1 :]


DAMAGE = {
    "emptied": lambda data: b"",
    "truncated": lambda data: data[: len(data) // 2],
    "zeroed": lambda data: bytes(len(data)),
    "flipped": flip,
}
PLACES = {"data": "b/.syncd-home", "remote": "remote.git", "folder": "backup"}


def with_unsaved_work(folder, *, encrypted=False):
    """The store and the remote have packs and loose objects, and `b` has edits that exist nowhere else."""
    world = World(folder, encrypted=encrypted).in_step().diverge()
    git("--git-dir", world.remote, "repack", "-adqn")
    for machine in (world.b, world.a):
        succeed(machine, "sync")
    world.b.write(".claude/skills/two/SKILL.md", page("two", top="Added on b.\n\n", bottom="Not saved yet.\n"))
    world.b.append("notes/MEMORY.md", "- not saved yet\n")
    return world.keep()


def restored(world, destination):
    if world.encrypted:
        return world.held_by(destination)
    shutil.rmtree(clone := world.top / "clone", ignore_errors=True)
    source = world.mirror if destination == world.folder else destination
    failed = subprocess.run(["git", "clone", "-q", "-b", "main", source, clone], capture_output=True).returncode
    return None if failed else laid_out(clone)


def assert_harmless(world, before, *command):
    result = run(world.b, *command)
    assert_same(live(world.b), before, f"after {command}, the disk")
    if result.code == 0:
        # Without a drill, a remote is only asked for its head.
        for destination in [world.folder] + [world.remote] * ("--deep" in command):
            assert_same(restored(world, destination), before, f"after {command}, {destination.name}")
    return result


def assert_nothing_spreads(world, before):
    """The other machine either gets what `b` has, or stays as it was."""
    old = live(world.a)
    run(world.a, "sync")
    now = live(world.a)
    assert [path for path in now | old | before if now.get(path) not in (old.get(path), before.get(path))] == []


def stored_files(world, place):
    paths = sorted(path for path in (world.top / PLACES[place]).rglob("*") if path.is_file() and path.stat().st_size)
    return [path.relative_to(world.top) for path in paths]


def damage(path, how):
    path.chmod(0o600)
    path.write_bytes(DAMAGE[how](path.read_bytes()))


@extents(2)
@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("encrypted", [False, True], ids=["plain", "encrypted"])
def test_a_stored_file_is_damaged(tmp_path, place, encrypted, sample):
    world = with_unsaved_work(tmp_path, encrypted=encrypted)
    before = live(world.b)

    def attempt(case):
        world.reset()
        damage(world.top / case[0], case[1])
        assert_harmless(world, before, "sync")
        if assert_harmless(world, before, "backup", "--deep").code and "store.git" in case[0]:
            succeed(world.b, "doctor", "--rebuild")
            assert assert_harmless(world, before, "backup", "--deep").code == 0, "a rebuild did not mend it"
        assert_nothing_spreads(world, before)

    # Encryption changes nothing in the store. Loose objects are many and alike, so they share out the kinds of damage.
    paths = [path for path in stored_files(world, place) if not (encrypted and "store.git" in path.parts)]
    cases = [
        (str(path), how)
        for number, path in enumerate(paths)
        for turn, how in enumerate(DAMAGE)
        if len(path.name) != 38 or turn == number % len(DAMAGE)
    ]
    try_each(cases, 1 if sample and encrypted else sample, attempt)


@extents(1)
def test_a_record_is_committed_in_a_damaged_state(tmp_path, sample):
    world = with_unsaved_work(tmp_path)
    before = live(world.b)

    def attempt(case):
        world.reset()
        text = git("--git-dir", world.remote, "show", f"main:{case[0]}") + "\n"
        push_by_hand(world.remote, {case[0]: DAMAGE[case[1]](text.encode()).decode()})
        assert_harmless(world, before, "backup", "--deep")
        assert_nothing_spreads(world, before)
        c = world.machine("c")
        if run(c, "restore", world.remote, "--to", c.home / "out").code == 0:
            assert_same(laid_out(c.home / "out"), world.held_by(world.remote), "a restore that said OK")

    records = git("--git-dir", world.remote, "ls-tree", "-r", "--name-only", "main", ".syncd").split()
    try_each([(path, how) for path in records for how in DAMAGE], sample, attempt)


@pytest.mark.parametrize("name", ["store.git/syncd/state", "machine"])
def test_the_spare_copy_stands_in_and_mends_the_file(tmp_path, name):
    world = with_unsaved_work(tmp_path)
    before = live(world.b)
    for path in (name, name + ".spare"):
        damage(world.b.data / path, "zeroed")
        assert assert_harmless(world, before, "sync").report["notes"] == []
