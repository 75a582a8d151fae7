import os
import shutil
import time

import pytest

from tests.support import codes, damage, files_in, git, skill, sync


def test_a_new_machine_gets_identical_files_and_plain_git_can_read_the_remote(a, b, remote, tmp_path):
    for number in range(60):
        a.add_skill(f"s{number}")
    a.write(".claude/skills/s1/run.sh", "#!/bin/sh\n", 0o755)
    a.write(".codex/AGENTS.md", "- rule\n")
    a.run("init", remote)

    report = b.json("restore", remote)

    assert report["files"] == 62 and report["commit"] == a.git("rev-parse", "main")
    assert files_in(b.skills) == files_in(a.skills) and b.read(".codex/AGENTS.md") == "- rule\n"
    git("--git-dir", remote, "fsck", "--strict")
    git("clone", "-q", remote, tmp_path / "clone")
    assert files_in(tmp_path / "clone/claude/skills") == files_in(a.skills)
    assert b.json("restore", remote)["commit"] == report["commit"]


def test_to_writes_only_there_and_leaves_what_differs(pair, machine, remote, tmp_path):
    a, _ = pair
    c, out = machine("c"), tmp_path / "out"
    c.run("restore", remote, "--to", out)
    assert files_in(out / "memory") == files_in(a.home / "notes") and os.listdir(c.home) == []

    (out / "memory/MEMORY.md").write_text("mine")
    assert codes(c.json("restore", remote, "--to", out, code=3)["problems"]) == ["exists"]
    assert (out / "memory/MEMORY.md").read_text() == "mine"


def test_at_takes_a_commit_or_a_date(pair, machine, remote, tmp_path):
    a, _ = pair
    old, text = a.git("rev-parse", "--short", "main"), a.read("notes/MEMORY.md")
    a.append("notes/MEMORY.md", "- later\n")
    head = a.json("sync")["commit"]
    a.run("restore", "--to", tmp_path / "old", "--at", old)
    a.run("restore", remote, "--to", tmp_path / "new", "--at", "today")
    assert (tmp_path / "old/memory/MEMORY.md").read_text() == text
    assert "later" in (tmp_path / "new/memory/MEMORY.md").read_text()
    a.run("restore", remote, "--to", tmp_path / "never", "--at", "2001-01-01", code=1)

    c = machine("c")
    assert "not-joined" in codes(c.json("restore", remote, "--at", old, "--yes")["notes"])
    assert c.read("notes/MEMORY.md") == text and git("--git-dir", remote, "rev-parse", "main") == head


def test_a_dry_run_writes_nothing(pair, machine, remote):
    c = machine("c")
    assert c.json("restore", remote, "--dry-run", "--yes")["files"] == 3
    assert os.listdir(c.home) == []


def test_a_root_of_the_users_own_needs_a_place(pair, machine, remote):
    c = machine("c")
    assert codes(c.json("restore", remote, code=3)["problems"]) == ["needs-place"]
    assert c.read(".claude/skills/one/SKILL.md") and not (c.home / "notes").exists()
    (c.home / "notes").mkdir()
    c.run("restore", remote, "--yes", code=3)
    c.run("restore", remote, "--map", "wrong=~/x", code=1)
    c.run("restore", remote, "--map", "memory=~/.private/memory")
    assert "first" in c.read(".private/memory/MEMORY.md")

    d, e = machine("d"), machine("e")
    d.run("restore", remote, env={"MEMORY_DIR": "~/m"})
    assert "first" in d.read("m/MEMORY.md")
    assert e.at_terminal("restore", remote, typed="y\n")[0] == 0 and "first" in e.read("notes/MEMORY.md")


def test_a_root_is_not_restored_into_the_folder_of_another(pair, machine, remote):
    c = machine("c")
    (c.home / "mine").mkdir()
    c.call("add", "~/mine")
    assert "place of the root mine" in c.call("restore", remote, "--map", "memory=~/mine", code=3).stdout
    c.call("restore", remote, "--to", "out", "--map", "memory=out/claude/skills", code=3)


def test_restore_destroys_nothing_that_is_there(pair, machine, remote):
    c = machine("c")
    c.add_skill("one", "My own steps.\n")
    c.add_skill("mine")
    c.write("notes/MEMORY.md", "# Memory\n\n- only on c\n")

    report = c.json("restore", remote, "--map", "memory=~/notes")

    assert {"- first", "- second", "- only on c"} <= set(c.read("notes/MEMORY.md").splitlines())
    assert c.read(".claude/skills/mine/SKILL.md") and c.read(".claude/skills/one/SKILL.md") == skill("one")
    assert "conflict" in codes(report["notes"]) and "+My own steps." in c.run("conflicts").stdout


def test_restore_puts_back_a_loss_that_is_too_small_for_the_brake(pair, remote):
    a, _ = pair
    before = files_in(a.skills)
    for source in ([remote], []):
        shutil.rmtree(a.skills / "one")
        a.call("restore", *source)
        assert files_in(a.skills) == before

    (a.skills / "two").rename(a.skills / "renamed")
    a.call("restore")
    shutil.rmtree(a.skills / "one")
    a.call("backup")
    assert "syncd rollback claude/skills/one" in a.call("restore").stdout and os.listdir(a.skills) == ["renamed"]


def test_a_backup_folder_restores_what_all_its_machines_saved(a, b, machine, tmp_path):
    usb, c = tmp_path / "usb", machine("c")
    for each in (a, b):
        each.add_skill(each.name)
        each.run("backup", "--backup-root", usb)
    before = files_in(usb)
    c.run("restore", usb)
    assert sorted(os.listdir(c.skills)) == ["a", "b"] and files_in(usb) == before

    damage(sorted(usb.glob("syncd/*.git"))[0])
    assert codes(machine("d").json("restore", usb, code=3)["problems"]) == ["damaged"]


def test_the_copy_that_a_lost_data_folder_left_behind_does_not_win(a, b, tmp_path, monkeypatch):
    usb, now = tmp_path / "usb", time.time
    a.add_skill("one", "Old.\n")
    with monkeypatch.context() as earlier:
        earlier.setattr(time, "time", lambda: now() - 60)
        a.call("backup", "--backup-root", usb)
    shutil.rmtree(a.data)
    a.add_skill("one", "New.\n")
    a.call("backup", "--backup-root", usb)
    for each in (a, b):
        each.call("restore", usb)
        assert each.read(".claude/skills/one/SKILL.md") == skill("one", "New.\n")


def test_a_home_put_back_from_an_image_does_not_displace_a_later_backup(a, tmp_path):
    usb = tmp_path / "usb"
    a.add_skill("one")
    a.call("backup", "--backup-root", usb)
    image = shutil.copytree(a.home, tmp_path / "image")
    a.add_skill("two")
    a.call("backup", "--backup-root", usb)
    shutil.rmtree(a.home)
    image.rename(a.home)
    a.add_skill("three")
    assert f"syncd restore {usb}" in a.call("backup", "--backup-root", usb, code=1).stdout
    a.call("restore", usb)
    a.call("backup", "--backup-root", usb)
    assert sorted(os.listdir(a.skills)) == ["one", "three", "two"]


def test_a_damaged_or_empty_source_is_fail(pair, machine, remote, tmp_path):
    c = machine("c")
    git("init", "-q", "--bare", tmp_path / "empty.git")
    assert codes(c.json("restore", tmp_path / "empty.git", code=1)["problems"]) == ["not-a-backup"]
    damage(remote)
    c.run("restore", remote, code=1)
    assert not c.skills.exists()


def test_machine_scope_roots_are_never_merged_and_only_fill_in(a, b, machine, remote):
    for each in (a, b):
        each.write("local/notes.md", f"of {each.name}")
        each.write("local/more.md", f"of {each.name}")
        each.run("init", remote, "--machine", each.name)
        each.run("add", "~/local", "--scope", "machine")
        each.run("sync")
    a.run("sync")
    assert a.read("local/notes.md") == "of a"

    c, d = machine("c"), machine("d")
    c.write("local/more.md", "of c")
    c.run("restore", remote, "--from-machine", "b", "--map", "local=~/local")
    d.run("restore", remote, "--machine", "a", "--yes")
    assert (c.read("local/notes.md"), c.read("local/more.md"), d.read("local/notes.md")) == ("of b", "of c", "of a")


def test_a_machine_that_is_set_up_again_gets_its_own_roots_or_is_asked_which(a, b, remote):
    a.write("local/notes.md", "mine")
    a.call("add", "~/local", "--scope", "machine")
    a.call("init", remote, "--machine", "laptop")
    config = a.config.read_bytes()
    shutil.rmtree(a.data)
    a.write(a.config, config)
    (a.home / "local/notes.md").unlink()
    a.call("restore", remote)
    assert a.read("local/notes.md") == "mine"

    b.add_skill("one")
    assert "--from-machine" in b.call("restore", remote, "--machine", "laptop", "--yes", code=3).stdout


def test_a_machine_that_saved_its_own_root_before_restoring_is_told_of_its_predecessor(a, b, remote):
    a.write("local/more.md", "more")
    for each in (a, b):
        each.write("local/notes.md", "first")
        each.call("add", "~/local", "--scope", "machine")
        each.call("backup")
        each.write("local/notes.md", f"of {each.name}")
        each.call("init", remote, "--machine", "laptop")
    earlier = b.call("restore", remote, code=3).stdout.partition("--from-machine ")[2].split()[0]
    b.call("restore", remote, "--from-machine", earlier)
    assert (b.read("local/more.md"), b.read("local/notes.md")) == ("more", "of b")
    assert "an earlier laptop saved 1 file" in b.call("restore", remote).stdout


def test_a_data_folder_copied_to_another_machine_deletes_nothing(pair, machine):
    a, b = pair
    c = machine("c")
    shutil.copytree(a.data, c.data)
    c.add_skill("one")
    c.write("notes/other.md", "- other\n")
    c.run("sync")
    b.run("sync")
    assert b.read(".claude/skills/two/SKILL.md") == c.read(".claude/skills/two/SKILL.md") == skill("two")
    assert len(git("ls-remote", a.json("destination", "list")[0]["location"], "refs/syncd/status/*").splitlines()) == 3


@pytest.mark.in_process
def test_a_machine_gets_the_shared_root_back_though_another_has_made_it_its_own(pair, machine, remote):
    a, b = pair
    b.append("notes/MEMORY.md", "- from b\n")
    sync(b, a)
    a.call("add", a.home / "notes", "--scope", "machine")
    a.write("notes/MEMORY.md", "- private\n")
    sync(a, b)
    new = machine("new")
    assert codes(new.json("restore", remote, "--machine", "b", "--yes", code=3)["problems"]) == ["name-clash"]
    assert new.read("notes/MEMORY.md") == b.read("notes/MEMORY.md")


@pytest.mark.in_process
def test_a_root_of_its_own_that_a_machine_has_emptied_is_not_filled_from_another(a, b, remote):
    a.add_skill("one")
    a.write(memory := ".claude/projects/-somewhere/memory/MEMORY.md", "- wrong\n")
    a.call("init", remote, "--machine", "a")
    b.call("restore", remote, "--machine", "b")
    (b.home / memory).unlink()
    b.call("accept", "--all")
    b.call("restore")
    assert b.read(memory) is None


@pytest.mark.in_process
def test_a_new_machine_is_given_the_root_that_its_first_restore_asked_a_place_for(pair, machine, remote):
    a, _ = pair
    a.call("add", a.home / "notes", "--scope", "machine")
    a.append("notes/MEMORY.md", "- private\n")
    sync(a)
    new = machine("new")
    new.add_skill("mine")
    new.call("restore", remote, "--machine", "new", code=3)
    new.call("restore", "--map", f"memory={new.home / 'notes'}")
    assert new.read("notes/MEMORY.md") == a.read("notes/MEMORY.md")
