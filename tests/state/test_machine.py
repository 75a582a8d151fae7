"""One data folder under several systems keeps its id, and a clone of it takes another."""

import pytest
from msgspec.structs import replace

from syncd.model import Mark
from syncd.places import Places
from syncd.state import machine as identity
from syncd.workspace import Workspace
from tests.convergence.internals import system_id_from
from tests.support import codes

pytestmark = pytest.mark.in_process
MEMORY = "notes/MEMORY.md"


def system(machine, name):
    return system_id_from(machine.write("machine-id", name))


def id_of(machine):
    return identity.identify(machine.data, None, create=False).id


def test_a_home_used_from_a_host_and_a_container_is_one_machine(pair, tmp_path):
    a, b = pair
    before = id_of(a)
    for number, name in enumerate(["host", "container"] * 2):
        b.append(MEMORY, f"- from b {number}\n")
        b.call("sync")
        with system(a, name):
            a.write("notes/latest.md", f"edit {number}\n")
            a.call("backup", "--backup-root", tmp_path / "usb")
        assert a.read("notes/latest.md") == a.git("show", "main:memory/latest.md") + "\n" == f"edit {number}\n"
    assert id_of(a) == before
    assert len(list(tmp_path.glob("usb/syncd/*.git"))) == 1


def test_a_container_with_inode_numbers_of_its_own_costs_one_id_and_no_more(a, monkeypatch):
    ids = []
    for name, inode in [("host", 1), ("container", 2)] * 3:
        monkeypatch.setattr(identity, "mark_of", lambda folder, inode=inode: Mark(inode, 0))
        with system(a, name):
            ids.append(identity.identify(a.data, None, create=True).id)
    assert len(set(ids[1:])) == 1


def test_a_cloned_disk_takes_a_new_id_when_it_meets_its_twin(pair):
    a, clone = pair
    file = identity.Fact(clone.data / "machine", identity.Identity)
    file.write(replace(file.read(), id=id_of(a), system="the original"))
    clone.call("sync")
    assert id_of(clone) == id_of(a)

    with Workspace(Places.find(clone.env)) as daemon:
        a.append(MEMORY, "- from the original\n")
        a.call("sync")
        clone.append(MEMORY, "- from the clone\n")
        assert "new-machine-id" in codes(clone.json("sync")["notes"])
        with daemon.locked():
            assert daemon.machine.id == id_of(clone) != id_of(a)
    a.call("sync")
    assert a.read(MEMORY) == clone.read(MEMORY)
    assert {"- from the original", "- from the clone"} <= set(a.read(MEMORY).splitlines())
    assert "new-machine-id" not in codes(clone.json("sync")["notes"])
