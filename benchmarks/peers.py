"""Whole commands against restic, borg and plain git, interleaved. Run: python -m benchmarks.peers [FILES]...

syncd backs up to a backup folder, with all its checks on. Every restore is compared with the original.
"""

import os
import shutil
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from typing import NamedTuple

from benchmarks.data import make_tree
from benchmarks.harness import SYNCD, digest, machines, measure

WORK = ("first backup", "no change", "one edit", "restore")
SMALL_RUNS = 5


class Tool(NamedTuple):
    setup: list | None
    backup: list
    restore: list
    restored_at: str


def tools(tree, work):
    out, git = work / "out", f"git --git-dir={work}/git --work-tree={tree} -c gc.auto=0"
    listed = {
        "syncd": Tool(
            None,
            [SYNCD, "backup", "--skill-dir", tree, "--backup-root", work / "syncd"],
            [SYNCD, "restore", work / "syncd", "--to", out],
            "skills",
        ),
        "restic": Tool(
            ["restic", "-r", work / "restic", "init"],
            ["restic", "-r", work / "restic", "backup", "-q", tree],
            ["restic", "-r", work / "restic", "restore", "-q", "latest", "--target", out],
            str(tree)[1:],
        ),
        "borg": Tool(
            ["borg", "init", "-e", "none", work / "borg"],
            ["borg", "create", f"{work}/borg::{{now:%H%M%S.%f}}", tree],
            ["borg", "extract", f"{work}/borg::LATEST"],
            str(tree)[1:],
        ),
        "git": Tool(
            ["git", "init", "-q", "--bare", work / "git"],
            ["sh", "-c", f"{git} add -A && {git} commit -q --allow-empty -m x"],
            ["git", "clone", "-q", work / "git", out],
            ".",
        ),
    }
    return {name: tool for name, tool in listed.items() if name == "syncd" or shutil.which(name)}


def one_round(tree, paths, machine, costs):
    work, env = machine.home, machine.env | {"RESTIC_PASSWORD": "benchmark"}
    each = tools(tree, work)

    def run(name, label, command, cwd=work):
        os.sync()
        costs[label, name].append(measure(command, env, cwd))

    for name, tool in each.items():
        if tool.setup:
            measure(tool.setup, env, work)
        run(name, "first backup", tool.backup)
    for label in ("no change", "one edit"):
        for number in range(SMALL_RUNS):
            if label == "one edit":
                with open(paths[number * 97], "a") as file:
                    file.write(f"- edit at {time.time()}\n")
            for name, tool in each.items():
                run(name, label, tool.backup)
    expected = digest(tree)
    for name, tool in each.items():
        command = list(map(str, tool.restore))
        if name == "borg":
            last = subprocess.check_output(
                ["borg", "list", "--short", "--last", "1", work / "borg"], env=env, text=True
            )
            command[-1] = command[-1].replace("LATEST", last.strip())
        (work / "out").mkdir()
        run(name, "restore", command, work / "out")
        assert digest(work / "out" / tool.restored_at) == expected, f"{name} restored something else"
        # Deleting would slow the next restore: ext4 passes over inodes that were freed a moment ago.
        (work / "out").rename(work / f"out-{name}")
    store_only = machine.env | {"SYNCD_HOME": str(work / "store-only")}
    os.sync()
    costs["first snapshot", "syncd"].append(measure([sys.executable, "-c", _SNAPSHOT, tree], store_only, work))


_SNAPSHOT = """
import sys
from pathlib import Path
from syncd.roots.given import Given, take_roots
from syncd.sync.save import save
from syncd.workspace import Workspace
from syncd.places import Places

with Workspace(Places.find()) as workspace:
    take_roots(workspace, Given(skills=(Path(sys.argv[1]),)))
    assert save(workspace).committed
"""


def compare(files, rounds):
    costs = defaultdict(list)
    with machines("data", *map(str, range(rounds))) as (data, *homes):
        paths = make_tree(data.home / "skills", files)
        time.sleep(2)  # no tool trusts the times of a file that was written a moment ago
        for machine in homes:
            one_round(data.home / "skills", paths, machine, costs)
    names = [name for label, name in costs if label == WORK[0]]
    seconds = {key: statistics.median(cost.seconds for cost in each) for key, each in costs.items()}
    print(f"\n| {files:,} files | " + " | ".join(names) + " | syncd / faster of restic and borg |")
    print("|---" * (len(names) + 2) + "|")
    for label in WORK:
        peers = [seconds[label, name] for name in ("restic", "borg") if name in names]
        ratio = f"{seconds[label, 'syncd'] / min(peers):.2f}" if peers else "neither is installed"
        print(f"| {label} | " + " | ".join(f"{seconds[label, name]:.2f} s" for name in names) + f" | {ratio} |")
    peaks = (max(cost.megabytes for label in WORK for cost in costs[label, name]) for name in names)
    print("| peak memory | " + " | ".join(f"{peak:.0f} MB" for peak in peaks) + " | |")
    peak = max(cost.megabytes for cost in costs["first snapshot", "syncd"])
    print(f"\nThe first snapshot into the store alone: {seconds['first snapshot', 'syncd']:.2f} s, {peak:.0f} MB")
    print("syncd's peaks:", {label: round(max(cost.megabytes for cost in costs[label, "syncd"])) for label in WORK})
    sys.stdout.flush()


if __name__ == "__main__":
    for size in map(int, sys.argv[1:] or (2000, 20_000, 100_000)):
        compare(size, rounds=3 if size <= 20_000 else 1)
