"""A release shares a remote with a machine that follows a source."""

import pytest

from tests.promises.test_sharing import found, settle
from tests.promises.test_stored import KEY, plain_and_encrypted, restore
from tests.promises.versions import Installation
from tests.sources.team import LIBRARY, STEPS, Team, edit, in_library, text_of
from tests.support import files_in

CLAUDE = ".claude/skills"


@pytest.fixture
def team(tmp_path):
    team = Team(tmp_path / "team").add("one").add("two", "Quite another way.\n")
    team.commit()
    return team


@pytest.fixture
def pair(old, new, remote, team, tmp_path):
    """A new machine that follows the team, and an old one, in step."""

    def make(encrypted=False):
        a, b = Installation(tmp_path / "a", new), Installation(tmp_path / "b", old)
        a.add_skill("own")
        a.run("init", remote, "--machine", "a", *["--encrypt"] * encrypted, env=KEY if encrypted else {})
        restore(b, remote, encrypted)
        a.run("follow", team.url, "--yes")
        settle(a, b)
        return a, b

    return make


def skills_of_both(a, b):
    settle(a, b)
    assert found(a, CLAUDE) == found(b, CLAUDE) and found(a, LIBRARY) == found(b, LIBRARY)
    assert a.json("conflicts") == []
    return [name for name, _ in found(b, CLAUDE)]


@plain_and_encrypted
def test_a_releases_edit_survives_an_update_a_rollback_and_the_unfollowing(pair, team, encrypted):
    a, b = pair(encrypted)
    edit(b, "one", "First", "My first")
    settle(b, a)
    team.replace("one", "Fourth", "Their fourth").remove("skills/two").add("three", "Unlike any.\n").commit()
    mine = STEPS.replace("First", "My first")

    a.run("update", "--yes")
    assert skills_of_both(a, b) == ["one", "own", "three"]
    assert text_of(b, "one").endswith(mine.replace("Fourth", "Their fourth"))

    a.run("rollback", "one")
    assert skills_of_both(a, b) == ["one", "own", "three"] and text_of(b, "one").endswith(mine)

    a.run("unfollow", "team", "--yes")
    assert skills_of_both(a, b) == ["one", "own"] and text_of(b, "one").endswith(mine)
    assert b.git("ls-tree", "main", ".syncd/sources") == ""


def test_what_a_release_edits_during_an_update_is_merged_with_it(pair, team):
    a, b = pair()
    edit(b, "one", "First", "My first")
    team.replace("one", "Fourth", "Their fourth").commit()
    a.run("update", "--yes")

    assert skills_of_both(a, b) == ["one", "own", "two"]
    assert text_of(b, "one").endswith(STEPS.replace("First", "My first").replace("Fourth", "Their fourth"))


def test_a_release_backs_up_rolls_back_and_restores_and_keeps_the_records(pair, old, team, remote, tmp_path):
    a, b = pair()
    records, before = a.git("rev-parse", "main:.syncd/sources"), files_in(b.home / LIBRARY)
    edit(b, "one", "First", "My first")
    b.run("backup")
    b.run("rollback", "one")
    assert files_in(b.home / LIBRARY) == before
    settle(b, a)

    restore(c := Installation(tmp_path / "c", old), remote)
    c.run("backup")

    assert in_library(c) == ["one", "two"] and found(c, CLAUDE) == found(a, CLAUDE)
    assert {each.git("rev-parse", "main:.syncd/sources") for each in (a, b, c)} == {records}
    team.replace("one", "First", "Their first").commit()
    a.run("update", "--yes")
    assert skills_of_both(a, c) == ["one", "own", "two"] and "Their first" in text_of(c, "one")
