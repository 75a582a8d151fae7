"""What it costs to share a collection of skills with ten agents, against a first backup of it.

    python -m benchmarks.sharing CORPUS

CORPUS holds collections, each with its skills in `skills/`. They are put into one agent's folder, and then into three.
"""

import argparse
import os
import shutil
import statistics
import time
from pathlib import Path

from benchmarks.harness import SYNCD, machines, measure

HOMES = (".claude", ".codex", ".hermes", ".gemini", ".cursor", ".copilot", ".config/opencode", ".openclaw")
HOMES += (".codebuddy", ".qwen")
RUNS = 5
SETTLED_SECONDS = 2.1


def fill(machine, skills, holders):
    for home in HOMES:
        (machine.home / home).mkdir(parents=True)
    for home in HOMES[:holders]:
        for name, skill in skills.items():
            shutil.copytree(skill, machine.home / home / "skills" / name)
    for path in machine.home.rglob("*"):
        path.chmod(path.stat().st_mode | 0o200)
    os.sync()
    time.sleep(SETTLED_SECONDS)  # younger files are read again by every scan


def costs(skills, holders):
    with machines("a") as (a,):
        fill(a, skills, holders)
        backup = [SYNCD, "backup", "--backup-root", a.home.parent / "backup"]
        commands = (backup, backup, [SYNCD, "share", "--all", "--yes"], backup, backup)
        first, idle, share, _, idle_after = (measure(each, a.env, a.home).seconds for each in commands)
        rows = a.json("skills")["skills"]
        assert len(rows) == len(skills)
        assert all(row["source"] == "agents/skills" and len(row["places"]) == len(HOMES) for row in rows)
        before = a.git("rev-parse", "main")
        a.append(f".qwen/skills/{next(iter(skills))}/SKILL.md", "More.\n")
        edit = measure(backup, a.env, a.home).seconds
        assert len(a.git("log", "--format=%h", "--name-only", f"{before}..main").split()) == 2
        return first, share, idle, idle_after, edit, measure([SYNCD, "skills"], a.env, a.home).seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("corpus", type=Path)
    found = {}
    for file in sorted(parser.parse_args().corpus.resolve().glob("*/skills/*/SKILL.md")):
        name = file.parent.name
        found[f"{name}-{len(found)}" if name in found else name] = file.parent
    for holders in (1, 3):
        medians = map(statistics.median, zip(*(costs(found, holders) for _ in range(RUNS)), strict=True))
        first, share, idle, idle_after, edit, table = medians
        print(f"{len(found)} skills in {holders} of {len(HOMES)} agents")
        print(f"  first backup {first:.2f} s, share --all {share:.2f} s, ratio {share / first:.2f}")
        print(
            f"  no change {idle:.2f} s before and {idle_after:.2f} s after; one edit {edit:.2f} s; skills {table:.2f} s"
        )
