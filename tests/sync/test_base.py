"""Roots that are moved, linked or replaced, and machines that join late, through the commands."""

import shutil

import pytest

from tests.support import codes, fake_token, files_in, skill, sync

pytestmark = pytest.mark.in_process

MEMORY = "notes/MEMORY.md"
FIRST = "# Memory\n\n- first\n"


def replace_with_copy(folder, source):
    shutil.copytree(source, folder.with_name("incoming"))
    shutil.rmtree(folder)
    folder.with_name("incoming").rename(folder)


@pytest.mark.parametrize("across_disks", [False, True])
def test_a_removed_line_stays_removed_when_the_folder_moves_and_leaves_a_link(pair, across_disks):
    a, b = pair
    a.write(MEMORY, FIRST)
    a.call("sync")
    a.append(MEMORY, "- last\n")
    a.call("sync")
    a.write(MEMORY, FIRST)
    notes, moved = a.home / "notes", a.home / "moved"
    shutil.copytree(notes, moved) if across_disks else notes.rename(moved)
    shutil.rmtree(notes, ignore_errors=True)
    notes.symlink_to(moved)
    assert ("conflict" in codes(a.json("backup")["notes"])) == across_disks
    sync(b)
    assert a.read(MEMORY) == b.read(MEMORY) == FIRST


def test_a_root_replaced_by_an_old_copy_is_held_and_restore_keeps_what_was_added_to_it(pair, tmp_path):
    a, b = pair
    a.write("notes/gone.md", "- deleted on purpose\n")
    a.call("sync")
    old = shutil.copytree(a.home / "notes", tmp_path / "old")
    (a.home / "notes/gone.md").unlink()
    a.append(MEMORY, "- third\n")
    a.write("notes/new.md", "- new\n")
    a.call("sync")
    replace_with_copy(a.home / "notes", old)
    a.append(MEMORY, "- added to the copy\n")
    for command in ("verify", "sync"):
        assert codes(a.json(command, code=3)["problems"]) == ["deletions-held", "old-copy-held"]
    a.call("restore")
    sync(a, b)
    assert files_in(a.home / "notes") == files_in(b.home / "notes")
    assert sorted(files_in(b.home / "notes")) == ["MEMORY.md", "new.md"]
    assert b.read(MEMORY).endswith("- second\n- third\n- added to the copy\n")


def test_an_old_copy_that_is_accepted_becomes_current(pair, tmp_path):
    a, b = pair
    old = shutil.copytree(a.home / "notes", tmp_path / "old")
    a.append(MEMORY, "- third\n")
    a.call("sync")
    replace_with_copy(a.home / "notes", old)
    a.call("accept", "MEMORY.md")
    sync(a, b)
    assert files_in(b.home / "notes") == files_in(old)


def test_an_old_copy_does_not_undo_a_change_of_mode(pair, tmp_path):
    a, b = pair
    old = shutil.copytree(a.home / "notes", tmp_path / "old")
    (b.home / MEMORY).chmod(0o755)
    sync(b, a)
    replace_with_copy(a.home / "notes", old)
    assert codes(a.json("sync", code=3)["problems"]) == ["old-copy-held"]
    a.call("restore")
    assert files_in(a.home / "notes")["MEMORY.md"][1]


def test_with_the_state_lost_edits_stay_and_a_deletion_is_held(pair):
    a, b = pair
    a.write(MEMORY, FIRST)
    shutil.rmtree(a.skills / "two")
    shutil.rmtree(a.store / "syncd")
    assert codes(a.json("sync", code=3)["problems"]) == ["deletions-held"]
    assert a.read(MEMORY) == FIRST and not (a.skills / "two").exists()
    a.call("accept", "--all")
    sync(a, b)
    assert b.read(MEMORY) == FIRST and not (b.skills / "two").exists()


@pytest.mark.parametrize("command", ["init", "restore"])
@pytest.mark.parametrize("added", ["", "- from the old laptop\n"])
def test_what_was_deleted_stays_deleted_when_an_old_copy_joins(pair, machine, remote, command, added):
    a, _ = pair
    c = machine("c")
    for folder in (".claude", "notes"):
        shutil.copytree(a.home / folder, c.home / folder)
    c.append(MEMORY, added)
    shutil.rmtree(a.skills / "two")
    a.write(MEMORY, FIRST)
    a.call("sync")
    report = c.json(command, remote, "--machine", "c", env={"MEMORY_DIR": c.home / "notes"})
    assert codes(report["notes"]) == ["stays-deleted"]
    sync(c, a)
    for each in (a, c):
        assert each.read(MEMORY) == FIRST + added
        assert [path.name for path in each.skills.iterdir()] == ["one"]


def test_a_deletion_that_arrived_while_a_root_was_removed_is_not_undone(pair):
    a, b = pair
    a.call("remove", "claude/skills")
    shutil.rmtree(b.skills / "two")
    sync(b, a)
    a.call("add", a.skills)
    sync(a, b)
    assert files_in(a.skills) == files_in(b.skills) == {"one/SKILL.md": (skill("one").encode(), False)}


def test_removing_and_adding_a_root_does_not_let_its_held_old_copy_through(pair, tmp_path):
    a, b = pair
    shutil.copytree(a.home / "notes", tmp_path / "old")
    b.append(MEMORY, "- from b\n")
    sync(b, a)
    a.append(MEMORY, "- from a\n")
    sync(a, b)
    replace_with_copy(a.home / "notes", tmp_path / "old")
    assert codes(a.json("sync", code=None)["problems"]) == ["old-copy-held"]
    a.call("remove", "memory")
    a.call("add", a.home / "notes", "--name", "memory", code=None)
    a.call("sync", code=None)
    after = b.json("sync", code=None)
    assert "- from b" in b.read(MEMORY) or "conflict" in codes(after["notes"])


def test_a_link_to_an_old_copy_in_a_roots_place_brings_no_deleted_skill_back(pair):
    a, b = pair
    shutil.copytree(a.skills, a.home / "dotfiles/skills")
    shutil.rmtree(a.skills / "two")
    sync(a, b)
    shutil.rmtree(a.skills)
    a.skills.symlink_to(a.home / "dotfiles/skills")
    a.call("sync", code=None)
    sync(b)
    assert not (b.skills / "two").exists()


def test_an_unsaved_file_in_an_old_copy_does_not_end_the_doubt(pair, tmp_path):
    a, b = pair
    shutil.copytree(a.skills, tmp_path / "old")
    b.add_skill("three")
    sync(b, a)
    replace_with_copy(a.skills, tmp_path / "old")
    (link := a.skills / "one/data.csv").symlink_to(a.write("data.csv", "1,2\n"))
    a.call("sync", code=None)
    link.unlink()
    a.call("sync", code=None)
    sync(b)
    assert (b.skills / "three").exists()


def test_an_old_copy_that_is_first_held_for_a_secret_is_still_an_old_copy(pair, tmp_path):
    a, b = pair
    old = a.read(MEMORY)
    a.append(MEMORY, "- newer\n")
    sync(a, b)
    shutil.rmtree(a.home / "notes")
    a.write(MEMORY, f"{old}- token {fake_token()}\n")
    assert "secret" in codes(a.json("sync", code=None)["problems"])
    a.write(MEMORY, old)
    a.call("sync", code=None)
    after = b.json("sync", code=None)
    assert "- newer" in b.read(MEMORY) or "conflict" in codes(after["notes"])


def test_a_wiped_memory_folder_that_the_agent_starts_afresh_is_not_an_edit(pair):
    a, b = pair
    shutil.rmtree(a.home / "notes")
    assert codes(a.json("sync", code=None)["problems"]) == ["root-missing"]
    a.write(MEMORY, "# Memory\n")
    a.call("sync", code=None)
    after = b.json("sync", code=None)
    assert "- first" in b.read(MEMORY) or "conflict" in codes(after["notes"])


def test_a_short_file_that_is_rewritten_in_a_copy_of_its_root_gets_no_line_back(pair):
    a, _ = pair
    a.write("notes/short.md", "- old\n")
    sync(a)
    shutil.copytree(a.home / "notes", a.home / "copy")
    a.config.write_text(a.config.read_text().replace("~/notes", "~/copy"))
    a.write("copy/short.md", "- new\n")
    assert "conflict" in codes(a.json("sync")["notes"])
    assert a.read("copy/short.md") == "- new\n"


def test_temporary_files_of_which_the_state_has_lost_track_are_removed_or_named(pair):
    a, _ = pair
    stored = a.write("notes/.syncd-0a1b-0.tmp", a.read("notes/MEMORY.md"))
    unknown = a.write("notes/.syncd-0a1b-1.tmp", "- written late\n")
    shutil.rmtree(a.store / "syncd")
    named = [note["path"] for note in a.json("sync")["notes"] if note["code"] == "late-write"]
    assert (stored.exists(), unknown.exists(), named) == (False, True, [str(unknown)])
