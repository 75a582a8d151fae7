"""Times `status` and the history commands on 2,000 files with 10,000 commits.

Run it with `python -m benchmarks.history`. It exits 1 if a target is missed.
"""

import random
import statistics
import sys
import time

from benchmarks.data import make_tree, text
from benchmarks.harness import SYNCD, machines, measure
from syncd.model import FILE, Entry
from syncd.places import Places
from syncd.summaries.message import Source, Summary, compose
from syncd.sync.commit import commit_edits
from syncd.sync.housekeeping import tidy_store
from syncd.workspace import Workspace

FILES, COMMITS, RUNS = 2000, 10_000, 7
TARGET_SECONDS = 0.5
SKILL = "skill-00250"


def build(machine, remote):
    """Each commit adds a line to one file, and every fifth is a task that covers the four before it."""
    paths = make_tree(machine.skills, FILES)
    machine.run("init", remote)
    rng = random.Random(2)
    with Workspace(Places.find(machine.env)) as workspace:
        for _ in range(COMMITS // 250):
            with workspace.locked() as state:
                for number in range(250):
                    if number % 5 == 0:
                        start = state.head
                    local = rng.choice(paths)
                    local.write_bytes(data := local.read_bytes() + text(rng, 60).encode())
                    path = f"claude/skills/{local.relative_to(machine.skills).as_posix()}"
                    is_task = number % 5 == 4
                    summary = Summary(f"Update {local.parent.name}", Source.HOOK if is_task else Source.DIFF)
                    covers = f"{start}..{state.head}" if is_task else None
                    message = compose(summary, [path.rpartition("/")[0]], workspace.machine, covers=covers)
                    commit_edits(workspace, state, {path: Entry(FILE, workspace.store.add("blob", data))}, message)
                state.base = workspace.store.tree_of(state.head)
            tidy_store(workspace)
    time.sleep(2)  # younger files are not put in the stat cache
    machine.run("backup")


def main():
    missed = False
    with machines("bench") as (machine,):
        build(machine, machine.home.parent / "remote.git")
        print(f"{FILES:,} files, {int(machine.git('rev-list', '--count', 'main')):,} commits, {RUNS} runs each")
        for args, has_target in (
            (("status",), True),
            (("log", SKILL), True),
            (("log", "-n", "20"), False),
            (("diff", SKILL), False),
            (("show", SKILL, "--at", "now"), False),
            (("rollback", SKILL), False),
        ):
            times = [measure([SYNCD, *args], machine.env, machine.home).seconds for _ in range(RUNS)]
            median = statistics.median(times)
            missed |= has_target and median >= TARGET_SECONDS
            target = f"  target {TARGET_SECONDS} s" * has_target
            print(f"{' '.join(args):28} median {median:.2f} s  first {times[0]:.2f} s{target}")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
