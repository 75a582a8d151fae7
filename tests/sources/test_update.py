import shutil

import pytest

from tests.library.helpers import forms, settle
from tests.sources.team import LIBRARY, STEPS, changes, edit, flags, in_library, text_of
from tests.support import codes, fake_token, files_in, git, skill


def conflicts(machine):
    return [each["path"].removeprefix("agents/skills/") for each in machine.json("conflicts")]


def test_it_keeps_local_edits_and_is_one_commit(member, team):
    edit(member, "one", "First step.", "My first step.")
    member.write(f"{LIBRARY}/one/mine.md", "Mine.\n")
    member.call("backup", code=None)
    before = member.git("rev-parse", "main")
    team.replace("one", "Fourth", "Their fourth").remove("skills/one/notes.md").add("three").commit()
    assert changes(member.json("update", "--yes")) == {"one": "changed", "three": "added"}
    assert text_of(member, "one").endswith(STEPS.replace("First", "My first").replace("Fourth", "Their fourth"))
    assert sorted(files_in(member.home / LIBRARY / "one")) == ["SKILL.md", "mine.md"]
    assert member.git("rev-parse", "main^") == before and forms(member, "three")["claude"] == "link"
    assert "up to date" in member.run("update").stdout


def test_a_check_changes_nothing_and_its_command_applies_what_it_showed(member, team):
    team.replace("one", "First", "Reviewed").commit()
    command = member.run("update", "--check").stdout.split("`")[-2].split()[1:]
    team.write("skills/one/run.sh", "echo not reviewed\n").commit()
    assert "First" in text_of(member, "one")
    member.call(*command, "--yes")
    assert "Reviewed" in text_of(member, "one") and text_of(member, "one", "run.sh") is None


def test_a_commit_that_was_reviewed_on_another_machine_can_be_named(two, team):
    reviewed = team.replace("one", "First", "Reviewed").commit()
    team.replace("one", "Second", "Later").commit()
    two[1].call("update", "team", "--commit", reviewed[:10], "--yes")
    assert "Reviewed" in text_of(two[1], "one") and "Later" not in text_of(two[1], "one")


def test_a_push_while_a_person_reads_the_review_is_not_applied(member, team, monkeypatch):
    def answer(*_):
        team.write("skills/one/run.sh", "echo not reviewed\n").commit()
        edit(member, "one", "Fourth", "Meanwhile")
        return True

    team.replace("one", "First", "Reviewed").commit()
    monkeypatch.setattr("syncd.cli.sources.confirm", answer)
    member.call("update")
    assert "Reviewed" in text_of(member, "one") and "Meanwhile" in text_of(member, "one")
    assert text_of(member, "one", "run.sh") is None


def test_a_clash_is_a_conflict_in_which_the_users_version_stays(member, team):
    edit(member, "one", "First", "My")
    team.replace("one", "First", "Their").replace("one", "A note", "The note", "notes.md").commit()
    assert "conflict" in codes(member.json("update", "--yes")["notes"])
    assert "My step" in text_of(member, "one") and text_of(member, "one", "notes.md") == "The note.\n"
    member.call("resolve", "one", "--other")
    assert "Their step" in text_of(member, "one")


def test_a_file_that_the_user_deleted_does_not_return_and_one_that_they_edited_does_not_go(member, team):
    team.write("skills/one/run.sh", "echo one\n").commit()
    member.call("update", "--yes")
    (member.home / LIBRARY / "one/run.sh").unlink()
    edit(member, "one", "A note", "My note", "notes.md")
    team.write("skills/one/run.sh", "echo two\n").remove("skills/one/notes.md").commit()
    member.call("update", "--yes")
    assert text_of(member, "one", "run.sh") is None and text_of(member, "one", "notes.md") == "My note.\n"
    assert conflicts(member) == ["one/run.sh"]
    member.call("resolve", "run.sh", "--other")
    assert text_of(member, "one", "run.sh") == "echo two\n"


def test_an_edit_follows_a_file_that_the_source_renames(member, team):
    edit(member, "one", "A note", "My note", "notes.md")
    team.remove("skills/one/notes.md").write("skills/one/references/notes.md", "A note.\n").commit()
    member.call("update", "--yes")
    assert text_of(member, "one", "references/notes.md") == "My note.\n" and text_of(member, "one", "notes.md") is None


@pytest.mark.parametrize("how", ["folder and name", "name alone"])
def test_a_renamed_skill_takes_its_edits_links_and_conflicts_along(member, team, how):
    edit(member, "one", "First", "My first")
    edit(member, "one", "A note", "My note", "notes.md")
    team.replace("one", "A note", "Their note", "notes.md").commit()
    member.call("update", "--yes")
    (team.rename("one", "uno") if how != "name alone" else team.replace("one", "name: one", "name: uno")).commit()
    (update,) = member.json("update", "--yes")["updates"]
    assert (update["skill"], update["change"], update["renamed_from"]) == ("uno", "renamed", "one")
    assert "My first" in text_of(member, "uno") and "name: uno" in text_of(member, "uno")
    assert forms(member, "one") == {} and forms(member, "uno") == {"library": "folder", "claude": "link"}
    assert conflicts(member) == ["uno/notes.md"]


def test_what_a_renamed_skill_ignores_is_not_saved_by_the_rename(member, team):
    member.write(f"{LIBRARY}/one/.syncdignore", "private.txt\n")
    member.write(f"{LIBRARY}/one/private.txt", "Only here.\n")
    team.rename("one", "uno").commit()
    member.call("update", "--yes", code=None)
    member.call("backup", code=None)
    assert [path.read_text() for path in (member.home / LIBRARY).rglob("private.txt")] == ["Only here.\n"]
    assert "Only here" not in member.git("log", "-p", "main")


def test_a_skill_that_only_moves_in_its_source_is_no_update(member, team):
    (team.path / "skills/category").mkdir()
    team.git("mv", "skills/one", "skills/category/one")
    team.commit()
    assert member.json("update", "--check")["updates"] == []


def test_a_removed_skill_goes_unless_it_was_edited(member, team):
    edit(member, "one", "First", "My first")
    team.remove("skills").add("three", "Nothing like the rest.\n").commit()
    assert changes(member.json("update", "--yes")) == {"one": "kept", "two": "removed", "three": "added"}
    assert "My first" in text_of(member, "one") and text_of(member, "one", "notes.md") and forms(member, "two") == {}
    assert member.json("follow")["sources"][0]["skills"] == ["three"]


@pytest.mark.parametrize(
    "held", [lambda: f"key {fake_token()}\n---\n", lambda: "no frontmatter\n"], ids=["secret", "broken"]
)
@pytest.mark.parametrize("removes", [False, True])
def test_an_edit_that_is_held_is_never_overwritten(member, team, held, removes):
    member.write(f"{LIBRARY}/one/SKILL.md", mine := held() + STEPS)
    (team.remove("skills/one") if removes else team.replace("one", "Fourth", "Their")).replace(
        "two", "Quite", "Not"
    ).commit()
    member.call("update", "--yes", code=3)
    assert text_of(member, "one") == mine and text_of(member, "one", "notes.md") and "Not" in text_of(member, "two")
    if not removes:
        member.write(
            f"{LIBRARY}/one/SKILL.md", (team.path / "skills/one/SKILL.md").read_text().replace("Their", "Fourth")
        )
        assert changes(member.json("update", "--yes")) == {"one": "changed"}


def test_a_commit_that_touches_no_skill_asks_nothing(member, team):
    team.write("README.md", "More.\n").commit()
    before = member.git("rev-parse", "main")
    assert "up to date" in member.run("update").stdout and member.git("rev-parse", "main") == before


def test_one_approval_serves_all_machines(two, team):
    a, b = two
    edit(b, "one", "First", "B's first")
    team.replace("one", "Fourth", "Their fourth").commit()
    b.call("update", "--check")
    assert "update-waits" in codes(b.json("status", code=None)["notes"])
    a.call("update", "--yes")
    settle(a, b)
    assert "B's first" in text_of(a, "one") and "Their fourth" in text_of(b, "one")
    assert "update-waits" not in codes(b.json("status")["notes"]) and b.json("update", "--check")["updates"] == []


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("same", [True, False], ids=["the same update", "two updates"])
def test_two_machines_that_both_update_converge_with_no_conflict(two, team, same, first):
    a, b = two
    team.replace("one", "Second", "Version 2").write("skills/one/new.md", "a\n\nb\n").rename("two", "dos").add(
        "three"
    ).commit()
    a.call("update", "--yes")
    edit(a, "one", "a\n", "mine\n", "new.md")
    edit(a, "three", "First", "My first")
    edit(a, "dos", "With other", "With my")
    if not same:
        team.replace("one", "Version 2", "Version 3").rename("dos", "zwei").commit()
    b.call("update", "--yes")
    edit(b, "one", "Fourth", "B's fourth")
    settle(two[first], two[1 - first])
    name = "dos" if same else "zwei"
    for machine in two:
        assert conflicts(machine) == [] and in_library(machine) == sorted(["one", "three", name])
        assert text_of(machine, "one").endswith(
            STEPS.replace("Second", f"Version {3 - same}").replace("Fourth", "B's fourth")
        )
        assert text_of(machine, "one", "new.md") == "mine\n\nb\n" and "My first" in text_of(machine, "three")
        assert "With my" in machine.read(f".claude/skills/{name}/SKILL.md")
        assert sorted(path.name for path in machine.skills.iterdir()) == in_library(machine)


def test_a_clash_that_two_machines_meet_is_one_conflict(two, team):
    a, b = two
    edit(a, "one", "First", "My")
    settle(a, b)
    team.replace("one", "First", "Their").commit()
    for machine in two:
        machine.call("update", "--yes")
    settle(a, b)
    assert conflicts(b) == ["one/SKILL.md"] and "My step" in text_of(b, "one")


def test_two_machines_that_follow_apart_have_all_that_either_chose(a, b, remote, team):
    a.write(".claude/CLAUDE.md", "- A rule\n")
    a.call("init", remote)
    b.call("restore", remote, "--yes")
    a.call("follow", team.url, "--only", "one", "--trust", "--yes")
    b.call("follow", team.url, "--only", "one", "--only", "two", "--yes")
    edit(a, "one", "First", "My first")
    settle(a, b)
    (source,) = b.json("follow")["sources"]
    assert (source["skills"], source["trust"], conflicts(b)) == (["one", "two"], False, [])
    assert "My first" in text_of(b, "one")


def test_an_unfollow_that_meets_an_update_ends_the_following_and_loses_no_edit(two, team):
    a, b = two
    edit(b, "one", "First", "My first")
    team.replace("one", "Fourth", "Their").commit()
    b.call("update", "--yes")
    a.call("unfollow", "team", "--yes")
    settle(a, b)
    assert a.json("follow")["sources"] == [] and "My first" in text_of(a, "one") and text_of(a, "one", "notes.md")
    assert ".syncd/sources" not in a.git("ls-tree", "-r", "main")


def test_rollback_undoes_it_for_one_skill_and_the_update_waits_again(member, team):
    edit(member, "one", "First", "My first")
    before = files_in(member.home / LIBRARY / "one")
    team.replace("one", "Fourth", "Their").write("skills/one/run.sh", "echo\n").replace("two", "Quite", "Not").commit()
    member.call("update", "--yes")
    after = files_in(member.home / LIBRARY)
    member.call("rollback", "one")
    assert files_in(member.home / LIBRARY / "one") == before and "Not" in text_of(member, "two")
    assert ("one/run.sh", "script") in flags(waiting := member.json("update", "--check"))
    assert changes(waiting) == {"one": "changed"}
    member.call("update", "--yes")
    assert files_in(member.home / LIBRARY) == after


def test_rollback_of_the_library_undoes_all_of_it_on_every_machine(two, team):
    a, b = two
    edit(a, "one", "First", "My")
    before, commit = files_in(a.home / LIBRARY), team.git("rev-parse", "HEAD")
    team.replace("one", "First", "Their").rename("one", "uno").remove("skills/two").add(
        "three", "Unlike any.\n"
    ).commit()
    a.call("update", "--yes")
    settle(a, b)
    b.call("rollback", f"~/{LIBRARY}")
    settle(b, a)
    assert files_in(a.home / LIBRARY) == before and conflicts(a) == []
    assert sorted(path.name for path in a.skills.iterdir()) == ["one", "two"]
    assert a.json("follow")["sources"][0]["commit"] == commit
    assert changes(a.json("update", "--check")) == {"uno": "renamed", "two": "removed", "three": "added"}


def test_each_rollback_goes_one_step_further_and_never_undoes_the_following(member, team):
    texts = [text_of(member, "one")]
    for old in ("First", "Fourth"):
        team.replace("one", old, "Their").commit()
        member.call("update", "--yes")
        texts.append(text_of(member, "one"))
    for text in texts[-2::-1]:
        member.call("rollback", "one")
        assert text_of(member, "one") == text
    assert "creation is never undone" in member.run("rollback", "one", code=1).stderr
    assert "nothing to propose" in member.run("propose", "one", "--yes", code=1).stderr


def test_rollback_to_a_time_takes_the_pin_back_too(member, team):
    then = member.git("rev-parse", "main")
    team.replace("one", "First", "Their").commit()
    member.call("update", "--yes")
    member.call("rollback", "one", "--at", then)
    assert "First" in text_of(member, "one") and changes(member.json("update", "--check")) == {"one": "changed"}


def test_a_rename_is_not_undone_onto_a_new_skill_of_the_old_name(member, team):
    team.rename("one", "uno").commit()
    member.call("update", "--yes")
    shutil.copytree(member.home / LIBRARY / "two", member.home / LIBRARY / "one")
    before = files_in(member.home / LIBRARY)
    member.call("rollback", "uno", code=1)
    assert files_in(member.home / LIBRARY) == before


def test_rollback_after_a_clash_undoes_the_update_and_not_the_users_edit(member, team):
    edit(member, "one", "First", "My")
    team.replace("one", "First", "Their").commit()
    member.call("update", "--yes")
    member.call("rollback", "one")
    assert "My step" in text_of(member, "one") and conflicts(member) == []
    assert changes(member.json("update", "--check")) == {"one": "changed"}


def test_rollback_of_a_rename_keeps_an_older_conflict(member, team):
    edit(member, "one", "A note", "My note", "notes.md")
    team.replace("one", "A note", "Their note", "notes.md").commit()
    member.call("update", "--yes")
    team.rename("one", "uno").commit()
    member.call("update", "--yes")
    member.call("rollback", "uno")
    assert conflicts(member) == ["one/notes.md"]


def test_undoing_a_rollback_to_a_time_brings_the_pin_forward_too(member, team):
    then = member.git("rev-parse", "main")
    team.replace("one", "First", "Their").commit()
    member.call("update", "--yes")
    member.call("rollback", "one", "--at", then)
    member.call("rollback", "one")
    assert "Their" in text_of(member, "one") and member.json("update", "--check")["updates"] == []


def test_rollback_of_the_following_leaves_a_skill_that_the_user_had(a, team):
    shutil.copytree(team.path / "skills/one", a.skills / "one")
    a.call("follow", team.url, "--yes")
    a.call("rollback", f"~/{LIBRARY}")
    assert in_library(a) == ["one"] and a.read(".claude/skills/one/notes.md") and a.json("follow")["sources"] == []


@pytest.mark.parametrize("later", ["Fourth", "Their"])
def test_an_open_conflict_has_the_sources_newest_version(member, team, later):
    edit(member, "one", "First", "My")
    for old, new in (("First", "Their"), (later, "Later")):
        team.replace("one", old, new).commit()
        member.call("update", "--yes")
    member.call("resolve", "one", "--other")
    assert text_of(member, "one") == (team.path / "skills/one/SKILL.md").read_text()


@pytest.mark.parametrize("mine", ["file", "folder"])
def test_where_a_file_meets_a_folder_the_users_stays(member, team, mine):
    own, other = ("ref", "ref/a.md") if mine == "file" else ("ref/a.md", "ref")
    member.write(f"{LIBRARY}/one/{own}", "Mine.\n")
    team.write(f"skills/one/{other}", "Theirs.\n").commit()
    member.call("update", "--yes")
    assert text_of(member, "one", own) == "Mine.\n" and conflicts(member) == [f"one/{other}"]


@pytest.mark.parametrize("first", [0, 1])
def test_what_a_later_update_withdraws_goes_on_the_machine_that_took_the_earlier(two, team, first):
    a, b = two
    team.write("skills/one/run.sh", "echo\n").replace("two", "Quite", "Not").commit()
    b.call("update", "--yes")
    team.remove("skills/one/run.sh").remove("skills/two").commit()
    a.call("update", "--yes")
    settle(two[first], two[1 - first])
    assert files_in(b.home / LIBRARY) == files_in(team.path / "skills") and forms(b, "two") == {}


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("synced", [True, False])
def test_a_rollback_stands_against_another_machines_update(two, team, synced, first):
    a, b = two
    team.replace("one", "First", "Their").commit()
    b.call("update", "--yes")
    if synced:
        settle(b, a)
    b.call("rollback", "one")
    team.replace("two", "Quite", "Not").commit()
    a.call("update", "--yes")
    settle(two[first], two[1 - first])
    assert "First" in text_of(a, "one") and "Not" in text_of(b, "two")
    assert changes(a.json("update", "--check")) == {"one": "changed"}
    assert "nothing to propose" in a.run("propose", "one", "--yes", code=1).stderr


@pytest.mark.needs("links")
def test_it_follows_the_library_into_a_folder_that_it_becomes_an_alias_of(member, team):
    for name in in_library(member):
        (member.skills / name).unlink()
        (member.home / LIBRARY / name).rename(member.skills / name)
    (member.home / LIBRARY).rmdir()
    (member.home / LIBRARY).symlink_to(member.skills)
    member.call("backup", code=None)
    member.call("accept", "agents/skills")
    team.replace("one", "First", "Their").commit()
    member.call("update", "--yes")
    assert "Their" in text_of(member, "one")


@pytest.mark.parametrize("first", [0, 1])
def test_a_rollback_that_crosses_an_update_keeps_an_edit_that_the_source_had_taken(two, team, first):
    a, b = two
    edit(a, "one", "First", "Mine")
    settle(a, b)
    team.replace("one", "First", "Mine").write("skills/one/run.sh", "echo\n").commit()
    for machine in two:
        machine.call("update", "--yes")
    b.call("rollback", "one")
    settle(two[first], two[1 - first])
    assert "Mine" in text_of(a, "one") and text_of(a, "one", "run.sh") is None


@pytest.mark.parametrize("first", [0, 1])
def test_what_was_rolled_back_does_not_return_with_a_copy_that_another_machine_kept(two, team, first):
    a, b = two
    edit(a, "one", "First", "Mine")
    team.write("skills/one/bad.sh", "echo\n").commit()
    a.call("update", "--yes")
    settle(a, b)
    b.call("rollback", "one")
    team.remove("skills/one").commit()
    a.call("update", "--yes")
    settle(two[first], two[1 - first])
    assert text_of(a, "one", "bad.sh") is None and "Mine" in text_of(b, "one")


def test_a_return_to_before_the_following_leaves_no_pin_that_the_files_belie(a, team):
    shutil.copytree(team.path / "skills/one", a.home / LIBRARY / "one")
    a.call("backup", code=None)
    then = a.git("rev-parse", "main")
    a.call("follow", team.url, "--yes")
    team.replace("one", "First", "Their").commit()
    a.call("update", "--yes")
    a.call("rollback", "one", "--at", then)
    assert "First" in text_of(a, "one") and a.json("follow")["sources"][0]["skills"] == ["two"]


def test_a_skill_that_two_machines_follow_under_two_names_outlives_one_unfollow(a, b, remote, team):
    a.write(".claude/CLAUDE.md", "- A rule\n")
    a.call("init", remote)
    b.call("restore", remote, "--yes")
    a.call("follow", team.url, "--yes")
    b.call("follow", team.url, "--name", "other", "--yes")
    settle(a, b)
    a.call("unfollow", "other", "--yes")
    team.replace("one", "First", "Their").commit()
    assert changes(a.json("update", "--yes")) == {"one": "changed"}


@pytest.mark.parametrize("first", [0, 1])
def test_an_edit_that_clashes_with_another_machines_update_stays_current_whoever_merges(two, team, first):
    a, b = two
    edit(b, "one", "First", "My")
    team.replace("one", "First", "Their").commit()
    a.call("update", "--yes")
    settle(two[first], two[1 - first])
    assert "My step" in text_of(a, "one") and conflicts(a) == ["one/SKILL.md"]


@pytest.mark.parametrize("first", [0, 1])
def test_a_conflict_that_was_settled_does_not_return_with_another_machines_edit(two, team, first):
    a, b = two
    edit(a, "one", "First", "My")
    settle(a, b)
    team.replace("one", "First", "Their").commit()
    a.call("update", "--yes")
    a.call("resolve", "one", "--other")
    edit(b, "one", "Fourth", "B's")
    settle(two[first], two[1 - first])
    assert text_of(a, "one").endswith(STEPS.replace("First", "Their").replace("Fourth", "B's")) and conflicts(a) == []


@pytest.mark.parametrize("first", [0, 1])
def test_a_second_rollback_stands_too(two, team, first):
    a, b = two
    for old in ("First", "Fourth"):
        team.replace("one", old, "Bad").write("skills/two/more.md", old).commit()
        a.call("update", "--yes")
    a.call("rollback", "one")
    settle(a, b)
    a.call("rollback", "one")
    b.call("rollback", "two")
    settle(two[first], two[1 - first])
    assert text_of(a, "one").endswith(STEPS)


@pytest.mark.parametrize("first", [0, 1])
def test_a_rename_onto_another_machines_own_skill_waits(two, team, first):
    a, b = two
    b.write(f"{LIBRARY}/uno/SKILL.md", skill("uno", "Wholly my own.\n"))
    team.replace("two", "Quite", "Not").commit()
    b.call("update", "--yes")
    team.rename("one", "uno").commit()
    a.call("update", "--yes")
    settle(two[first], two[1 - first])
    assert "Wholly" in text_of(a, "uno") and a.json("follow")["sources"][0]["skills"] == ["one", "two"]


def test_after_a_rejoin_of_a_history_that_was_reset_the_update_waits_again(two, team, remote):
    a, before = two[0], two[0].git("rev-parse", "main")
    team.remove("skills/one/notes.md").replace("one", "First", "Their").commit()
    a.call("update", "--yes")
    a.call("sync")
    git("--git-dir", remote, "update-ref", "refs/heads/main", before)
    assert "run `syncd update`" in a.run("sync", "--rejoin", "--yes").stdout
    a.call("update", "--yes")
    assert files_in(a.home / LIBRARY) == files_in(team.path / "skills")


def test_a_rejoin_keeps_the_pin_of_an_update_that_was_never_pushed(two, team, remote):
    a = two[0]
    team.write("skills/one/bad.sh", "echo\n").commit()
    a.call("update", "--yes")
    rewritten = git("--git-dir", remote, "commit-tree", "-m", "Start anew", "main^{tree}")
    git("--git-dir", remote, "update-ref", "refs/heads/main", rewritten)
    a.call("sync", "--rejoin", "--yes")
    (a.home / LIBRARY / "one/bad.sh").unlink()
    team.replace("two", "Quite", "Not").commit()
    a.call("update", "--yes")
    assert text_of(a, "one", "bad.sh") is None


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("later", ["First", "Better"])
def test_a_change_to_an_edit_that_the_source_took_stands_against_another_machines_update(two, team, later, first):
    a, b = two
    edit(b, "one", "First", "My")
    settle(b, a)
    team.replace("one", "First", "My").replace("one", "Fourth", "Their").commit()
    a.call("update", "--yes")
    edit(b, "one", "My", later)
    settle(two[first], two[1 - first])
    assert text_of(a, "one").endswith(STEPS.replace("First", later).replace("Fourth", "Their")) and conflicts(a) == []


@pytest.mark.parametrize("first", [0, 1])
def test_a_skill_that_is_switched_off_meanwhile_gets_another_machines_update(two, team, first):
    a, b = two
    team.replace("one", "A note", "The note", "notes.md").commit()
    a.call("update", "--yes")
    off = (on := b.home / LIBRARY / "one/SKILL.md").rename(on.with_suffix(".off"))
    for machine in (two[first], two[1 - first]) * 2:
        machine.call("sync", code=None)
    off.rename(on)
    settle(b, a)
    assert files_in(a.home / LIBRARY) == files_in(team.path / "skills")


@pytest.mark.parametrize("first", [0, 1])
def test_a_deletion_that_an_edit_beats_settles_no_conflict(two, team, first):
    a, b = two
    edit(a, "one", "First", "My")
    settle(a, b)
    team.replace("one", "First", "Their").commit()
    a.call("update", "--yes")
    edit(a, "one", "A note", "My note", "notes.md")
    shutil.rmtree(b.home / LIBRARY / "one")
    for machine in (two[first], two[1 - first]) * 2:
        machine.call("sync", code=None)
    assert conflicts(a) == ["one/SKILL.md"]


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("also", ["an earlier update", "a clash"])
def test_a_withdrawn_edit_that_the_source_took_stays_withdrawn_beside(two, team, also, first):
    a, b = two
    edit(b, "one", "First", "My")
    if also == "a clash":
        edit(b, "one", "A note", "My note", "notes.md")
    settle(b, a)
    team.replace("one", "A note", "Their note", "notes.md").commit()
    if also == "an earlier update":
        b.call("update", "--yes")
    team.replace("one", "First", "My").replace("one", "Fourth", "Their").commit()
    a.call("update", "--yes")
    edit(b, "one", "My", "First")
    settle(two[first], two[1 - first])
    assert text_of(a, "one").endswith(STEPS.replace("Fourth", "Their"))


@pytest.mark.parametrize("first", [0, 1])
def test_what_clashes_under_another_path_outlives_another_machines_edit(two, team, first):
    a, b = two
    team.write("skills/one/notes.md", STEPS).commit()
    a.call("update", "--yes")
    a.write(f"{LIBRARY}/one/notes.md", mine := STEPS.replace("First", "My"))
    a.write(f"{LIBRARY}/one/ref", "Mine.\n")
    settle(a, b)
    team.remove("skills/one/notes.md").write("skills/one/guide.md", STEPS.replace("First", "Their"))
    team.write("skills/one/ref/a.md", "Theirs.\n").commit()
    a.call("update", "--yes")
    edit(b, "one", "Fourth", "B's")
    settle(two[first], two[1 - first])
    assert (text_of(b, "one", "guide.md"), text_of(b, "one", "ref")) == (mine, "Mine.\n")
    assert conflicts(b) == ["one/guide.md", "one/ref/a.md"]


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("how", ["rollback", "typed"])
def test_an_edit_that_was_put_back_outlives_another_machines_update(two, team, how, first):
    a, b = two
    edit(a, "one", "First", "Mine")
    settle(a, b)
    team.replace("one", "First", "Mine").commit()
    team.replace("one", "Mine", "Bad").commit()
    for machine in two:
        machine.call("update", "--yes")
    a.call("rollback", "one") if how == "rollback" else edit(a, "one", "Bad", "Mine")
    settle(two[first], two[1 - first])
    assert "Mine" in text_of(b, "one")


@pytest.mark.parametrize("first", [0, 1])
def test_an_edit_that_a_rollback_keeps_outlives_the_sources_withdrawal_on_another_machine(two, team, first):
    a, b = two
    edit(a, "one", "First", "Mine")
    settle(a, b)
    team.replace("one", "First", "Mine").commit()
    for machine in two:
        machine.call("update", "--yes")
    team.replace("one", "Mine", "First").replace("one", "Fourth", "Their").commit()
    b.call("update", "--yes")
    a.call("rollback", "one")
    settle(two[first], two[1 - first])
    assert "Mine" in text_of(b, "one")


def test_an_update_renews_no_conflict_that_holds_the_users_text(two, team):
    a, b = two
    team.write("skills/one/notes.md", STEPS).commit()
    a.call("update", "--yes")
    edit(a, "one", "First", "Mine", "notes.md")
    settle(a, b)
    team.remove("skills/one/notes.md").write("skills/one/guide.md", STEPS).commit()
    b.write(f"{LIBRARY}/one/guide.md", "Another.\n")
    a.call("update", "--yes")
    settle(a, b)
    team.replace("one", "Fourth", "Their", "guide.md").commit()
    a.call("update", "--yes")
    assert "+Mine" in a.run("conflicts", code=None).stdout
