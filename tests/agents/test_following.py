"""What the real agents load of a followed source, and how following gets on with the real `npx skills`."""

import json

import pytest

from tests.agents.test_restored_home import INSTALL, SOURCE
from tests.agents.test_sharing import add_skill, loaded_by_all, once_for_all
from tests.library.helpers import LIBRARY, forms, replace, settle
from tests.sources.team import STEPS, Team, changes
from tests.support import files_in

pytestmark = pytest.mark.agents

LOCK, CLAUDE = ".agents/.skill-lock.json", ".claude/skills"
PAGE = f"{CLAUDE}/dates/SKILL.md"
MODES = {
    "linked": INSTALL,
    "one agent": ("skills", "add", SOURCE, "--yes", "--agent", "claude-code"),
    "copied": (*INSTALL, "--copy"),
}
# The lock file's hash takes these in the order of `localeCompare`, which is not that of their bytes.
FILES = ["README.md", "about.md", "Zebra.md", "_draft.md", "10.md", "2.md", "a_b.md", "a-b.md", "a.b.md", "a b.md"]
FILES += ["aC.md", "Ad.md", "ab.md", "a1.md", "a/b.md", "a/_c/D.md", "a-z/b.md", "a_z/b.md", "Docs/x.md", "docs.md"]
FILES += [".hidden", "metadata.json"]


def add(team, name, mark=None):
    return team.write(
        f"skills/{name}/SKILL.md", f"---\nname: {name}\ndescription: Use for MARK({mark or name})\n---\n{STEPS}"
    )


def test_every_agent_lists_a_followed_skill_once_and_a_local_one_on_its_machine_alone(a, b, remote, tmp_path):
    team, work = Team(tmp_path / "team"), Team(tmp_path / "employer")
    add(add(team, "dates"), "times").commit()
    add(work, "payroll").commit()
    a.run("follow", team.url, "--yes")
    a.run("follow", work.url, "--local", "--yes")
    a.run("init", remote, "--yes", "--machine", "a")
    b.run("restore", remote, "--yes", "--machine", "b")

    add(team.remove("skills/times"), "units").commit()
    add(work, "payroll", "new-payroll").commit()
    a.run("update", "--yes")
    settle(a, b)

    assert loaded_by_all(a) == once_for_all("dates", "units", "new-payroll")
    assert loaded_by_all(b) == once_for_all("dates", "units")


@pytest.fixture
def team(a, tmp_path):
    """The source of `dates`. The user has skills of their own too, so that a removal empties no folder."""
    team = add(Team(tmp_path / "team"), "dates")
    for name in FILES:
        team.write(f"skills/dates/{name}", f'"{name}"\n')
    team.write("skills/dates/scripts/Run_it-2.sh", "echo\n", 0o755).commit()
    a.write(".gitconfig", f'[url "{team.path}"]\n\tinsteadOf = {SOURCE}\n')
    add_skill(a, "mine", LIBRARY, CLAUDE)
    return team


@pytest.mark.parametrize("mode", MODES)
def test_the_installers_skill_is_adopted_in_place_and_the_installer_keeps_working(a, team, mode):
    a.program(*MODES[mode], "--global")
    lock, places = a.read(LOCK), forms(a, "dates")
    assert len(json.loads(lock)["skills"]["dates"]["skillFolderHash"]) == 64
    replace(a, PAGE, "First", "My first")
    team.replace("dates", "Fourth", "Their fourth").remove("skills/dates/about.md").commit()
    team.write("skills/dates/a/b.md", "Theirs.\n").commit()

    assert changes(a.json("follow", SOURCE, "--yes")) == {"dates": "adopted"}

    assert a.json("conflicts") == [] and a.read(LOCK) == lock and forms(a, "dates") == places
    assert a.read(PAGE).endswith(STEPS.replace("First", "My first").replace("Fourth", "Their fourth"))
    assert (a.read(f"{CLAUDE}/dates/about.md"), a.read(f"{CLAUDE}/dates/a/b.md")) == (None, "Theirs.\n")
    assert "dates" in a.program("skills", "list", "--global")

    team.replace("dates", "Third", "Their third").commit()
    a.program("skills", "update", "--global", "--yes")
    assert "Their third" in a.read(PAGE) and a.read(LOCK) != lock
    updated = files_in((a.skills / "dates").resolve())
    a.run("update", "--yes")
    assert files_in((a.skills / "dates").resolve()) == updated and a.json("conflicts") == []
    assert "up to date" in a.program("skills", "check", "--global")

    a.program("skills", "remove", "dates", "--global", "--yes")
    team.replace("dates", "Second", "Their second").commit()
    a.run("update", "--yes")
    assert forms(a, "dates") == {} and json.loads(a.read(LOCK))["skills"] == {}


def test_a_skill_is_still_followed_after_the_installer_has_moved_it_to_the_library(a, team):
    a.program(*MODES["one agent"], "--global")
    a.run("follow", SOURCE, "--yes")
    team.replace("dates", "Third", "Their third").commit()
    a.program("skills", "update", "--global", "--yes")
    assert forms(a, "dates") == {"library": "folder", "claude": "link"}
    team.replace("dates", "First", "Their first").commit()

    a.run("update", "--yes")

    assert "Their first" in a.read(PAGE) and a.json("conflicts") == []
