"""What it costs to follow 200 skills, against `npx skills add`, and to check a source that has not changed.

    tests/agents/run .venv/bin/python -m benchmarks.following CORPUS

CORPUS holds collections, each with its skills in `skills/`. The installed `skills` program is called, so npx's own
start is not counted. Both tools get one address, which git's `insteadOf` points at a `file://` URL.
"""

import argparse
import json
import os
import re
import shutil
import statistics
import tempfile
from pathlib import Path

from benchmarks.harness import SYNCD, machines, measure
from tests.agents.home import OFFLINE
from tests.support import clean_environment, run_program

SKILLS = 200
RUNS = 5
URL = "http://127.0.0.1:1/team/skills.git"
HOMES = (".claude", ".codex", ".gemini", ".config/opencode")
READ = (".agents/skills", ".claude/skills")
"""Claude needs links, and the other three read the library."""
FOLLOW = [SYNCD, "follow", URL, "--yes"]
ADD = ["skills", "add", URL, "-g", "-y"]
ADD_NAMED = [*ADD, "--agent", "claude-code", "codex", "gemini-cli", "opencode"]
"""Unless the agents are named, `skills` also installs for each other one that it knows to read the library."""


def publish(corpus, folder):
    """Both tools call a skill by the name in its frontmatter, so each gets its folder's."""
    found = {file.parent.name: file.parent for file in sorted(corpus.glob("*/skills/*/SKILL.md"))}
    assert len(found) >= SKILLS, f"{corpus} has only {len(found)} skills of different names"
    for name, skill in list(found.items())[:SKILLS]:
        page = shutil.copytree(skill, folder / "skills" / name) / "SKILL.md"
        for path in (page.parent, *page.parent.rglob("*")):
            path.chmod(path.stat().st_mode | 0o200)
        page.write_bytes(re.sub(rb"(?m)^name:.*", b"name: " + name.encode(), page.read_bytes(), count=1))
    for args in (["init", "-b", "main"], ["add", "-Af"], ["commit", "-m", "Add the skills"], ["gc"]):
        run_program(["git", *args], cwd=folder, env=clean_environment(folder), check=True)


def install(machine, source, command):
    for home in HOMES:
        (machine.home / home).mkdir(parents=True)
    machine.write(".gitconfig", f'[url "{source.as_uri()}"]\n\tinsteadOf = {URL}\n')
    os.sync()
    seconds = measure(command, machine.env | OFFLINE, machine.home).seconds
    for folder in READ:
        assert len(list((machine.home / folder).glob("*/SKILL.md"))) == SKILLS, (command, folder)
    return seconds


def reaching_the_source(machine, command):
    """The git commands that start the source's side of a connection, as git's own trace has them."""
    trace = machine.home / "trace.json"
    machine.append(".gitconfig", f"[trace2]\n\teventTarget = {trace}\n")
    measure(command, machine.env, machine.home)
    events = map(json.loads, trace.read_text().splitlines())
    chains = [event["hierarchy"].split("/") for event in events if event["event"] == "cmd_name"]
    return [chain[0] for chain in chains if chain[-1] == "upload-pack"]


def costs(source):
    with machines("a", "b", "c") as (a, b, c):
        follow, add, named = install(a, source, FOLLOW), install(b, source, ADD), install(c, source, ADD_NAMED)
        check = [SYNCD, "update", "--check"]
        seconds = measure(check, a.env, a.home).seconds
        asked = reaching_the_source(a, check)
        assert asked == ["ls-remote"], asked
        return follow, add, named, seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("corpus", type=Path)
    corpus = parser.parse_args().corpus.resolve()
    if "AGENT_PROGRAMS" not in os.environ:
        parser.error("run this under tests/agents/run")
    with tempfile.TemporaryDirectory(prefix="syncd-bench-") as name:
        publish(corpus, source := Path(name))
        files = sum(path.is_file() for path in (source / "skills").rglob("*"))
        follow, add, named, check = zip(*(costs(source) for _ in range(RUNS)), strict=True)
    print(f"{SKILLS} skills ({files} files), {len(HOMES)} agents, median of {RUNS}")
    rows = {"syncd follow": follow, "skills add": add, "skills add --agent": named, "syncd update --check": check}
    for label, times in rows.items():
        print(f"  {label} {statistics.median(times):.2f} s ({min(times):.2f} to {max(times):.2f})")
    ratios = [statistics.median(follow) / statistics.median(other) for other in (add, named)]
    print(f"  ratio of follow to add {ratios[0]:.2f}, and to add --agent {ratios[1]:.2f}")
    print("  the check reaches the source with one ls-remote")
