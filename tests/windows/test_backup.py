"""Everyday commands on Windows."""

import contextlib
import re
import shutil
import time

import pytest

from tests.support import codes, files_in, git, skill, wait_for
from tests.windows.machine import MEMORY, SHARE_NOTHING, begin, head, join, processes_with
from tests.windows.wine import DRIVE, on_windows

pytestmark = pytest.mark.windows


def test_a_first_backup_holds_the_exact_bytes_and_the_next_one_an_edit(pc, remote, tmp_path):
    pc.write(".claude/skills/one/logo.png", b"\x89PNG\r\n\x1a\n\0\xff\n")
    pc.write(".claude/CLAUDE.md", "- Be brief\r\n")
    assert "INIT-OK" in begin(pc, remote).stdout
    pc.append(MEMORY, "- third\n")
    assert "BACKUP-OK" in pc.run("backup", "-m", 'Note "the third" & 100%').stdout

    git("clone", "-q", remote, tmp_path / "clone")
    assert files_in(tmp_path / "clone/claude/skills") == files_in(pc.skills)
    assert files_in(tmp_path / "clone/memory") == files_in(pc.home / "notes")
    assert (tmp_path / "clone/claude/CLAUDE.md").read_bytes() == b"- Be brief\r\n"
    assert 'Note "the third" & 100%' in pc.run("log").stdout
    assert pc.run("status").stdout.startswith("Saved, but every copy is on the same disk")
    assert "DOCTOR-OK" in pc.run("doctor").stdout


def test_a_second_machine_restores_and_both_go_on_backing_up_after_a_merge(pc, windows, remote):
    begin(pc, remote)
    laptop = windows("laptop")
    assert "RESTORE-OK" in join(laptop, remote).stdout
    assert files_in(laptop.skills) == files_in(pc.skills) and laptop.read(MEMORY) == pc.read(MEMORY)

    for round in (1, 2):
        for each in (pc, laptop):
            each.append(MEMORY, f"- {each.name} {round}\n")
            assert "BACKUP-OK" in each.run("backup").stdout
    shutil.rmtree(laptop.skills / "two")
    laptop.run("backup")
    pc.run("backup")
    assert pc.read(MEMORY) == laptop.read(MEMORY) and not (pc.skills / "two").exists()
    assert {"- pc 1", "- pc 2", "- laptop 1", "- laptop 2"} < set(pc.read(MEMORY).splitlines())


def test_a_rollback_stores_an_old_version_again_and_backups_go_on(pc, remote):
    begin(pc, remote)
    pc.add_skill("one", "Worse steps.\n")
    pc.write(".claude/skills/one/extra.md", "more\n", 0o444)
    pc.run("backup")
    pc.run("rollback", "one")
    assert files_in(pc.skills / "one") == {"SKILL.md": (skill("one").encode(), False)}
    pc.add_skill("one", "Worse steps.\n")
    assert "BACKUP-OK" in pc.run("backup").stdout
    assert "Worse steps." in git("--git-dir", remote, "show", "main:claude/skills/one/SKILL.md")


def test_a_drill_leaves_nothing_behind_and_a_backup_folder_restores(pc, windows, remote, folder):
    begin(pc, remote)
    pc.run("backup", env={"BACKUP_ROOT": folder / "usb"})
    assert "VERIFY-OK" in pc.run("verify").stdout
    assert list((pc.home / "AppData/Local/Temp").iterdir()) == []
    repositories = {path.parent for path in folder.rglob("objects") if not path.is_relative_to(folder / "usb")}
    assert repositories == {pc.store, remote}

    laptop = windows("laptop")
    join(laptop, folder / "usb")
    assert files_in(laptop.skills) == files_in(pc.skills)


def test_a_backup_with_no_change_reads_no_file(pc, remote):
    """Another program keeps every file from being read, so a backup that tried would name it."""
    begin(pc, remote)
    time.sleep(3)  # a file that was written just before a scan is read again by the next
    pc.run("backup")
    with contextlib.ExitStack() as held:
        for path in (MEMORY, ".claude/skills/one/SKILL.md", ".claude/skills/two/SKILL.md"):
            held.enter_context(pc.holding(path, SHARE_NOTHING))
        report = pc.json("backup")
        assert report["problems"] == [] and "file-in-use" not in codes(report["notes"])
        (pc.home / MEMORY).touch()
        assert codes(pc.json("backup", code=None)["problems"]) == ["file-in-use"]


def test_a_git_in_the_current_folder_is_not_run(pc, remote):
    begin(pc, remote)
    downloads = pc.write("Downloads/git.bat", "@echo x > ran\r\n").parent
    shutil.copy(DRIVE / "stand-ins/sh.exe", downloads / "git.exe")
    plain_search = "import subprocess; print(subprocess.run(['git', 'version'], capture_output=True).stderr)"
    assert "stand-in" in pc.python(plain_search, cwd=downloads)

    pc.append(MEMORY, "- third\n")
    assert "BACKUP-OK" in pc.run("backup", cwd=downloads).stdout
    assert head(pc) == git("--git-dir", remote, "rev-parse", "main") and not (downloads / "ran").exists()


def test_a_hung_git_is_ended_with_its_children(pc):
    """A script stands in for an ssh that never answers, and has a child of its own."""
    begin(pc)
    ssh = pc.write(
        "hung_ssh.py",
        "import pathlib, subprocess, sys, time\n"
        "subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(600)', __file__])\n"
        "pathlib.Path(__file__).with_name('asked').touch()\n"
        "time.sleep(600)\n",
    )
    pc.write(pc.config, re.sub(r"(?m)^network_timeout:.*", "network_timeout: 15", pc.read(pc.config)))
    env = {"GIT_SSH_COMMAND": f"python '{on_windows(ssh)}'", "GIT_SSH_VARIANT": "ssh"}
    result = pc.run("init", "ssh://127.0.0.1:9/files.git", "--json", env=env, code=None)
    assert result.returncode != 0 and '"timeout"' in result.stdout and (pc.home / "asked").exists()
    wait_for(lambda: not processes_with("hung_ssh.py") and not processes_with("git.exe"))


def test_without_a_chosen_folder_syncd_keeps_its_files_in_appdata(pc):
    del pc.env["SYNCD_HOME"]
    begin(pc)
    assert "claude/skills/one/SKILL.md" in git(
        "--git-dir", pc.home / "AppData/Local/syncd/store.git", "ls-tree", "-r", "main"
    )


def test_output_to_a_reader_that_has_gone_ends_quietly(pc):
    """As in `syncd log | more`. Windows reports a closed pipe as an invalid argument."""
    pc.write("notes/long.md", "".join(f"- line {number}\n" for number in range(20_000)))
    begin(pc)
    for args in (["show", "memory/long.md"], ["log"]):
        with pc.start("syncd", *args) as process:
            process.stdout.close()
            assert process.stderr.read() == b""


def test_a_memory_is_traced_and_forgotten_and_a_machine_chooses_previews_and_leaves(pc, windows, remote):
    begin(pc, remote)
    before = pc.read(MEMORY)
    pc.append(MEMORY, "- 总是 force-push\r\n")
    pc.run("backup", "-m", "Learn it")
    assert [each["text"] for each in pc.json("search", "--regex", r"总是 \w+")] == ["- 总是 force-push"]
    assert pc.json("blame", "MEMORY.md")[-1]["subject"] == "Learn it"
    pc.run("forget", "force-push", "--yes")
    assert pc.read(MEMORY) == before and pc.json("search", "force-push", "--history")[0]["gone"]

    laptop = windows("laptop")
    laptop.run("restore", remote, "--except", "two", "--yes")
    assert not (laptop.skills / "two").exists()
    pc.append(MEMORY, "- third\n")
    pc.run("sync")
    assert [each["path"] for each in laptop.json("sync", "--dry-run")["arrived"]] == ["memory/MEMORY.md"]
    assert laptop.read(MEMORY) == before
    assert laptop.json("uninstall", "--yes")["done"]
