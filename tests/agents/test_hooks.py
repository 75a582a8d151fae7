"""The task hooks, as the real agents run them."""

import pytest

from tests.agents.home import read_file
from tests.agents.model import Call
from tests.support import codes, fake_token, skill, sync, wait_for
from tests.tasks.conftest import history, workers

pytestmark = pytest.mark.agents

INSTRUCTIONS = {"claude": ".claude/CLAUDE.md", "codex": ".codex/AGENTS.md", "gemini": ".gemini/GEMINI.md"}
REPLY = "Done! Fixed the date parser for leap years.\n\nMore detail follows."


@pytest.fixture(params=INSTRUCTIONS)
def agent(request):
    return request.param


def set_up(machine, agent, remote):
    machine.write(INSTRUCTIONS[agent], "- Be brief\n")
    machine.run("init", remote)
    machine.run("hooks", "install", agent)
    if agent == "codex":
        machine.trust_codex_hooks()
    return machine.project()


def turn(machine, *args, **options):
    """Also waits for what the hooks leave running."""
    result = machine.turn(*args, **options)
    wait_for(lambda: not workers(machine))
    return result


def test_a_tasks_summary_becomes_the_subject_also_after_a_tool_call(a, agent, remote):
    app = set_up(a, agent, remote)
    call = read_file(agent, app / "README.md", remark="The README should say where the parser is.")
    for steps, subject in [
        (["Added a rule."], "Added a rule."),
        ([call, REPLY], "Fixed the date parser for leap years."),
    ]:
        turn(a, agent, app, *steps, during=lambda: a.append(INSTRUCTIONS[agent], "- Another rule\n"))
        last = history(a, remote)[0]
        assert (last.subject, last.agent) == (subject, agent)


def test_a_note_and_a_skill_from_one_machine_are_in_the_next_conversation_on_the_other(a, b, agent, httpd):
    for machine in (a, b):
        httpd.give_password(machine)
    app = set_up(b, agent, httpd.url)
    turn(b, agent, app)
    a.run("restore", httpd.url, "--yes")
    a.append(INSTRUCTIONS[agent], "- 价格 are in cents\n")
    a.write(f".{agent}/skills/pricing/SKILL.md", skill("pricing"))
    sync(a)

    sent = turn(b, agent, app).sent

    assert "价格 are in cents" in sent
    assert "Helps with pricing" in sent


def test_a_skill_that_the_hook_fetched_can_be_used_at_once(a, b, agent, remote):
    app = set_up(b, agent, remote)
    a.run("restore", remote, "--yes")
    path = f".{agent}/skills/pricing/SKILL.md"
    a.write(path, skill("pricing", "Round half up.\n"))
    sync(a)
    calls = {"claude": [Call("Skill", {"skill": "pricing"})], "codex": [read_file(agent, b.home / path)], "gemini": []}
    assert "Round half up." in turn(b, agent, app, *calls[agent], "Done.").sent


def test_a_hold_is_told_once(a, agent, remote):
    app = set_up(a, agent, remote)
    secret = f"Use {fake_token()}\n"
    turn(a, agent, app, during=lambda: a.write(f".{agent}/skills/deploy/notes.md", secret))

    sent = turn(a, agent, app).sent

    assert sent.count("syncd: a change is held") == 1 and fake_token() not in sent
    assert "a change is held" not in turn(a, agent, app).sent


def test_a_project_that_claude_ran_in_without_hooks_shares_its_memory(a, b, remote):
    for machine in (a, b):
        machine.turn("claude", machine.project())
    [here], [there] = (list(machine.home.glob(".claude/projects/*/memory")) for machine in (a, b))
    a.write(here / "MEMORY.md", "- Prices are in cents\n")
    for machine in (a, b):
        machine.run("init", remote)
    assert b.read(there / "MEMORY.md") == "- Prices are in cents\n"


def test_gemini_in_a_subfolder_gets_the_projects_memory(a, remote):
    app = set_up(a, "gemini", remote)
    turn(a, "gemini", app, during=lambda: a.write(".gemini/tmp/app/memory/MEMORY.md", "- Prices are in cents\n"))
    (app / "api").mkdir()
    assert "Prices are in cents" in turn(a, "gemini", app / "api").sent


def test_doctor_agrees_with_codex_on_whether_it_trusts_the_hooks(machine, remote):
    a = machine("甲")
    a.write(INSTRUCTIONS["codex"], "- Be brief\n")
    a.run("init", remote)
    assert "not trusted" in a.run("hooks", "install", "codex").stdout
    turn(a, "codex", a.home, REPLY, during=lambda: a.append(INSTRUCTIONS["codex"], "- A rule\n"))
    assert "hook" not in [each.source for each in history(a)]
    a.run("backup")
    assert codes(a.json("doctor", code=3)["problems"]) == ["hooks-off"]

    a.trust_codex_hooks()

    assert "hooks-off" not in codes(a.json("doctor")["notes"])
    assert "trust" not in a.run("hooks", "install", "codex").stdout.replace(str(a.home), "")


def test_in_codexs_sandbox_a_command_names_the_sandbox_and_the_hook_still_saves(a, remote):
    app = set_up(a, "codex", remote)
    commands = [
        Call("exec_command", {"cmd": f"syncd {name}", "login": False, "yield_time_ms": 30_000})
        for name in ("backup", "doctor")
    ]

    def edit():
        a.append(INSTRUCTIONS["codex"], "- A rule\n")

    sent = turn(a, "codex", app, *commands, REPLY, flags=["--sandbox", "workspace-write"], during=edit).sent

    assert "BACKUP-FAIL" in sent and "DOCTOR-FAIL" in sent and "Codex's sandbox" in sent
    assert not [wrong for wrong in ("owner and permissions", "--rebuild", "mount it") if wrong in sent]
    assert history(a, remote)[0].subject == "Fixed the date parser for leap years."
