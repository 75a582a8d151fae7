"""A root that got another name or scope keeps its past, and is told from the root that it left."""

import shutil

import pytest

from tests.support import codes, files_in, git, sync

pytestmark = pytest.mark.in_process
MEMORY = "notes/MEMORY.md"
WITHOUT_THE_LEAK = ("--without", "brain/leak.md", "--without", "memory/leak.md")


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


@pytest.mark.parametrize("way", ["restore", "restore after a purge", "add"])
def test_a_late_joiner_brings_back_nothing_from_before_a_rename(a, b, remote, tmp_path, way):
    a.write("notes/leak.md", "private\n")
    for each in (a, b):
        each.write(MEMORY, "# Memory\n\n- first\n- wrong\n- third\n")
        each.write("notes/dead.md", "- dead\n")
    a.call("init", remote, "--machine", "a", env={"MEMORY_DIR": a.home / "notes"})
    (a.home / "notes/dead.md").unlink()
    a.write(MEMORY, "# Memory\n\n- first\n- third\n")
    sync(a)
    a.call("add", a.home / "notes", "--name", "brain")
    sync(a)
    if way == "restore after a purge":
        (a.home / "notes/leak.md").unlink()
        a.call("move", remote := tmp_path / "new.git", *WITHOUT_THE_LEAK)
    if way == "add":
        b.add_skill("one")
        b.call("init", remote, "--machine", "b")
        b.call("add", b.home / "notes")
        sync(b)
        b.call("add", b.home / "notes", "--name", "brain")
    else:
        b.call("restore", remote, "--machine", "b", "--map", f"brain={b.home / 'notes'}")
    sync(b, a)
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


def test_a_machine_of_another_name_can_ask_for_the_own_root(parted, machine, remote):
    (new := machine("new")).call("restore", remote, "--machine", "new", "--from-machine", "a", "--yes")
    assert files_in(new.home / "notes") == files_in(parted.home / "notes")


def test_an_own_root_that_was_given_up_does_not_hide_the_shared_one(parted, machine, remote):
    parted.call("remove", "memory")
    parted.call("add", parted.home / "notes", "--name", "memory")
    parted.write("notes/newest.md", "- newest\n")
    sync(parted)
    report = (new := machine("new")).json("restore", remote, "--machine", "a", "--yes", code=3)
    assert codes(report["problems"]) == ["name-clash"]
    assert files_in(new.home / "notes") == files_in(parted.home / "notes")


def test_an_own_root_in_a_project_is_named_where_the_shared_one_takes_its_place(pair, remote, machine):
    a, new, memory = pair[0], machine("new"), "app/.superagent/memory/MEMORY.md"
    for each in (a, new):
        git("init", "-q", each.home / "app")
        git("remote", "add", "origin", "git@git.example.invalid:me/app.git", cwd=each.home / "app")
    folder = a.write(memory, "- first\n").parent
    a.call("backup", cwd=a.home / "app")
    a.call("add", folder, "--scope", "machine")
    a.append(memory, "- private\n")
    sync(a)
    report = new.json("restore", remote, "--machine", "a", "--yes", cwd=new.home / "app", code=3)
    assert codes(report["problems"]) == ["name-clash"]


def test_a_conflict_stays_with_the_machines_that_still_share_the_root(pair):
    a, b = pair
    a.write("notes/x.json", '{"a": 1}\n')
    b.write("notes/x.json", '{"a": 2}\n')
    sync(a, b, a)
    a.call("add", a.home / "notes", "--scope", "machine")
    sync(a, b)
    b.call("resolve", "memory/x.json", "--other")
    sync(b, a)
    assert (a.read("notes/x.json"), b.read("notes/x.json")) == ('{"a": 2}\n', '{"a": 1}\n')


def test_a_purge_is_no_edit_under_the_old_name(pair, tmp_path, machine):
    leak = pair[0].write("notes/leak.md", "private\n")
    sync(*pair)
    for each in pair:
        each.call("add", each.home / "notes", "--name", "brain")
        sync(each)
    leak.unlink()
    sync(*pair)
    pair[0].call("move", new := tmp_path / "new.git", *WITHOUT_THE_LEAK)
    assert machine("c").json("restore", new, "--machine", "c", "--yes")["verdict"] == "OK"
