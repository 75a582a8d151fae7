"""The rig itself: what the other tests here take for granted."""

import pytest

from tests.agents.home import read_file

pytestmark = pytest.mark.agents


def test_an_agent_sends_its_prompt_uses_a_tool_and_prints_the_reply(a, agent):
    app = a.project()
    steps = [read_file(agent, app / "late.txt", remark="Let me look."), "All is well."]

    turn = a.turn(agent, app, *steps, prompt="你好, mock", during=lambda: a.write("app/late.txt", "Written mid-turn\n"))

    assert len(turn.requests) == 2
    assert "你好, mock" in turn.sent
    assert "Written mid-turn" in turn.sent
    assert "All is well." in turn.output


def test_codex_runs_a_hook_only_once_it_is_trusted(a):
    hook = {"type": "command", "command": "touch ~/ran"}
    a.configure(".codex/hooks.json", hooks={"SessionStart": [{"hooks": [hook]}]})
    a.turn("codex", a.home)
    assert a.read("ran") is None

    a.trust_codex_hooks()
    a.turn("codex", a.home)

    assert a.read("ran") == ""
