"""Drives actions as the page does."""

import os

import pytest

from syncd import api
from syncd.api import Action
from syncd.store.store import Store


def ask(machine, function, *args):
    return function(*args, places=api.Places.find(machine.env))


def plan(machine, action):
    return ask(machine, api.plan_action, action)


def do(machine, action):
    shown = plan(machine, action)
    assert shown.seal and shown.steps, shown
    assert "--" not in " ".join([shown.title, *shown.steps])
    done = ask(machine, api.apply_action, action, shown.seal)
    assert [(each.path, each.change) for each in done.files] == [(each.path, each.change) for each in shown.files]
    assert done.problems == []
    return done


def refusal(machine, action, seal=None):
    """The problem with which it is refused, having changed no file."""
    before = on_disk(machine)
    with pytest.raises(api.SyncdError) as caught:
        ask(machine, api.apply_action, action, seal) if seal else plan(machine, action)
    assert on_disk(machine) == before
    return caught.value.problem


def on_disk(machine):
    own = (machine.data, machine.home / ".agents/syncd-local/data")
    paths = (path for path in machine.home.rglob("*") if not any(map(path.is_relative_to, own)))
    return {
        path.relative_to(machine.home).as_posix(): os.readlink(path) if path.is_symlink() else path.read_bytes()
        for path in paths
        if path.is_symlink() or path.is_file()
    }


def holds(machine):
    return ask(machine, api.holds)


def conflicts(machine):
    return ask(machine, api.conflicts)


def picture(machine):
    """The disk, the backup, and all that waits for a decision."""
    saved = machine.git("ls-tree", "-r", "main").splitlines()
    waiting = [(each.path, each.version) for each in conflicts(machine)] + [
        (each.path, each.code) for each in holds(machine)
    ]
    return on_disk(machine), [line for line in saved if "\t.syncd/" not in line], waiting


def remembered(machine):
    """Every field of `State` that an undo must bring back. Arrivals may only grow, as an undo writes files too."""
    places = api.Places.find(machine.env)
    state = Store(places.store, places.env).peek()
    moving_on = {"head", "displaced", "places", "marks", "arrivals"}
    fields = {name: value for name, value in vars(state).items() if name not in moving_on}
    fields["deletions"] = sorted(each.asset for each in state.deletions)
    return fields, {(path, sha) for path, shas in state.arrivals.items() for sha in shas}


def there_and_back(machine, action, check=lambda: True):
    """A plan changes nothing, an undo brings back the state before, and its own undo that after. Ends undone."""
    machine.call("sync", code=None)
    before, head = picture(machine), machine.git("rev-parse", "main")
    fields, arrivals = remembered(machine)
    plan(machine, action)
    assert (picture(machine), machine.git("rev-parse", "main")) == (before, head)
    done = do(machine, action)
    after = picture(machine)
    assert after != before and check()
    for wanted in (before, after, before):
        done = do(machine, done.undo)
        machine.call("sync", code=None)
        assert picture(machine) == wanted
    now = remembered(machine)
    assert now[0] == fields and now[1] >= arrivals


def ending(kind, hold):
    return Action(kind, hold.path, seen=hold.version)
