import pytest

from tests.library.helpers import LIBRARY, copy_skill
from tests.support import skill

pytestmark = pytest.mark.needs("links")


def rows(machine, *args):
    return {each["name"]: each for each in machine.json("skills", *args)["skills"]}


def test_it_says_who_loads_what_from_where(agents):
    a, _ = agents
    (a.home / ".config/opencode").mkdir(parents=True)
    a.call("share", "one", "--yes")
    assert a.json("skills")["agents"] == ["claude", "codex", "gemini", "opencode", "hermes"]
    one, two = rows(a).values()
    assert (one["state"], one["source"], one["agents"]) == ("shared", "agents/skills", a.json("skills")["agents"])
    assert [each["via"] for each in one["places"]] == ["link", "library", "library", "library", "link"]
    assert (two["state"], two["source"], two["agents"]) == ("own", "claude/skills", ["claude", "opencode"])
    assert list(rows(a, "--agent", "codex")) == ["one"]
    assert "~/.agents/skills/one" in a.call("skills", "--agent", "codex").stdout


def test_it_flags_what_is_wrong_and_needs_no_backup(a):
    for name in ("differs", "twice"):
        a.add_skill(name)
    copy_skill(a, "differs", "hermes")
    a.append(".hermes/skills/differs/SKILL.md", "More.\n")
    copy_skill(a, "twice", "codex", "library")
    a.write(".codex/skills/twice/__pycache__/x.pyc", "litter")
    a.write(f"{LIBRARY}/bom/SKILL.md", "\ufeff" + skill("bom"))
    a.write(".claude/skills/topic/deep/SKILL.md", skill("deep"))
    a.write(".claude/skills/lower/skill.md", skill("lower"))
    a.write(".codex/skills/alias/SKILL.md", skill("twice"))
    a.write(".codex/skills/.system/own/SKILL.md", skill("own"))
    (a.home / ".gemini").mkdir()
    (a.skills / "gone").symlink_to("nowhere")
    found = rows(a)
    assert {name: each["state"] for name, each in found.items()} == {
        **dict.fromkeys(("bom", "deep", "lower"), "dropped"),
        **dict.fromkeys(("twice", "alias"), "twice"),
        "differs": "differs",
        "gone": "dangling",
    }
    assert found["bom"]["agents"] == ["gemini"]
    assert "it links to nowhere" in a.call("skills").stdout
    assert not a.data.exists()


def test_500_skills_and_ten_agents_fit_a_terminal(a):
    homes = [
        ".claude",
        ".codex",
        ".gemini",
        ".cursor",
        ".copilot",
        ".config/opencode",
        ".hermes",
        ".openclaw",
        ".codebuddy",
        ".qwen",
    ]
    for home in homes:
        (a.home / home).mkdir(parents=True)
    for number in range(500):
        a.write(f"{LIBRARY}/a-skill-with-a-long-name-{number}/SKILL.md", skill(f"s{number}"))
    a.env["NO_COLOR"] = "1"
    code, shown = a.at_terminal("skills")
    lines = shown.splitlines()
    assert (code, shown.count("a-skill-with")) == (0, 500)
    assert max(map(len, lines)) <= 80
    assert len(lines) < 540


def test_a_skill_and_a_link_to_it_beside_it_each_have_a_row(a):
    a.write(".codex/skills/first/SKILL.md", skill("first"))
    (a.home / ".codex/skills/second").symlink_to("first")
    assert [(each["agents"], each["flags"]) for each in rows(a).values()] == [(["codex"], [])] * 2


def test_a_name_stays_text(a):
    a.write(".claude/skills/红\x1b[31m/SKILL.md", skill("x"))
    shown = a.call("skills").stdout
    assert "红" in shown
    assert "\x1b" not in shown
