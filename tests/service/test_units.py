import plistlib
import shutil
import subprocess

import pytest

from syncd.places import Places
from syncd.service import Launchd, Systemd, variables
from syncd.service.base import Service
from tests.support import REPO

AWKWARD = ["a b", "100%h", "R&D <x>", "技能", 'it\'s "q" \\n', "$HOME ${X}"]


def verify(unit, home):
    if not shutil.which("systemd-analyze"):
        pytest.skip("systemd-analyze is not installed")
    command = [shutil.which("systemd-analyze"), "--user", "--recursive-errors=no", "verify", unit]
    result = subprocess.run(command, env={"HOME": home, "XDG_RUNTIME_DIR": home}, capture_output=True, text=True)
    return result.returncode, result.stderr


def installed(kind, machine, service):
    manager = kind(Places.find(machine.env))
    machine.write(manager.path, manager.render(service))
    return manager


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_paths_survive_in_both_files(a, name):
    program = a.write(f"{name}/syncd", "#!/bin/sh\n", 0o755)
    service = Service((str(program), "run"), {"SYNCD_HOME": str(a.home / name)})
    agent = plistlib.loads(installed(Launchd, a, service).path.read_bytes())
    assert (agent["ProgramArguments"], agent["EnvironmentVariables"]) == ([str(program), "run"], service.variables)
    systemd = installed(Systemd, a, service)
    assert systemd.read() == service
    assert verify(systemd.path, a.home) == (0, "")


def test_the_files_for_installation_by_hand_match_what_the_command_writes(a):
    places, unit = Places.find(a.env), REPO / "systemd/syncd.service"
    service = Service(("/HOME/.local/bin/syncd", "run"), {"PATH": "/HOME/.local/bin:/usr/local/bin:/usr/bin:/bin"})
    assert unit.read_text().partition("\n")[2] == Systemd(places).render(service).replace("/HOME", "%h")
    service = Service(("/bin/sh", "-c", 'exec "$HOME/.local/bin/syncd" run'), {"PATH": ":".join(variables.SYSTEM_PATH)})
    assert (REPO / "launchd" / Launchd(places).path.name).read_text() == Launchd(places).render(service)
    a.write(".local/bin/syncd", "#!/bin/sh\n", 0o755)
    assert verify(unit, a.home) == (0, "")


def test_print_writes_nothing_and_carries_places_but_no_secret(a, manager):
    shell = {"CODEX_HOME": "codex", "XDG_DATA_HOME": "/d", "SYNCD_PASSPHRASE": "hush", "SSH_AUTH_SOCK": "/tmp/agent"}
    shell["PATH"] = ".:/no/such:" + a.env["PATH"]
    agent = plistlib.loads(a.run("service", "install", "--print", "--platform", "launchd", env=shell).stdout.encode())
    carried = agent["EnvironmentVariables"]
    assert carried.pop("PATH").startswith(str(manager.folder))
    assert carried == {"SYNCD_HOME": str(a.data), "CODEX_HOME": str(a.home / "codex"), "XDG_DATA_HOME": "/d"}
    assert agent["RunAtLoad"] and agent["KeepAlive"] == {"SuccessfulExit": False}
    assert subprocess.run([*agent["ProgramArguments"], "--help"], capture_output=True).returncode == 0
    assert list(a.home.iterdir()) == [] and manager.calls() == []


@pytest.mark.parametrize(
    ("args", "shell", "code"),
    [
        ((), {"CODEX_HOME": "/x\nExecStartPre=/bin/true"}, "bad-variable"),
        (("--env", "SYNCD_PASSPHRASE"), {"SYNCD_PASSPHRASE": "hush"}, "passphrase-in-service"),
        (("--env", "UNSET"), {}, "no-such-variable"),
    ],
)
def test_what_a_unit_cannot_or_must_not_hold_is_refused(a, args, shell, code):
    assert a.json("service", "install", "--print", *args, env=shell, code=1)["error"]["code"] == code


def test_the_managers_quoted_values_are_understood(a, manager):
    manager.set_environment(PLAIN="/x", QUOTED="$'/a b/技\\'s\\tend'")
    assert Systemd(Places.find(a.env)).environment() == {"PLAIN": "/x", "QUOTED": "/a b/技's\tend"}
