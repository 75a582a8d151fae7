"""What the user ignores is published neither by another machine's change nor by a link."""

import shutil

import pytest

from tests.support import codes, skill, sync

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


def test_an_ignore_file_that_is_deleted_alone_goes_everywhere(pair):
    a, b = pair
    a.write(".claude/skills/one/.syncdignore", "later.md\n")
    a.write(".claude/skills/one/later.md", "Wanted now.\n")
    sync(a, b)
    (b.skills / "one/.syncdignore").unlink()
    sync(b, a, b)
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
