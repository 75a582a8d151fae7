import os
import shutil

import pytest

from syncd.checks.brake import should_hold
from syncd.state.file import StateFile
from tests.remote_edits import push_by_hand
from tests.support import codes, files_in, skill, sync

pytestmark = pytest.mark.in_process


@pytest.fixture
def many(a, b, remote):
    for number in range(30):
        a.add_skill(f"s{number}", f"Steps of number {number}.\n")
    a.write(".claude/CLAUDE.md", "- rule\n")
    a.run("init", remote)
    b.run("restore", remote)
    return a, b


def delete(machine, numbers):
    for number in numbers:
        shutil.rmtree(machine.skills / f"s{number}")


@pytest.mark.parametrize(
    ("deleted", "earlier", "remaining", "held"),
    [(9, 0, 10, False), (10, 0, 10, True), (1, 9, 10, True), (2, 0, 1, False), (3, 0, 3, True), (3, 0, 4, False)],
)
def test_the_thresholds(deleted, earlier, remaining, held):
    assert should_hold(deleted=deleted, deleted_earlier=earlier, remaining=remaining, emptied=False) is held


@pytest.mark.parametrize("recreated", [False, True])
def test_a_root_that_is_removed_or_emptied_is_held_and_put_back(many, recreated):
    a, b = many
    before = files_in(a.skills)
    shutil.rmtree(a.skills)
    if recreated:
        a.skills.mkdir()
    a.append(".claude/CLAUDE.md", "- still syncs\n")
    assert codes(a.json("sync", code=3)["problems"]) == ["deletions-held" if recreated else "root-missing"]
    b.run("sync")
    assert files_in(b.skills) == before and "still syncs" in b.read(".claude/CLAUDE.md")

    a.run("restore")
    assert files_in(a.skills) == before
    a.run("sync")


def test_the_brake_counts_across_cycles_and_restore_brings_back_every_wave(many):
    a, b = many
    before = files_in(a.skills)
    (a.skills / ".trash").mkdir()
    for wave, code in enumerate((0, 0, 3)):
        for number in range(wave * 4, wave * 4 + 4):
            (a.skills / f"s{number}").rename(a.skills / f".trash/s{number}")
        a.run("sync", code=code)
    b.run("sync")
    assert len(os.listdir(b.skills)) == 22

    a.run("restore")
    sync(a, b)
    assert files_in(b.skills) == before


def age_deletions(machine):
    state = StateFile(machine.store / "syncd/state")
    state.update(deletions=[[when - 2 * 86400, *rest] for when, *rest in state.read()["deletions"]])


def test_the_window_slides_but_a_hold_does_not_run_out(many):
    a, _ = many
    delete(a, range(6))
    a.run("sync")
    age_deletions(a)
    delete(a, range(6, 12))
    a.run("sync")
    delete(a, range(12, 17))
    a.run("sync", code=3)
    age_deletions(a)
    a.add_skill("new")
    a.run("sync", code=3)


def test_accept_lets_deletions_out_one_by_one_or_all(many):
    a, b = many
    delete(a, range(12))
    a.run("accept", "s0")
    a.run("sync", code=3)
    assert len(a.stored()) == 30
    a.run("accept", "--all")
    sync(a, b)
    assert len(os.listdir(b.skills)) == 18
    delete(a, [20])
    a.run("sync")


def test_a_missing_root_is_accepted_by_name_alone(many):
    a, b = many
    (a.home / ".claude/CLAUDE.md").unlink()
    a.run("accept", "--all")
    a.run("sync", code=3)
    a.run("restore")
    assert a.read(".claude/CLAUDE.md") == "- rule\n"

    (a.home / ".claude/CLAUDE.md").unlink()
    a.run("accept", "claude/CLAUDE.md")
    sync(a, b, b)
    assert b.read(".claude/CLAUDE.md") is None


def test_renames_do_not_count(many):
    a, b = many
    (a.skills / "group").mkdir()
    for number in range(30):
        (a.skills / f"s{number}").rename(a.skills / f"group/s{number}")
    sync(a, b)
    assert os.listdir(b.skills) == ["group"]


def test_a_stray_skill_file_at_the_top_does_not_hide_a_loss(many):
    a, _ = many
    a.write(".claude/skills/SKILL.md", skill("skills"))
    a.run("sync")
    delete(a, range(30))
    assert codes(a.json("sync", code=3)["problems"]) == ["deletions-held"]


def test_deletions_made_outside_syncd_are_braked_on_the_way_in(many, remote):
    a, b = many
    push_by_hand(remote, {"claude/skills/s29": None})
    a.run("sync")
    assert len(os.listdir(a.skills)) == 29

    push_by_hand(remote, {f"claude/skills/s{number}": None for number in range(12)})
    for each in (a, b, a):
        assert codes(each.json("sync", code=3)["problems"]) == ["incoming-deletions-held"]
    b.run("accept", "--all")
    assert (len(os.listdir(a.skills)), len(os.listdir(b.skills))) == (29, 17)

    a.run("restore")
    sync(a, b)
    assert len(os.listdir(b.skills)) == 30


def test_a_memory_file_that_shrinks_is_saved_with_a_note(a):
    a.write(".claude/CLAUDE.md", "- a line of memory\n" * 100)
    a.run("backup")
    a.write(".claude/CLAUDE.md", "- one\n")
    (note,) = a.json("backup")["notes"]
    assert "syncd rollback claude/CLAUDE.md" in note["remedy"]
