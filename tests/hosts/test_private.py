"""Credentials, settings and transcripts are never saved, whatever points at them."""

import json

import pytest

from tests.support import codes

PRIVATE = [
    ".claude/.credentials.json",
    ".claude/settings.local.json",
    ".claude/projects",
    ".claude/projects/-app/session.jsonl",
    ".claude.json",
    ".codex/config.toml",
    ".codex/sessions/2026/rollout.jsonl",
    ".gemini/oauth_creds.json",
    ".gemini/extensions/mine/.env",
    ".hermes/profiles/work/auth.json",
    ".openclaw/workspace/.env",
    ".local/share/opencode/auth.json",
    ".qwen/oauth_creds.json",
    ".pi/agent/sessions",
    ".qclaw/openclaw.json",
    "Library/Developer/Xcode/CodingAssistant/ClaudeAgentConfig/projects",
]


def test_add_refuses_each_by_its_own_name_and_through_a_link(a):
    for number, path in enumerate(PRIVATE):
        a.write(path if "." in path.rpartition("/")[2] else f"{path}/one.jsonl", "{}")
        (a.home / f"link-{number}").symlink_to(a.home / path)
        for place in (path, f"link-{number}"):
            assert "never saved" in a.call("add", a.home / place, code=1).stderr, path


def test_a_dotfiles_copy_of_the_settings_is_as_private_as_its_link(a):
    a.write(".claude/CLAUDE.md", "- rule\n")
    (a.home / ".claude/settings.json").symlink_to(a.write("dotfiles/mine.json", "{}"))
    assert "never saved" in a.call("add", "~/dotfiles/mine.json", code=1).stderr


def test_the_users_own_files_with_such_words_in_their_names_can_be_added(a):
    paths = [".claude/token-efficiency.md", ".claude/auth-notes/one.md", ".claude/projects/-app/memory/MEMORY.md"]
    for path in (*paths, ".claude/feedback_tests.md", ".openclaw/workspace/history/2025.json"):
        a.call("add", a.write(path, "text\n"))
    a.call("backup", "--backup-root", a.home / "usb")
    assert len(a.stored()) == 5


def test_a_root_that_comes_to_lead_to_them_is_a_problem_and_keeps_its_last_version(a, remote):
    instructions = a.write(".claude/CLAUDE.md", "- rule\n")
    a.call("init", remote)
    instructions.unlink()
    instructions.symlink_to(a.write(".codex/auth.json", "- rule\nprivate\n"))
    assert "never-saved" in codes(json.loads(a.call("backup", "--json", code=3).stdout)["problems"])
    assert a.git("show", "main:claude/CLAUDE.md") == "- rule"


def test_a_setting_or_a_config_that_names_them_saves_nothing(a, remote):
    a.add_skill("demo")
    a.write(".claude/sessions/MEMORY.md", "private\n")
    a.write(".claude/settings.json", json.dumps({"autoMemoryDirectory": "~/.claude/sessions"}))
    a.write(a.config, "roots:\n- {name: mine, path: ~/.claude/settings.json}\n")
    assert codes(json.loads(a.call("init", remote, "--json", code=3).stdout)["problems"]) == ["never-saved"]
    assert a.stored() == ["claude/skills/demo/SKILL.md"]


@pytest.mark.parametrize(
    ("home", "around"), [(".config/goose", ".config"), (".openclaw/workspace", ".openclaw/workspace")]
)
def test_a_root_around_a_home_passes_over_them(a, remote, home, around):
    a.write(f"{home}/notes.txt", "mine\n")
    a.write(f"{home}/.env", "private\n")
    a.call("add", a.home / around, "--name", "around")
    a.call("init", remote)
    assert [path.rpartition("/")[2] for path in a.stored()] == ["notes.txt"]


def test_a_little_known_agents_home_is_refused_too(a):
    a.write(".qwen/QWEN.md", "- rule\n")
    assert "agent's home" in a.call("add", "~/.qwen", code=1).stderr


def test_they_stay_out_of_a_root_or_an_artifact_around_them(a):
    for path in (".local/share/opencode/auth.json", ".local/share/mine.md", ".pi/agent/auth.json", ".pi/mine.md"):
        a.write(path, "{}")
    a.call("add", "~/.local/share")
    a.call("backup", "--backup-root", a.home / "usb", "--artifacts", a.home / ".pi")
    saved = a.git("log", "--all", "--format=", "--name-only")
    assert "share/mine.md" in saved
    assert "pi/mine.md" in saved
    assert "auth.json" not in saved


@pytest.mark.parametrize(("place", "name"), [("agents/work", "agent"), ("", "credentials")])
def test_a_workspace_among_openclaws_own_files_does_not_open_them(a, remote, place, name):
    desk = a.home / ".openclaw-dev" / place
    a.write(".openclaw-dev/openclaw.json", json.dumps({"agents": {"list": [{"id": "work", "workspace": str(desk)}]}}))
    a.write(desk / "SOUL.md", "soul\n")
    a.write(desk / name / "auth-profiles.json", "{}")
    assert json.loads(a.call("init", remote, "--json").stdout)["problems"] == []
    assert a.stored() == ["openclaw-dev/named/work/SOUL.md"]
    assert "never saved" in a.call("add", desk / name, code=1).stderr
