"""What a machine remembers of a destination or a file no longer holds."""

import json
import mmap
import os
import shutil
import time

import pytest

from syncd.places import Places
from syncd.tasks import freshness
from tests.remote_edits import push_by_hand
from tests.support import Machine, damage, files_in, git

pytestmark = pytest.mark.in_process


def take_image(machine, image):
    """Returns a function that puts the home back."""
    shutil.copytree(machine.home, image, symlinks=True)

    def put_back():
        shutil.rmtree(machine.home)
        shutil.copytree(image, machine.home, symlinks=True)

    return put_back


def restored(machine, source):
    machine.call("restore", source, "--to", machine.home / "out")
    return files_in(machine.home / "out")


@pytest.mark.parametrize("has_remote", [True, False])
def test_artifacts_outlive_a_home_that_is_put_back(a, b, remote, tmp_path, has_remote):
    a.add_skill("one")
    a.call("init", *[remote] * has_remote, env={"BACKUP_ROOT": tmp_path / "usb"})
    a.call("backup", "--artifacts", a.write("first.md", "a draft\n"))
    put_back = take_image(a, tmp_path / "image")
    a.call("backup", "--artifacts", a.write("first.md", "final\n"), "--artifacts", a.write("second.md", "second\n"))
    put_back()
    a.add_skill("two")
    a.call("backup")
    restored(b, tmp_path / "usb")
    assert [b.read(f"out/artifacts/{name}.md") for name in ("first", "second")] == ["final\n", "second\n"]


def test_artifacts_outlive_another_mount_point(a, b, tmp_path):
    usb, other = tmp_path / "usb", tmp_path / "usb1"
    a.add_skill("one")
    a.call("backup", "--backup-root", usb, "--artifacts", a.write("first.md", "first\n"))
    usb.rename(other)
    a.call("backup", "--backup-root", other, "--artifacts", a.write("second.md", "second\n"))
    other.rename(usb)
    a.add_skill("two")
    a.call("backup", "--backup-root", usb)
    assert {"artifacts/first.md", "artifacts/second.md"} <= restored(b, usb).keys()


def test_a_default_folder_that_went_further_is_no_proof(a, b, tmp_path):
    flags = ("--memory-dir", a.write(tmp_path / "work/memory/MEMORY.md", "- one\n").parent)
    a.add_skill("one")
    a.add_skill("two")
    a.call("backup", *flags)
    put_back = take_image(a, tmp_path / "image")
    shutil.rmtree(a.skills / "two")
    a.call("backup", *flags)
    put_back()
    assert a.json("verify", *flags, code=None)["verdict"] != "OK"
    a.call("backup", *flags)
    assert "claude/skills/two/SKILL.md" in restored(b, tmp_path / "work/superagent-backup")


@pytest.mark.parametrize("is_folder", [True, False])
def test_status_heeds_what_doctor_found_until_a_backup_mends_it(a, tmp_path, remote, is_folder):
    a.add_skill("one")
    if is_folder:
        a.call("init", env={"BACKUP_ROOT": tmp_path / "usb"})
        damage(next((tmp_path / "usb/syncd").glob("*.git")))
    else:
        a.call("init", remote)
        git("--git-dir", remote, "update-ref", "-d", "refs/heads/main")
    assert [a.json(command, code=None)["verdict"] for command in ("doctor", "status")] == ["FAIL"] * 2
    a.call(*["backup"] if is_folder else ["sync", "--republish"])
    assert a.json("status")["verdict"] == "OK"


def test_status_sees_a_folder_of_which_only_hidden_files_are_left(a, tmp_path):
    a.add_skill("one")
    a.call("init", env={"BACKUP_ROOT": tmp_path / "usb"})
    shutil.rmtree(tmp_path / "usb/syncd")
    assert a.json("status", code=None)["verdict"] == "FAIL"


@pytest.mark.parametrize("command", [("backup",), ("task", "done")])
def test_a_drill_finds_a_write_that_changed_no_file_time(a, remote, command, monkeypatch):
    a.add_skill("one")
    path = a.write(".claude/skills/one/index.bin", b"a" * 100)
    with open(path, "r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
        mapped[0:1] = b"b"
        time.sleep(2.2)  # until its times are trusted
        a.call("init", remote)
        mapped[1:2] = b"c"
    monkeypatch.setattr("syncd.sync.proof.DRILL_SECONDS", 0)
    a.call(*command)
    assert a.git("show", "main:claude/skills/one/index.bin") == path.read_text()


def test_an_artifact_from_another_mount_point_is_neither_replaced_nor_reverted(a, b, tmp_path):
    usb, other = tmp_path / "usb", tmp_path / "usb1"
    a.add_skill("one")
    a.call("backup", "--backup-root", usb, "--artifacts", a.write("x/report.md", "of x\n"))
    usb.rename(other)
    for text in ("a draft\n", "of y\n"):
        a.call("backup", "--backup-root", other, "--artifacts", a.write("y/report.md", text))
    other.rename(usb)
    a.call("backup", "--backup-root", usb)
    artifacts = [b.read(f"out/{path}") for path in restored(b, usb) if path.startswith("artifacts/")]
    assert sorted(artifacts) == ["of x\n", "of y\n"]


def test_status_heeds_a_doctor_that_found_no_repository(a, remote):
    a.add_skill("one")
    a.call("init", remote)
    shutil.rmtree(remote / "objects")
    assert [a.json(command, code=None)["verdict"] for command in ("doctor", "status")] == ["FAIL"] * 2


@pytest.mark.parametrize("options", [(), ("--encrypt",)])
def test_status_does_not_take_another_machines_copy_for_its_own(a, remote, tmp_path, options):
    a.add_skill("one")
    a.call("init", remote, *options, env={"BACKUP_ROOT": tmp_path / "usb", "SYNCD_PASSPHRASE": "a long passphrase"})
    assert a.json("status")["verdict"] == "OK"
    (copy,) = (tmp_path / "usb/syncd").glob("*.git")
    copy.rename(copy.with_stem("encrypted-" + "0" * 16 if options else "other"))
    assert a.json("status", code=None)["verdict"] == "PARTIAL"


def test_a_folder_that_cannot_be_entered_fails_alone(a, remote, tmp_path):
    a.add_skill("one")
    (usb := tmp_path / "media/usb").mkdir(parents=True)
    a.call("init", remote, env={"BACKUP_ROOT": usb})
    usb.parent.chmod(0)
    try:
        assert (
            json.loads(Machine.run(a, "status", "--json", code=None, unprivileged=True).stdout)["verdict"] == "PARTIAL"
        )
    finally:
        usb.parent.chmod(0o755)


def test_a_visit_that_failed_brings_no_news(a, remote, tmp_path):
    a.add_skill("one")
    a.call("init", remote)
    a.call("sync")
    for stamp in a.data.glob("destinations/*/pulled"):
        os.utime(stamp, (0, time.time() - 3600))
    remote.rename(tmp_path / "away")
    a.call("backup", code=1)
    assert not freshness.is_fresh(Places.find(a.env), str(a.home.resolve()))


def test_no_command_vouches_for_a_remote_that_went_on_to_a_newer_format(pair, remote):
    push_by_hand(remote, {".syncd/format": "2\n"})
    commands = ("backup", "verify", "doctor", "status")
    assert [pair[0].json(command, code=None)["verdict"] for command in commands] == ["FAIL"] * 4


def test_doctor_says_why_a_store_that_was_put_back_is_not_trusted_yet(a, tmp_path):
    a.add_skill("one")
    a.call("init")
    shutil.copytree(a.store / "objects", tmp_path / "good")
    damage(a.store)
    a.call("doctor", code=1)
    shutil.rmtree(a.store / "objects")
    shutil.copytree(tmp_path / "good", a.store / "objects")
    assert [problem["remedy"] for problem in a.json("doctor", code=1)["problems"]] == ["run `syncd verify`"]
    a.call("verify")
    a.call("doctor")
