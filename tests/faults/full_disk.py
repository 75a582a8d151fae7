"""Runs in a mount namespace of its own: `python -m tests.faults.full_disk FOLDER PLACE STRIDE`."""

import contextlib
import os
import subprocess
import sys
from pathlib import Path

from tests.faults.injection import run, succeed
from tests.faults.world import World, assert_same, live

PLACES = {"store": "b/.syncd-home", "root": "b/notes", "folder": "backup"}


def fill(disk, spare_blocks):
    with open(disk / "filler~", "wb", buffering=0) as filler:
        with contextlib.suppress(OSError):
            while True:
                filler.write(bytes(1 << 16))
        filler.truncate(max(0, filler.tell() - spare_blocks * os.statvfs(disk).f_bsize))


def main(folder, place, stride):
    """Leaves a little more room each time, until the whole cycle fits."""
    world = World(folder).in_step()
    world.a.write("notes/long.md", "- more than the deletions make room for\n" * 500)
    world.diverge().keep()
    succeed(world.b, "sync")
    wanted, disk = live(world.b), world.top / PLACES[place]
    for spare_blocks in range(0, 1000, stride):
        world.reset()
        disk.rename(moved := world.top / "moved")
        disk.mkdir()
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4m,mode=700", "tmpfs", disk], check=True)
        subprocess.run(["cp", "-a", f"{moved}/.", disk], check=True)
        fill(disk, spare_blocks)
        result = run(world.b, "sync")
        print(spare_blocks, result.code, [problem["code"] for problem in result.report["problems"]], flush=True)
        if result.code:
            assert "disk-full" in [problem["code"] for problem in result.report["problems"]], result.output
            (disk / "filler~").unlink()
            succeed(world.b, "sync")
        (disk / "filler~").unlink(missing_ok=True)
        assert_same(live(world.b), wanted, "the disk")
        world.assert_backed_up(world.b)
        subprocess.run(["umount", disk], check=True)
        if not result.code:
            assert spare_blocks, "a full disk went unnoticed"
            return
    raise AssertionError("the cycle never fitted")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]))
