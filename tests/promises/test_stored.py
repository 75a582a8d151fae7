"""Promise 2: what a release stored opens whole, and an old and a new machine keep syncing."""

import shutil

import pytest

from tests.promises.versions import Installation
from tests.support import codes, fake_token, files_in, git, skill

MEMORY = "notes/MEMORY.md"
KEY = {"SYNCD_PASSPHRASE": "a long enough passphrase"}
plain_and_encrypted = pytest.mark.parametrize("encrypted", [False, True], ids=["plain", "encrypted"])


def set_up(machine, *args, encrypted=False):
    for name in ("one", "two", "three", "four", "five", "six"):
        machine.add_skill(name)
    machine.write(".claude/skills/one/运行.sh", b"#!/bin/sh\r\n", mode=0o755)
    machine.write(MEMORY, "# Memory\n\n- first\n- second\n")
    machine.env["MEMORY_DIR"] = str(machine.home / "notes")
    flags = ["--encrypt"] if encrypted else []
    machine.run("init", *args, *flags, "--machine", machine.name, env=KEY if encrypted else {})
    del machine.env["MEMORY_DIR"]


def restore(machine, source, encrypted=False):
    machine.run("restore", source, "--machine", machine.name, "--yes", env=KEY if encrypted else {})


def sync(*machines):
    for machine in machines:
        machine.run("sync")


def files(machine):
    return files_in(machine.skills), files_in(machine.home / "notes")


def add_project(machine, folder):
    git("init", "-q", machine.home / folder)
    git("remote", "add", "origin", "git@example.invalid:me/app.git", cwd=machine.home / folder)
    machine.run("add", "--project", folder)


@plain_and_encrypted
def test_an_old_and_a_new_machine_sync_through_one_remote(old, new, tmp_path, remote, encrypted):
    a, b = Installation(tmp_path / "a", old), Installation(tmp_path / "b", new)
    set_up(a, remote, encrypted=encrypted)
    restore(b, remote, encrypted)
    assert files(b) == files(a)

    for machine, deleted, project in ((a, "three", "app"), (b, "four", "src/app")):
        machine.append(MEMORY, f"- from {machine.name}\n")
        machine.add_skill(f"by-{machine.name}")
        machine.add_skill("two", f"Steps of {machine.name}.\n")
        shutil.rmtree(machine.skills / deleted)
        machine.write(f"{project}/.superagent/memory/{machine.name}.md", "- a note\n")
        add_project(machine, project)
    sync(a, b, a)
    assert files(a) == files(b)
    assert {"- first", "- second", "- from a", "- from b"} <= set(a.read(MEMORY).splitlines())
    assert {path.name for path in a.skills.iterdir()} == {"one", "two", "five", "six", "by-a", "by-b"}
    assert set(files_in(a.home / "app/.superagent/memory")) == {"a.md", "b.md"}
    assert set(files_in(b.home / "src/app/.superagent/memory")) == {"a.md", "b.md"}
    for machine in (a, b):
        assert {each["name"] for each in machine.json("status")["machines"]} == {"a", "b"}

    # Each settles a conflict that the other recorded.
    a.run("resolve", "two", "--both")
    a.add_skill("five", "Steps of a.\n")
    b.add_skill("five", "Steps of b.\n")
    sync(b, a, b)
    b.run("resolve", "five", "--both")
    a.install(new)  # and each goes on from the other version's state
    b.install(old)
    sync(b, a)
    assert files(a) == files(b)
    assert a.git("rev-parse", "main") == b.git("rev-parse", "main")
    for name in ("two", "five"):
        assert {"Steps of a.", "Steps of b."} <= set(a.read(f".claude/skills/{name}/SKILL.md").splitlines())
    for machine in (a, b):
        status = machine.json("status")
        assert status["safe"] and "conflict" not in codes(status["notes"])
        assert {each["name"] for each in status["machines"]} == {"a", "b"}


@plain_and_encrypted
def test_an_old_machine_joins_a_remote_that_a_new_one_made(old, new, tmp_path, remote, encrypted):
    a, b = Installation(tmp_path / "a", new), Installation(tmp_path / "b", old)
    set_up(a, remote, encrypted=encrypted)
    restore(b, remote, encrypted)
    b.append(MEMORY, "- from b\n")
    sync(b, a)
    assert files(a) == files(b)
    assert "- from b" in a.read(MEMORY)


def pending(machine):
    """What the machine has learnt, and what waits for its user."""
    status = machine.json("status")
    return {
        "commit": status["commit"],
        "roots": [(root["name"], root["path"]) for root in status["roots"]],
        "machines": sorted((each["name"], each["id"]) for each in status["machines"]),
        "destinations": [(each["commit"], each["confirmed"], each["last_drill"]) for each in status["destinations"]],
        "conflicts": [each["path"] for each in status["notes"] if each["code"] == "conflict"],
        **{key: {(each["code"], each["path"]) for each in status[key]} for key in ("problems", "unsaved")},
    }


@pytest.mark.parametrize("upgrade", [True, False], ids=["upgrade", "downgrade"])
def test_a_home_in_the_middle_of_work_opens_whole_in_the_other_version(old, new, tmp_path, remote, upgrade):
    writer, reader = (old, new) if upgrade else (new, old)
    a, b = Installation(tmp_path / "a", writer), Installation(tmp_path / "b", writer)
    set_up(a, remote)
    restore(b, remote)
    b.add_skill("two", "Steps of b.\n")
    sync(b)
    a.add_skill("two", "Steps of a.\n")
    sync(a)
    a.run("task", "start")
    began = a.git("rev-parse", "main")
    for name in ("three", "four", "five"):
        shutil.rmtree(a.skills / name)
    a.write(".claude/skills/six/SKILL.md", "---\nname: [\n---\n")
    secret = a.write("notes/keys.md", fake_token())
    a.append(MEMORY, "- saved\n")
    a.run("sync", code=3)
    a.write(MEMORY, a.read(MEMORY).replace("- first\n", "") + "- unsaved\n")
    before, live = pending(a), files(a)
    assert {code for code, _ in before["problems"]} == {"deletions-held", "broken-skill", "secret"}
    assert before["conflicts"] and before["unsaved"]

    a.install(reader)
    assert pending(a) == before
    report = a.json("task", "done", "-m", "Finish the task", code=3)
    assert codes(report["problems"]) == ["broken-skill", "deletions-held", "secret"]
    assert files(a) == live
    assert a.git("show", "main:memory/MEMORY.md") == a.read(MEMORY).strip()
    assert f"Syncd-Range: {began}.." in a.git("log", "--format=%B", "--grep=Finish the task", "main")
    assert "memory/keys.md" not in a.stored() and "claude/skills/three/SKILL.md" in a.stored()

    a.install(writer)  # and back, on state that both have written
    secret.unlink()
    a.run("restore", code=3)
    a.run("rollback", "six")
    a.run("resolve", "two", "--both")
    sync(a, b)
    assert files(a) == files(b)
    assert [b.read(f".claude/skills/{name}/SKILL.md") for name in ("three", "six")] == [skill("three"), skill("six")]


@plain_and_encrypted
def test_an_old_backup_folder_restores_and_goes_on(old, new, tmp_path, encrypted):
    usb = tmp_path / "usb"
    a, b, c = (Installation(tmp_path / name, version) for name, version in (("a", old), ("b", new), ("c", old)))
    a.env["BACKUP_ROOT"] = str(usb)
    set_up(a, encrypted=encrypted)
    a.append(MEMORY, "- by the release\n")
    a.run("backup", "-m", "Note it")
    restore(b, usb, encrypted)
    assert files(b) == files(a)
    assert "Note it" in b.git("log", "--format=%s", "main")

    a.install(new)
    a.append(MEMORY, "- after the upgrade\n")
    assert [each["depth"] for each in a.json("backup", "--deep")["destinations"]] == ["restored"]
    b.add_skill("seven")
    b.run("backup", "--backup-root", usb)
    assert len(list(usb.glob("syncd/*.git"))) == 2  # one copy for each machine
    restore(c, usb, encrypted)
    assert files(c) == (files_in(b.skills), files_in(a.home / "notes"))
