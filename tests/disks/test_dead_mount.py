"""Destinations on a real mount that never answers. Where the timeout is an hour, nothing has waited for it."""

import json
import subprocess
import time

import pytest

from tests.disks.fuse import dead_mount
from tests.hangs import copy_in, errors, holds, set_timeout, started, workers
from tests.support import SYNCD, wait_for

pytestmark = pytest.mark.disks
FOR_EVER = 3600


def run(machine, *args, code=0):
    """It must exit, and let go of its output."""
    options = {"env": machine.env, "cwd": machine.home, "stdin": subprocess.DEVNULL, "text": True}
    process = subprocess.Popen([*SYNCD, *map(str, args)], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **options)
    try:
        shown = process.communicate(timeout=20)[0]
    finally:
        process.kill()  # with no wait, which would not end
    assert process.returncode == code and "Traceback" not in shown, (args, shown)
    return shown


@pytest.fixture
def healthy(tmp_path):
    """The disk before it dies: the dead mount is laid over it."""
    (path := tmp_path / "nas").mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "nas", path], check=True)
    yield path
    subprocess.run(["umount", "--lazy", path], check=True)


@pytest.fixture
def nas(a, remote, tmp_path, healthy):
    """It has a backup folder with summaries, and a mirror, both reached through a link."""
    (a.home / "nas").symlink_to(tmp_path / "nas")
    a.add_skill("one")
    a.call("init", remote)
    a.call("destination", "add", "disk", a.home / "nas/backup", "--folder")
    a.call("destination", "add", "mirror", a.home / "nas/mirror.git")
    a.call("backup", "-m", "Teach it manners")
    return tmp_path / "nas"


@pytest.fixture(params=[False, True], ids=["never read", "never answered"])
def dead(request, nas):
    return lambda: dead_mount(nas, takes_requests=request.param)


def test_commands_that_do_not_need_it_do_not_wait(a, dead, remote, tmp_path):
    set_timeout(a, FOR_EVER)
    a.write("notes/MEMORY.md", "- first\n")
    with dead():
        assert "Teach it manners" in run(a, "log")
        assert "its disk does not answer" in run(a, "status")
        a.add_skill("one", "Other steps.\n")
        for command in ("diff", "show one", "conflicts", "validate .claude/skills", "add notes", "remove notes"):
            run(a, *command.split())
        for command in ("task start", "destination list", f"export {tmp_path}/out"):
            run(a, *command.split())
        run(a, "destination", "add", "usb", tmp_path / "usb", "--folder")
        run(a, "destination", "add", "second", tmp_path / "second.git")
        run(a, "restore", remote, "--to", tmp_path / "copy")
        run(a, "destination", "remove", "disk")
        run(a, "destination", "remove", "mirror")
        run(a, "backup")


def test_the_commit_and_the_push_come_while_the_mount_keeps_the_backup_waiting(a, dead, remote):
    set_timeout(a, FOR_EVER)
    a.add_skill("two")
    with dead(), started(a, "backup", "-m", "Add the second skill") as backup:
        wait_for(lambda: "claude/skills/two/SKILL.md" in a.stored() and holds(remote, a))
        assert backup.poll() is None


@pytest.mark.parametrize("command", ["backup", "sync", "verify", "doctor"])
def test_it_ends_as_partial_and_the_process_exits(a, dead, nas, command):
    set_timeout(a, 1)
    with dead():
        assert errors(json.loads(run(a, command, "--json", code=3))) == {"disk": "timeout", "mirror": "timeout"}
    a.add_skill("two")
    run(a, "backup", "-m", "Add the second skill")
    assert holds(copy_in(nas / "backup"), a) and holds(nas / "mirror.git", a)
    assert "Add the second skill" in (nas / "backup/task-summaries/SUMMARIES.md").read_text()


def test_a_command_that_is_pointed_at_it_ends_with_the_cause(a, b, dead, nas):
    set_timeout(a, 1)
    b.write(b.config, "network_timeout: 1\n")
    b.add_skill("mine")
    with dead():
        for machine, args, code in (
            (a, ("destination", "add", "more", nas / "more", "--folder"), 1),
            (a, ("destination", "add", "more", nas / "more.git"), 1),
            (a, ("move", nas / "more.git"), 1),
            (a, ("backup", "--backup-root", nas / "more"), 3),
            (b, ("restore", nas / "backup"), 1),
            (b, ("restore", nas / "mirror.git", "--to", "copy"), 1),
            (b, ("init", nas / "more.git"), 1),
        ):
            assert "did not answer" in run(machine, *args, code=code)


def test_a_disk_that_dies_while_the_remote_is_fetched_holds_nothing_up(a, b, dead, remote):
    b.call("restore", remote)
    b.add_skill("three")
    b.call("sync")
    set_timeout(a, 2)
    a.add_skill("two")
    wait = "touch asked; until [ -e dead ]; do echo waiting >&2; sleep 0.1; done"
    hook = a.write("slow", f'#!/bin/sh\ncase $PWD in *remote.git) {wait};; esac\nexec "$@"\n', 0o755)
    a.write(".gitconfig", f"[uploadpack]\n\tpackObjectsHook = {hook}\n")
    with started(a, "backup", "--json") as backup:
        wait_for((remote / "asked").exists)
        with dead():
            (remote / "dead").touch()
            wait_for(lambda: backup.poll() is not None)
        assert errors(json.load(backup.stdout)) == {"disk": "timeout", "mirror": "timeout"}
    assert holds(remote, a) and a.read(".claude/skills/three/SKILL.md")


def test_doctor_ends_if_the_disk_dies_while_a_server_keeps_it_waiting(a, nas, httpd):
    httpd.give_password(a)
    a.call("destination", "add", "server", httpd.url)
    a.call("backup")
    set_timeout(a, 2)
    httpd.hung = True
    with started(a, "doctor") as doctor:
        wait_for(lambda: httpd.hung_requests)
        with dead_mount(nas):
            assert wait_for(doctor.poll) == 3


def test_a_disk_that_is_mounted_anew_is_used_though_a_call_to_the_old_one_still_waits(a, nas):
    set_timeout(a, 1)
    with dead_mount(nas, takes_requests=True) as detach:
        run(a, "backup", code=3)
        detach()
        run(a, "backup")


def test_a_dead_remote_keeps_nothing_else_waiting(a, healthy, tmp_path):
    a.add_skill("one")
    a.call("init", tmp_path / "nas/remote.git", env={"BACKUP_ROOT": tmp_path / "usb"})
    set_timeout(a, FOR_EVER)
    a.start_daemon("--debounce", "0.1")
    with dead_mount(tmp_path / "nas", takes_requests=True):
        for name in ("two", "three"):
            a.add_skill(name)
            wait_for(lambda name=name: f"claude/skills/{name}/SKILL.md" in a.stored())
            wait_for(lambda: holds(copy_in(tmp_path / "usb"), a))
        run(a, "log")
        a.stop_daemons()


def test_a_daemon_whose_disk_dies_goes_on_gathers_no_workers_and_comes_back(a, dead, nas, remote):
    set_timeout(a, 0.3)
    daemon, counts = a.start_daemon("--debounce", "0.1"), []
    wait_for(lambda: "running" in (a.read("daemon.out") or ""))
    time.sleep(2)
    with dead():
        for number in range(8):
            a.add_skill(f"skill-{number}")
            set_timeout(a, 0.3 + number / 100)  # a changed config brings a retry at once
            wait_for(lambda n=number: f"claude/skills/skill-{n}/SKILL.md" in a.stored() and holds(remote, a))
            time.sleep(2.2)
            counts.append(min(workers(daemon) for _ in range(10) if not time.sleep(0.1)))
        assert min(counts[-3:]) <= min(counts[:3]), counts
        assert a.json("status")["machines"][0]["verdict"] == "PARTIAL"
    set_timeout(a, 30)
    wait_for(lambda: holds(copy_in(nas / "backup"), a) and holds(nas / "mirror.git", a))
    wait_for(lambda: a.json("status")["machines"][0]["verdict"] == "OK")
