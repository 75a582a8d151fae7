import pytest

from syncd.checks.loaders import LOADERS
from syncd.checks.policy import Policy
from syncd.checks.repair import repair
from syncd.checks.skill import breakage, error_for, skill_errors
from tests.checks.skill_cases import CASES, GOOD, described, extra

PATH = "skills/demo/SKILL.md"


def lost_by(data):
    errors = skill_errors(data, PATH)
    return {host for host in LOADERS if any(Policy(hosts=(host,)).judge(each).severity == "error" for each in errors)}


def test_an_error_affects_just_the_agents_that_lose_the_skill():
    assert [(case.data[:200], lost_by(case.data)) for case in CASES if lost_by(case.data) != case.lost_by] == []


def test_no_repair_costs_an_agent_a_skill():
    assert [case.data[:200] for case in CASES if lost_by(repair(case.data, PATH)) - case.lost_by] == []


@pytest.mark.parametrize(
    ("text", "code", "line"),
    [
        (described(" Use for issue #12"), "description-cut", 3),
        (described(" Use when a --- b"), "early-delimiter", 3),
        (described(" |\n  Use when\n  ---\n  sorting"), "early-delimiter", 5),
        (extra("metadata: text"), "metadata-not-mapping", 4),
        (extra("metadata: {short-description: [a]}"), "metadata-not-string", 4),
        (extra("version: 1\nversion: 2"), "duplicate-key", 5),
    ],
)
def test_valid_yaml_that_an_agent_misreads_has_its_own_cause(text, code, line):
    assert [(found.code, found.line) for found in skill_errors(text.encode(), PATH)] == [(code, line)]


@pytest.mark.parametrize("readers", [(), ["cursor"], ["an-agent-of-the-future"]])
def test_an_untested_reader_is_taken_to_lose_what_three_of_the_tested_do(readers):
    for case in CASES:
        assert bool(error_for(readers, case.data, PATH)) == (len(case.lost_by) >= 3), case.data[:200]


def test_an_edit_breaks_a_skill_only_where_more_is_lost_than_before():
    marked, cut = ("\ufeff" + GOOD).encode(), described(" Use for issue #12").encode()
    assert breakage(["codex"], marked, PATH, GOOD.encode()).hosts == ("codex",)
    assert not breakage(["claude", "gemini"], marked, PATH, GOOD.encode())
    assert not breakage(LOADERS, marked + b"More.\n", PATH, marked)
    assert breakage(["codex", "gemini"], marked[:20], PATH, marked).hosts == ("gemini",)
    assert breakage(["claude"], cut[:20], PATH, cut)
    assert not breakage(["claude"], cut, PATH, cut[:20])


@pytest.mark.parametrize(
    "unit", [" ", "\t", "\n", "\r", "a: ", " #", "'", "\n description:", "\ndescription: a", "\n\t"]
)
def test_a_long_run_of_anything_is_judged(unit):
    assert skill_errors(described(f' "{unit * (200_000 // len(unit))}').encode(), PATH)
