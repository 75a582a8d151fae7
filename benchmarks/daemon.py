"""The daemon's figures. Run: python -m benchmarks.daemon [commit] [arrival] [idle] [upkeep]. Linux only."""

import os
import random
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.data import make_tree, text
from benchmarks.harness import machines, measure, megabytes_in, until
from syncd.places import Places
from syncd.sync.housekeeping import tidy_store
from syncd.sync.save import save
from syncd.tasks import open_tasks
from syncd.workspace import Workspace
from tests.servers import ssh_server
from tests.support import git


def edit(machine, path, rng):
    """Returns the path in the repository."""
    with open(path, "a") as file:
        file.write(text(rng, 60))
    return "claude/skills/" + path.relative_to(machine.skills).as_posix()


def commit():
    """What the daemon does when the debounce ends, against `git add` and `git commit` of the same edit."""
    rng = random.Random(1)
    for files in (2000, 20_000, 100_000):
        with machines("a") as (a,):
            paths = make_tree(a.skills, files)
            a.run("init")
            plain = f"git --git-dir={a.home}/git --work-tree={a.skills} -c gc.auto=0"
            both = ["sh", "-c", f"{plain} add -A && {plain} commit -qm x"]
            git("init", "-q", "--bare", a.home / "git")
            measure(both, a.env, a.home)
            ours, theirs = [], []
            with Workspace(Places.find(a.env)) as workspace:
                save(workspace)
                os.sync()
                for path in rng.sample(paths, 31):
                    changed = [edit(a, path, rng)]
                    start = time.perf_counter()
                    assert not open_tasks.is_urgent(workspace, changed) and not open_tasks.is_open(workspace.places)
                    assert save(workspace, None, changed).committed
                    ours.append(time.perf_counter() - start)
                    workspace.store.close()
                    theirs.append(measure(both, a.env, a.home).seconds)
        middle = [statistics.median(times) * 1000 for times in (ours, theirs)]
        print(f"commit, {files:,} files: {middle[0]:.0f} ms; git add and git commit: {middle[1]:.0f} ms", flush=True)


def arrival():
    """From a save on one machine to the bytes on another, at default settings."""
    with machines("a", "b") as (a, b):
        _pair(a, b, a.home.parent / "remote.git")
        times = [_travel(a, b, number, pause=2) for number in range(11)]
    print(f"arrival, path remote: median {statistics.median(times):.2f} s, worst {max(times):.2f} s", flush=True)
    idle, active = [], []
    for number in range(5):  # a pair is idle only until something arrives
        with machines("a", "b") as (a, b), ssh_server(a.home.parent / "sshd") as server:
            for each in (a, b):
                each.env["GIT_SSH_COMMAND"] = server.command()
            _pair(a, b, server.url)
            idle.append(_travel(a, b, 0, pause=3 + 6 * number))
            active += [_travel(a, b, 1 + turn, pause=12 + number + turn / 2) for turn in range(2)]
    print(f"arrival, SSH: idle pair {statistics.median(idle):.1f} s, active pair {statistics.median(active):.1f} s")


def _pair(a, b, remote):
    make_tree(a.skills, 2000)
    a.write(".claude/CLAUDE.md", "- first\n")
    a.run("init", remote)
    b.run("restore", remote)
    b.run("sync")
    for each in (a, b):
        each.start_daemon()
    time.sleep(2)


def _travel(a, b, number, pause):
    time.sleep(pause)
    a.append(".claude/CLAUDE.md", line := f"- line {number}\n")
    return until(lambda: line in b.read(".claude/CLAUDE.md"))


def _resident(pid):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def _cpu(pid):
    """Its threads, and the git processes that it has waited for."""
    return sum(map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15])) / 100


def idle():
    """2,000 files and a path remote: at rest for one whole rescan period, then through 5,000 commits."""
    rng = random.Random(1)
    with machines("a") as (a,):
        paths = make_tree(a.skills, 2000)
        a.run("init", a.home / "remote.git")
        pid = a.start_daemon("--debounce", "0").pid
        time.sleep(10)
        before = _cpu(pid)
        time.sleep(600)
        print(f"idle: {_resident(pid):.1f} MB, {(_cpu(pid) - before) / 6:.3f}% of a core", flush=True)
        main = a.store / "refs/heads/main"
        for number in range(1, 5001):
            head = main.read_bytes()
            edit(a, rng.choice(paths), rng)
            until(lambda head=head: main.read_bytes() != head)
            if number in (500, 1000, 2000, 3000, 4000, 5000):
                time.sleep(3)
                files = len(os.listdir(f"/proc/{pid}/fd"))
                print(f"after {number:,} commits: {_resident(pid):.1f} MB, {files} open files", flush=True)


def upkeep():
    """The store after 10,000 small edits with the daemon's upkeep, against `git gc` on the same history."""
    rng = random.Random(1)
    with machines("a") as (a,):
        paths = make_tree(a.skills, 2000)
        a.run("init")
        with Workspace(Places.find(a.env)) as workspace:
            for number in range(10_000):
                save(workspace, None, [edit(a, rng.choice(paths[:200]), rng)])
                if number % 100 == 0:
                    tidy_store(workspace)
            between = megabytes_in(a.store / "objects")
            # A copy in which git has compressed every object itself, as it would have in a repository of its own.
            git("init", "-q", "--bare", plain := a.home / "git")
            pack = f"git -C {a.store} pack-objects -q --all --stdout </dev/null | git -C {plain} unpack-objects -q"
            subprocess.run(pack, shell=True, check=True)
            shutil.copy(a.store / "refs/heads/main", plain / "refs/heads/main")
            git("--git-dir", plain, "gc", "-q", "--prune=now")
            tidy_store(workspace, fully=True)
        ours, theirs = megabytes_in(a.store / "objects"), megabytes_in(plain / "objects")
    print(f"store: {ours:.1f} MB after the weekly repack ({between:.1f} MB before it); git gc: {theirs:.1f} MB")


if __name__ == "__main__":
    for name in sys.argv[1:] or ("commit", "arrival", "idle", "upkeep"):
        {"commit": commit, "arrival": arrival, "idle": idle, "upkeep": upkeep}[name]()
