import os
import time
from types import SimpleNamespace

import pytest

from syncd.cli.app import run
from tests.engine.history.driving import Driver


@pytest.fixture
def clock(monkeypatch):
    """Starts ten days back, and moves on only by `clock(seconds)`."""
    now = [time.time() - 10 * 86400]
    monkeypatch.setattr("syncd.store.commits.time", SimpleNamespace(**vars(time) | {"time": lambda: now[0]}))

    def advance(seconds=0):
        now[0] += seconds
        return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(now[0]))

    return advance


@pytest.fixture
def drive(machine, monkeypatch, capfdbinary):
    """Makes machines whose commands run in this process."""

    def make(name):
        def call(env, args):
            with monkeypatch.context() as patch:
                patch.setattr(os, "environ", env)
                code = run(args)
            return code, *capfdbinary.readouterr()

        return Driver(machine(name), call)

    return make


@pytest.fixture
def solo(drive, clock):
    """One machine with the skills `one` and `two` and the memory folder ~/notes, saved an hour ago."""
    made = drive("solo")
    made.set_up("--machine", "solo")
    clock(3600)
    return made


@pytest.fixture
def duo(drive, clock, remote):
    first, second = drive("a"), drive("b")
    first.set_up(remote, "--machine", "a")
    second.say("restore", remote, "--machine", "b", "--yes")
    clock(3600)
    return first, second
