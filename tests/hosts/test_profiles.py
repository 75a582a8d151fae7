"""Hermes's profiles and OpenClaw's workspaces are homes like the first."""

import json

import pytest

from tests.support import codes, fake_token, files_in, skill

FILES = {
    ".hermes/SOUL.md": "hermes/SOUL.md",
    ".hermes/profiles/work/memories/MEMORY.md": "hermes/profiles/work/memories/MEMORY.md",
    ".hermes/profiles/工作/SOUL.md": "hermes/profiles/工作/SOUL.md",
    ".openclaw/workspace/TOOLS.md": "openclaw/workspace/TOOLS.md",
    ".openclaw/workspace-coder/HEARTBEAT.md": "openclaw/workspace-coder/HEARTBEAT.md",
    ".openclaw-dev/skills/notes.md": "openclaw-dev/skills/notes.md",
    ".openclaw-dev/workspace/BOOT.md": "openclaw-dev/workspace/BOOT.md",
    ".openclaw-dev/workspace-two/memory/day.md": "openclaw-dev/workspace-two/memory/day.md",
}


@pytest.mark.parametrize(
    "profile", [{}, {"HERMES_HOME": ".hermes/profiles/work", "OPENCLAW_STATE_DIR": ".openclaw-dev"}]
)
def test_each_is_saved_under_its_own_name_and_syncs_whichever_is_in_use(a, b, remote, profile):
    for path in FILES:
        a.write(path, f"- {path}\n")
    for path in (".hermes/profiles/work/.env", ".hermes/profiles/work/config.yaml", ".openclaw-dev/openclaw.json"):
        a.write(path, json.dumps({"key": fake_token()}))
    a.call("init", remote, env={name: a.home / path for name, path in profile.items()})
    assert a.stored() == sorted(FILES.values())
    b.call("restore", remote)
    assert [b.read(path) for path in FILES] == [f"- {path}\n" for path in FILES]
    b.write(".hermes/profiles/new/SOUL.md", "new\n")
    b.call("sync")
    a.call("sync")
    assert a.read(".hermes/profiles/new/SOUL.md") == "new\n"


SETTINGS = {
    "default": "// JSON5\n{agents: {defaults: {workspace: '~/desk',},},}",
    "list": '{"agents": {"list": [{"id": "main", "workspace": "~/desk"}, 7]}}',
    "entries": '\ufeff{"agents": {"entries": {"main": {"workspace": "~/desk"}}}}\r\n',
    "inherited": '{"agents": {"defaults": {"workspace": "~"}, "entries": {"desk": {}}}}',
    "oldest": '{"agent": {"workspace": "~/desk"}}',
}


@pytest.mark.parametrize("settings", SETTINGS.values(), ids=SETTINGS)
def test_a_workspace_that_the_settings_name_goes_back_to_its_place(a, b, remote, settings):
    a.write(".openclaw/openclaw.json", settings)
    a.write("desk/SOUL.md", "soul\n")
    a.write("desk/.agents/skills/demo/SKILL.md", skill("demo"))
    a.call("init", remote)
    b.call("restore", remote, "--yes")
    assert files_in(b.home / "desk") == files_in(a.home / "desk")


def test_a_named_workspace_follows_this_machines_settings(a, b, remote):
    for machine, folder in ((a, "desk"), (b, "elsewhere")):
        machine.write(
            ".openclaw/openclaw.json", json.dumps({"agents": {"list": [{"id": "x", "workspace": f"~/{folder}"}]}})
        )
    a.write("desk/SOUL.md", "soul\n")
    a.call("init", remote)
    b.call("restore", remote)
    assert b.read("elsewhere/SOUL.md") == "soul\n"


BROKEN = {
    "cut": '{"agents": {"defaults": ',
    "deep": "[" * 100_000,
    "binary": b"\xff\xfe\0\0\x80",
    "other-version": '{"agents": ["main"]}',
    "other-list": '{"agents": {"list": {"main": {"workspace": "~/desk"}}}}',
    "included": '{"agents": {"$include": "./agents.json5"}}',
    "all-included": '{"$include": "./more.json5"}',
    "variable": '{"agents": {"defaults": {"workspace": "${DESK}/x"}}}',
    "nul": '{"agents": {"defaults": {"workspace": "/a\\u0000b"}}}',
}


@pytest.mark.parametrize("settings", BROKEN.values(), ids=BROKEN)
def test_settings_that_cannot_be_understood_are_named_and_a_known_workspace_is_still_saved(a, remote, settings):
    a.write(".openclaw/openclaw.json", SETTINGS["default"])
    a.write("desk/SOUL.md", "soul\n")
    a.call("init", remote)
    a.write(".openclaw/openclaw.json", settings)
    a.append("desk/SOUL.md", "more\n")
    assert codes(json.loads(a.call("backup", "--json").stdout)["notes"]) == ["bad-settings"]
    assert a.git("show", "main:openclaw/named/default/SOUL.md") == "soul\nmore"


@pytest.mark.parametrize("command", ["restore", "init"])
def test_a_variable_that_names_a_profile_on_a_new_machine_mixes_no_memories(a, b, remote, command):
    for path in FILES:
        a.write(path, f"- {path}\n")
    a.call("init", remote)
    env = {"HERMES_HOME": b.home / ".hermes/profiles/work", "OPENCLAW_STATE_DIR": b.home / ".openclaw-dev"}
    assert "profile hermes/profiles/work" in b.call(command, remote, env=env).stdout
    assert [b.read(path) for path in FILES] == [f"- {path}\n" for path in FILES]


def test_a_profile_that_was_saved_as_the_first_home_goes_back_where_its_variable_says(a, b, remote):
    a.write(".hermes/SOUL.md", "work\n")  # the name under which release 5ccf9f5 saves the profile in use
    a.call("init", remote)
    b.call("restore", remote, env={"HERMES_HOME": b.home / ".hermes/profiles/work"})
    assert b.read(".hermes/profiles/work/SOUL.md") == "work\n"


def test_a_workspace_that_the_settings_have_left_is_named_until_it_is_joined(a, b, remote):
    a.write(".openclaw/workspace/MEMORY.md", "- from a\n")
    a.call("init", remote)
    b.write(".openclaw/openclaw.json", SETTINGS["default"])
    b.write("desk/MEMORY.md", "- from b\n")
    for command in (("restore", remote), ("status",)):
        assert "bad-settings" in codes(json.loads(b.call(*command, "--json").stdout)["notes"])
    b.call("remove", name := "openclaw/workspace/MEMORY.md")
    b.call("add", "~/desk/MEMORY.md", "--name", name)
    b.call("sync")
    assert sorted(b.read("desk/MEMORY.md").splitlines()) == ["- from a", "- from b"]
    assert "bad-settings" not in codes(json.loads(b.call("status", "--json").stdout)["notes"])


def test_a_machine_in_use_keeps_its_home_when_a_profile_of_that_name_arrives(a, b, remote):
    env = {"OPENCLAW_STATE_DIR": a.home / ".openclaw-dev"}
    a.write(".openclaw-dev/openclaw.json", SETTINGS["default"])
    a.write("desk/MEMORY.md", "- a\n")
    a.call("init", remote, env=env)
    b.write(".openclaw-dev/workspace/BOOT.md", "- b\n")
    b.call("init", remote)
    a.call("sync", env=env)
    a.write("desk/SOUL.md", "soul\n")
    a.call("sync", env=env)
    assert "openclaw/named/default/SOUL.md" in a.stored()
