"""Sharing on a machine that can make no link, where copies stand in."""

import pytest

from tests.library.helpers import LIBRARY, forms, replace, settle
from tests.system.rules import Linkless

pytestmark = pytest.mark.needs("unix")  # the stand-in is laid over its calls


@pytest.fixture
def b(tmp_path):
    return Linkless(tmp_path / "b", "b")


@pytest.mark.parametrize("sharer", [0, 1])
def test_each_agent_gets_a_copy_that_merges_and_goes_again(agents, sharer):
    a, b = agents
    agents[sharer].call("share", "one", "--yes")
    settle(a, b, a)
    assert forms(a, "one") == {"library": "folder", "claude": "link", "hermes": "link"}
    (row, _) = b.json("skills")["skills"]
    assert (row["state"], [each["via"] for each in row["places"]]) == ("shared", ["copy", "copy"])
    replace(b, ".claude/skills/one/SKILL.md", "First", "1st")
    replace(b, ".hermes/skills/one/SKILL.md", "Third", "3rd")
    settle(b, a)
    assert "1st step.\n\nSecond step.\n\n3rd" in a.read(f"{LIBRARY}/one/SKILL.md")
    agents[sharer].call("unshare", "one")
    settle(a, b)
    assert forms(a, "one") == forms(b, "one") == {"claude": "folder"}
    assert "1st step.\n\nSecond step.\n\n3rd" in b.read(".claude/skills/one/SKILL.md")
