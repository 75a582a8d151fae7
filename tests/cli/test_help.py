"""`--help`, and commands that are mistyped."""

import re

import pytest

from syncd.cli.app import COMMANDS, GROUPS

pytestmark = pytest.mark.in_process


def test_help_gives_each_command_one_whole_line_with_the_everyday_ones_first(a):
    shown = a.call("--help", env={"COLUMNS": 80}).stdout
    assert max(map(len, shown.splitlines())) <= 80
    rows = re.findall(r"(?m)^  ([a-z]+)  +(.*)$", shown.partition("Every day:")[2])
    assert rows == [(name, summary) for group in GROUPS.values() for name, (_, summary) in group.items()]
    assert [name for name, _ in rows[:3]] == ["status", "sync", "backup"]


@pytest.mark.parametrize("name", COMMANDS)
def test_each_commands_help_fits_80_columns(a, name):
    lines = a.call(name, "--help", env={"COLUMNS": 80}).stdout.splitlines()
    assert [line for line in lines if len(line) > 80] == []


@pytest.mark.parametrize(("typed", "meant"), [("stauts", "status"), ("Sync", "sync"), ("undo", "rollback")])
def test_a_mistyped_command_gets_a_suggestion(a, typed, meant):
    assert f"did you mean `syncd {meant}`?" in a.call(typed, code=2).stderr


def test_a_word_like_no_command_gets_none_and_stays_text(a):
    shown = a.call("\x1b[2Jqqqq", code=2).stderr
    assert "did you mean" not in shown and "\\x1b[2J" in shown
