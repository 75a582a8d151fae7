"""Promise 1, for what a program reads from syncd: exit codes, verdict lines and JSON fields."""

import json

import pytest

from tests.promises import tour


@pytest.fixture
def expected(old, once, tmp_path_factory):
    def record(path):
        path.write_text(json.dumps(tour.take(tmp_path_factory.mktemp("tour"), old)))

    return json.loads(once("tour", record).read_text())


def assert_nothing_is_lost(expected, seen):
    lost = [f"{step}: {fact}" for step, facts in expected.items() for fact in facts if fact not in seen[step]]
    assert not lost, "the release gave these, and this code does not:\n" + "\n".join(lost)


def test_the_tour_meets_each_exit_code_and_each_command_with_json(released, expected):
    assert {facts[0] for facts in expected.values()} == {f"exit {code}" for code in (0, 1, 2, 3, 130)}
    reported = [step for step, facts in expected.items() if "--json" in step and ".error: object" not in facts]
    with_json = [command for command, inputs in released["commands"].items() if "--json" in inputs]
    assert [command for command in with_json if not any(f". {command} " in step for step in reported)] == []


def test_each_command_keeps_its_exit_code_and_its_json_fields(expected, new, tmp_path):
    assert_nothing_is_lost(expected, tour.take(tmp_path, new))


def test_the_released_command_line_runs_on_the_new_code(expected, old_cli_on_new_code, tmp_path):
    assert_nothing_is_lost(expected, tour.take(tmp_path, old_cli_on_new_code))
