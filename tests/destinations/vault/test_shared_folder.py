"""Machines that share a backup folder and no remote, so that nothing keeps their keys in step."""

import pytest

pytestmark = pytest.mark.in_process
OLD, NEW = "a long enough passphrase", "another long passphrase"


@pytest.fixture
def usb(a, b, tmp_path):
    """Each machine has changed the passphrase for itself."""
    usb = tmp_path / "usb"
    a.env["SYNCD_PASSPHRASE"] = b.env["SYNCD_PASSPHRASE"] = OLD
    a.add_skill("one")
    a.call("init", "--encrypt", "--machine", "a")
    a.call("destination", "add", "usb", usb, "--folder")
    a.call("backup")
    b.call("restore", usb, "--machine", "b", "--yes")
    b.call("destination", "add", "usb", usb, "--folder")
    b.call("backup")
    for each in (a, b):
        each.call("key", "passwd", env={"SYNCD_NEW_PASSPHRASE": NEW})
        each.env["SYNCD_PASSPHRASE"] = NEW
    return usb


@pytest.mark.parametrize("recoveries", [0, 1])
@pytest.mark.parametrize("unlocker", [None, 0, 1])
def test_each_copy_is_restored_whatever_keys_its_machine_has_made_or_taken(a, b, machine, usb, recoveries, unlocker):
    for _ in range(recoveries):
        a.call("key", "recovery")
    if unlocker is not None:
        (a, b)[unlocker].call("key", "unlock")
    for each in (a, b):
        each.add_skill(f"only-{each.name}")
        each.call("backup")
    c = machine("c")
    c.call("restore", usb, "--to", c.home / "out", env={"SYNCD_PASSPHRASE": NEW})
    assert sorted(path.name for path in (c.home / "out/claude/skills").iterdir()) == ["one", "only-a", "only-b"]


def test_no_command_vouches_for_a_plain_copy_beside_a_vault(a, b, tmp_path):
    for each in (a, b):
        each.add_skill(f"only-{each.name}")
        each.call("init", "--machine", each.name)
        each.call("destination", "add", "usb", tmp_path / "usb", "--folder")
        each.call("backup")
    a.call("init", "--encrypt", env={"SYNCD_PASSPHRASE": NEW})
    a.call("backup")
    b.call("verify", code=1)
    assert b.json("status")["verdict"] == "FAIL"
    b.call("backup", code=1)


def test_unlock_keeps_the_keys_that_this_machine_made(a, b, usb):
    for each in (a, b):
        each.call("key", "passwd", env={"SYNCD_NEW_PASSPHRASE": f"the passphrase of {each.name}"})
    for each in (a, b):
        each.call("key", "unlock", env={"SYNCD_PASSPHRASE": f"the passphrase of {each.name}"})
        each.call("verify")
