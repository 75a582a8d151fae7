"""Machines that share and unshare skills and instructions, among edits, cycles and kills."""

import pytest

from syncd.sync import arrangement, commit, merging, sharing
from tests.convergence.ledger import Violation
from tests.convergence.lives import Step, shrink
from tests.convergence.sharing.world import life, play

pytestmark = pytest.mark.needs("links")
LIVES_IN_THE_SOAK = 100


@pytest.mark.parametrize("seed", [1, 2])
def test_sharing_loses_no_edit_and_takes_no_skill_from_an_agent(scratch, seed):
    events = play(scratch, life(seed, rounds=3))
    assert events["share"] and events["sharing rolled back"]


BREAKAGES = {
    "edits stay behind": (
        [(merging, "edits_left_behind", lambda *_: ())],
        [Step(0, "share_all", 0), *(Step(1, "append", seed) for seed in range(6))],
        "shared but in several folders",
    ),
    "instructions drift": (
        [(module, "in_step", lambda store, tree, *_: tree) for module in (commit, sharing)],
        [Step(0, "share_instructions", 0), Step(0, "edit_instructions", 0)],
        "shared instructions differ",
    ),
    "no link is given": (
        [(arrangement.Arrangement, "link", lambda *_: None)],
        [Step(0, "share_all", 0)],
        "left without a skill",
    ),
}


@pytest.mark.parametrize(("patches", "steps", "symptom"), BREAKAGES.values(), ids=BREAKAGES)
def test_broken_sharing_is_caught(scratch, monkeypatch, patches, steps, symptom):
    for patch in patches:
        monkeypatch.setattr(*patch)
    with pytest.raises(Violation, match=f"^{symptom}"):
        play(scratch, steps, machines=2)


@pytest.mark.soak
@pytest.mark.parametrize("seed", range(LIVES_IN_THE_SOAK))
def test_a_long_life_of_sharing(scratch, seed):
    steps, encrypted = life(seed, rounds=5), seed % 4 == 3
    try:
        assert play(scratch, steps, encrypted=encrypted)["convergences"]
    except Violation as violation:
        raise shrink(scratch, steps, violation, play=play, encrypted=encrypted) from None
