"""Backup folders whose copies are older, newer or other than this machine's history."""

import shutil
import time

import pytest

from tests.support import codes, files_in, git, skill, sync

pytestmark = pytest.mark.in_process


@pytest.mark.parametrize("mode", [[], ["--encrypt"]], ids=["plain", "encrypted"])
def test_a_restore_says_when_a_machines_earlier_copy_may_undo_a_deletion(a, b, tmp_path, mode):
    disk, env = tmp_path / "disk", {"SYNCD_PASSPHRASE": "a long phrase of words"} if mode else {}
    for text in ("- first\n- wrong\n- third\n", "- first\n- third\n"):
        shutil.rmtree(a.data, ignore_errors=True)
        a.write("notes/MEMORY.md", text)
        a.call("init", *mode, "--machine", "a", env=env | {"BACKUP_ROOT": disk, "MEMORY_DIR": a.home / "notes"})
        time.sleep(1.1)  # copies are ordered by the second
    (note,) = b.json("restore", disk, "--to", tmp_path / "both", env=env)["notes"]
    assert (note["code"], "MEMORY.md" in note["message"]) == ("old-copy", True)
    b.call("restore", disk, "--to", tmp_path / "one", *note["remedy"].split("`")[1].split(), env=env)
    assert files_in(tmp_path / "one/memory") == files_in(a.home / "notes")


def test_a_mistyped_machine_is_refused(a, b, tmp_path):
    a.add_skill("one")
    a.call("init", "--machine", "laptop", env={"BACKUP_ROOT": tmp_path / "disk"})
    (problem,) = b.json("restore", tmp_path / "disk", "--from-machine", "latpop", code=1)["problems"]
    assert (problem["code"], "laptop" in problem["remedy"]) == ("no-such-machine", True)
    assert not b.skills.exists()


def test_restoring_from_a_stale_default_folder_undoes_no_saved_deletion(a, remote):
    git("init", "-q", project := a.home / "app")
    for name in ("one", "two", "three"):
        a.add_skill(name)
    memory = a.write("app/.superagent/memory/MEMORY.md", "- first\n")
    a.call("backup")
    a.call("backup", cwd=project)
    a.call("init", remote)
    shutil.rmtree(a.skills / "two")
    sync(a)
    memory.unlink()
    a.call("restore", project / ".superagent/superagent-backup")
    assert (memory.read_text(), (a.skills / "two").exists()) == ("- first\n", False)


def test_no_command_vouches_for_a_folder_that_is_ahead_of_a_home_put_back_from_an_image(a, tmp_path):
    a.add_skill("one")
    a.call("init", env={"BACKUP_ROOT": tmp_path / "disk"})
    shutil.copytree(a.home, tmp_path / "image", symlinks=True)
    a.add_skill("one", "Later.\n")
    a.call("backup")
    shutil.rmtree(a.home)
    shutil.copytree(tmp_path / "image", a.home, symlinks=True)
    for command in ("doctor", "verify", "status", "backup"):
        assert a.json(command, code=None)["verdict"] == "FAIL", command
    assert codes(a.json("verify", code=1)["problems"]) == ["folder-ahead"]


@pytest.mark.parametrize("is_away", [False, True])
def test_artifacts_outlast_a_rebuild(a, remote, tmp_path, is_away):
    disk = tmp_path / "disk"
    a.add_skill("one")
    a.call("init", remote, env={"BACKUP_ROOT": disk})
    a.call("backup", "--artifacts", a.write("first.txt", "1\n"))
    shutil.rmtree(a.store)
    disk.rename(away := tmp_path / ("away" if is_away else "disk"))
    a.call("doctor", "--rebuild", code=None)
    away.rename(disk)
    a.call("backup", "--artifacts", a.write("second.txt", "2\n"))
    a.call("restore", disk, "--to", tmp_path / "out")
    assert sorted(files_in(tmp_path / "out/artifacts")) == ["first.txt", "second.txt"]


def test_a_remote_leaves_a_folder_named_origin_in_place(a, remote, tmp_path):
    a.add_skill("one")
    a.call("destination", "add", "origin", tmp_path / "disk", "--folder")
    a.call("init", remote)
    assert [each["name"] for each in a.json("backup")["destinations"]] == ["origin-2", "origin"]


def test_a_machine_that_never_committed_can_be_named_in_an_encrypted_folder(a, b, machine, remote, tmp_path):
    env = {"SYNCD_PASSPHRASE": "a long phrase of words"}
    a.add_skill("one")
    a.call("init", remote, "--encrypt", "--machine", "a", env=env)
    b.call("restore", remote, "--machine", "b", env=env)
    b.call("backup", "--backup-root", tmp_path / "disk")
    (c := machine("c")).call("restore", tmp_path / "disk", "--from-machine", "b", env=env)
    assert files_in(c.skills) == files_in(a.skills)


def test_a_machine_restores_from_a_folder_that_it_backs_up_to(a, b, tmp_path):
    for each in (a, b):
        each.add_skill(f"of-{each.name}")
        each.call("init", "--machine", each.name, env={"BACKUP_ROOT": tmp_path / "disk"})
    a.call("backup", "--artifacts", a.write("report.txt", "Done.\n"))
    shutil.rmtree(a.skills)
    a.call("restore", tmp_path / "disk")
    assert sorted(files_in(a.skills)) == ["of-a/SKILL.md", "of-b/SKILL.md"]


def test_a_root_that_has_left_the_default_folder_is_not_deleted_by_restoring_from_it(a):
    a.env["MEMORY_DIR"] = str(a.write("work/notes/MEMORY.md", "- first\n").parent)
    a.write("mine/one/SKILL.md", skill("one"))
    a.call("backup", "--skill-dir", a.home / "mine")
    a.call("restore", folder := a.home / "work/superagent-backup")
    a.call("remove", "skills")
    a.call("backup")
    a.call("restore", folder, code=None)
    assert "skills/one/SKILL.md" in a.stored()


def test_a_backup_folder_inside_another_restores_what_went_into_it(pair, tmp_path):
    a, b = pair
    b.call("backup", "--backup-root", usb := tmp_path / "usb")
    a.append("notes/MEMORY.md", "- late\n")
    a.call("backup", "--backup-root", usb / "syncd")
    a.call("restore", usb / "syncd", "--to", tmp_path / "out")
    assert "late" in (tmp_path / "out/memory/MEMORY.md").read_text()


def test_one_machines_copy_in_a_folder_does_not_become_a_remote(a, b, tmp_path):
    a.add_skill("one")
    a.call("backup", "--backup-root", usb := tmp_path / "usb", "--artifacts", a.write("report.txt", "Done.\n"))
    b.call("restore", usb / "syncd/mistyped.git", "--yes", code=1)
    b.call("restore", next(usb.glob("syncd/*.git")), "--yes")
    assert b.stored() == ["claude/skills/one/SKILL.md"] and "url:" not in b.config.read_text()
