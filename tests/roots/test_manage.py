"""Roots and their rules change while machines go on working."""

import json
import shutil

import pytest

from syncd.store.records import root_record_path
from tests.remote_edits import push_by_hand
from tests.support import codes, files_in, skill, sync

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


def rename(machine, name):
    machine.call("add", machine.home / "notes", "--name", name)


def findings(machine, *args, **options):
    report = json.loads(machine.call(*args, "--json", **options).stdout)
    return [(each["code"], each["path"]) for each in report["problems"] + report["notes"]]


def test_a_root_that_one_machine_uses_is_renamed_whole_and_keeps_its_edits(a, b, remote):
    a.write("notes/MEMORY.md", "- first\n")
    a.write("notes/gone.md", "gone\n")
    a.call("init", remote, env={"MEMORY_DIR": a.home / "notes"})
    a.append("notes/MEMORY.md", "- second\n")
    sync(a)
    a.write("notes/MEMORY.md", "- first\n")
    (a.home / "notes/gone.md").unlink()
    rename(a, "renamed")
    assert findings(a, "sync") == []
    assert a.stored() == ["renamed/MEMORY.md"]
    assert findings(b, "restore", remote, "--yes") == []
    assert files_in(b.home / "notes").keys() == {"MEMORY.md"}
    assert b.read("notes/MEMORY.md") == "- first\n"


def test_a_machine_that_joined_unheard_of_keeps_the_files_of_a_renamed_root(pair):
    a, b = pair
    rename(a, "renamed")
    sync(a)
    b.call("sync", code=3)
    assert b.read("notes/MEMORY.md") == a.read("notes/MEMORY.md")
    rename(b, "renamed")
    assert findings(b, "sync") == []


def test_an_old_name_stays_for_other_machines_and_a_restore_passes_over_it(pair, machine, remote):
    a, b = pair
    sync(b, a)
    before = b.read("notes/MEMORY.md")
    for name in ("between", "renamed"):
        rename(a, name)
        a.append("notes/MEMORY.md", f"- {name}\n")
        assert findings(a, "sync") == []
    assert findings(b, "sync") == [("root-renamed", "memory")]
    assert b.read("notes/MEMORY.md") == before
    c = machine("c")
    assert findings(c, "restore", remote, "--yes") == findings(c, "sync") == []
    assert c.read("notes/MEMORY.md") == a.read("notes/MEMORY.md")


def test_edits_under_an_old_name_are_named_until_their_machine_follows(pair, machine, remote):
    a, b = pair
    b.write("notes/gone.md", "gone\n")
    sync(b, a)
    rename(a, "renamed")
    a.write("notes/MEMORY.md", "# Memory\n\n- second\n")
    (a.home / "notes/gone.md").unlink()
    b.append("notes/MEMORY.md", "- from b\n")
    sync(a, b)
    assert findings(a, "sync") == [("root-renamed", "memory")]
    c = machine("c")
    assert findings(c, "restore", remote, "--yes", code=3) == [("same-folder", "memory"), ("root-renamed", "memory")]
    rename(b, "renamed")
    for each in (b, a):
        assert findings(each, "sync") == []
        assert each.read("notes/MEMORY.md") == "# Memory\n\n- second\n- from b\n"
        assert each.read("notes/gone.md") is None


@pytest.mark.parametrize("has_company", [True, False])
@pytest.mark.parametrize("b_syncs_first", [True, False])
def test_a_rename_on_both_machines_brings_nothing_back(a, b, remote, has_company, b_syncs_first):
    a.write("notes/MEMORY.md", "- first\n- second\n")
    a.write("notes/old.md", "obsolete\n")
    a.call("init", remote, env={"MEMORY_DIR": a.home / "notes"})
    b.call("restore", remote, "--yes")
    if has_company:
        sync(b, a)
    (a.home / "notes/old.md").unlink()
    a.write("notes/MEMORY.md", "- first\n")
    sync(a)
    rename(a, "brain")
    b.write("notes/new.md", "from b\n")
    sync(a)
    if b_syncs_first:
        b.call("sync", code=None)
    rename(b, "brain")
    for each in (b, a):
        assert findings(each, "sync") == []
        assert files_in(each.home / "notes").keys() == {"MEMORY.md", "new.md"}
        assert each.read("notes/MEMORY.md") == "- first\n"


def test_deletions_that_are_held_on_their_way_in_stay_held_across_a_rename(pair, remote):
    a, _ = pair
    push_by_hand(remote, {"claude": None})
    ((code, _),) = findings(a, "sync", code=3)
    a.call("add", a.skills, "--name", "mine")
    assert findings(a, "sync", code=3) == [(code, "mine")]
    assert a.read(ONE) and not [path for path in a.stored() if "SKILL" in path]
    a.call("accept", "mine")
    assert a.read(ONE) is None


def test_a_root_that_becomes_one_machines_own_and_is_shared_again_loses_nothing(pair, machine, remote):
    a, b = pair
    sync(b, a)
    a.call("add", a.home / "notes", "--scope", "machine")
    a.write("notes/MEMORY.md", "# Memory\n\n- second\n")
    assert findings(a, "sync") == findings(b, "sync") == []
    c = machine("c")
    assert findings(c, "restore", remote, "--yes") == []
    assert c.read("notes/MEMORY.md") == a.read("notes/MEMORY.md")
    b.append("notes/MEMORY.md", "- from b\n")
    sync(b, a)
    rename(a, "memory")
    assert findings(a, "sync") == findings(b, "sync") == []
    assert a.read("notes/MEMORY.md") == b.read("notes/MEMORY.md") == "# Memory\n\n- second\n- from b\n"
    assert not [path for path in a.stored() if path.startswith("machines/a-")]


def test_a_conflict_follows_its_root_to_the_new_name(pair):
    a, b = pair
    for each in pair:
        each.write("notes/plan.json", f'"{each.name}"\n')
    sync(a, b, a)
    rename(a, "renamed")
    assert findings(a, "sync") == [("conflict", "renamed/plan.json")]


def test_an_old_name_can_be_given_to_another_folder(pair, machine, remote):
    a, b = pair
    sync(b, a)
    rename(a, "renamed")
    a.call("add", a.write("other/new.md", "new\n").parent, "--name", "memory")
    assert findings(a, "sync") == []
    c = machine("c")
    c.call("restore", remote, "--yes")
    assert c.read("other/new.md") == "new\n"


def test_a_root_cannot_be_renamed_into_itself(pair):
    a, _ = pair
    assert "inside or around" in a.call("add", a.home / "notes", "--name", "memory/old", code=1).stderr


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


@pytest.mark.parametrize("name", ["artifacts", "artifacts-notes", "task-summaries"])
def test_a_root_that_is_named_like_a_backup_folders_own_is_restored(a, b, remote, name):
    a.call("add", a.write(f"{name}/plan.md", "Mine.\n").parent)
    a.call("init", remote)
    b.call("restore", remote, "--yes")
    assert b.read(f"{name}/plan.md") == "Mine.\n"


@pytest.mark.parametrize("command", [["rollback"], ["remove"], ["add"], ["destination", "add", "usb", "--folder"]])
def test_an_empty_argument_is_not_the_current_folder(pair, command):
    a, _ = pair
    a.append("notes/MEMORY.md", "- third\n")
    a.call("backup")
    before = a.git("rev-parse", "main"), a.config.read_text()
    a.call(*command, "", code=1, cwd=a.home / "notes")
    assert (a.git("rev-parse", "main"), a.config.read_text()) == before
