"""A destination that was pushed to and becomes readable, and a twin that does not answer."""

import pytest

from syncd.destinations import exposure
from syncd.state.folder import StateFolder
from tests.destinations.exposure.forge import configure, set_in_config
from tests.support import codes, wait_for

pytestmark = pytest.mark.in_process
ON_GITHUB = "git@github.com:me/remote.git"


@pytest.fixture
def twin(a, forge, sshd):
    """The SSH address leads to OpenSSH on loopback, and its twin to the forge, which serves the same folder."""
    forge.folder, forge.repository = sshd.folder, sshd.repository
    a.env["GIT_SSH_COMMAND"] = sshd.command() + " -o HostName=127.0.0.1"
    configure(a, f"url.{sshd.url}.insteadOf", ON_GITHUB)
    configure(a, f"url.{forge.base}.insteadOf", "https://github.com/me/")
    return forge


@pytest.mark.parametrize("command", ["backup", "sync", "verify", "doctor"])
def test_the_next_verdict_carries_a_note_until_it_is_private_again(a, forge, command):
    a.call("init", forge.with_password)
    forge.strangers = "served"
    assert "public-remote" in codes(a.json(command)["notes"])
    status = a.json("status")
    assert "public-remote" in codes(status["notes"]) and status["headline"] == "Saved, but anyone can read origin."
    forge.strangers = "refused"
    assert "public-remote" not in codes(a.json(command)["notes"])
    assert a.json("status")["headline"].startswith("Everything is safe")


def test_the_daemon_notices_at_its_next_push_and_goes_on(a, forge):
    a.call("init", forge.with_password)
    set_in_config(a, "notify_command", "[sh, -c, 'echo $SYNCD_EVENT >> ~/told']")
    a.start_daemon("--debounce", "0.1")
    forge.strangers = "served"
    a.add_skill("two")
    wait_for(lambda: "public-remote" in codes(a.json("status", code=None)["notes"]))
    wait_for(lambda: forge.holds(a) and any("two" in path for path in a.stored()))
    wait_for(lambda: a.read("told") == "public\n")
    assert "anyone can read it" in a.read(a.data / "syncd.log")


def test_a_visit_that_pushes_nothing_looks_only_at_an_interval(a, forge, monkeypatch):
    configure(a, "http.extraHeader", f"Authorization: {forge.login}")
    a.call("init", forge.url)
    forge.strangers, forge.listings = "served", 0
    a.call("retire", "nobody", code=1)
    assert forge.listings == 0
    monkeypatch.setattr(exposure, "_RECHECK_SECONDS", 0)
    a.call("retire", "nobody", code=1)
    assert forge.listings == 1 and "public-remote" in codes(a.json("status")["notes"])


def test_ssh_on_a_well_known_host_is_tried_at_its_twin(a, twin):
    twin.strangers = "served"
    assert a.json("init", ON_GITHUB, code=1)["error"]["code"] == "public-remote" and not twin.refs()


def test_a_twin_that_hangs_is_waited_for_once_and_clears_no_note(a, twin):
    a.call("init", ON_GITHUB)
    twin.strangers = "served"
    a.call("backup")
    set_in_config(a, "network_timeout", 3)
    twin.strangers, waits = "ignored", []
    for name in ("two", "three"):
        a.add_skill(name)
        assert "public-remote" in codes(a.json("backup")["notes"]) and twin.holds(a)
        waits.append(StateFolder(a.data).every_destination()[0].probed.read().silent)
    assert twin.ignored and waits[0] == waits[1] > 0
