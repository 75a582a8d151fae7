"""Known places that are one through a link."""

import os
import re
import shutil

import pytest

from syncd.store.alias_records import Alias
from tests.files.test_linked_files import link
from tests.roots.people import URL
from tests.support import codes, git, skill, sync

pytestmark = pytest.mark.in_process

ONE = ".claude/skills/one/SKILL.md"


@pytest.fixture
def aliased(a, remote):
    a.write(".agents/skills/one/SKILL.md", skill("one"))
    link(a, ".claude/skills", "../.agents/skills")
    a.call("init", remote, "--machine", "a")
    return a


def head(machine):
    return machine.git("rev-parse", "main")


def test_every_kind_of_alias_is_saved_once_and_remade(a, b, remote, tmp_path):
    a.write("dotfiles/skills/one/SKILL.md", skill("one"))
    a.write("dotfiles/skills/team/two/SKILL.md", skill("two"))
    a.write("notes/rules/style.md", "- short\n")
    link(a, ".claude/skills", a.home / "dotfiles/skills")
    link(a, ".agents/skills", a.home / "dotfiles/skills")
    link(a, ".gemini/skills", a.home / "dotfiles/skills/team")
    link(a, ".codex/AGENTS.md", a.write(".claude/CLAUDE.md", "- one\n"))
    link(a, ".cursor", ".agents")
    a.call("add", a.home / "notes")
    link(a, ".claude/rules", "../notes/rules")
    a.call("init", remote)
    assert len(a.stored()) == 4

    b.call("restore", remote, "--yes")
    sync(b, a)
    assert head(a) == head(b) and a.git("rev-list", "--merges", "main") == ""
    for agent in ("claude", "agents", "cursor"):
        assert b.read(f".{agent}/skills/one/SKILL.md") == skill("one")
    assert b.read(".gemini/skills/two/SKILL.md") == b.read(".claude/skills/team/two/SKILL.md") == skill("two")
    assert (b.home / ".codex/AGENTS.md").resolve() == b.home / ".claude/CLAUDE.md"
    assert (b.home / ".claude/rules").resolve() == b.home / "notes/rules"

    b.call("restore", remote, "--to", tmp_path / "out")
    assert (tmp_path / "out/codex/AGENTS.md").resolve() == tmp_path / "out/claude/CLAUDE.md"


def test_a_link_to_a_part_that_its_root_leaves_out_is_a_root_of_its_own(a):
    link(a, ".gemini/skills", a.write(".claude/skills/synced/x/SKILL.md", skill("x")).parent.parent)
    a.call("backup")
    assert a.stored() == ["gemini/skills/x/SKILL.md"]


def test_what_an_agent_keeps_for_itself_behind_its_alias_is_left_out(aliased):
    link(aliased, ".codex/skills", "../.agents/skills")
    aliased.write(".codex/skills/.system/own/SKILL.md", skill("own"))
    aliased.write(".agents/skills/synced/SKILL.md", skill("synced"))
    aliased.call("backup")
    assert aliased.stored() == ["agents/skills/one/SKILL.md", "agents/skills/synced/SKILL.md"]


def test_an_alias_comes_and_goes_by_sync_and_stays_gone(pair, remote, machine):
    a, b = pair
    alias = link(a, ".agents/skills", a.skills)
    assert codes(a.json("verify", code=3)["problems"]) == ["unsaved"]
    sync(a, b)
    assert b.read(".agents/skills/one/SKILL.md") == skill("one")

    alias.unlink()
    sync(a, b, a)
    (c := machine("c")).call("restore", remote, "--yes")
    assert not any(os.path.lexists(each.home / ".agents/skills") for each in (a, b, c))
    assert b.read(ONE) == skill("one")


def test_a_link_that_the_user_made_outlasts_its_removal_elsewhere(aliased, b, remote):
    b.call("restore", remote)
    b.skills.unlink()
    b.call("sync")
    assert codes(aliased.json("sync")["notes"]) == ["alias-removed"]
    sync(aliased, b)
    assert aliased.skills.is_symlink() and not os.path.lexists(b.skills) and head(aliased) == head(b)


def test_a_folder_that_takes_the_place_of_an_alias_reaches_the_other_machine(aliased, b, remote):
    b.call("restore", remote)
    aliased.skills.unlink()
    aliased.add_skill("own")
    sync(aliased, b)
    assert os.listdir(b.skills) == ["own"] and os.listdir(b.home / ".agents/skills") == ["one"]


def test_a_real_folder_is_left_alone_and_no_machine_rewrites_the_record(aliased, b, remote, machine):
    b.add_skill("own")
    assert codes(b.json("restore", remote, code=3)["problems"]) == ["alias-not-made"]
    sync(b, aliased)
    settled = head(aliased)
    assert b.json("sync")["notes"] == []
    sync(aliased)
    assert head(aliased) == head(b) == settled
    assert os.listdir(b.skills) == ["own"] and b.stored() == [
        "agents/skills/one/SKILL.md",
        "claude/skills/own/SKILL.md",
    ]
    assert codes(machine("c").json("restore", remote, code=3)["problems"]) == ["alias-not-made"]


@pytest.mark.parametrize("command", ["restore", "init"])
def test_an_empty_folder_gives_way(aliased, b, remote, command):
    b.skills.mkdir(parents=True)
    b.call(command, remote)
    assert b.json("sync")["notes"] == []
    assert b.read(ONE) == skill("one") and b.stored() == ["agents/skills/one/SKILL.md"]


def test_a_root_that_gave_way_to_an_alias_is_restored_as_the_alias(a, b, remote):
    a.add_skill("one")
    a.write(".agents/skills/two/SKILL.md", skill("two"))
    a.call("init", remote)
    (a.skills / "one").rename(a.home / ".agents/skills/one")
    a.skills.rmdir()
    link(a, ".claude/skills", "../.agents/skills")
    a.call("sync", code=3)
    a.call("accept", "claude/skills")
    a.call("sync")
    assert b.json("restore", remote)["notes"] == []
    assert sorted(os.listdir(b.skills)) == ["one", "two"]


def test_an_alias_that_is_lost_with_its_agents_home_is_put_back(aliased):
    aliased.write(".claude/CLAUDE.md", "- one\n")
    aliased.call("sync")
    shutil.rmtree(aliased.home / ".claude")
    aliased.call("sync", code=3)
    aliased.call("restore")
    assert aliased.read(ONE) == skill("one")


@pytest.mark.parametrize("is_tracked", [False, True])
def test_a_projects_alias_is_remade_unless_its_git_does_that(a, b, remote, is_tracked):
    for each in (a, b):
        git("init", "-q", each.home / "app")
        git("remote", "add", "origin", URL, cwd=each.home / "app")
    a.write("app/.agents/skills/one/SKILL.md", skill("one"))
    link(a, "app/.claude/skills", "../.agents/skills")
    if is_tracked:
        git("add", ".claude", cwd=a.home / "app")
    a.call("add", "--project", a.home / "app")
    a.call("init", remote)
    b.call("restore", remote, cwd=b.home / "app")
    assert len(b.stored()) == 1 and not (b.home / "app/.agents/skills").is_symlink()
    assert b.read(f"app/{ONE}") == (None if is_tracked else skill("one"))


def test_claudes_memory_of_a_project_may_be_an_alias(a, b, remote):
    for each in (a, b):
        git("init", "-q", each.home / "app")
        git("remote", "add", "origin", URL, cwd=each.home / "app")
    here, there = (f".claude/projects/{re.sub('[^a-zA-Z0-9]', '-', str(each.home))}-app/memory" for each in (a, b))
    a.call("add", a.write("notes/MEMORY.md", "- one\n").parent)
    link(a, here, a.home / "notes")
    a.call("add", "--project", a.home / "app")
    a.call("init", remote)
    b.call("restore", remote, "--yes", cwd=b.home / "app")
    assert b.stored() == ["notes/MEMORY.md"] and b.read(f"{there}/MEMORY.md") == "- one\n"


def test_a_second_homes_alias_is_made_once_its_variable_is_set(aliased, b, remote):
    link(aliased, "work/skills", "../.agents/skills")
    aliased.write(".claude/CLAUDE.md", "- one\n")
    aliased.call("sync")
    aliased.call("sync", env={"CLAUDE_CONFIG_DIR": aliased.home / "work"})
    assert codes(b.json("restore", remote, code=3)["problems"]) == ["alias-not-made"]
    b.call("sync", env={"CLAUDE_CONFIG_DIR": b.home / "work"})
    sync(b, aliased)
    assert b.read("work/skills/one/SKILL.md") == skill("one") and (aliased.home / "work/skills").is_symlink()


def test_a_repository_chooses_neither_place_nor_target(aliased, b, remote, tmp_path):
    b.call("restore", remote)
    b.write(".agents/skills/node_modules/private.md", "private\n")
    git("clone", "-q", "--branch", "main", remote, clone := tmp_path / "clone")
    for name, target in {
        "claude/settings.json": "agents/skills/one/SKILL.md",
        "../bin": "agents/skills",
        "gemini/skills": "agents/skills/../../.ssh",
        "cursor/skills": "agents/skills/node_modules",
        "codex/AGENTS.md": "agents/skills",
    }.items():
        (clone / Alias(name, target).path).write_text(f'{{"name": "{name}", "target": "{target}"}}')
    (clone / ".syncd/aliases/broken.json").write_text("[")
    git("add", ".", cwd=clone)
    git("commit", "-qm", "More aliases", cwd=clone)
    git("push", "-q", cwd=clone)
    b.call("sync")
    assert [path for path in b.home.rglob("*") if path.is_symlink()] == [b.skills]
    assert not os.path.lexists(tmp_path / "bin")


@pytest.mark.parametrize(
    ("place", "target"),
    [
        (".gemini/style.md", "dotfiles/style.md"),
        (".gemini/style.md", ".claude/style.md"),
        (".gemini/style.md", ".claude/rules/tone.md"),
        (".gemini/docs", "dotfiles"),
    ],
)
def test_an_import_that_leads_to_a_saved_file_is_an_alias(a, b, remote, place, target):
    name = "docs/style.md" if place == ".gemini/docs" else "style.md"
    a.write(".claude/CLAUDE.md", "@style.md\n")
    a.write(".gemini/GEMINI.md", f"@{name}\n")
    a.write(".claude/rules/tone.md", "- calm\n")
    link(a, ".claude/style.md", a.write("dotfiles/style.md", "- short\n"))
    link(a, place, a.home / target)
    a.call("init", remote)
    assert len(a.stored()) == 4

    b.call("restore", remote)
    assert b.read(".claude/style.md") == "- short\n"
    for each in (".claude/style.md", f".gemini/{name}"):
        b.append(each, f"- through {each}\n")
    sync(b, a, b)
    for each in (".claude/style.md", f".gemini/{name}"):
        assert a.read(each) == b.read(each) and f"- through {each}" in a.read(each)
    assert head(a) == head(b)


@pytest.mark.parametrize("command", ["sync", "restore"])
def test_an_alias_moves_at_once_to_a_root_that_arrives_with_the_change(a, b, remote, command):
    link(a, ".codex/AGENTS.md", a.write(".claude/CLAUDE.md", "- shared\n"))
    link(a, ".gemini/GEMINI.md", a.home / ".codex/AGENTS.md")
    a.call("init", remote)
    b.call("restore", remote)
    a.write("edited", "- its own\n").rename(a.home / ".codex/AGENTS.md")
    a.call("sync")
    b.call(command, *([remote] if command == "restore" else []))
    assert b.read(".gemini/GEMINI.md") == b.read(".codex/AGENTS.md") == "- its own\n"
    assert b.read(".claude/CLAUDE.md") == "- shared\n"
