"""`hooks install AGENT --mcp` changes one entry of the agent's settings, and nothing else."""

import os
import tomllib

import pyjson5
import pytest

from tests.support import codes, files_in, has_mode

pytestmark = pytest.mark.in_process

TOML = """\
# My settings, 我的
model = "x"  # the best

[mcp_servers.docs]
command = 'docs'

# About the profiles
[profiles.fast]
notes = '''
[mcp_servers.other]
'''
"""
JSONC = '{\n\t// 我的 "x"\n\t"a": "//x/*y", /* b */\n\t"%s": {\n\t\t"docs": {"c": "d"}, // keep\n\t},\n}\n'
CASES = [
    ("claude", ".claude.json", "mcpServers", '{\n  "big": 1.10,\n  "projects": {"/a": {"mcpServers": {}}}\n}'),
    ("claude", ".claude.json", "mcpServers", '{"mcpServers":{"docs":{"command":"docs"}}}'),
    ("codex", ".codex/config.toml", "mcp_servers", TOML),
    ("codex", ".codex/config.toml", "mcp_servers", "\ufeff" + TOML.replace("\n", "\r\n")),
    ("gemini", ".gemini/settings.json", "mcpServers", '{"theme":   "dark"}\n'),
    ("gemini", ".gemini/settings.json", "mcpServers", JSONC % "mcpServers"),
    ("opencode", ".config/opencode/opencode.jsonc", "mcp", "\ufeff" + (JSONC % "mcp").replace("\n", "\r\n")),
]
FILES = {agent: path for agent, path, _, _ in CASES} | {"opencode": ".config/opencode/opencode.json"}


def parsed(machine, path):
    text = machine.read(path).removeprefix("\ufeff")
    return tomllib.loads(text) if path.endswith(".toml") else pyjson5.loads(text)


@pytest.mark.needs("links")
@pytest.mark.parametrize(("agent", "path", "table", "text"), CASES, ids=range(len(CASES)))
def test_settings_come_back_byte_for_byte(a, agent, path, table, text):
    real = a.write("dotfiles/settings", text, 0o640)
    (a.home / path).parent.mkdir(parents=True, exist_ok=True)
    (a.home / path).symlink_to(real)
    before = parsed(a, path)

    assert "Registered" in a.call("hooks", "install", agent, "--mcp").stdout

    after, written = parsed(a, path), real.read_bytes()
    entry = after[table].pop("syncd")
    assert entry.get("args", entry["command"])[-1] == "mcp"
    assert entry.get("env", entry.get("environment"))["SYNCD_HOME"] == str(a.data)
    assert after.pop("mcp_optional_startup_grace_ms", None) == (10000 if agent == "codex" else None)
    assert after | {"hooks": 0} == {table: {}} | before | {"hooks": 0}
    assert "already registered" in a.call("hooks", "install", agent, "--mcp").stdout
    assert real.read_bytes() == written

    assert "Removed the MCP server" in a.call("hooks", "uninstall", agent).stdout
    assert real.read_bytes() == text.encode() and has_mode(real, 0o640) and (a.home / path).is_symlink()


def test_moved_homes_are_followed_and_uninstall_leaves_nothing(a):
    moved = a.home / "moved"
    names = ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "XDG_CONFIG_HOME")
    a.env |= {name: str(moved / name) for name in names}
    for agent in FILES:
        a.call("hooks", "install", agent, "--mcp")
    assert {path for path, (data, _) in files_in(a.home).items() if b'"mcp"' in data} == {
        "moved/CLAUDE_CONFIG_DIR/.claude.json",
        "moved/CODEX_HOME/config.toml",
        "moved/GEMINI_CLI_HOME/.gemini/settings.json",
        "moved/XDG_CONFIG_HOME/opencode/opencode.json",
    }
    assert a.call("uninstall", "--yes").stdout.count("MCP server") == 4
    assert files_in(moved) == {}


@pytest.mark.parametrize(
    ("agent", "text", "code"),
    [
        ("claude", '{"mcpServers": {"syncd": {"command": "npx", "args": ["syncd", "mcp"]}}}', "in-the-way"),
        ("codex", '[mcp_servers.syncd]\nurl = "https://example.invalid"\n', "in-the-way"),
        ("opencode", '{"mcp": []}', "bad-settings"),
        ("gemini", '{"a": 1, "a": 2}', "bad-settings"),
        ("claude", '{"cut": ', "bad-settings"),
        ("codex", "model = ", "bad-settings"),
        ("codex", "# 我的\n".encode("gbk"), "bad-settings"),
    ],
)
def test_another_server_and_doubtful_settings_are_left_alone(a, agent, text, code):
    a.write(FILES[agent], text)
    before = files_in(a.home)
    assert a.json("hooks", "install", agent, "--mcp", code=1)["error"]["code"] == code
    a.call("hooks", "uninstall", agent, code=None)
    assert files_in(a.home) == before


@pytest.mark.parametrize(
    "text",
    [
        '[mcp_servers.syncd]\ncommand = "/gone/syncd"\nargs = ["mcp"]\ntool_timeout_sec = 9\n\n'
        '[mcp_servers.syncd.env]\nMINE = "1"\n\n# keep me\n[tui]\nx = 1\n',
        '# keep me\nmcp_servers = {syncd = {command = "/gone/syncd", args = ["mcp"], tool_timeout_sec = 9,'
        ' env = {MINE = "1"}}}\n[tui]\nx = 1\n',
    ],
)
def test_doctor_finds_a_program_that_is_gone_and_installing_again_keeps_the_users_additions(a, remote, text):
    a.add_skill("one")
    a.call("init", remote)
    a.write(FILES["codex"], text)
    assert codes(a.json("doctor", code=3)["problems"]) == ["hook-program-missing"]

    a.call("hooks", "install", "codex", "--mcp")

    entry = parsed(a, FILES["codex"])["mcp_servers"]["syncd"]
    assert (entry["tool_timeout_sec"], entry["env"]["MINE"]) == (9, "1")
    assert {"SSH_AUTH_SOCK", "XDG_DATA_HOME", "MEMORY_DIR"} <= set(entry["env_vars"])
    assert "hook-program-missing" not in codes(a.json("doctor", code=None)["problems"])
    a.call("hooks", "uninstall", "codex")
    assert "syncd" not in a.read(FILES["codex"]) and "# keep me\n" in a.read(FILES["codex"])
    assert parsed(a, FILES["codex"])["tui"] == {"x": 1}


def test_a_wait_that_the_user_gave_codex_stays_theirs(a):
    a.write(FILES["codex"], text := "mcp_optional_startup_grace_ms = 0\n")
    a.call("hooks", "install", "codex", "--mcp")
    assert parsed(a, FILES["codex"])["mcp_optional_startup_grace_ms"] == 0
    a.call("hooks", "uninstall", "codex")
    assert a.read(FILES["codex"]) == text


def test_it_waits_for_a_claude_that_is_writing_but_not_for_a_dead_one(a):
    a.write(".claude.json", "{}")
    (lock := a.home / ".claude.json.lock").mkdir()
    assert a.json("hooks", "install", "claude", "--mcp", code=1)["error"]["code"] == "busy"
    assert a.read(".claude.json") == "{}"
    os.utime(lock, (0, 0))
    a.call("hooks", "install", "claude", "--mcp")
    assert "syncd" in parsed(a, ".claude.json")["mcpServers"]


def test_opencode_has_only_the_server_and_git_has_none(a):
    assert "opencode --mcp" in a.call("hooks", "install", "opencode", code=1).stderr
    assert "for an agent" in a.call("hooks", "install", "git", "--mcp", code=1).stderr
    assert files_in(a.home) == {}


def test_settings_that_never_had_the_server_do_not_stop_the_hooks_from_going(a):
    a.call("hooks", "install", "claude")
    a.write(".claude.json", f'{{"projects": {{"/src/syncd": {{"history": "{"x" * 11_000_000}"}}}}}}')
    assert "Removed the task hooks" in a.call("hooks", "uninstall", "claude").stdout
