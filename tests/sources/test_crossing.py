"""Two machines change a followed skill before they sync."""

import shutil
import time

import pytest

from tests.library.helpers import forms, settle
from tests.sources.team import LIBRARY, STEPS, changes, conflicts, edit, in_library, text_of
from tests.support import InProcess, files_in, skill


@pytest.fixture(params=[1, -1], ids=["b merges", "a merges"])
def order(request, two):
    return two[:: request.param]


def update(*machines):
    for machine in machines:
        machine.call("update", "--yes")


def sync(*machines):
    """With any verdict, since a removal may be held."""
    for machine in machines:
        machine.call("sync", code=None)


def held(machine):
    """The text of the library and of its open conflicts."""
    texts = [path.read_text() for path in (machine.home / LIBRARY).rglob("*.md")]
    return "".join(texts) + machine.git("grep", "-h", "", "main", "--", ".syncd/aside/*/version", check=False)


@pytest.mark.parametrize("same", [True, False], ids=["the same update", "two updates"])
def test_two_machines_that_both_update_converge_with_no_conflict(two, team, same, order):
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
    settle(*order)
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
    update(*two)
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


def test_what_a_later_update_withdraws_goes_on_the_machine_that_took_the_earlier(two, team, order):
    a, b = two
    team.write("skills/one/run.sh", "echo\n").replace("two", "Quite", "Not").commit()
    b.call("update", "--yes")
    team.remove("skills/one/run.sh").remove("skills/two").commit()
    a.call("update", "--yes")
    settle(*order)
    assert files_in(b.home / LIBRARY) == files_in(team.path / "skills") and forms(b, "two") == {}


@pytest.mark.parametrize("synced", [True, False])
def test_a_rollback_stands_against_another_machines_update(two, team, synced, order):
    a, b = two
    team.replace("one", "First", "Their").commit()
    b.call("update", "--yes")
    if synced:
        settle(b, a)
    b.call("rollback", "one")
    team.replace("two", "Quite", "Not").commit()
    a.call("update", "--yes")
    settle(*order)
    assert "First" in text_of(a, "one") and "Not" in text_of(b, "two")
    assert changes(a.json("update", "--check")) == {"one": "changed"}
    assert "nothing to propose" in a.run("propose", "one", "--yes", code=1).stderr


def test_a_rollback_that_crosses_an_update_keeps_an_edit_that_the_source_had_taken(two, team, order):
    a, b = two
    edit(a, "one", "First", "Mine")
    settle(a, b)
    team.replace("one", "First", "Mine").write("skills/one/run.sh", "echo\n").commit()
    update(*two)
    b.call("rollback", "one")
    settle(*order)
    assert "Mine" in text_of(a, "one") and text_of(a, "one", "run.sh") is None and conflicts(a) == []


def test_what_was_rolled_back_does_not_return_with_a_copy_that_another_machine_kept(two, team, order):
    a, b = two
    edit(a, "one", "First", "Mine")
    team.write("skills/one/bad.sh", "echo\n").commit()
    a.call("update", "--yes")
    settle(a, b)
    b.call("rollback", "one")
    team.remove("skills/one").commit()
    a.call("update", "--yes")
    settle(*order)
    assert text_of(a, "one", "bad.sh") is None and "Mine" in text_of(b, "one")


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


def test_an_edit_that_clashes_with_another_machines_update_stays_current_whoever_merges(two, team, order):
    a, b = two
    edit(b, "one", "First", "My")
    team.replace("one", "First", "Their").commit()
    a.call("update", "--yes")
    settle(*order)
    assert "My step" in text_of(a, "one") and conflicts(a) == ["one/SKILL.md"]


def test_a_conflict_that_was_settled_does_not_return_with_another_machines_edit(two, team, order):
    a, b = two
    edit(a, "one", "First", "My")
    settle(a, b)
    team.replace("one", "First", "Their").commit()
    a.call("update", "--yes")
    a.call("resolve", "one", "--other")
    edit(b, "one", "Fourth", "B's")
    settle(*order)
    assert text_of(a, "one").endswith(STEPS.replace("First", "Their").replace("Fourth", "B's")) and conflicts(a) == []


def test_a_second_rollback_stands_too(two, team, order):
    a, b = two
    for old in ("First", "Fourth"):
        team.replace("one", old, "Bad").write("skills/two/more.md", old).commit()
        a.call("update", "--yes")
    a.call("rollback", "one")
    settle(a, b)
    a.call("rollback", "one")
    b.call("rollback", "two")
    settle(*order)
    assert text_of(a, "one").endswith(STEPS)


def test_a_rename_onto_another_machines_own_skill_waits(two, team, order):
    a, b = two
    b.write(f"{LIBRARY}/uno/SKILL.md", skill("uno", "Wholly my own.\n"))
    team.replace("two", "Quite", "Not").commit()
    b.call("update", "--yes")
    team.rename("one", "uno").commit()
    a.call("update", "--yes")
    settle(*order)
    assert "Wholly" in text_of(a, "uno") and a.json("follow")["sources"][0]["skills"] == ["one", "two"]


@pytest.mark.parametrize("later", ["First", "Better"])
def test_a_change_to_an_edit_that_the_source_took_stands_against_another_machines_update(two, team, later, order):
    a, b = two
    edit(b, "one", "First", "My")
    settle(b, a)
    team.replace("one", "First", "My").replace("one", "Fourth", "Their").commit()
    a.call("update", "--yes")
    edit(b, "one", "My", later)
    settle(*order)
    assert text_of(a, "one").endswith(STEPS.replace("First", later).replace("Fourth", "Their")) and conflicts(a) == []


def test_a_skill_that_is_switched_off_meanwhile_gets_another_machines_update(two, team, order):
    a, b = two
    team.replace("one", "A note", "The note", "notes.md").commit()
    a.call("update", "--yes")
    off = (on := b.home / LIBRARY / "one/SKILL.md").rename(on.with_suffix(".off"))
    sync(*order, *order)
    off.rename(on)
    settle(b, a)
    assert files_in(a.home / LIBRARY) == files_in(team.path / "skills")


def test_a_deletion_that_an_edit_beats_settles_no_conflict(two, team, order):
    a, b = two
    edit(a, "one", "First", "My")
    settle(a, b)
    team.replace("one", "First", "Their").commit()
    a.call("update", "--yes")
    edit(a, "one", "A note", "My note", "notes.md")
    shutil.rmtree(b.home / LIBRARY / "one")
    sync(*order, *order)
    assert conflicts(a) == ["one/SKILL.md"]


@pytest.mark.parametrize("also", ["an earlier update", "a clash"])
def test_a_withdrawn_edit_that_the_source_took_stays_withdrawn_beside(two, team, also, order):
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
    settle(*order)
    assert text_of(a, "one").endswith(STEPS.replace("Fourth", "Their"))


def test_what_clashes_under_another_path_outlives_another_machines_edit(two, team, order):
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
    settle(*order)
    assert (text_of(b, "one", "guide.md"), text_of(b, "one", "ref")) == (mine, "Mine.\n")
    assert conflicts(b) == ["one/guide.md", "one/ref/a.md"]


@pytest.mark.parametrize("how", ["rollback", "typed"])
def test_an_edit_that_was_put_back_outlives_another_machines_update(two, team, how, order):
    a, b = two
    edit(a, "one", "First", "Mine")
    settle(a, b)
    team.replace("one", "First", "Mine").commit()
    team.replace("one", "Mine", "Bad").commit()
    update(*two)
    a.call("rollback", "one") if how == "rollback" else edit(a, "one", "Bad", "Mine")
    settle(*order)
    assert "Mine" in text_of(b, "one")


def test_an_edit_that_a_rollback_keeps_outlives_the_sources_withdrawal_on_another_machine(two, team, order):
    a, b = two
    edit(a, "one", "First", "Mine")
    settle(a, b)
    team.replace("one", "First", "Mine").commit()
    update(*two)
    team.replace("one", "Mine", "First").replace("one", "Fourth", "Their").commit()
    b.call("update", "--yes")
    a.call("rollback", "one")
    settle(*order)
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


@pytest.mark.parametrize("taken", ["Mine", "Mine, polished"])
@pytest.mark.parametrize("by", ["its own update", "a merge"])
@pytest.mark.parametrize("why", ["a rollback", "a rename that waits"])
def test_a_step_back_sets_aside_an_edit_that_the_source_took(two, team, remote, tmp_path, order, why, by, taken):
    a, b = two
    updater = a if by == "its own update" else InProcess(tmp_path / "c", "c")
    if updater is not a:
        updater.call("restore", remote, "--yes")
    team.replace(*(("one", "Fourth", "Bad") if why == "a rollback" else ("two", "Quite", "Not"))).commit()
    b.call("update", "--yes")
    if why == "a rollback":
        b.call("rollback", "one")
    else:
        b.write(f"{LIBRARY}/uno/SKILL.md", skill("uno", "Wholly my own.\n"))
    edit(a, "one", "First", "Mine")
    a.write(f"{LIBRARY}/one/my.md", "My file.\n")
    team.replace("one", "First", "Mine").write("skills/one/my.md", "My file.\n").commit()
    team.replace("one", "Mine", taken).write("skills/one/run.sh", "echo\n")
    (team if why == "a rollback" else team.rename("one", "uno")).commit()
    updater.call("update", "--yes")
    if updater is not a:
        settle(updater, a)
    settle(*order)
    assert conflicts(a) == conflicts(b) == ["one/SKILL.md", "one/my.md"] or (by, taken) == ("a merge", "Mine, polished")
    assert text_of(a, "one", "run.sh") is None and "Bad" not in text_of(a, "one")
    a.call("resolve", "one/my.md", "--other")
    if "Mine" not in text_of(a, "one"):
        a.call("resolve", "one/SKILL.md", "--other")
    assert text_of(a, "one") == skill("one", STEPS.replace("First", "Mine")) and text_of(a, "one", "my.md")


def test_a_step_back_carries_an_edit_that_the_source_lacks_with_no_conflict(two, team, order):
    a, b = two
    edit(a, "one", "First", "Draft")
    team.replace("one", "Fourth", "Bad").commit()
    update(*two)
    edit(a, "one", "Draft", "Mine")
    b.call("rollback", "one")
    settle(*order)
    assert text_of(b, "one").endswith(STEPS.replace("First", "Mine")) and conflicts(b) == []


def test_a_step_forward_goes_on_from_an_edit_that_the_source_took(two, team, order):
    a, b = two
    edit(a, "one", "First", "Mine")
    team.replace("one", "First", "Mine").commit()
    a.call("update", "--yes")
    team.replace("one", "Mine", "Better").commit()
    b.call("update", "--yes")
    settle(*order)
    assert "Better" in text_of(a, "one") and conflicts(a) == []


def test_a_skill_whose_edit_the_source_took_outlives_a_rollback_of_its_coming(two, team, order):
    a, b = two
    team.add("three").commit()
    a.call("update", "--yes")
    settle(a, b)
    b.call("rollback", "three")
    edit(a, "three", "First", "Mine")
    team.replace("three", "First", "Mine").commit()
    a.call("update", "--yes")
    settle(*order)
    assert "Mine" in text_of(b, "three")


@pytest.mark.parametrize("seen", [True, False])
@pytest.mark.parametrize("how", ["deleted", "unfollowed"])
def test_an_edit_that_the_source_took_beats_a_removal_that_has_not_seen_it(two, team, order, how, seen):
    a, b = two
    edit(a, "one", "First", "Mine")
    team.replace("one", "First", "Mine").commit()
    if seen:
        settle(a, b)
        b.call("update", "--yes")
    a.call("update", "--yes")
    shutil.rmtree(b.home / LIBRARY / "one") if how == "deleted" else b.call("unfollow", "team", "--yes")
    sync(*order, *order)
    assert files_in(b.home / LIBRARY / "one") == ({} if seen else files_in(team.path / "skills/one"))


def test_an_edit_of_a_skill_that_was_given_to_the_team_outlives_a_rollback(two, team, order):
    a, b = two
    a.write(f"{LIBRARY}/three/SKILL.md", skill("three", STEPS))
    settle(a, b)
    team.replace("two", "Quite", "Not").commit()
    b.call("update", "--yes")
    edit(a, "three", "First", "Mine")
    for text in (text_of(a, "three"), text_of(a, "three").replace("Fourth", "Bad")):
        team.write("skills/three/SKILL.md", text).commit()
        a.call("update", "--yes")
    a.call("rollback", "three")
    settle(*order)
    assert "Mine" in text_of(b, "three")


def test_a_later_commit_on_another_branch_is_no_step_forward(two, team, order):
    a, b = two
    edit(a, "one", "First", "Mine")
    team.git("checkout", "-qb", "mine")
    team.replace("one", "First", "Mine").commit()
    team.git("checkout", "-q", "main")
    a.call("follow", team.url, "--ref", "mine", "--yes")
    team.replace("two", "Quite", "Not").commit()
    b.call("update", "--yes")
    settle(*order)
    assert "Mine" in held(b)


@pytest.mark.parametrize("has_pulled", [True, False])
def test_the_rollback_of_an_update_that_brought_another_machines_edit_sets_that_aside(two, team, order, has_pulled):
    a, b = two
    edit(a, "one", "First", "Mine")
    team.replace("one", "First", "Mine").commit()
    b.call("update", "--yes")
    for machine in (b, a, b) if has_pulled else (b, a):
        machine.call("sync")
    b.call("rollback", "one")
    settle(*order)
    assert "First" in text_of(a, "one") and conflicts(a) == ["one/SKILL.md"] and "Mine" in held(a)


def test_a_step_back_keeps_an_edit_that_was_made_while_the_skill_was_not_followed(two, team, order):
    a, b = two
    team.replace("one", "Fourth", "Bad").commit()
    b.call("update", "--yes")
    b.call("rollback", "one")
    a.call("unfollow", "team", "--keep", "--yes")
    edit(a, "one", "First", "Mine")
    team.write("skills/one/SKILL.md", text_of(a, "one")).commit()
    a.call("follow", team.url, "--yes")
    settle(*order)
    assert "Mine" in held(b)


def test_a_deletion_stands_against_updates_that_only_carry_an_edit_along(two, team, order):
    a, b = two
    edit(a, "one", "First", "Mine")
    settle(a, b)
    shutil.rmtree(b.home / LIBRARY / "one")
    for old in ("Third", "Fourth"):
        team.replace("one", old, "Their").commit()
        a.call("update", "--yes")
    sync(*order, *order)
    assert in_library(b) == ["two"]


def test_a_rollback_leaves_a_skill_that_another_machine_wrote_and_gave_to_the_source(two, team):
    a, b = two
    a.write(f"{LIBRARY}/three/SKILL.md", skill("three", "All mine.\n"))
    team.add("three", "All mine.\n").write("skills/three/run.sh", "echo\n").add("four").commit()
    b.call("update", "--yes")
    settle(a, b)
    b.call("rollback", f"~/{LIBRARY}")
    settle(b, a)
    assert in_library(a) == ["one", "three", "two"] and [*files_in(a.home / LIBRARY / "three")] == ["SKILL.md"]


@pytest.mark.parametrize("then", ["First", "Second try"])
def test_a_draft_that_was_given_up_is_no_base_for_the_same_edit_from_another_machine(two, team, order, then):
    a, b = two
    edit(a, "one", "Fourth", "Own")
    for old, new in (("First", "Mine"), ("Mine", then)):
        edit(a, "one", old, new)
        settle(a, b)
    edit(b, "one", then, "Mine")
    team.write("skills/one/SKILL.md", text_of(b, "one")).commit()
    edit(a, "one", then, "Other")
    update(*two)
    settle(*order)
    assert "Mine" in held(a) and "Other" in held(a)


@pytest.mark.parametrize("how", [("rollback", "three"), ("unfollow", "team", "--yes")], ids=lambda each: each[0])
def test_a_skill_that_was_given_to_the_source_outlives_a_machine_that_knows_it_only_from_there(two, team, order, how):
    a, b = two
    a.write(f"{LIBRARY}/three/SKILL.md", skill("three", "All mine.\n"))
    team.add("three", "All mine.\n").commit()
    b.call("update", "--yes")
    b.call("sync")
    a.call("sync")
    b.call(*how)
    sync(*order, *order)
    assert "All mine" in text_of(b, "three")


def test_a_return_to_the_users_own_copy_sets_aside_what_they_added_to_it_elsewhere(two, team, order):
    a, b = two
    a.write(f"{LIBRARY}/three/SKILL.md", skill("three", "All mine.\n"))
    a.call("sync")
    a.write(f"{LIBRARY}/three/tips.md", "My tips.\n")
    team.add("three", "All mine.\n").write("skills/three/tips.md", "My tips.\n").commit()
    b.call("update", "--yes")
    b.call("sync")
    a.call("sync")
    b.call("rollback", "three")
    settle(*order)
    assert conflicts(b) == ["three/tips.md"] and "My tips" in held(b)


@pytest.mark.parametrize("how", ["deletion", "rollback"])
@pytest.mark.parametrize("name", ["three", "one"], ids=["new", "brought back"])
def test_a_taken_edit_of_a_skill_that_both_got_apart_outlives_a_removal(two, team, order, name, how):
    a, b = two
    team.add("three").commit()
    a.call("update", "--yes")
    edit(a, name, "First", "Mine")
    team.replace(name, "First", "Mine").commit()
    team.replace(name, "Mine step.\n", "Mine step.\nTheir line.\n").commit()
    a.call("update", "--yes")
    time.sleep(1.1)  # so that the next update is the latest
    shutil.rmtree(b.home / LIBRARY / "one")
    b.call("follow", team.url, "--only", name, "--yes")
    if how == "deletion":
        shutil.rmtree(b.home / LIBRARY / name)
    else:
        settle(*order)
        b.call("rollback", name)
    sync(*order, *order)
    assert "Mine" in text_of(b, name)


def test_a_removal_that_has_seen_the_edit_stands_against_a_merge_that_it_has_not(two, team, order):
    a, b = two
    edit(a, "one", "First", "Mine")
    settle(a, b)
    team.replace("one", "First", "Mine").commit()
    b.call("update", "--yes")
    b.call("sync")
    a.append(".claude/CLAUDE.md", "- Another\n")
    a.call("sync")
    team.remove("skills/one").commit()
    b.call("update", "--yes")
    settle(*order)
    assert in_library(a) == ["two"]


@pytest.mark.parametrize("then", ["adopted", "renamed", "nothing"])
@pytest.mark.parametrize("folder", [".claude/skills", LIBRARY])
def test_a_rollback_of_its_coming_leaves_a_skill_that_the_user_wrote_elsewhere(two, team, order, folder, then):
    a, b = two
    a.write(f"{folder}/three/SKILL.md", skill("three", "All mine.\n"))
    team.add("three", "All mine.\n").commit()
    if then != "nothing":
        a.call("update", "--yes")
    if then == "renamed":
        team.rename("three", "tres").commit()
        a.call("update", "--yes")
    team.replace("two", "Quite", "Not").commit()
    time.sleep(1.1)  # so that the next update is the latest
    b.call("update", "--yes")
    sync(*order, *order)
    b.call("rollback", f"~/{LIBRARY}")
    sync(b, a, b)
    assert "All mine" in a.git("grep", "-h", "", "main", "--", "agents/skills", "claude/skills")


@pytest.mark.parametrize("then", ["rollback", "removal"])
def test_a_merge_that_brings_an_adopted_skill_makes_no_edit_of_the_sources_text(two, team, then):
    a, b = two
    a.write(f"{LIBRARY}/three/SKILL.md", skill("three", STEPS))
    for text in (STEPS, "Bad.\n"):
        team.add("three", text).commit()
        a.call("update", "--yes")
    a.call("sync")
    b.append(".claude/CLAUDE.md", "- Another\n")
    b.call("sync")
    if then == "rollback":
        a.call("sync")
        a.call("rollback", "three")
    else:
        team.remove("skills/three").commit()
        a.call("update", "--yes")
    settle(a, b)
    assert "Bad" not in held(b) and conflicts(b) == []
