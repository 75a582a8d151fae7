import shutil

import pytest

from tests.library.helpers import forms, settle
from tests.sources.team import LIBRARY, STEPS, changes, conflicts, edit, flags, in_library, text_of
from tests.support import codes, fake_token, files_in, git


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


def test_a_return_to_before_the_following_leaves_no_pin_that_the_files_belie(a, team):
    shutil.copytree(team.path / "skills/one", a.home / LIBRARY / "one")
    a.call("backup", code=None)
    then = a.git("rev-parse", "main")
    a.call("follow", team.url, "--yes")
    team.replace("one", "First", "Their").commit()
    a.call("update", "--yes")
    a.call("rollback", "one", "--at", then)
    assert "First" in text_of(a, "one") and a.json("follow")["sources"][0]["skills"] == ["two"]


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


def test_a_file_that_was_once_deleted_is_updated_like_any(member, team):
    (member.home / LIBRARY / "one/notes.md").unlink()
    member.call("backup", code=None)
    member.write(f"{LIBRARY}/one/notes.md", "A note.\nMine.\n")
    team.remove("skills/one/notes.md").write("skills/one/guide.md", "A note.\n").commit()
    member.call("update", "--yes")
    assert text_of(member, "one", "guide.md") == "A note.\nMine.\n"


def test_a_revert_to_what_the_user_once_went_back_to_is_not_passed_over(member, team):
    for old, new in (("Second", "Tried"), ("Tried", "Second")):
        edit(member, "one", old, new)
        member.call("backup", code=None)
    team.replace("one", "First", "New").replace("one", "Fourth", "Bad").commit()
    member.call("update", "--yes")
    edit(member, "one", "New", "My new")
    team.add("one").commit()
    member.call("update", "--yes")
    assert conflicts(member) == ["one/SKILL.md"]


def test_an_edit_is_not_moved_to_where_the_user_ignores_it(member, team):
    member.write(f"{LIBRARY}/.syncdignore", "drafts/\n")
    member.append(f"{LIBRARY}/one/notes.md", "Mine.\n")
    team.remove("skills/one/notes.md").write("skills/one/drafts/notes.md", "A note.\n").commit()
    assert codes(member.json("update", "--yes", code=3)["problems"]) == ["ignored"]
    assert text_of(member, "one", "notes.md") == "A note.\nMine.\n"
    member.write(f"{LIBRARY}/.syncdignore", "")
    member.call("update", "--yes")
    assert text_of(member, "one", "drafts/notes.md") == "A note.\nMine.\n"


def test_rollbacks_go_back_past_an_edit_that_the_source_took(member, team):
    team.add("three").commit()
    member.call("update", "--yes")
    edit(member, "three", "First", "Mine")
    team.replace("three", "First", "Mine").commit()
    member.call("update", "--yes")
    for _ in range(3):
        member.call("rollback", "three")
    assert in_library(member) == ["one", "two"]
