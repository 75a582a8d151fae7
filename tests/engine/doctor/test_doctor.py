import json
import shutil
import time

import pytest

from syncd.engine.checkup import system as doctor_system
from syncd.engine.checkup.result import Checkup
from syncd.places import Places
from syncd.workspace import Workspace
from tests.support import codes, fake_token, files_in, git


def doctor(machine, code, **options):
    found = machine.json("doctor", code=code, **options)
    assert all(each["remedy"] for each in found["problems"] + found["notes"])
    return found


@pytest.fixture
def ready(a, remote):
    a.add_skill("one")
    a.run("init", remote)
    return a


def test_a_new_machine_is_told_to_back_up_and_gets_no_file(a):
    assert codes(doctor(a, 1)["problems"]) == ["nothing-saved"]
    assert list(a.home.iterdir()) == []


def test_a_sound_setup_is_ok_with_advice(ready, remote):
    assert codes(doctor(ready, 0)["notes"]) == ["no-service", "one-disk"]
    lines = ready.run("doctor").stdout.splitlines()
    assert f"ok       origin  {remote} holds the snapshot" in lines
    assert lines[-1] == "DOCTOR-OK 0 problems, 2 notes, on one disk only"


def test_memory_beside_the_caller_that_was_never_saved_is_neither_ok_nor_safe(ready):
    ready.write("app/.superagent/memory/MEMORY.md", "- new\n")
    ready.write("app/CLAUDE.local.md", "- new\n")
    assert codes(doctor(ready, 3, cwd=ready.home / "app")["problems"]) == ["unsaved", "unsaved"]
    assert ready.json("status", cwd=ready.home / "app")["safety"] == "partly-safe"


def test_one_pass_finds_everything_and_changes_nothing(a, remote):
    a.add_skill("one")
    a.write(".claude/skills/never/SKILL.md", "no frontmatter\n")
    a.write(".hermes/memories/USER.md", "x" * 2000)
    a.run("init", remote)
    a.write(".claude/skills/one/SKILL.md", "broken now\n")
    a.write(".claude/skills/one/notes.md", f"{fake_token()}\n")
    a.write(".codex/AGENTS.md", "new\n")
    hook = {"type": "command", "command": "/gone/syncd task done --hook claude"}
    a.write(".claude/settings.json", json.dumps({"hooks": {"Stop": [{"hooks": [hook]}]}}))
    (a.home / ".hermes/memories").chmod(0o555)
    watched = (a.store, remote, a.skills)
    before = [*map(files_in, watched), a.config.read_bytes()]
    found = doctor(a, 3)
    assert codes(found["problems"]) == ["broken-skill", "hook-program-missing", "not-writable", "secret", "unsaved"]
    assert {"invalid-skill", "memory-too-long"} <= set(codes(found["notes"]))
    assert [*map(files_in, watched), a.config.read_bytes()] == before


def test_missing_git_and_a_bad_config_are_both_told(a):
    a.write(a.config, "machine: a\nrots: []\n")
    found = doctor(a, 1, env={"PATH": a.home})["problems"]
    assert codes(found) == ["config", "git-missing"] and found[1]["line"] == 2


def test_a_remote_that_answers_but_lost_the_snapshot_is_not_ok(ready, remote):
    git("--git-dir", remote, "update-ref", "-d", "refs/heads/main")
    (problem,) = doctor(ready, 1)["problems"]
    assert problem["code"] == "not-held" and "last confirmed" in problem["message"]


def test_each_destination_that_fails_is_named_with_its_address(ready, tmp_path):
    ready.run("destination", "add", "usb", tmp_path / "usb", "--folder")
    ready.run("destination", "add", "nas", tmp_path / "nas.git")
    ready.run("backup")
    shutil.rmtree(tmp_path / "usb")
    shutil.rmtree(tmp_path / "nas.git")
    usb, nas = doctor(ready, 3)["problems"]
    assert (usb["path"], usb["code"], nas["path"], nas["code"]) == ("usb", "folder-vanished", "nas", "not-found")
    assert str(tmp_path / "usb") in usb["message"] and str(tmp_path / "nas.git") in nas["message"]
    assert not (tmp_path / "usb").exists()


def test_a_password_in_an_address_is_never_shown(a, httpd):
    a.add_skill("one")
    a.run("init", httpd.url.replace("//", f"//me:{httpd.password}@"))
    shown = a.run("doctor", "--json").stdout
    assert httpd.url in shown and httpd.password not in shown and "one-disk" not in shown


def test_uncovered_folders_are_a_note_when_discovery_is_off(a):
    a.add_skill("one")
    a.write("notes/MEMORY.md", "- one\n")
    a.run("init", "--no-discover", env={"MEMORY_DIR": a.home / "notes"})
    assert [each["path"] for each in doctor(a, 0)["notes"] if each["code"] == "not-covered"] == ["~/.claude/skills"]


def test_a_git_hook_that_cannot_find_syncd_is_a_problem(ready):
    git("init", "-q", ready.home / "app")
    ready.run("hooks", "install", "git", cwd=ready.home / "app")
    (ready.home / "bin").mkdir()
    (ready.home / "bin/git").symlink_to(shutil.which("git"))
    found = doctor(ready, 3, cwd=ready.home / "app", env={"PATH": ready.home / "bin"})
    assert codes(found["problems"]) == ["hook-program-missing"]


def test_a_low_watch_limit_is_a_note(ready, monkeypatch):
    monkeypatch.setattr(doctor_system, "WATCH_LIMIT", ready.write("limit", "3\n"))
    findings = Checkup()
    with Workspace(Places.find(ready.env), create=False) as workspace:
        doctor_system.examine_limits(findings, workspace)
    assert "watch-limit" in [note.code for note in findings.notes]


def drill_notes(machine):
    return [each["message"] for each in doctor(machine, 0)["notes"] if each["code"] == "drill-due"]


def test_just_after_a_restore_no_drill_is_said_to_be_a_week_old(ready, b, remote):
    assert drill_notes(ready) == []
    b.run("restore", remote, "--yes")
    assert drill_notes(b) == ["no restore test of it is on record here yet"]
    b.run("verify")
    assert drill_notes(b) == []


@pytest.mark.parametrize(("days", "words"), [(9.5, "was 9 days ago"), (-3, "is dated in the future")])
def test_a_drill_that_is_due_says_when_the_last_one_was(ready, days, words):
    with Workspace(Places.find(ready.env)) as workspace:
        workspace.known_of(workspace.config.remote).checks.update(drilled=time.time() - days * 86400)
    (message,) = drill_notes(ready)
    assert words in message
