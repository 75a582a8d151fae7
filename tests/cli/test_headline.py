"""The first lines of `status`."""

import time

import pytest

from syncd.engine.destination_status import Copy, Standing
from syncd.engine.status import Overview
from syncd.model import Address, Problem, Role, Verdict
from syncd.sync.machines import MachineStatus
from tests.support import fake_token, sync

pytestmark = pytest.mark.in_process

ORIGIN = Address("origin", "/mnt/remote.git", Role.REMOTE)
ONE_DISK = Problem("backup", "one-disk", "")
BEHIND_LINK = Problem("claude/skills/one/SKILL.md", "behind-link", "")


def machine_with(name, verdict, is_here=False):
    return MachineStatus(name, name, verdict, time.time(), is_here)


@pytest.fixture
def first_lines(a, monkeypatch):
    def show(address=ORIGIN, **found):
        now = time.time()
        copy = Copy(address, Standing.CURRENT, "0" * 40, now, None, None)
        overview = Overview(now, "0" * 40, now, True, copies=[copy], **found)
        monkeypatch.setattr("syncd.engine.status.overview", lambda *_: overview)
        return a.call("status").stdout.partition("\n\n")[0]

    return show


def test_everything_is_safe_when_nothing_warns(first_lines):
    machines = [machine_with("a", Verdict.PARTIAL, is_here=True), machine_with("b", Verdict.OK)]
    shown = first_lines(machines=machines, notes=[Problem("memory", "memory-shrank", "")])
    assert shown == "Everything is safe: origin confirmed the snapshot just now."


def test_one_disk_takes_the_headline(first_lines):
    assert first_lines(notes=[ONE_DISK]) == "Saved, but every copy is on the same disk as your files."


def test_every_warning_is_named(first_lines):
    shown = first_lines(notes=[BEHIND_LINK], machines=[machine_with("b", Verdict.FAIL)])
    assert shown == "Saved, but the last verdict on b was FAIL, and a change waits behind a link."


def test_many_machines_are_counted(first_lines):
    shown = first_lines(machines=[machine_with(name, Verdict.PARTIAL) for name in "bcd"])
    assert shown == "Saved, but the last verdict on 3 other machines was not OK."


def test_worse_news_comes_first(first_lines):
    shown = first_lines(notes=[BEHIND_LINK], unsaved=[Problem("memory/a.md", "unsaved", "")])
    assert shown == "Not everything is safe: 1 unsaved change.\nAlso, a change waits behind a link."


def test_another_machines_trouble_is_in_the_headline_until_it_is_mended(pair):
    a, b = pair
    secret = b.write("notes/keys.md", fake_token())
    b.call("sync", code=3)
    sync(a)
    found = a.json("status")
    assert found["safe"] and "the last verdict on b was PARTIAL" in found["warnings"]
    assert found["headline"].startswith("Saved, but") and "on b was PARTIAL" in found["headline"]
    secret.unlink()
    sync(b, a)
    assert "PARTIAL" not in a.json("status")["headline"]
