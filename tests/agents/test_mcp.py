"""The MCP server, as the real agents start and call it."""

import re

import pytest

from tests.agents.model import Call
from tests.support import fake_token, git
from tests.tasks.conftest import history

pytestmark = pytest.mark.agents

MEMORY = "app/.superagent/memory/MEMORY.md"
APPROVING = {"claude": ["--allowedTools=mcp__syncd"], "gemini": ["--yolo"]}


def tool(agent, name, **arguments):
    prefix = {"claude": "mcp__syncd__", "codex": "", "gemini": "mcp_syncd_", "opencode": "syncd_"}[agent]
    return Call(prefix + name, arguments, namespace="mcp__syncd" if agent == "codex" else None)


def set_up(machine, agent, remote):
    """Without the task hooks, so that only the tool can have saved anything."""
    app, other = machine.project(), machine.project("zebra", "https://example.invalid/team/zebra.git")
    machine.write(MEMORY, "- An old rule\n")
    machine.write("zebra/.superagent/memory/MEMORY.md", "- A zebra rule\n")
    machine.add_skill("one")
    machine.run("init", remote)
    for folder in (app, other):
        machine.run("backup", cwd=folder)
    machine.run("hooks", "install", agent, "--mcp")
    (machine.home / ".claude/settings.json").unlink(missing_ok=True)
    (machine.home / ".codex/hooks.json").unlink(missing_ok=True)
    machine.configure(".gemini/settings.json", hooks={})
    return app


def verdicts(turn):
    return re.findall(r'"verdict":\s*"(\w+)",\s*"commit"', turn.sent)


def test_each_agent_calls_every_tool_from_a_subfolder(a, agent, remote):
    app = set_up(a, agent, remote)
    (app / "src").mkdir()
    a.append(MEMORY, "- A rule on 价格\n")
    calls = [
        tool(agent, "backup", summary="Note the price rule"),
        tool(agent, "status"),
        tool(agent, "search", text="rule"),
        tool(agent, "log", limit=1),
        tool(agent, "blame", target="MEMORY.md"),
        tool(agent, "show", target="one"),
    ]

    turn = a.turn(agent, app / "src", *calls, "Done.", flags=APPROVING.get(agent, ()))

    assert verdicts(turn) == ["OK"]
    expected = ('"safety":"safe"', '"matches":[{', "A rule on 价格", '"is_task":true', '"first_path"', "# one")
    assert [each for each in expected if each not in turn.sent] == []
    assert "zebra" not in turn.sent
    saved = history(a, remote)[0]
    assert (saved.subject, saved.agent) == ("Note the price rule", agent)

    a.run("hooks", "uninstall", agent)
    offered = "mcp__syncd" if agent == "codex" else calls[0].tool
    assert offered in str(turn.requests[0]) and offered not in str(a.turn(agent, app).requests[0])


def test_codex_gets_a_true_verdict_inside_its_sandbox(a, remote):
    app = set_up(a, "codex", remote)
    shell = {"login": False, "yield_time_ms": 30_000}
    probe = Call("exec_command", {"cmd": "touch inside ../outside; syncd backup | tail -1"} | shell)

    def turn(*calls):
        backup = tool("codex", "backup", summary="Add a rule")
        return a.turn("codex", app, *calls, backup, "Done.", flags=["--sandbox", "workspace-write"])

    a.append(MEMORY, "- A new rule\n")
    first = turn(probe)
    assert (a.read("app/inside"), a.read("outside")) == ("", None) and "BACKUP-FAIL" in first.sent
    assert verdicts(first) == ["OK"]
    assert "A new rule" in git("--git-dir", remote, "show", "main")

    a.append(MEMORY, f"- Use {fake_token()}\n")
    assert verdicts(turn()) == ["PARTIAL"]

    remote.rename(remote.with_name("away"))
    assert verdicts(turn()) == ["FAIL"]


def test_the_server_gets_what_its_transport_needs(a, agent, remote):
    app = set_up(a, agent, remote)
    ssh = a.write("ssh", '#!/bin/sh\n[ "$SSH_AUTH_SOCK" = "$HOME/socket" ] || exit 255\neval "$2"\n', 0o755)
    a.write(".gitconfig", f"[core]\n\tsshCommand = {ssh}\n[ssh]\n\tvariant = simple\n")
    a.config.write_text(a.config.read_text().replace(str(remote), f"ssh://127.0.0.1{remote}"))
    a.run("backup", code=1)
    a.env["SSH_AUTH_SOCK"] = str(a.home / "socket")
    assert verdicts(a.turn(agent, app, tool(agent, "backup"), "Done.", flags=APPROVING.get(agent, ()))) == ["OK"]
