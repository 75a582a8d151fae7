"""Sharing on a machine that can make no link, where copies stand in."""

import shutil

import pytest

from tests.library.helpers import LIBRARY, forms, replace, settle
from tests.support import codes, skill
from tests.system.rules import Linkless

pytestmark = pytest.mark.needs("unix")  # the stand-in is laid over its calls


@pytest.fixture
def b(tmp_path):
    return Linkless(tmp_path / "b", "b")


@pytest.mark.parametrize("sharer", [0, 1])
def test_each_agent_gets_a_copy_that_merges_and_goes_again(agents, sharer):
    a, b = agents
    agents[sharer].call("share", "one", "--yes")
    settle(a, b, a)
    assert forms(a, "one") == {"library": "folder", "claude": "link", "hermes": "link"}
    (row, _) = b.json("skills")["skills"]
    assert (row["state"], [each["via"] for each in row["places"]]) == ("shared", ["copy", "copy"])
    replace(b, ".claude/skills/one/SKILL.md", "First", "1st")
    replace(b, ".hermes/skills/one/SKILL.md", "Third", "3rd")
    settle(b, a)
    assert "1st step.\n\nSecond step.\n\n3rd" in a.read(f"{LIBRARY}/one/SKILL.md")
    agents[sharer].call("unshare", "one")
    settle(a, b)
    assert forms(a, "one") == forms(b, "one") == {"claude": "folder"}
    assert "1st step.\n\nSecond step.\n\n3rd" in b.read(".claude/skills/one/SKILL.md")


@pytest.mark.parametrize("folder", [".claude/skills", ".gemini/antigravity/skills"])
@pytest.mark.parametrize("is_edited", [False, True])
def test_the_copy_in_a_skills_first_folder_follows_a_deletion_and_keeps_its_packages(agents, folder, is_edited):
    a, b = agents
    b.write(f"{folder}/mine/SKILL.md", skill("mine", "First.\n"))
    b.write(f"{folder}/mine/old.md", "Old notes.\n")
    b.write(f"{folder}/mine/node_modules/x/index.js", "x")
    b.call("share", "mine", "--yes")
    settle(b, a)
    (a.home / LIBRARY / "mine/old.md").unlink()
    if is_edited:
        replace(a, f"{LIBRARY}/mine/SKILL.md", "First", "1st")
    settle(a, b)
    assert b.read(f"{folder}/mine/old.md") is None
    assert b.read(f"{folder}/mine/SKILL.md") == a.read(f"{LIBRARY}/mine/SKILL.md")
    assert b.read(f"{folder}/mine/node_modules/x/index.js") == "x"


def test_litter_that_a_copy_has_left_does_not_keep_the_next_one_out(agents):
    a, b = agents
    (a.home / ".gemini/antigravity").mkdir()
    a.call("share", "--all", "--yes")
    settle(a, b)
    copies = [(a, ".gemini/antigravity/skills/one"), (b, ".claude/skills/one")]
    for machine, copy in copies:
        machine.write(f"{copy}/__pycache__/x.pyc", "x")
    for old, new in (("one", "uno"), ("uno", "one")):
        shutil.move(a.home / LIBRARY / old, a.home / LIBRARY / new)
        settle(a, b)
    assert [machine.read(f"{copy}/run.sh") for machine, copy in copies] == ["echo one\n"] * 2


def test_a_cycle_names_what_keeps_a_skill_from_a_later_agent(agents):
    a, _ = agents
    a.call("share", "one", "--yes")
    a.write(".qwen/skills/one/notes.md", "Not a skill.\n")
    assert codes(a.json("backup")["notes"]).count("in-the-way") == 1
