"""Roots and their rules change while machines go on working."""

import shutil

from syncd.store.records import root_record_path
from tests.remote_edits import push_by_hand
from tests.support import codes, skill, sync

ONE = ".claude/skills/one/SKILL.md"


def test_deleting_what_this_machine_ignores_deletes_it_nowhere_else(pair):
    a, b = pair
    b.write(b.config, b.config.read_text().replace("\nignore:", "\nignore: [one/]"))
    shutil.rmtree(b.skills / "one")
    sync(b, a)
    assert a.read(ONE) == skill("one")


def test_a_root_that_is_added_again_keeps_its_edits_and_deletes_nothing(pair):
    a, b = pair
    a.add_skill("one", "Later.\n")
    a.add_skill("three")
    sync(a, b)
    a.call("remove", "claude/skills")
    a.add_skill("one")  # a return to an earlier version, which a first join would take for an outdated copy
    shutil.rmtree(a.skills / "three")
    b.add_skill("two", "From b.\n")
    sync(b, a)
    a.call("add", a.skills)
    sync(a, b)
    for each in pair:
        found = [each.read(f".claude/skills/{name}/SKILL.md") for name in ("one", "two", "three")]
        assert found == [skill("one"), skill("two", "From b.\n"), skill("three")]
    assert "conflict" not in codes(a.json("sync")["notes"])


def test_a_renamed_root_is_restored_under_its_new_name(pair, machine, remote):
    a, _ = pair
    a.call("add", a.home / "notes", "--name", "renamed")
    a.append("notes/MEMORY.md", "- third\n")
    sync(a)
    c = machine("c")
    assert [each["path"] for each in c.json("restore", remote, "--yes", code=3)["problems"]] == ["memory"]
    assert c.read("notes/MEMORY.md") == a.read("notes/MEMORY.md")


def test_the_users_files_in_a_backup_folder_inside_a_root_are_saved(a):
    a.write("notes/MEMORY.md", "- x\n")
    a.write("notes/archive/mine.md", "- y\n")
    a.call("backup", "--memory-dir", a.home / "notes", "--backup-root", a.home / "notes/archive", "-m", "Done")
    a.append("notes/archive/mine.md", "- z\n")
    a.call("backup")
    saved = [path.removeprefix("memory/") for path in a.stored() if path.startswith("memory/")]
    assert saved == ["MEMORY.md", "archive/mine.md", "archive/task-summaries/SUMMARIES.md"]
    assert a.git("show", "main:memory/archive/mine.md") == "- y\n- z"


def test_an_emptied_config_is_an_error_and_not_a_backup_of_less(pair):
    a, _ = pair
    a.config.write_text("")
    assert "the config is empty" in a.call("backup", code=1).stdout


def test_a_damaged_record_makes_a_restore_partial_until_a_commit_mends_it(pair, machine, remote):
    a, _ = pair
    c = machine("c")
    push_by_hand(remote, {root_record_path("memory"): '{"path": "memo'})
    assert codes(c.json("restore", remote, "--to", c.home / "out", code=3)["problems"]) == ["damaged-record"]
    sync(a)
    a.append("notes/MEMORY.md", "- third\n")
    sync(a)
    c.call("restore", remote, "--to", c.home / "out")
    assert c.read("out/memory/MEMORY.md") == a.read("notes/MEMORY.md")
