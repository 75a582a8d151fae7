"""Another process writes to a file while syncd replaces it. Each line ends up live or in a reported conflict."""

import contextlib
import multiprocessing
import os
import random
import time

import pytest

from tests.faults.injection import Disk, Step, run, succeed
from tests.faults.sweep import extents, try_each
from tests.faults.world import World, live, set_aside

LINE = b"- from the writer\n"


def append(path, line):
    with open(path, "ab") as file:
        file.write(line)


def read(path):
    with contextlib.suppress(FileNotFoundError):
        return path.read_bytes()
    return b""


def rewrite(path, line):
    path.write_bytes(read(path) + line)


def save_by_rename(path, line):
    (temp := path.with_name(path.name + "~")).write_bytes(read(path) + line)
    temp.rename(path)


STYLES = {style.__name__: style for style in (append, rewrite, save_by_rename)}


def assert_survive(world, lines, disk):
    report = succeed(world.b, "sync", disk=disk).report
    files = live(world.b)
    text = b"".join(value[0] for value in files.values() if isinstance(value, tuple))
    aside = set_aside(world.b) if any(note["code"] == "conflict" for note in report["notes"]) else b""
    assert [line for line in lines if line not in text and line not in aside] == [], "lost"
    assert [line for line in lines if text.count(line) > 1] == [], "doubled"
    assert not [path for path in files if ".syncd-" in path]
    world.assert_backed_up(world.b)


def is_known_window(disk, style, step, name):
    """Without an atomic exchange, nothing can tie the look at a name to the rename onto it."""
    if disk is Disk.FULL_FEATURED:
        return False
    if name == "new/deep.md":
        return disk is Disk.NO_LINKS and step.call == "rename" and step.path.endswith(name)
    replacing = step.call == "replace" and step.path.endswith(name)
    copying = disk is Disk.NO_LINKS and step.path.endswith((".old", name))
    return style == "save_by_rename" and name == "MEMORY.md" and (replacing or (copying and step.changes))


@extents(3)
@pytest.mark.parametrize("disk", Disk)
def test_a_write_before_each_step(tmp_path, disk, sample):
    """The write is made from inside syncd's process, which is the only way to hit every moment."""
    world = World(tmp_path).in_step().diverge().keep()
    steps = succeed(world.b, "sync", disk=disk, watch=world.top).steps
    notes = world.b.home / "notes"

    def attempt(case):
        name, style, step = case

        def write():
            (notes / name).parent.mkdir(exist_ok=True)
            STYLES[style](notes / name, LINE)

        world.reset()
        assert run(world.b, "sync", disk=disk, watch=world.top, step=step, how=write).fired
        assert_survive(world, [LINE, b"- appended on a\n", b"- appended on b\n", b"- created on a\n"], disk)

    # The calls that the writer itself makes would be counted too, so steps that only look are taken on its file alone.
    cases = [
        (name, style, step)
        for name in ("MEMORY.md", "theirs-gone.md", "new/deep.md")
        for style in STYLES
        for step in steps
        if step.path.startswith("b/notes/") and step.call not in ("fsync", "fstat", "read")
        if step.path.endswith(name) or (step.changes and name == "MEMORY.md")
        if not is_known_window(disk, style, step, name)
    ]
    try_each(cases, sample, attempt)


def _keep_writing(path, styles, stop, count):
    choices = random.Random(1)
    while not stop.is_set():
        STYLES[choices.choice(styles)](path, b"- written %d.\n" % count.value)
        count.value += 1
        time.sleep(choices.uniform(0, 0.03))


@pytest.mark.parametrize("rounds", [3, pytest.param(25, marks=[pytest.mark.soak, pytest.mark.timeout(0)])])
@pytest.mark.parametrize(("disk", "styles"), [(disk, list(STYLES)[: 2 if "no-" in disk else 3]) for disk in Disk])
def test_a_writer_that_never_pauses(tmp_path, disk, styles, rounds):
    world, context = World(tmp_path).in_step(), multiprocessing.get_context("fork")
    stop, count = context.Event(), context.Value("i", 0)
    writer = context.Process(target=_keep_writing, args=(world.b.home / "notes/MEMORY.md", styles, stop, count))
    arriving = [b"- sent %d.\n" % number for number in range(rounds)]
    writer.start()
    try:
        for line in arriving:
            append(world.a.home / "notes/MEMORY.md", line)
            succeed(world.a, "sync")
            run(world.b, "sync", disk=disk)
    finally:
        stop.set()
        writer.join()
    assert writer.exitcode == 0 and count.value
    assert_survive(world, arriving + [b"- written %d.\n" % number for number in range(count.value)], disk)


@pytest.mark.parametrize("disk", Disk)
def test_an_ok_covers_what_was_just_written_through_an_old_descriptor(tmp_path, disk):
    world = World(tmp_path).in_step().diverge()
    with open(world.b.home / "notes/MEMORY.md", "ab", buffering=0) as early:
        run(world.b, "sync", disk=disk)
        early.write(LINE)
        result = run(world.b, "sync", disk=disk)
        assert result.code == (3 if disk is Disk.NO_LINKS else 0)
        assert LINE in world.held_by(world.remote)["memory/MEMORY.md"][0]
    assert_survive(world, [LINE, b"- appended on a\n"], disk)


def test_a_link_that_is_pointed_elsewhere_after_the_scan_is_not_overwritten(tmp_path):
    world = World(tmp_path).in_step().diverge()
    alias = world.b.skills / "alias"

    def relink():
        alias.unlink()
        alias.symlink_to("one/run.sh")

    step = Step("symlink", "b/.claude/skills/.syncd-*-0.tmp", 1, True)
    assert run(world.b, "sync", watch=world.top, step=step, how=relink).fired
    assert os.readlink(alias) == "one/run.sh"
