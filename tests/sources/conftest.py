import pytest

from tests.sources.team import Team
from tests.support import InProcess


@pytest.fixture
def machine_class():
    return InProcess


@pytest.fixture
def team(tmp_path):
    team = Team(tmp_path / "team").add("one").add("two", "Quite another way.\n\nWith other words.\n")
    team.write("skills/one/notes.md", "A note.\n").write("README.md", "Our skills.\n").commit()
    return team


@pytest.fixture
def member(a, team):
    """It has Claude and Codex, and follows the team."""
    for home in (".claude", ".codex"):
        (a.home / home).mkdir()
    a.call("follow", team.url, "--yes")
    return a


@pytest.fixture
def two(member, b, remote):
    """The member's two machines, in step."""
    member.write(".claude/CLAUDE.md", "- A rule\n")
    member.call("init", remote, "--machine", "a")
    b.call("restore", remote, "--machine", "b", "--yes")
    return member, b
