import json
import os
import shutil

import pytest

from tests.library.helpers import forms, settle
from tests.sources.team import LIBRARY, STEPS, Team, changes, edit, flags, in_library, text_of
from tests.support import codes, files_in, git, skill


def test_it_needs_no_init_and_gives_every_agent_the_skills(member, team):
    assert files_in(member.home / LIBRARY) == files_in(team.path / "skills")
    assert forms(member, "one") == {"library": "folder", "claude": "link"}
    rows = member.json("skills")["skills"]
    assert [(row["name"], row["source"], row["agents"]) for row in rows] == [
        (name, "team", ["claude", "codex"]) for name in ("one", "two")
    ]
    assert member.git("log", "--format=%s", "main").split("\n") == [
        f"Follow team at {team.git('rev-parse', 'HEAD')[:7]}"
    ]
    (listed,) = member.json("follow")["sources"]
    assert (listed["name"], listed["commit"], listed["skills"]) == (
        "team",
        team.git("rev-parse", "HEAD"),
        ["one", "two"],
    )


def test_without_yes_it_shows_the_review_and_changes_nothing(a, team):
    team.write("skills/one/run.sh", "echo hello\n").commit()
    shown = a.run("follow", team.url, code=1).stdout
    assert shown.index("script") < shown.index("new-skill") < shown.index("+First step.")
    assert codes(a.json("follow", team.url, code=1)["problems"]) == ["not-confirmed"]
    assert flags(a.json("follow", team.url, "--check")) == {
        ("one", "new-skill"),
        ("two", "new-skill"),
        ("one/run.sh", "script"),
    }
    assert not (a.home / ".agents").exists() and a.json("follow")["sources"] == []


@pytest.mark.parametrize(("typed", "expected"), [("y\n", ["one", "two"]), ("n\n", [])])
def test_a_person_is_asked(a, team, typed, expected):
    code, shown = a.at_terminal("follow", team.url, typed=typed)
    assert (code, in_library(a)) == (0 if expected else 1, expected) and "Go ahead?" in shown


def test_every_machine_gets_the_same_bytes_when_the_source_is_gone(member, team, b, remote):
    member.call("init", remote)
    shutil.rmtree(team.path)
    b.call("restore", remote, "--yes")
    assert files_in(b.home / LIBRARY) == files_in(member.home / LIBRARY)
    assert codes(b.json("update", code=1)["problems"]) == ["not-found"]
    report = b.json("backup")
    assert report["verdict"] == "OK" and "source-unchecked" in codes(report["notes"])


def test_an_agent_that_comes_later_gets_its_links(member):
    (member.home / ".hermes").mkdir()
    member.call("backup", code=None)
    assert forms(member, "two")["hermes"] == "link"


@pytest.mark.parametrize("kind", ["branch", "tag", "annotated", "commit", "short"])
def test_a_ref_is_followed(a, team, kind):
    first = team.git("rev-parse", "HEAD")
    team.git(*{"branch": ("branch", "v1"), "annotated": ("tag", "-am", "v1", "v1")}.get(kind, ("tag", "v1")))
    team.add("three").commit()
    a.call("follow", team.url, "--ref", {"commit": first, "short": first[:8]}.get(kind, "v1"), "--yes")
    assert in_library(a) == ["one", "two"] and a.json("follow")["sources"][0]["commit"] == first
    assert a.json("update", "--check")["updates"] == []
    assert changes(a.json("follow", team.url, "--ref", "HEAD", "--yes")) == {"three": "added"}


def test_owner_and_repo_mean_github_and_go_by_the_users_git_settings(a, team):
    a.write(".gitconfig", f'[url "{team.path.as_posix()}"]\n\tinsteadOf = https://github.com/acme/skills.git\n')
    a.call("follow", "acme/skills", "--yes")
    assert [(each["name"], each["url"]) for each in a.json("follow")["sources"]] == [
        ("skills", "https://github.com/acme/skills.git")
    ]
    assert a.json("update", "acme/skills", "--check")["updates"] == []


def test_a_private_source_is_read_with_the_users_login_which_is_never_saved(a, team, httpd):
    team.git("push", "-q", httpd.repository, "main")
    assert "credential helper" in a.run("follow", httpd.url, "--yes", code=1).stderr
    done = a.json("follow", httpd.url.replace("//", f"//me:{httpd.password}@"), "--yes")
    assert in_library(a) == ["one", "two"] and "credentials" in codes(done["notes"])
    assert httpd.password not in json.dumps(done) + a.git("log", "-p", "main")
    assert not [path for path in a.data.rglob("*") if path.is_file() and httpd.password.encode() in path.read_bytes()]
    httpd.give_password(a)
    httpd.handshakes.clear()
    assert a.json("update", "--check")["updates"] == []
    assert len(httpd.handshakes) == 1


def test_only_takes_what_is_named_and_more_can_be_added(a, team):
    team.add("three").commit()
    assert "did you mean three" in a.run("follow", team.url, "--only", "thre", "--yes", code=1).stderr
    a.call("follow", team.url, "--only", "one", "--yes")
    team.add("four").commit()
    assert a.json("update", "--yes")["updates"] == []
    a.call("follow", team.url, "--only", "t*", "--yes")
    assert in_library(a) == ["one", "three", "two"]
    a.call("follow", team.url, "--only", "*", "--yes")
    assert in_library(a) == ["four", "one", "three", "two"]


def test_a_deleted_skill_stays_away_until_it_is_named(member, team):
    shutil.rmtree(member.home / LIBRARY / "two")
    team.replace("two", "another", "a different").commit()
    member.call("update", "--yes")
    assert forms(member, "two") == {}
    member.call("follow", team.url, "--only", "two", "--yes")
    assert "a different" in member.read(".claude/skills/two/SKILL.md")


LAYOUTS = {
    "the whole repository": ({"": "solo"}, {"solo": ""}),
    "beside a template": ({"skills/a": "a", "template": "template-skill"}, {"a": "skills/a"}),
    "categories": ({"skills/testing/a": "a", "skills/build/b": "b"}, {"a": "skills/testing/a", "b": "skills/build/b"}),
    "hidden tiers": (
        {"skills/.curated/a": "a", "skills/.system/b": "b"},
        {"a": "skills/.curated/a", "b": "skills/.system/b"},
    ),
    "plugins": ({"plugins/p/skills/a": "a", "plugins/p/tests/fixtures/b": "b"}, {"a": "plugins/p/skills/a"}),
    "once for each agent": (
        {f".{each}/skills/a": "a" for each in ("cursor", "claude", "agents")},
        {"a": ".agents/skills/a"},
    ),
    "plain and for an agent": ({".claude/skills/a": "a", "source/skills/a": "a"}, {"a": "source/skills/a"}),
    "a root and others": ({"": "top", "a": "a", "more/deep/b": "b"}, {"top": "", "a": "a", "b": "more/deep/b"}),
    "a skill in a skill": ({"skills/a": "a", "skills/a/inner": "b"}, {"a": "skills/a"}),
    "another name": (
        {"skills/folder": "My Skill!", "skills/x": "代码审查"},
        {"my-skill": "skills/folder", "代码审查": "skills/x"},
    ),
    "dependencies": ({"skills/a": "a", "node_modules/x/skills/b": "b", "dist/skills/c": "c"}, {"a": "skills/a"}),
}


@pytest.mark.parametrize(("folders", "expected"), LAYOUTS.values(), ids=LAYOUTS)
def test_each_layout_is_found(a, tmp_path, folders, expected):
    team = Team(tmp_path / "team")
    for folder, name in folders.items():
        team.write(f"{folder or '.'}/SKILL.md", skill(name, f"From /{folder}.\n"))
    team.commit()
    a.call("follow", team.url, "--yes")
    assert {name: text_of(a, name).split("From /")[1][:-2] for name in in_library(a)} == expected
    assert "top" not in expected or list(files_in(a.home / LIBRARY / "top")) == ["SKILL.md"]


def test_manifests_internal_skills_and_borrowed_ones(a, tmp_path):
    team = (
        Team(tmp_path / "team")
        .add("built", folder="dist/plugin/skills/built")
        .add("lent", folder=".agents/skills/lent")
    )
    plugins = [
        {"name": "p", "source": "./plugin"},
        {"name": "far", "source": {"source": "url", "url": "https://example.invalid/far"}},
    ]
    team.write(
        ".claude-plugin/marketplace.json",
        "\ufeff" + json.dumps({"metadata": {"pluginRoot": "./dist"}, "plugins": plugins}),
    )
    team.write("skills-lock.json", json.dumps({"version": 1, "skills": {"lent": {}}}))
    team.write(
        "skills/secret/SKILL.md", "---\nname: secret\ndescription: Use it\nmetadata:\n  internal: true\n---\nText.\n"
    ).commit()
    far, hidden = (note["message"] for note in a.json("follow", team.url, "--yes")["notes"])
    assert in_library(a) == ["built"] and "example.invalid/far" in far and hidden.endswith("lent, secret")
    a.call("follow", team.url, "--only", "secret", "--yes")
    assert in_library(a) == ["built", "secret"]
    assert a.json("update", "--check")["updates"] == []


def test_a_copy_that_is_the_same_is_adopted_and_outlives_unfollow(a, team):
    shutil.copytree(team.path / "skills/one", a.skills / "one")
    assert changes(a.json("follow", team.url, "--yes")) == {"one": "adopted", "two": "added"}
    assert forms(a, "one") == {"library": "folder", "claude": "link"}
    assert changes(a.json("unfollow", "team", "--yes")) == {"one": "kept", "two": "removed"}
    assert STEPS in a.read(".claude/skills/one/SKILL.md")


def test_unfollow_removes_only_what_was_not_edited(two, team):
    a, b = two
    a.write(f"{LIBRARY}/one/mine.md", "Mine.\n")
    assert changes(a.json("unfollow", "team", code=1)) == {"one": "kept", "two": "removed"}
    assert in_library(a) == ["one", "two"]
    a.call("unfollow", "team", "--yes")
    settle(a, b)
    for machine in two:
        assert in_library(machine) == ["one"] and not os.path.lexists(machine.skills / "two")
        assert (
            machine.json("follow")["sources"] == [] and machine.json("skills")["skills"][0]["source"] == "agents/skills"
        )
    b.call("rollback", f"~/{LIBRARY}/two")
    assert forms(b, "two")["claude"] == "link" and b.json("follow")["sources"][0]["skills"] == ["two"]


def test_unfollow_with_keep_leaves_them_all(member):
    before = files_in(member.home / LIBRARY)
    member.call("unfollow", "team", "--keep", "--yes")
    assert files_in(member.home / LIBRARY) == before and forms(member, "one")["claude"] == "link"
    assert "you follow" not in member.run("update", "team", code=1).stderr


def test_unfollow_of_many_is_not_braked_on_another_machine(two, team):
    a, b = two
    for number in range(12):
        team.add(f"more-{number}", f"Number {number}.\n")
    team.commit()
    a.call("update", "--yes")
    settle(a, b)
    a.call("unfollow", "team", "--yes")
    settle(a, b)
    assert in_library(b) == [] and list(b.skills.iterdir()) == []


def test_a_source_that_has_moved_keeps_its_name_and_another_cannot_take_it(member, team, tmp_path):
    edit(member, "one", "First", "My first")
    other = Team(tmp_path / "other").add("one")
    other.commit()
    assert "another repository" in member.run("follow", other.url, "--name", "team", "--yes", code=1).stderr
    git("clone", "-q", team.path, moved := tmp_path / "moved")
    member.call("follow", moved, "--name", "team", "--yes")
    assert member.json("follow")["sources"][0]["url"] == str(moved) and "My first" in text_of(member, "one")


def test_two_repositories_of_one_name_get_two_names(member, tmp_path):
    other = Team(tmp_path / "others/team").add("three")
    other.commit()
    member.call("follow", other.url, "--yes")
    assert [each["name"] for each in member.json("follow")["sources"]] == ["others-team", "team"]


def test_a_purge_can_drop_a_source_with_its_skills(two, tmp_path):
    a, _ = two
    a.call("unfollow", "team", "--yes")
    git("init", "-q", "--bare", new := tmp_path / "new.git")
    a.call(
        "move",
        new,
        "--without",
        "agents/skills/one",
        "--without",
        "agents/skills/two",
        "--without",
        ".syncd/sources/team",
        "--yes",
        code=None,
    )
    assert "First step" not in git("--git-dir", new, "log", "-p", "main")


@pytest.mark.parametrize("litter", ["scripts/__pycache__/a.pyc", ".DS_Store"])
def test_litter_that_an_unfollow_left_is_in_nobodys_way(member, team, litter):
    member.write(f"{LIBRARY}/one/{litter}", "x")
    member.call("unfollow", "team", "--yes")
    member.call("follow", team.url, "--yes")
    assert member.read(".claude/skills/one/notes.md") == "A note.\n"


def test_a_file_that_the_user_ignores_is_named(a, team):
    a.write(f"{LIBRARY}/.syncdignore", "*.csv\n")
    team.write("skills/one/table.csv", "a,b\n").commit()
    notes = a.json("follow", team.url, "--yes")["notes"]
    assert [each["path"] for each in notes if each["code"] == "ignored"] == ["agents/skills/one/table.csv"]


def test_to_withdraw_trust_by_another_spelling_of_the_address_takes_no_update(a, team):
    address = "https://github.com/acme/team"
    a.write(".gitconfig", f'[url "{team.path.as_posix()}"]\ninsteadOf = {address}.git\ninsteadOf = {address}\n')
    a.call("follow", address, "--trust", "--yes")
    team.write("skills/one/run.sh", "echo\n").commit()
    a.call("follow", "acme/team", "--no-trust", "--yes")
    assert a.read(f"{LIBRARY}/one/run.sh") is None and not a.json("follow")["sources"][0]["trust"]
