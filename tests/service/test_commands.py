import os
import subprocess

from tests.support import SYNCD, codes, wait_for

UNIT = ".config/systemd/user/syncd.service"
INSTALL = ("service", "install", "--platform", "systemd")


def test_install_status_and_uninstall_under_systemd(a, manager, tmp_path):
    a.write("notes/MEMORY.md", "- one\n")
    manager.set_environment(CLAUDE_CONFIG_DIR="/elsewhere")
    a.run(*INSTALL, env={"MEMORY_DIR": a.home / "notes", "BACKUP_ROOT": tmp_path / "usb"})
    assert manager.calls()[-3:] == [
        "--user daemon-reload",
        "--user enable syncd.service",
        "--user restart syncd.service",
    ]
    assert "Environment=CLAUDE_CONFIG_DIR=\n" in a.read(UNIT)
    report = a.json("backup")
    assert [root["name"] for root in report["roots"]][:1] == ["memory"]
    assert [each["name"] for each in report["destinations"]] == ["folder"]
    assert "is running, and starts at login" in a.run("service", "status").stdout
    assert "service" in [each["subject"] for each in a.json("doctor")["passed"]]
    assert a.json("service", "uninstall")["removed"]
    assert a.read(UNIT) is None and "--user disable --now syncd.service" in manager.calls()
    assert not a.json("service", "status", code=3)["installed"]
    assert a.stored() == ["memory/MEMORY.md"]


def test_install_twice_and_uninstall_under_launchd(a, manager):
    for _ in range(2):
        path = a.json("service", "install", "--platform", "launchd")["path"]
    assert manager.calls()[-1] == f"bootstrap gui/{os.getuid()} {path}"
    assert a.json("service", "status")["manager"] == "launchd"
    a.run("service", "uninstall")
    assert not os.path.exists(path) and not (manager.folder / "running").exists()


def test_without_a_manager_nothing_is_installed(a, manager):
    manager.fail("show-environment", "Failed to connect to bus")
    error = a.json(*INSTALL, code=1)["error"]
    assert "Failed to connect to bus" in error["message"] and "syncd run" in error["remedy"]
    assert a.read(UNIT) is None


def test_a_service_that_does_not_start_is_an_error_for_install_and_doctor(a, manager):
    a.add_skill("one")
    a.run("backup")
    manager.fail("restart", "Job for syncd.service failed")
    assert "journalctl" in a.json(*INSTALL, code=1)["error"]["remedy"]
    a.write(UNIT, a.read(UNIT).replace("ExecStart=", "ExecStart=/gone"))
    found = a.json("doctor", code=3, env={"CODEX_HOME": a.home / "other"})["problems"]
    assert codes(found) == ["service-elsewhere", "service-program-missing", "service-stopped"]


def test_install_does_not_compete_with_a_daemon_in_a_terminal(a):
    a.add_skill("one")
    daemon = a.start_daemon()
    wait_for(lambda: "is running" in a.read("daemon.out"))
    assert str(daemon.pid) in a.json(*INSTALL, code=1)["error"]["message"]


def test_a_key_that_only_the_shells_agent_holds_is_named_as_the_cause(a, manager, sshd, tmp_path_factory):
    socket = tmp_path_factory.mktemp("agent") / "s"
    with subprocess.Popen(["ssh-agent", "-D", "-a", socket], stdout=subprocess.DEVNULL) as agent:
        try:
            wait_for(socket.exists)
            a.env["SSH_AUTH_SOCK"] = str(socket)
            subprocess.run(["ssh-add", "-q", sshd.folder / "client"], env=a.env, check=True)
            (sshd.folder / "client").unlink()
            a.write(".gitconfig", f"[core]\n\tsshCommand = {sshd.command('client.pub')}\n")
            a.add_skill("one")
            a.run("init", sshd.url)
            for command in (INSTALL, ("doctor",)):
                (problem,) = a.json(*command, code=3)["problems"]
                assert problem["code"] == "no-ssh-agent" and sshd.url in problem["message"]
                assert "import-environment SSH_AUTH_SOCK" in problem["remedy"]
            manager.set_environment(SSH_AUTH_SOCK=socket)
            a.run(*INSTALL)
        finally:
            agent.terminate()


def test_a_git_setting_in_the_shell_alone_is_named_and_can_be_carried(a, httpd):
    httpd.give_password(a)
    a.env["GIT_CONFIG_GLOBAL"] = str((a.home / ".gitconfig").rename(a.home / "work.gitconfig"))
    a.add_skill("one")
    a.run("init", httpd.url)
    (problem,) = a.json(*INSTALL, code=3)["problems"]
    assert "--env GIT_CONFIG_GLOBAL" in problem["remedy"]
    a.run(*INSTALL, "--env", "GIT_CONFIG_GLOBAL")
    a.run(*INSTALL)
    assert "work.gitconfig" in a.read(UNIT)


def test_logs_span_a_rotation_and_stay_text(a):
    assert "logged nothing" in a.run("service", "logs").stdout
    a.write(a.data / "syncd.log.1", "one\ntwo\n")
    log = a.write(a.data / "syncd.log", "three \x1b[2J\n")
    with subprocess.Popen(
        [*SYNCD, "service", "logs", "-fn", "2"], env=a.env, stdout=subprocess.PIPE, text=True
    ) as tail:
        try:
            assert [tail.stdout.readline(), tail.stdout.readline()] == ["two\n", "three \\x1b[2J\n"]
            a.append(log, "four\n")
            log.rename(a.data / "syncd.log.1")
            a.write(log, "five\n")
            assert [tail.stdout.readline(), tail.stdout.readline()] == ["four\n", "five\n"]
        finally:
            tail.terminate()
