"""A commit id from `log`, given to `log`, `diff`, `show` and `rollback`."""

import shutil

import pytest

from tests.engine.history.driving import FIRST_MEMORY, MEMORY, ONE, sync
from tests.support import fake_token, files_in, git, skill


def remember(machine, line):
    machine.append(MEMORY, f"- {line}\n")
    return machine.save()[:7]


def refused(machine, *args):
    before = files_in(machine.skills), files_in(machine.home / "notes")
    error = machine.error("rollback", *args)
    assert (files_in(machine.skills), files_in(machine.home / "notes")) == before
    return error["code"]


def test_an_id_shows_its_entry_alone(solo):
    first, second = remember(solo, "one thing"), remember(solo, "another")
    for command in ("show", "diff"):
        shown = solo.say(command, first)
        assert "+- one thing" in shown and "another" not in shown and first in shown
    assert solo.json("diff", "HEAD")["latest"]["commit"].startswith(second)
    assert solo.json("log", first)[0]["commit"].startswith(first)
    assert [solo.error(each, first, "--at", "HEAD")["code"] for each in ("show", "diff", "rollback")] == ["usage"] * 3
    assert "no commit" in solo.error("show", "abcdef1")["message"]


def test_only_that_change_is_undone_and_the_printed_command_brings_it_back(solo):
    bad = remember(solo, "bad")
    remember(solo, "good")
    solo.append(MEMORY, "- not saved yet\n")
    whole = solo.read(MEMORY)
    done = solo.json("rollback", bad)
    assert solo.read(MEMORY) == FIRST_MEMORY + "- good\n- not saved yet\n"
    assert refused(solo, bad) in ("entangled", "nothing-to-undo")
    solo.say(*done["undo"].split()[1:])
    assert solo.read(MEMORY) == whole


def test_a_task_is_undone_with_its_folded_commits_and_the_files_that_it_made(solo):
    solo.say("task", "start")
    solo.edit("v2")
    solo.write("notes/new.md", "- new\n")
    task = solo.json("task", "done", "-m", "Learn something")["commit"]
    solo.edit("later", "two")
    assert len(solo.json("diff", task)["files"]) == 2
    solo.say("rollback", task[:7])
    assert solo.body() == "v1" and solo.read("notes/new.md") is None
    assert "later" in solo.read(".claude/skills/two/SKILL.md")


LATER = {
    "the same line": lambda m: m.edit("v3"),
    "a rename": lambda m: (m.skills / "one").rename(m.skills / "uno"),
    "an edit of the new file": lambda m: m.append("notes/new.md", "- more\n"),
    "an addition to the new skill": lambda m: m.write(".claude/skills/three/more.md", "more\n"),
    "a secret": lambda m: m.append(ONE, fake_token()),
    "a broken edit": lambda m: m.write(ONE, "---\nname: [\n---\n"),
}


@pytest.mark.parametrize("later", LATER)
def test_a_later_edit_that_would_go_with_it_stops_all_of_it(solo, later):
    solo.write("notes/new.md", "- new\n")
    solo.add_skill("three")
    commit = solo.edit("v2")
    LATER[later](solo)
    assert refused(solo, commit[:7]) in ("entangled", "unsaved")


def test_a_deletion_is_undone_unless_something_has_taken_its_place(solo):
    shutil.rmtree(solo.skills / "one")
    deletion = solo.save()
    solo.say("rollback", deletion)
    assert solo.body() == "v1"
    solo.edit("v2")
    assert refused(solo, deletion) == "entangled"


def test_the_first_save_and_a_change_of_sharing_are_refused(solo):
    assert refused(solo, solo.git("rev-list", "--max-parents=0", "main")) == "nothing-to-undo"
    solo.write(".codex/AGENTS.md", "- be brief\n")
    solo.say("share", "one", "--yes")
    assert refused(solo, solo.git("log", "-1", "--format=%H", "--grep=Syncd-Sharing", "main")) == "entangled"


def test_another_machines_change_is_undone_for_both_and_a_merge_is_only_shown(duo):
    a, b = duo
    theirs = remember(b, "from b")
    a.edit("v2")
    sync(b, a)
    assert "+- from b" in a.say("show", "HEAD") and refused(a, "HEAD") == "entangled"
    b.append(MEMORY, "- later, and not yet sent\n")
    a.say("rollback", theirs)
    sync(a, b, a)
    assert a.read(MEMORY) == b.read(MEMORY) == FIRST_MEMORY + "- later, and not yet sent\n"


def test_a_skill_with_a_commits_name_is_read_as_the_skill_and_never_guessed_at(solo):
    commit = solo.edit("v2")
    solo.edit("v1", commit[:7])
    assert solo.json("show", commit[:7])["path"] == f"claude/skills/{commit[:7]}/SKILL.md"
    assert refused(solo, commit[:7]) == "ambiguous"
    solo.say("rollback", commit)
    assert solo.body() == "v1"


def test_head_is_the_commit_that_the_log_showed_and_not_the_unsaved_work(solo):
    remember(solo, "bad")
    solo.add_skill("precious")
    solo.say("rollback", "HEAD")
    assert solo.read(MEMORY) == FIRST_MEMORY and (solo.skills / "precious/SKILL.md").exists()


def test_a_change_in_a_root_that_has_been_renamed_is_refused(duo):
    a, b = duo
    commit = remember(a, "bad")
    sync(a, b, a)
    a.say("add", a.home / "notes", "--name", "brain")
    assert refused(a, commit) == "entangled"


def test_a_creation_is_not_half_undone_after_a_rename_or_beside_a_held_file(solo):
    solo.add_skill("bad")
    commit = remember(solo, "use bad")
    held = solo.write(".claude/skills/bad/key.md", fake_token())
    assert refused(solo, commit) == "unsaved"
    held.unlink()
    (solo.skills / "bad").rename(solo.skills / "worse")
    solo.add_skill("worse")
    assert refused(solo, commit) == "entangled"


def test_an_edit_under_a_roots_old_name_is_refused_once_this_machine_has_left_that_too(duo):
    a, b = duo
    sync(a, b, a)
    a.say("add", a.home / "notes", "--name", "brain")
    sync(a, b)
    commit = remember(b, "bad")
    sync(b, a)
    b.say("add", b.home / "notes", "--name", "brain")
    sync(b, a, b)
    assert refused(b, commit) == "entangled"


def test_a_tasks_new_skill_stays_if_another_machine_added_to_it_meanwhile(duo):
    a, b = duo
    a.say("task", "start")
    a.add_skill("three")
    a.save()
    sync(a, b)
    b.write(".claude/skills/three/more.md", "by b\n")
    sync(b, a)
    a.append(MEMORY, "- x\n")
    assert refused(a, a.json("task", "done", "-m", "Learn")["commit"]) == "entangled"


def test_a_move_is_not_undone_once_its_source_has_been_purged(duo, tmp_path):
    a, _ = duo
    remember(a, "precious")
    a.write(MEMORY, FIRST_MEMORY + "- other\n")
    a.write("notes/topic.md", "- precious\n")
    a.save()
    a.say("move", tmp_path / "new.git", "--without", "memory/MEMORY.md", "--keep-current")
    assert refused(a, a.git("log", "-1", "--format=%H", "main", "--", "memory/topic.md")) == "entangled"


def test_a_first_commit_by_plain_git_is_never_undone(drive, remote, tmp_path):
    (work := tmp_path / "work/claude/skills/mine").mkdir(parents=True)
    (work / "SKILL.md").write_text(skill("mine"))
    for args in (("init", "-b", "main"), ("add", "."), ("commit", "-m", "First"), ("clone", "--bare", ".", remote)):
        git(*args, cwd=tmp_path / "work")
    a = drive("a")
    a.add_skill("one")
    a.say("init", remote, "--yes")
    assert refused(a, git("rev-parse", "HEAD", cwd=work)) == "nothing-to-undo"


def test_a_deletion_is_not_undone_under_a_name_that_its_root_has_left(solo):
    topic = solo.write("notes/topic.md", "- precious\n")
    solo.save()
    topic.unlink()
    commit = solo.save()
    solo.say("add", solo.home / "notes", "--name", "brain")
    assert refused(solo, commit) == "entangled"


def test_a_task_that_spans_the_renaming_of_its_root_is_not_half_undone(duo):
    a, b = duo
    sync(a, b, a)
    a.say("task", "start")
    remember(a, "bad")
    a.say("add", a.home / "notes", "--name", "brain")
    a.write("notes/new.md", "- new\n")
    assert refused(a, a.json("task", "done", "-m", "Learn")["commit"]) == "entangled"


def test_it_says_when_the_file_has_no_root_here(solo):
    commit = remember(solo, "bad")
    solo.say("remove", "memory")
    assert [note["path"] for note in solo.json("rollback", commit)["notes"]] == ["memory/MEMORY.md"]
