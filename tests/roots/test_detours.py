"""A folder that goes back and forth between two names is merged from what they last had in common."""

import pytest

from tests.support import sync

pytestmark = pytest.mark.in_process
MEMORY = "notes/MEMORY.md"


def rename(machine, name):
    machine.call("add", machine.home / "notes", "--name", name)
    sync(machine)


def add_anew(machine):
    """It gets the name `notes`, which an earlier detour has left in the repository."""
    machine.call("remove", "memory")
    machine.call("add", machine.home / "notes")
    sync(machine)


@pytest.fixture(params=["alone", "followed"])
def back_again(pair, request):
    a, b = pair
    b.add_skill("three")
    a.append(MEMORY, "- use staging\n")
    a.write("notes/old.md", "- old\n")
    sync(b, a, b)
    for name in ("notes", "memory"):
        rename(a, name)
        if request.param == "followed":
            sync(b)
            rename(b, name)
            sync(a)
    return a


def test_what_is_deleted_on_a_second_detour_stays_deleted(back_again):
    a, before = back_again, back_again.read(MEMORY)
    a.append(MEMORY, "- wrong\n")
    wrong = a.write("notes/wrong.md", "wrong\n")
    (a.home / "notes/old.md").unlink()
    sync(a)
    add_anew(a)
    a.write(MEMORY, before)
    wrong.unlink()
    sync(a)
    rename(a, "memory")
    assert (a.read(MEMORY), a.read("notes/wrong.md"), a.read("notes/old.md")) == (before, None, None)


def test_a_line_that_is_written_again_on_a_second_detour_stays(back_again):
    a, before = back_again, back_again.read(MEMORY)
    a.write(MEMORY, before.replace("- use staging\n", ""))
    sync(a)
    add_anew(a)
    a.write(MEMORY, before)
    sync(a)
    rename(a, "memory")
    assert a.read(MEMORY) == before
