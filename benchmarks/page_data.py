"""A home for the page's benchmark: 2,000 skills, four agents, memory, a waiting update and 10,000 commits."""

import itertools
import os
import random
import time
from dataclasses import replace
from unittest import mock

from benchmarks.data import FILES_PER_SKILL, make_tree, text
from benchmarks.tracing import changed, line
from syncd.model import FILE, Entry
from syncd.places import Places
from syncd.summaries.message import Source, Summary, compose
from syncd.sync.commit import commit_edits, commit_tree
from syncd.sync.housekeeping import tidy_store
from syncd.workspace import Workspace
from tests.sources.team import Team
from tests.support import git

SKILLS, NOTES, LINES, COMMITS = 2000, 400, 500, 10_000
HOMES = (".claude", ".codex", ".hermes", ".gemini")
MEMORY = "memory/MEMORY.md"
SKILL = "skill-00250"
RETIRED = "retired"
"""A machine that made only the oldest commits."""


def build(machine, is_shared):
    rng, home = random.Random(4), machine.home
    for each in HOMES:
        (home / each).mkdir()
    make_tree(machine.skills, SKILLS * FILES_PER_SKILL)
    notes = {f"memory/{n:03}.md": machine.write(f"notes/{n:03}.md", text(rng, 4000)) for n in range(NOTES)}
    memory = machine.write("notes/MEMORY.md", "")
    git("init", "-q", home / "shop")
    local = machine.write("shop/CLAUDE.local.md", text(rng, 1000))
    machine.run("add", home / "notes", "--name", "memory", "--kind", "memory")
    machine.run("add", "--project", home / "shop")
    machine.run("init", home.parent / "remote.git", "--machine", "laptop")
    if is_shared:
        machine.run("share", "--all", "--yes")
    root = "agents" if is_shared else "claude"
    skills = {each.relative_to(home).as_posix()[1:]: each for each in sorted(home.glob(f".{root}/skills/*/*"))}
    (in_project,) = (path for path in machine.stored() if path.endswith(local.name))
    add_history(machine, rng, [skills, notes, skills, notes | {in_project: local}], memory)
    add_update(machine)


def add_update(machine):
    with mock.patch.dict(os.environ, machine.env, clear=True):
        team = Team(machine.home.parent / "team").add("from-the-team")
        team.commit()
        machine.run("follow", team.url, "--yes")
        team.replace("from-the-team", "Third step", "See https://example.com").commit()
    machine.run("update", "--check", code=None)
    time.sleep(2)  # younger files are not put in the stat cache
    machine.run("backup")


def add_history(machine, rng, groups, memory):
    """A year of tasks of five commits, by several machines and agents. One commit in twenty is a merge."""
    numbers, began, names = itertools.count(), time.time() - 365 * 86400, [list(each) for each in groups]
    with Workspace(Places.find(machine.env)) as workspace:
        for _ in range(COMMITS // 250):
            with workspace.locked() as state:
                for number in itertools.islice(numbers, 250):
                    if number % 5 == 0:
                        start, name = state.head, RETIRED if number < 50 else rng.choice(("laptop", "desk"))
                        maker = replace(workspace.machine, name=name)
                    path, local = MEMORY, memory
                    if number % (COMMITS // LINES) != 1:
                        local = groups[number % 4][path := rng.choice(names[number % 4])]
                    summary, covers = Summary(f"Update {path}", Source.DIFF), None
                    if number % 5 == 4:
                        summary = Summary(line(rng), Source.HOOK, rng.choice(("claude", "codex")))
                        covers = f"{start}..{state.head}"
                    with mock.patch("time.time", return_value=began + number // 5 * 15_700 + number % 5 * 60):
                        if number % 20 == 0:
                            message = compose(Summary("Merge", Source.MERGE), [], maker)
                            parents = [machine.git("rev-parse", "main"), state.head]
                            tree = workspace.store.tree_of(state.head)
                            commit_tree(workspace, state, tree, list(dict.fromkeys(parents)), message)
                            start = state.head
                            continue
                        old = local.read_bytes()
                        local.write_bytes(data := old + line(rng).encode() if path == MEMORY else changed(rng, old))
                        edit = {path: Entry(FILE, workspace.store.add("blob", data))}
                        commit_edits(workspace, state, edit, compose(summary, [path], maker, covers=covers))
                state.base = workspace.store.tree_of(state.head)
            tidy_store(workspace)
