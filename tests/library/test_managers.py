"""Other tools' links and folders. They are laid out here as those tools do it; tests/agents runs two of the tools."""

import json
import os
import shutil

import pytest

from tests.library.helpers import LIBRARY, copy_skill, forms, settle
from tests.support import codes, git, skill

pytestmark = pytest.mark.needs("links")


def stowed_skill(machine):
    machine.write("dotfiles/.claude/skills/x/SKILL.md", skill("x"))
    (machine.skills / "x").symlink_to("../../dotfiles/.claude/skills/x")


def stowed_files(machine):
    target = machine.write("dotfiles/.claude/skills/x/SKILL.md", skill("x"))
    (machine.skills / "x").mkdir()
    (machine.skills / "x/SKILL.md").symlink_to(target)


def stowed_folder(machine):
    machine.write("dotfiles/.qwen/skills/x/SKILL.md", skill("x"))
    (machine.home / ".qwen").mkdir()
    (machine.home / ".qwen/skills").symlink_to("../dotfiles/.qwen/skills")


def tracked(machine):
    machine.add_skill("x")
    git("init", "-q", cwd=machine.home / ".claude")
    git("add", "skills/x", cwd=machine.home / ".claude")


def skillshare_copy(machine):
    machine.add_skill("x")
    machine.write(".claude/skills/.skillshare-manifest.json", json.dumps({"managed": {"x": "0" * 64}}))


def npx_copy(machine):
    machine.add_skill("x")
    machine.write(".agents/.skill-lock.json", json.dumps({"version": 3, "skills": {"x": {"source": "o/r"}}}))


@pytest.mark.parametrize("install", [stowed_skill, stowed_files, stowed_folder, tracked, skillshare_copy, npx_copy])
def test_what_another_tool_owns_is_left_alone(agents, install):
    a, b = agents
    install(a)
    before = forms(a, "x")
    assert codes(a.json("share", "x", "--yes", code=1)["problems"]) == ["managed-elsewhere"]
    assert set(codes(a.json("share", "--all", "--yes")["notes"])) == {"managed-elsewhere"}
    settle(a, b)
    assert (forms(a, "x"), forms(a, "one")["claude"]) == (before, "link")
    assert not list(a.home.glob("dotfiles/*/skills/one"))
    assert next(each["state"] for each in a.json("skills")["skills"] if each["name"] == "x") == "managed"


def test_a_linked_folder_takes_part_if_its_agent_is_named(agents):
    a, _ = agents
    stowed_folder(a)
    a.call("share", "one", "--agent", "qwen-code", "--yes")
    assert a.read("dotfiles/.qwen/skills/one/run.sh") == "echo one\n"


def test_a_skill_of_npx_skills_reaches_further_agents_and_keeps_its_own_links(agents):
    a, _ = agents
    a.write(f"{LIBRARY}/x/SKILL.md", skill("x"))
    a.write(".agents/.skill-lock.json", json.dumps({"version": 3, "skills": {"x": {"source": "o/r"}}}))
    (a.skills / "x").symlink_to("../../.agents/skills/x")
    a.call("share", "x", "--yes")
    assert forms(a, "x") == {"library": "folder", "claude": "link", "hermes": "link"}
    a.call("unshare", "x")
    assert forms(a, "x") == {"library": "folder", "claude": "link"}


@pytest.mark.parametrize("edit", ["", "Its own.\n"])
def test_a_link_that_is_replaced_or_removed_is_not_made_again(agents, edit):
    a, b = agents
    a.call("share", "--all", "--yes")
    settle(a, b)
    (a.home / ".hermes/skills/one").unlink()
    (a.skills / "one").unlink()
    shutil.copytree(a.home / LIBRARY / "one", a.skills / "one")
    a.append(".claude/skills/one/SKILL.md", edit)
    settle(a, b)
    assert forms(a, "one") == forms(b, "one") == {"library": "folder", "claude": "folder"}
    assert ("differs" in a.call("skills").stdout) == bool(edit)
    a.call("share", "one", "--from", "claude", "--yes")
    assert forms(a, "one") == {"library": "folder", "claude": "link", "hermes": "link"}
    assert a.read(f"{LIBRARY}/one/SKILL.md").endswith(f"Third step.\n{edit}")


def test_a_copy_that_a_tool_puts_back_is_collapsed_only_once(agents):
    a, _ = agents
    a.call("share", "one", "--yes")
    for expected in (False, True):
        copy_skill(a, "one", "codex")
        a.call("backup")
        assert os.path.exists(a.home / ".codex/skills/one") == expected
