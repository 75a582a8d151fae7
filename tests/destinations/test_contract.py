"""What the engine may rely on in every destination, plain or encrypted."""

import shutil

import pytest

from syncd.config import Config
from syncd.destinations.base import Context, NotHeld, Overtaken
from syncd.destinations.opening import open_destination
from syncd.destinations.vault import keyring, wrappings
from syncd.errors import SyncdError
from syncd.model import FILE, Address, Entry, Machine, Role
from syncd.places import Places
from syncd.progress import Progress
from syncd.state.folder import StateFolder
from syncd.store import audit
from syncd.store.commits import tree_of, write_commit
from syncd.store.repository import Repository
from syncd.store.trees import Trees
from tests.support import clean_environment, damage, files_in

remotes = pytest.mark.parametrize("role", [Role.REMOTE])
folders = pytest.mark.parametrize("role", [Role.FOLDER])


class Client:
    """A machine, reduced to a repository and a way to the destination."""

    def __init__(self, home, address, keys):
        self.places = Places.find(clean_environment(home))
        self.local = Repository(self.places.store, self.places.env).create()
        (folder := self.places.data / "destination").mkdir()
        machine = Machine(home.name.encode().hex(), home.name, home.name)
        self.context = Context(address, self.local, machine, folder, StateFolder(folder.parent), 30, Progress())
        if keys:
            keyring.install(self.places, keys)

    def open(self):
        return open_destination(self.context, self.places, Config())

    def commit(self, text, *parents):
        entry = Entry(FILE, self.local.add("blob", text.encode()))
        tree = Trees(self.local).edit(None, {"notes/file.md": entry})
        commit = write_commit(self.local, tree, parents, text, "test")
        self.local.set_ref(commit)
        return commit

    def pushed(self, text, *parents):
        self.open().push(commit := self.commit(text, *parents))
        return commit


def text_at(repository, commit):
    return repository.read(Trees(repository).file(tree_of(repository, commit), "notes/file.md").sha).decode()


@pytest.fixture(params=[Role.REMOTE, Role.MIRROR, Role.FOLDER])
def role(request):
    return request.param


@pytest.fixture
def place(tmp_path):
    return tmp_path / "place"


@pytest.fixture(params=["plain", "encrypted"])
def clients(request, role, place, tmp_path, monkeypatch):
    monkeypatch.setattr(wrappings, "_COST", (64, 1, 1))
    keys = wrappings.create("a passphrase") if request.param == "encrypted" else None
    if role is not Role.FOLDER:
        Repository(place, {}).create()
    made = [Client(tmp_path / name, Address("there", str(place), role), keys) for name in ("a", "b")]
    yield made
    for each in made:
        each.local.close()


def test_an_empty_destination_holds_nothing(clients):
    a, _ = clients
    destination = a.open()
    assert destination.fetch() is None and destination.statuses() == {}
    with pytest.raises(NotHeld):
        destination.confirm(a.commit("never pushed"))


def test_what_is_pushed_is_confirmed_and_nothing_later(clients):
    a, _ = clients
    first = a.pushed("one")
    second = a.pushed("two", first)
    assert a.open().fetch() == second
    for commit in (first, second):
        a.open().confirm(commit)
    with pytest.raises(NotHeld):
        a.open().confirm(a.commit("three", second))


def test_pushing_the_head_again_changes_nothing(clients, place):
    a, _ = clients
    commit = a.pushed("one")
    before = files_in(place)
    a.open().push(commit)
    assert files_in(place) == before


def test_a_standalone_copy_needs_nothing_from_this_machine(clients, place):
    a, _ = clients
    first = a.pushed("one")
    second = a.pushed("two", first)
    a.local.close()
    for folder in (a.local.path, a.context.folder):
        shutil.rmtree(folder)
    a.local.create()
    a.context.folder.mkdir()
    before = files_in(place)
    with a.open().standalone() as copy:
        assert copy.ref() == second and text_at(copy, first) == "one"
        audit.rehash_snapshot(copy, second, Progress())
    assert files_in(place) == before


def test_a_fetch_refills_a_repository_that_was_lost(clients):
    a, _ = clients
    first = a.pushed("one")
    second = a.pushed("two", first)
    a.local.close()
    shutil.rmtree(a.local.path)
    a.local.create()
    assert a.open().fetch() == second and text_at(a.local, first) == "one"


def test_damage_fails_a_drill_and_only_a_folder_is_repaired(clients, place, role):
    a, _ = clients
    commit = a.pushed("one")
    damage(next(place.glob("syncd/*.git"), place))
    with pytest.raises(SyncdError) as raised, a.open().standalone() as copy:
        audit.rehash_snapshot(copy, commit, Progress())
    assert raised.value.code == "damaged"
    assert a.open().repair(commit) == (role is Role.FOLDER)
    if role is Role.FOLDER:
        with a.open().standalone() as copy:
            assert text_at(copy, copy.ref()) == "one"


def test_a_destination_that_is_gone_fails_and_is_not_remade(clients, place):
    a, _ = clients
    a.open().confirm(first := a.pushed("one"))
    shutil.rmtree(place)
    with pytest.raises(SyncdError) as raised:
        a.pushed("two", first)
    assert raised.value.code in ("not-found", "folder-vanished") and not place.exists()


@remotes
def test_the_loser_of_a_race_is_overtaken_and_then_merges(clients):
    a, b = clients
    base = a.pushed("base")
    late = b.open()
    assert late.fetch() == base
    won, lost = a.pushed("from a", base), b.commit("from b", base)
    with pytest.raises(Overtaken):
        late.push(lost)
    assert late.fetch() == won and text_at(b.local, won) == "from a"
    with pytest.raises(Overtaken):
        late.push(lost)
    late.push(merged := b.commit("both", won, lost))
    a.open().confirm(won)
    assert a.open().fetch() == merged and text_at(a.local, lost) == "from b"


@remotes
def test_statuses_are_set_replaced_and_removed_beside_main(clients):
    a, b = clients
    commit = a.pushed("one")
    for key, status in (("aa", b"old"), ("aa", b"new\0"), ("bb", b"x" * 3000), ("cc", b"gone"), ("cc", None)):
        a.open().publish_status(key, status)
    destination = b.open()
    assert destination.fetch() == commit
    assert destination.statuses() == {"aa": b"new\0", "bb": b"x" * 3000}


@folders
def test_a_folder_keeps_machines_apart_and_follows_a_new_history(clients):
    a, b = clients
    first, theirs = a.pushed("one"), b.pushed("other")
    second = a.pushed("two", first)
    a.open().push(first)
    assert a.open().fetch() == second
    unrelated = a.pushed("anew")
    a.open().confirm(unrelated)
    assert b.open().fetch() == theirs
    with a.open().standalone() as copy:
        assert copy.ref() == unrelated and text_at(copy, second) == "two"
