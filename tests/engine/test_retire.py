import json
import time
from unittest import mock

import pytest

from tests.destinations.vault.kit import KEY
from tests.support import InProcess, git, sync


@pytest.fixture
def machine_class():
    return InProcess


@pytest.fixture(params=[{}, KEY], ids=["plain", "encrypted"])
def fleet(request, a, machine, remote):
    """`old1` and `old2` were last heard 40 days ago, and `new` just now."""
    a.add_skill("one")
    a.call("init", remote, "--machine", "a", *(["--encrypt"] if request.param else []), env=request.param)
    for name, days in (("old1", 40), ("old2", 40), ("new", 0)):
        with mock.patch("time.time", return_value=time.time() - days * 86400):
            machine(name).call("restore", remote, "--machine", name, env=request.param)
    return a


def listed(machine):
    sync(machine)
    return sorted(each["name"] for each in machine.json("status")["machines"])


def test_several_names_go_together_or_not_at_all(fleet, remote):
    refs = git("ls-remote", remote)
    for wrong in ("nobody", "a"):
        fleet.call("retire", "old1", wrong, code=1)
    assert git("ls-remote", remote) == refs

    assert [each["name"] for each in fleet.json("retire", "old1", "new", "new")["retired"]] == ["old1", "new"]
    assert fleet.json("retire", "old2")["retired"]["name"] == "old2"
    assert listed(fleet) == ["a"]


def test_the_silent_ones_go_once_that_is_confirmed(fleet, remote):
    refs = git("ls-remote", remote)
    assert "old1  last heard 40 days ago" in fleet.call("retire", "new", "--silent", "30d", code=1).stdout
    for wrong in ("soon", "", "2999-01-01"):
        assert "bad-input" in json.dumps(fleet.json("retire", "--silent", wrong, "--yes", code=1))
    fleet.call("retire", code=2)
    assert fleet.json("retire", "--silent", "1y")["retired"] == [] and git("ls-remote", remote) == refs

    fleet.call("retire", "--silent", "30d", "--yes")

    assert listed(fleet) == ["a", "new"]
