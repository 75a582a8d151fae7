import pytest

from tests.sources.team import Team
from tests.support import files_in, skill, sync

pytestmark = pytest.mark.ui


def loaded_by(machine, name):
    return next(each["agents"] for each in machine.json("skills")["skills"] if each["name"] == name)


@pytest.fixture
def agents(pair):
    for each in pair:
        each.write(".codex/AGENTS.md", "- A rule\n")
    sync(*pair)
    return pair


def test_a_skill_is_shared_on_both_machines_and_unshared(agents, open_page):
    a, b = agents
    before = files_in(a.skills)
    you = open_page(a).press("Skills", "nav").press("Share with all: one")
    assert loaded_by(a, "one") == ["claude"]
    you.confirm().press("Continue").sees("library", within=".grid")
    sync(a, b)
    assert loaded_by(b, "one") == ["claude", "codex"]
    you.press("Take one from claude").confirm()
    assert loaded_by(a, "one") == ["codex"]
    you.undo().press("Continue").press("Unshare: one").confirm()
    assert (files_in(a.skills), loaded_by(a, "one")) == (before, ["claude"])
    you.press("Continue").press("Share two with codex").confirm()
    assert loaded_by(a, "two") == ["claude", "codex"]
    you.undo()
    assert files_in(a.skills) == before


def test_of_copies_that_differ_one_is_chosen(agents, open_page):
    a, _ = agents
    a.write(".codex/skills/one/SKILL.md", codex := skill("one", "The way of Codex.\n"))
    sync(a)
    you = open_page(a).visit("/skills").sees("copies differ").press("one", ".grid tbody th")
    you.press("Share this copy: codex").sees("The way of Codex.").confirm()
    assert a.read(".claude/skills/one/SKILL.md") == codex


def test_the_validators_findings_are_counted_filtered_and_explained(pair, open_page):
    a, _ = pair
    a.write(".claude/skills/odd/SKILL.md", skill("other"))
    you = open_page(a).visit("/skills")
    you.page.get_by_label("Show").select_option(label="With findings")
    assert you.press("Filter").page.locator(".grid tbody th a").all_inner_texts() == ["odd"]
    you.sees("1 warning").press("odd", ".grid tbody th").sees("odd/SKILL.md:2", within="#findings")


def test_an_update_is_reviewed_taken_as_it_was_shown_and_undone(agents, tmp_path, open_page):
    a, b = agents
    team = Team(tmp_path / "team").add("deploy")
    team.commit()
    a.call("follow", team.url, "--name", "team", "--yes")
    before = files_in(library := a.home / ".agents/skills")
    team.replace("deploy", "Second step.", "Run go.sh.").write("skills/deploy/go.sh", "#!/bin/sh\n", 0o755).commit()
    you = open_page(a).visit("/skills").press("Check for updates").sees("1 flag", within="#updates")
    you.visit("/").press("Review team").sees("deploy/go.sh", "script", within="#risks").sees("Run go.sh.", within="ins")
    team.replace("deploy", "Third step.", "Never reviewed.").commit()
    assert files_in(library) == before
    you.press("Take this update").confirm()
    sync(a, b)
    taken = b.read(".agents/skills/deploy/SKILL.md")
    assert ("Run go.sh." in taken, "Never reviewed." in taken) == (True, False)
    you.undo()
    assert files_in(library) == before
