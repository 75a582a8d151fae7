"""What the user ignores is published neither by another machine's change nor by a link."""

import shutil

import pytest

from tests.support import codes, git, skill, sync

pytestmark = pytest.mark.in_process
PRIVATE = "My diagnosis.\n"


def has_leaked(machine):
    return bool(machine.git("log", "--format=%H", "-Sdiagnosis", "main"))


@pytest.mark.parametrize("is_renamed", [False, True])
def test_an_ignored_file_in_a_skill_that_another_machine_takes_away(pair, is_renamed):
    a, b = pair
    a.write(".claude/skills/one/.syncdignore", "private.md\n")
    a.write(".claude/skills/one/private.md", PRIVATE)
    sync(a, b)
    (b.skills / "one").rename(b.skills / "uno" if is_renamed else b.home / "one")
    sync(b, a)
    assert "ignored" in codes(a.json("backup")["notes"])
    assert not has_leaked(a)
    assert sorted(path.name for path in (a.skills / "one").iterdir()) == [".syncdignore", "private.md"]
    shutil.rmtree(a.skills / "one")
    assert "ignored" not in codes(a.json("backup")["notes"])


def test_a_deleted_ignore_file_goes_wherever_it_hides_nothing(pair):
    a, b = pair
    a.write(".claude/skills/one/.syncdignore", "later.md\n")
    a.write(".claude/skills/one/later.md", "Wanted now.\n")
    b.write(".claude/skills/one/.DS_Store", "litter")
    sync(a, b)
    (a.skills / "one/.syncdignore").unlink()
    sync(a, b, b)
    assert b.read(".claude/skills/one/later.md") == "Wanted now.\n"


@pytest.mark.parametrize("was_saved", [False, True])
def test_a_link_to_an_ignored_skill_is_followed_only_once_accepted(pair, was_saved):
    a, b = pair
    a.write(".agents/skills/open/SKILL.md", skill("open"))
    a.write(".agents/skills/private/SKILL.md", skill("private"))
    (a.skills / "private").symlink_to("../../.agents/skills/private")
    if was_saved:
        sync(a, b)
    a.write(".agents/skills/.syncdignore", "private/\n")
    a.append(".agents/skills/private/SKILL.md", PRIVATE)
    assert codes(a.json("backup", code=3)["problems"]) == ["outside-link"]
    assert not has_leaked(a)
    a.call("accept", "claude/skills/private")
    a.call("backup")
    assert has_leaked(a)


@pytest.mark.parametrize("installer", [0, 1])
def test_a_kept_ignore_file_outlasts_a_new_install_of_its_skill(pair, installer):
    a, b = pair
    a.write(".claude/skills/one/.syncdignore", "private.md\n")
    a.write(".claude/skills/one/private.md", PRIVATE)
    sync(a, b)
    shutil.rmtree(b.skills / "one")
    sync(b, a)
    pair[installer].add_skill("one", "Version two.\n")
    sync(pair[installer], a, a)
    assert not has_leaked(a)
    (a.skills / "one/.syncdignore").unlink()
    sync(a)
    assert has_leaked(a)


@pytest.mark.parametrize("note", ["diet.md", "gym.md"])
def test_a_folder_that_is_deleted_there_while_a_note_is_written_here(pair, note):
    a, b = pair
    a.write("notes/health/.syncdignore", "private.md\n")
    a.write("notes/health/gym.md", "- squats\n")
    a.write("notes/health/private.md", PRIVATE)
    sync(a, b)
    shutil.rmtree(b.home / "notes/health")
    sync(b)
    a.append(f"notes/health/{note}", "- beans\n")
    sync(a, a)
    assert not has_leaked(a)


@pytest.mark.parametrize("before", [None, "*.log\n"])
def test_two_machines_each_ignore_something(pair, before):
    a, b = pair
    if before:
        a.write(".claude/skills/.syncdignore", before)
        sync(a, b)
    for each in pair:
        each.write(".claude/skills/.syncdignore", f"{each.name}-only/\n")
        each.add_skill(f"{each.name}-only", PRIVATE)
    sync(a, b, a, b)
    assert a.read(".claude/skills/.syncdignore") == "a-only/\nb-only/\n"
    assert not has_leaked(b)


def test_a_machine_that_joins_keeps_its_own_patterns(pair, remote, machine):
    a, c = pair[0], machine("c")
    a.write(".claude/skills/.syncdignore", "*.log\r\n")
    sync(a)
    c.write(".claude/skills/.syncdignore", "client/")
    c.add_skill("client", PRIVATE)
    c.call("restore", remote, "--machine", "c", "--yes")
    sync(c)
    assert c.read(".claude/skills/.syncdignore").split() == ["*.log", "client/"]
    assert not has_leaked(c)


def test_a_saved_skill_that_is_moved_away_ignored_and_linked(pair):
    a, _ = pair
    a.write(".agents/skills/open/SKILL.md", skill("open"))
    a.write(".agents/skills/.syncdignore", "one/\n")
    (a.skills / "one").rename(a.home / ".agents/skills/one")
    (a.skills / "one").symlink_to("../../.agents/skills/one")
    a.append(".agents/skills/one/SKILL.md", PRIVATE)
    assert codes(a.json("backup", code=3)["problems"]) == ["outside-link"]
    assert not has_leaked(a)


def test_a_removed_root_is_not_sent_through_links_to_its_skills(pair):
    a, _ = pair
    a.write(".agents/skills/p/SKILL.md", skill("p"))
    (a.skills / "p").symlink_to("../../.agents/skills/p")
    sync(a)
    a.call("remove", "agents/skills")
    a.append(".agents/skills/p/SKILL.md", PRIVATE)
    assert codes(a.json("backup", code=3)["problems"]) == ["outside-link"]
    assert not has_leaked(a)


def test_a_rollback_leaves_an_ignore_file_that_hides_something(pair):
    a, _ = pair
    a.write(".claude/skills/one/.syncdignore", "private.md\n")
    a.write(".claude/skills/one/private.md", PRIVATE)
    a.append(".claude/skills/one/SKILL.md", "A bad step.\n")
    sync(a)
    assert "stays here" in a.call("rollback", "one", code=3).stdout
    sync(a)
    assert "bad step" not in a.read(".claude/skills/one/SKILL.md")
    assert not has_leaked(a)


def test_united_patterns_keep_out_what_both_sides_keep_out(pair):
    a, b = pair
    a.write("notes/.syncdignore", "*.log\nprivate.md\n")
    b.write("notes/.syncdignore", "drafts/*\n!drafts/*.md\nprivate.md\n")
    b.write("notes/drafts/private.md", PRIVATE)
    b.write("notes/drafts/open.md", "Open.\n")
    sync(a, b, b, a)
    assert a.read("notes/drafts/open.md") == "Open.\n"
    assert not has_leaked(b)


def test_a_link_into_a_project_obeys_the_patterns_there(pair):
    a, _ = pair
    (a.skills / "p").symlink_to(a.write("app/.claude/skills/p/SKILL.md", skill("p")).parent)
    a.write("app/.claude/skills/.syncdignore", "*.local.md\n")
    a.write("app/.claude/skills/p/me.local.md", PRIVATE)
    for step in (["init"], ["add", ".claude/skills/p/SKILL.md"], ["commit", "-m", "Start"]):
        git(*step, cwd=a.home / "app")
    a.call("backup", cwd=a.home / "app")
    assert "claude/skills/p/SKILL.md" in a.stored()
    assert not has_leaked(a)


def test_an_ignore_file_stays_for_a_folder_that_was_saved_before_it_was_ignored(pair):
    a, b = pair
    a.write("notes/health/gym.md", "- squats\n")
    sync(a, b)
    a.write("notes/.syncdignore", "health/\n")
    a.write("notes/health/private.md", PRIVATE)
    sync(a, b)
    (b.home / "notes/.syncdignore").unlink()
    sync(b, a, a)
    assert not has_leaked(a)
