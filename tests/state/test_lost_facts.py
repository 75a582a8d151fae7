"""A fact that is lost means "unknown", and never "it did not happen"."""

import shutil
import zlib

import pytest

from syncd.destinations.vault import keyring
from syncd.places import Places
from syncd.state.file import encode
from syncd.tasks import freshness, open_tasks
from tests.support import codes, git

pytestmark = pytest.mark.in_process
EVERYWHERE = ("destinations", "spare", "state")


def lose(machine, names):
    for name in names:
        shutil.rmtree(machine.data / name)


@pytest.mark.parametrize("names", [("destinations",), EVERYWHERE])
def test_an_empty_mount_point_is_never_taken_for_a_new_folder(a, tmp_path, names):
    usb = tmp_path / "usb"
    a.add_skill("one")
    a.call("destination", "add", "usb", usb, "--folder")
    a.call("backup")
    usb.rename(tmp_path / "unplugged")
    usb.mkdir()
    lose(a, names)
    report = a.json("backup", "-m", "A summary", code=1)
    assert ("state-lost" in codes(report["notes"])) == (names == EVERYWHERE)
    assert codes(a.json("backup", code=1)["problems"]) == ["folder-vanished"]
    assert "folder-vanished" in codes(a.json("doctor", code=None)["problems"])
    assert not list(usb.iterdir())

    a.call("destination", "add", "usb", usb, "--folder")
    a.call("backup")


def test_a_remote_on_an_unplugged_disk_is_not_made_anew(pair, remote):
    a, _ = pair
    shutil.rmtree(remote)
    lose(a, EVERYWHERE)
    a.call("init", remote, code=1)
    assert not remote.exists()


def test_a_rewritten_history_is_still_noticed(pair, remote):
    a, _ = pair
    a.append("notes/MEMORY.md", "- taken back\n")
    a.call("sync")
    git("--git-dir", remote, "update-ref", "refs/heads/main", "main~1")
    lose(a, EVERYWHERE)
    assert codes(a.json("sync", code=1)["problems"]) == ["history-rewritten"]
    assert "taken back" not in git("--git-dir", remote, "show", "main:memory/MEMORY.md")


def test_an_artifact_does_not_take_a_name_whose_owner_is_forgotten(a, tmp_path):
    a.add_skill("one")
    for project in ("first", "second"):
        a.call("backup", "--backup-root", tmp_path / "usb", "--artifacts", a.write(f"{project}/out.txt", project))
        lose(a, ("state", "spare"))
    (copy,) = tmp_path.glob("usb/syncd/*.git")
    assert git("--git-dir", copy, "show", "main:artifacts/out.txt") == "first"


@pytest.mark.parametrize(
    "body",
    [b"{", b"\xff", b"[1]", b"null", b"[" * 100_000, b'{"id":1,"commit":1,"seen":1,"last":1,"folders":1,"head":1}'],
    ids=lambda body: repr(body[:8]),
)
def test_a_valid_checksum_over_nonsense_crashes_nothing(a, remote, body):
    a.add_skill("one")
    a.call("init", remote)
    places = Places.find(a.env)
    open_tasks.start(places, "folder-0", str(a.home))
    for path in [path for path in a.data.rglob("*") if path.is_file()]:
        checksum, _, old = path.read_bytes().partition(b"\n")
        if checksum == b"%08x" % zlib.crc32(old) and old:
            path.write_bytes(b"%08x\n%s" % (zlib.crc32(body), body))
    (a.data / "tasks/folder-0").write_bytes(body)
    assert not freshness.is_fresh(places, str(a.home)) and not open_tasks.is_open(places)
    a.call("status", code=None)
    assert "state-lost" in codes(a.json("backup")["notes"])


@pytest.mark.parametrize("wrong", [{"vault": 1}, {"vault": "x"}, {"masters": []}, {"pending": [1]}, {"unshown": 1}])
def test_a_keyring_with_a_wrong_field_is_no_keyring(tmp_path, wrong):
    path = tmp_path / "keyring"
    keyring.write(path, keyring.Keyring(b"v", (b"m",), b"r", b"w"))
    assert keyring.read(path)
    path.write_bytes(encode(keyring.StateFile(path).read() | wrong))
    assert keyring.read(path) is None


def test_a_mirror_that_is_deleted_is_made_again_only_by_adding_it_again(pair, tmp_path):
    a, _ = pair
    add = ("destination", "add", "usb", mirror := tmp_path / "mirror.git")
    a.call(*add)
    a.call("backup")
    shutil.rmtree(mirror)
    a.call("backup", code=3)
    assert not mirror.exists()
    a.call("destination", "remove", "usb")
    a.call(*add)
    a.call("backup")


def test_the_loss_of_the_stores_state_is_named_once(pair):
    a, _ = pair
    shutil.rmtree(a.store / "syncd")
    assert "state-lost" in codes(a.json("status", code=None)["notes"])
    assert codes(a.json("backup")["notes"]) == ["state-lost"]
    assert a.json("backup")["notes"] == []
