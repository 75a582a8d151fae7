"""A root that got another name or scope keeps its past, and is told from the root that it left."""

import shutil

import pytest

from tests.support import codes, files_in, sync

pytestmark = pytest.mark.in_process
MEMORY = "notes/MEMORY.md"


@pytest.mark.parametrize(
    ("before", "while_held"), [(("--name", "brain"), ()), ((), ("--name", "brain")), ((), ("--scope", "machine"))]
)
def test_a_copy_from_before_the_change_reverts_nothing(pair, tmp_path, before, while_held):
    a, b = pair
    notes, dead = a.home / "notes", a.write("notes/dead.md", "- wrong\n")
    sync(a)
    shutil.copytree(notes, tmp_path / "old")
    dead.unlink()
    a.append(MEMORY, "- newest\n")
    sync(a, b)
    for each in pair if before else ():
        each.call("add", each.home / "notes", *before)
    sync(a, b, a)
    notes.rename(tmp_path / "aside")
    shutil.copytree(tmp_path / "old", notes)
    assert codes(a.json("sync", code=3)["problems"]) == ["old-copy-held"]
    if while_held:
        a.call("add", notes, *while_held)
    a.call("restore")
    sync(a, b)
    assert ("- newest" in a.read(MEMORY), dead.exists()) == (True, False)


def test_a_late_joiner_brings_back_nothing_from_before_a_rename(a, b, remote):
    for each in (a, b):
        each.write(MEMORY, "# Memory\n\n- first\n- wrong\n- third\n")
        each.write("notes/dead.md", "- dead\n")
    a.call("init", remote, "--machine", "a", env={"MEMORY_DIR": a.home / "notes"})
    (a.home / "notes/dead.md").unlink()
    a.write(MEMORY, "# Memory\n\n- first\n- third\n")
    sync(a)
    a.call("add", a.home / "notes", "--name", "brain")
    sync(a)
    b.call("restore", remote, "--machine", "b", "--map", f"brain={b.home / 'notes'}")
    sync(a)
    assert (a.read("notes/dead.md"), "wrong" in a.read(MEMORY)) == (None, False)


@pytest.fixture
def parted(pair):
    """A machine that has made the root its own, while the other goes on with the shared one."""
    a, b = pair
    dead = a.write("notes/dead.md", "- wrong\n")
    sync(a, b)
    a.call("add", a.home / "notes", "--scope", "machine")
    dead.unlink()
    a.append(MEMORY, "- private\n")
    sync(a)
    b.append(MEMORY, "- from b\n")
    sync(b, a)
    return a


@pytest.mark.parametrize("way", ["map", "from-machine", "at", "replacement"])
def test_a_restore_gives_the_own_root_though_the_shared_one_is_still_used(parted, machine, remote, way):
    wanted, place = files_in(parted.home / "notes"), parted.home / "notes"
    if way == "map":
        parted.call("restore", "--map", f"memory={(place := parted.home / 'elsewhere')}")
    elif way == "from-machine":
        parted.call("restore", "--from-machine", "a")
    elif way == "at":
        (parted.home / MEMORY).unlink()
        parted.call("restore", "--at", "HEAD")
    else:
        (new := machine("new")).call("restore", remote, "--machine", "a", "--from-machine", "a", "--yes")
        place = new.home / "notes"
    assert files_in(place) == wanted


def test_a_restore_does_not_fill_an_emptied_own_root_from_the_shared_one(parted):
    (parted.home / MEMORY).unlink()
    parted.call("accept", "memory")
    sync(parted)
    parted.call("restore")
    assert not files_in(parted.home / "notes")
