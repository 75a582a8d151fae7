"""Times `search` and `blame` on 2,000 files with 10,000 commits, plain and encrypted.

Run it with `python -m benchmarks.tracing`. It exits 1 if a target is missed.
"""

import itertools
import random
import statistics
import sys
import time
from unittest import mock

from benchmarks.data import make_tree, text
from benchmarks.harness import SYNCD, machines, measure
from syncd.model import FILE, Entry
from syncd.places import Places
from syncd.summaries.message import Source, Summary, compose
from syncd.sync.commit import commit_edits
from syncd.sync.housekeeping import tidy_store
from syncd.workspace import Workspace

SKILL_FILES, NOTES, LINES, COMMITS, RUNS = 1600, 399, 500, 10_000, 7
MEMORY = "memory/MEMORY.md"
GONE = "- The staging database listens on port 6543.\n"


def line(rng):
    """A dash keeps every file from being plain ASCII, which is quicker to read than real notes are."""
    return f"- {text(rng, 60).strip(' -#1.' + chr(10))} — {rng.randrange(10**6)}\n"


def changed(rng, data):
    """Two changes in three add a line, and the third replaces one."""
    lines = data.decode().splitlines(keepends=True)
    place = rng.randrange(min(6, len(lines)), len(lines) + 1)
    return "".join([*lines[:place], line(rng), *lines[place + (rng.random() < 1 / 3) :]]).encode()


def build(machine, *init):
    """A year of tasks of five commits, a minute apart. Half of the commits change memory."""
    rng, notes = random.Random(3), machine.home / "notes"
    skills = {
        f"claude/skills/{each.relative_to(machine.skills).as_posix()}": each
        for each in make_tree(machine.skills, SKILL_FILES)
    }
    daily = {f"memory/{n:03}.md": machine.write(f"notes/{n:03}.md", text(rng, 4000)) for n in range(NOTES)}
    files = skills | daily | {MEMORY: machine.write("notes/MEMORY.md", GONE)}
    for local in files.values():
        local.write_bytes(local.read_bytes() + line(rng).encode())
    machine.run("add", notes, "--name", "memory", "--kind", "memory")
    machine.run("init", *init)
    numbers, began = itertools.count(), time.time()
    with Workspace(Places.find(machine.env)) as workspace:
        for _ in range(COMMITS // 250):
            with workspace.locked() as state:
                for number in itertools.islice(numbers, 250):
                    if number % 5 == 0:
                        start = state.head
                    path = rng.choice(list(skills if number % 2 else daily)) if number % (COMMITS // LINES) else MEMORY
                    old = files[path].read_bytes()
                    data = old.removeprefix(GONE.encode()) + line(rng).encode() if path == MEMORY else changed(rng, old)
                    files[path].write_bytes(data)
                    is_task = number % 5 == 4
                    summary = Summary(f"Update {path}", Source.HOOK if is_task else Source.DIFF)
                    message = compose(
                        summary, [path], workspace.machine, covers=f"{start}..{state.head}" if is_task else None
                    )
                    edit = {path: Entry(FILE, workspace.store.add("blob", data))}
                    with mock.patch("time.time", return_value=began + number // 5 * 15_000 + number % 5 * 60):
                        commit_edits(workspace, state, edit, message)
                state.base = workspace.store.tree_of(state.head)
            tidy_store(workspace)
    time.sleep(2)  # younger files are not put in the stat cache
    machine.run("backup")


def time_of(machine, *command):
    return statistics.median(measure(command, machine.env, machine.home).seconds for _ in range(RUNS))


def report(machine):
    """Says whether a target was missed."""
    (gone,) = machine.json("search", "port 6543", "--history")
    assert gone["text"] == GONE.strip() and len(machine.json("blame", MEMORY)) == LINES + 1
    by_git = time_of(machine, "git", "--git-dir", machine.store, "blame", "-M", "-C", "main", "--", MEMORY)
    print(f"  {'git blame -M -C':44} {by_git:.2f} s")
    missed = False
    for args, target in (
        (("search", "port 6543"), 0.5),
        (("search", "--regex", r"port \d+"), 0.5),
        (("search", "port 6543", "--history"), 2),
        (("search", "--regex", r"port \d+", "--history"), 2),
        (("blame", MEMORY), min(1, 2 * by_git)),
    ):
        median = time_of(machine, SYNCD, *args)
        missed |= median >= target
        print(f"  {' '.join(args):44} {median:.2f} s  target {target:.2f} s")
    return missed


def main():
    missed = False
    with machines("plain", "encrypted") as pair:
        pair[1].env["SYNCD_PASSPHRASE"] = "a long phrase for the benchmark"
        for machine, options in zip(pair, ((), ("--encrypt",)), strict=True):
            build(machine, machine.home.parent / f"{machine.name}.git", *options)
            print(f"{machine.name}: {len(machine.stored()):,} files, {COMMITS:,} commits, median of {RUNS} runs")
            missed |= report(machine)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
