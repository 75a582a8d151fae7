"""What it costs to keep the age of memory: the same notes in a root of kind memory, and in one of kind files."""

import os
import random
import resource
import statistics
import time

from benchmarks.harness import SYNCD, machines, measure
from syncd.model import FILE, Entry
from syncd.places import Places
from syncd.sync.commit import commit_edits
from syncd.sync.housekeeping import tidy_store
from syncd.workspace import Workspace

FILES, COMMITS, RUNS = 20_000, 1000, 3


def processor_seconds(machine, *args):
    """Unlike the time on the clock, it hardly depends on what else runs."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    measure([SYNCD, *args], machine.env, machine.home)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def add_history(machine, notes, rng):
    with Workspace(Places.find(machine.env)) as workspace:
        with workspace.locked() as state:
            for note in rng.choices(notes, k=COMMITS):
                machine.append(note, "- more\n")
                entry = Entry(FILE, workspace.store.add("blob", note.read_bytes()))
                commit_edits(workspace, state, {note.relative_to(machine.home).as_posix(): entry}, "Add a line\n")
            state.base = workspace.store.tree_of(state.head)
        tidy_store(workspace)


def costs(kind):
    with machines("a", "b") as (a, b):
        rng, remote = random.Random(1), a.home.parent / "remote.git"
        notes = [a.write(f"notes/{number % 100}/{number}.md", f"- note {number}\n") for number in range(FILES)]
        for note in notes:
            os.utime(note, (time.time() - rng.uniform(1, 400) * 86400,) * 2)
        a.run("init", remote, code=None)
        yield (
            "first backup",
            processor_seconds(a, "add", a.home / "notes", "--name", "notes", "--kind", kind)
            + (processor_seconds(a, "backup")),
        )
        yield "no change", statistics.median(processor_seconds(a, "backup") for _ in range(RUNS))
        yield "restore --to", processor_seconds(b, "restore", remote, "--to", b.home / "first")
        b.run("restore", remote, "--yes")
        edits = []
        for note in notes[:RUNS]:
            a.append(note, "- edited\n")
            edits.append((processor_seconds(a, "backup"), processor_seconds(b, "sync")))
        yield from zip(("one edit", "its arrival"), map(statistics.median, zip(*edits, strict=True)), strict=True)
        add_history(a, notes, rng)
        a.run("backup")
        yield f"restore --to, {COMMITS:,} commits", processor_seconds(a, "restore", remote, "--to", a.home / "later")


if __name__ == "__main__":
    for (work, memory), (_, files) in zip(list(costs("memory")), costs("files"), strict=True):
        print(f"{work:30} memory {memory:.2f} s  files {files:.2f} s")
