import itertools

import pytest

from syncd.merge import memory, text, trees
from tests.convergence.ledger import Violation
from tests.convergence.lives import Step, play, short_life
from tests.convergence.machine import explore
from tests.convergence.upsets import FAMILIES

SEEDS = {"moved projects": 14, "damaged state": 14}
"""The others use 0. Each family's life fails on a syncd that drops its base, or a fact, on doubt."""


@pytest.mark.parametrize(("encrypted", "examples"), [(False, 2), (True, 1)], ids=["plain", "encrypted"])
def test_three_machines_converge_and_lose_nothing(scratch, encrypted, examples):
    events = explore(scratch, examples=examples, steps=18, encrypted=encrypted)
    assert events["pushes overtaken"]
    assert events["cycles killed"]


@pytest.mark.parametrize("family", FAMILIES)
def test_an_upset_loses_no_edit_and_undoes_no_deletion(scratch, family):
    play(scratch, short_life(SEEDS.get(family, 0), FAMILIES[family]))


def keep_only_ours(path, base, ours, theirs, *, memory):
    return text.TextMerge(ours, False)


def forget_the_base(path, base, ours, theirs, *, memory):
    return text.TextMerge(text.combine(path, b"", ours, theirs), False)


def add_theirs_twice(theirs, ours, **_):
    return theirs + ours + theirs


BREAKAGES = {
    "one side wins": (trees, "merge_text", keep_only_ours, "lost"),
    "conflicts go unrecorded": (trees._Merger, "_set_aside", lambda *_: None, "lost"),
    "additions repeat": (memory, "join_additions", add_theirs_twice, "doubled"),
    "deletions are undone": (trees, "merge_text", forget_the_base, "resurrected"),
}


@pytest.mark.parametrize(("owner", "name", "broken", "symptom"), BREAKAGES.values(), ids=BREAKAGES)
def test_a_broken_merge_is_caught(scratch, monkeypatch, owner, name, broken, symptom):
    monkeypatch.setattr(owner, name, broken)
    edits = itertools.product(range(2), ["append", "append", "insert", "delete_lines", *["edit_project"] * 3])
    steps = [Step(machine, name, seed) for seed, (machine, name) in enumerate(edits)]
    with pytest.raises(Violation, match=f"^{symptom}"):
        play(scratch, steps)
