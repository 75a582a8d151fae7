"""The table of agents: every entry is saved, restored and documented, and an absent agent goes unmentioned."""

import hashlib
import json

import pytest

from syncd.config.names import name_fault
from syncd.hosts.agents import AGENTS
from syncd.hosts.facts import Known
from syncd.hosts.homes import homes, roots_of
from syncd.hosts.presets import PRESETS, USER_PRESETS, readers_of
from syncd.places import Places
from tests.support import REPO, codes, skill, wait_for


def plant_everything(machine):
    """Returns each file by its path in the repository."""
    places, files = Places.find(machine.env), {}
    for agent in AGENTS:
        home = next((each for each in homes(places, {}, wanted=agent.name) if each.label == agent.name), None)
        for root in roots_of(home) if home else ():
            inner = "" if PRESETS[root.preset].is_file else "/demo/SKILL.md"
            text = "{}\n" if root.name.endswith(".json") else skill("demo", root.name)
            files[root.name + inner] = machine.write(f"{root.path}{inner}", text).relative_to(machine.home)
    return files


def test_every_known_folder_is_saved_and_a_restore_puts_it_back(a, b, remote):
    files = plant_everything(a)
    assert len(set(files.values())) == len(USER_PRESETS)
    assert json.loads(a.call("init", remote, "--json").stdout)["notes"] == []
    assert a.stored() == sorted(files)
    b.call("restore", remote)
    assert {name: b.read(path) for name, path in files.items()} == {name: a.read(path) for name, path in files.items()}


def test_an_agent_that_is_not_installed_is_neither_looked_into_nor_mentioned(a, remote):
    a.add_skill("demo")
    assert all(home.agent.own is not None for home in homes(Places.find(a.env), {}))
    said = "".join(a.call(*command).stdout for command in (["init", remote], ["status"], ["doctor"]))
    assert [agent.name for agent in AGENTS if agent.home and f"~/{agent.home}" in said] == ["claude"]


def test_a_variable_moves_the_home_of_a_little_known_agent(a):
    a.write("elsewhere/AGENTS.md", "- rule\n")
    a.call("backup", "--backup-root", a.home / "usb", env={"VIBE_HOME": a.home / "elsewhere"})
    assert a.stored() == ["mistral-vibe/AGENTS.md"]


def test_opencode_config_dir_adds_a_folder_to_the_usual_one(a, b, remote):
    a.write(".config/opencode/skills/usual/SKILL.md", skill("usual"))
    a.write("more/skills/more/SKILL.md", skill("more"))
    a.call("init", remote, env={"OPENCODE_CONFIG_DIR": a.home / "more"})
    b.call("restore", remote, env={"OPENCODE_CONFIG_DIR": b.home / "other"})
    assert b.read(".config/opencode/skills/usual/SKILL.md") == skill("usual")
    assert b.read("other/skills/more/SKILL.md") == skill("more")


def test_the_daemon_finds_an_agent_a_profile_and_an_import_that_appear(a, remote):
    a.write(".claude/CLAUDE.md", "@later/notes.md\n")
    a.write(".hermes/profiles/first/SOUL.md", "first\n")
    a.call("init", remote)
    a.start_daemon()
    a.write(".qwen/QWEN.md", "- rule\n")
    a.write(".hermes/profiles/second/SOUL.md", "second\n")
    a.write(".claude/later/notes.md", "- note\n")
    wanted = {"qwen-code/QWEN.md", "hermes/profiles/second/SOUL.md", "claude/later/notes.md"}
    wait_for(lambda: wanted <= set(a.stored()))
    assert wanted <= set(a.stored())


def test_readers_come_from_the_table():
    run = {agent.name for agent in AGENTS if agent.known is Known.RUN} - {"agents"}
    assert readers_of("agents/skills") & run == {"codex", "gemini", "opencode"}
    assert readers_of("claude/skills") & run == readers_of("project/claude-skills") & run == {"claude", "opencode"}
    assert readers_of(None) == set()


def test_the_table_is_consistent():
    assert len({agent.name for agent in AGENTS}) == len(AGENTS)
    assert [name for name in USER_PRESETS if name_fault(name)] == []
    read = {each.root for agent in AGENTS for each in agent.reads}
    assert read - USER_PRESETS.keys() == {"openclaw-autoclaw/skills"}  # a profile of OpenClaw


def test_the_manual_has_every_fact():
    rows = (REPO / "docs/agent-list.md").read_text("utf-8").splitlines()
    left_out = (REPO / "docs/agents.md").read_text("utf-8")
    for agent in AGENTS:
        row = next(row for row in rows if row.startswith(f"| `{agent.name}` | {agent.known} |"))
        names = [agent.home, *(each.name for each in agent.variables), *(each.root for each in agent.reads)]
        names += [preset.path for preset in (*agent.presets, *agent.project)]
        assert [name for name in names if name not in row] == []
        assert [name for preset in agent.presets for name in preset.leave_out if name not in left_out] == []


def test_a_restore_leaves_lock_files_only_where_hermes_locks(a, b, remote):
    for name in ("MEMORY.md", "USER.md", "2026-01-01.md", "topics/cats.md"):
        a.write(f".hermes/memories/{name}", "note\n")
    a.call("init", remote)
    b.call("restore", remote)
    assert sorted(path.name for path in (b.home / ".hermes").rglob("*.lock")) == ["MEMORY.md.lock", "USER.md.lock"]


def test_running_a_skill_that_hermes_bundles_does_not_make_it_the_users(a):
    a.add_skill("mine")
    path = a.write(".hermes/skills/demo/SKILL.md", skill("demo"))
    a.write(".hermes/skills/.bundled_manifest", f"demo:{hashlib.md5(b'SKILL.md' + path.read_bytes()).hexdigest()}\n")
    a.write(".hermes/skills/demo/scripts/__pycache__/run.cpython-311.pyc", "compiled")
    a.call("backup", "--backup-root", a.home / "usb")
    assert a.stored() == ["claude/skills/mine/SKILL.md"]


@pytest.mark.parametrize(
    ("path", "text", "said"),
    [
        (".claude/agent-memory/a/MEMORY.md", "记" * 24_000, None),
        (".claude/agent-memory/a/MEMORY.md", "记" * 25_001, "25,001 characters, and its agent reads only 25,000"),
        (".hermes/memories/USER.md", "a" * 1400, "1,400 characters, and its agent refuses to add to it above 1,375"),
        (".codeium/windsurf/memories/global_rules.md", "a" * 6001, "its agent reads only 6,000"),
    ],
    ids=["chinese", "claude", "hermes", "windsurf"],
)
def test_a_size_limit_is_told_as_its_agent_applies_it(a, remote, path, text, said):
    a.write(path, text)
    a.call("init", remote)
    notes = json.loads(a.call("doctor", "--json").stdout)["notes"]
    assert ("memory-too-long" in codes(notes)) == bool(said)
    assert all(said in note["message"] for note in notes if note["code"] == "memory-too-long")
