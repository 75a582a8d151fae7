import os
import shutil
import time

from syncd import locks
from tests.engine.history.driving import MEMORY, sync
from tests.support import codes, fake_token, files_in, git


def first_line(machine):
    return machine.say("status").partition("\n")[0]


def backdate_confirmation(machine, days):
    with machine.workspace() as workspace:
        workspace.known_of(workspace.config.remote).checks.update(confirmed=time.time() - days * 86400)


def test_with_nothing_set_up_it_says_so_and_writes_nothing(drive):
    fresh = drive("fresh")
    fresh.add_skill("one")
    assert first_line(fresh) == "Not safe: nothing is saved yet."
    assert os.listdir(fresh.home) == [".claude"]


def test_without_a_destination_it_is_this_machine_only(solo):
    found = solo.json("status")
    assert (found["safe"], found["safety"]) == (False, "this-machine-only")
    assert [(root["name"], root["files"], root["skills"]) for root in found["roots"]] == [
        ("claude/skills", 2, 2),
        ("memory", 1, 0),
    ]
    assert [day["commits"] for day in found["days"]].count(1) == 1 and found["days"][-1]["verdict"] == "OK"


def test_safe_has_to_be_earned_again_after_every_change(duo):
    a, _ = duo
    assert a.json("status")["safe"]
    a.append(MEMORY, "- new\n")
    before = files_in(a.data)
    assert first_line(a) == "Not everything is safe: 1 unsaved change."
    assert {name for name, file in files_in(a.data).items() if before.get(name) != file} <= {"stat-cache"}
    a.save()
    assert first_line(a).startswith("Not safe: origin is behind")
    sync(a)
    assert a.json("status")["safe"]
    a.append(MEMORY, fake_token())
    shown = a.say("status")
    assert shown.startswith("Not everything is safe: 1 problem.") and fake_token() not in shown


def test_an_old_confirmation_is_not_taken_for_safety(duo):
    a, _ = duo
    backdate_confirmation(a, -2)
    assert a.json("status")["safety"] == "unconfirmed"
    backdate_confirmation(a, 11)
    assert first_line(a) == "Not confirmed lately: origin confirmed the snapshot 11 days ago."
    a.edit("v2")
    assert first_line(a) == "Not safe: origin is behind, last confirmed push 11 days ago."
    for name in ("store.lock", "daemon.lock", "store.git/refs/heads/main.lock"):
        (a.data / name).touch()
    sync(a)
    assert a.json("status")["safe"]


def test_a_destination_that_vanished_or_failed_is_named(solo, tmp_path):
    for name in ("disk", "nas"):
        solo.say("destination", "add", name, tmp_path / name, "--folder")
    solo.say("backup", "--artifacts", solo.write("report.txt", "done\n"))
    assert solo.json("status")["safe"]
    shutil.rmtree(tmp_path / "disk")
    assert first_line(solo) == "Not everything is safe: disk failed."
    solo.say("backup", code=3)
    assert [each["standing"] for each in solo.json("status")["destinations"]] == ["failed", "current"]


def test_a_remote_that_the_config_names_by_a_file_url_counts_as_a_disk(duo, remote):
    a, _ = duo
    a.config.write_text(a.config.read_text().replace(str(remote), f"file://{remote}"))
    assert first_line(a) == "Saved, but every copy is on the same disk as your files."
    shutil.rmtree(remote)
    assert first_line(a).startswith("Not safe: origin failed")


def test_the_first_line_tells_of_one_disk_of_another_machines_trouble_and_of_a_change_that_waits(duo):
    a, b = duo
    assert first_line(a) == "Saved, but every copy is on the same disk as your files."
    linked = (a.skills / "one").rename(a.home / "linked")
    (a.skills / "one").symlink_to(linked)
    b.add_skill("one", "From b.\n")
    b.write("notes/token.md", fake_token())
    b.run("sync", code=3)
    a.run("sync")
    assert "the last verdict on b was PARTIAL" in first_line(a) and "a change waits behind a link" in first_line(a)


def test_the_default_backup_folder_is_this_machine_only(solo):
    env = {"MEMORY_DIR": str(solo.home / "notes")}
    solo.say("backup", "-m", "Done", env=env)
    found = solo.json("status", env=env)
    assert found["safety"] == "this-machine-only" and found["destinations"][0]["standing"] == "current"


def test_memory_that_cannot_be_written_is_a_problem_with_a_working_remedy(solo):
    for path, mode in (("notes", 0o555), (MEMORY, 0o444)):
        (solo.home / path).chmod(mode)
        (problem,) = solo.json("status")["problems"]
        assert (problem["path"], problem["code"]) == ("memory", "not-writable")
        solo.shell(problem["remedy"].split("`")[1])
    solo.skills.chmod(0o555)
    found = solo.json("status")
    assert not found["problems"] and codes(found["notes"]) == ["not-writable"]


def test_a_bad_config_or_store_is_reported_and_never_safe(solo):
    shutil.rmtree(solo.store / "objects")
    assert codes(solo.json("status")["problems"]) == ["damaged"]
    solo.config.write_text("roots: [")
    assert first_line(solo).startswith("Not safe")


def test_only_the_lock_says_that_the_daemon_runs(solo):
    with solo.workspace() as workspace:
        workspace.files.daemon.update(pid=7, mode="polling", error="the disk is full")
    assert "The daemon is not running" in solo.say("status")
    with locks.hold(solo.data / "daemon.lock"):
        shown = solo.say("status")
    assert "The daemon is polling" in shown and "daemon  the disk is full" in shown


def test_a_quiet_machine_is_marked_and_can_be_retired(duo, remote, monkeypatch):
    a, b = duo
    with monkeypatch.context() as patch:
        then = time.time() - 5 * 86400
        patch.setattr(time, "time", lambda: then)
        sync(b)
    sync(a)
    assert "b  OK  5 days ago  gone quiet" in a.say("status")
    assert [a.error("retire", name)["code"] for name in ("a", "c")] == ["this-machine", "no-machine"]
    head = git("--git-dir", remote, "rev-parse", "main")

    a.say("retire", "b")

    sync(a)
    assert [machine["name"] for machine in a.json("status")["machines"]] == ["a"]
    assert len(git("ls-remote", remote, "refs/syncd/status/*").splitlines()) == 1
    assert git("--git-dir", remote, "rev-parse", "main") == head


def test_each_project_is_shown_with_its_place(duo):
    a, b = duo
    a.write("src/app/.superagent/memory/MEMORY.md", "- fact\n")
    a.say("add", "--project", a.home / "src/app")
    sync(a, b)
    assert "~/src/app" in a.say("status").partition("\nProjects\n")[2].splitlines()[0]
    assert "not on this machine" in b.say("status").partition("\nProjects\n")[2].splitlines()[0]


def test_a_store_that_doctor_found_damaged_is_not_vouched_for_until_it_is_rebuilt(solo):
    blob = solo.git("rev-parse", f"{solo.edit('v2')}:claude/skills/one/SKILL.md")
    solo.edit("v3")
    (solo.store / "objects" / blob[:2] / blob[2:]).unlink()
    solo.say("doctor", code=1)
    assert "drill-failed" in codes(solo.json("status")["problems"])
    solo.say("doctor", "--rebuild")
    assert solo.json("status")["problems"] == []
