"""The table that the validator is tested against says what the agents really send to the model."""

import pytest

from syncd.checks.loaders import LOADERS
from tests.checks.skill_cases import CASES
from tests.support import skill

pytestmark = pytest.mark.agents

FOLDERS = {
    "claude": ".claude/skills",
    "codex": ".codex/skills",
    "gemini": ".gemini/skills",
    "opencode": ".config/opencode/skills",
}
AT_ONCE = 30  # with many more, agents shorten the descriptions to fit their budget


def test_each_agent_loses_the_skills_that_the_table_says(a, agent):
    app, wrong = a.project(), []
    for start in range(0, len(CASES), AT_ONCE):
        cases = CASES[start : start + AT_ONCE]
        files = [a.write(f"{FOLDERS[agent]}/{case.name}/SKILL.md", case.data) for case in cases]
        sent = a.turn(agent, app).sent
        wrong += [case.data[:200] for case in cases if all(m in sent for m in case.marks) == (agent in case.lost_by)]
        for file in files:
            file.unlink()
    assert wrong == []


def test_each_agent_follows_the_links_that_its_loader_says_and_finds_no_other_spelling(a, agent):
    folder = a.write(f"{FOLDERS[agent]}/lower/skill.md", skill("lower").replace("Use", "Misspelt")).parent.parent
    (folder / "whole").symlink_to(a.write("store/whole/SKILL.md", skill("whole").replace("Use", "ByFolder")).parent)
    (folder / "single").mkdir()
    (folder / "single/SKILL.md").symlink_to(a.write("store/single.md", skill("single").replace("Use", "ByFile")))

    sent = a.turn(agent, a.project()).sent

    assert "ByFolder" in sent
    assert ("ByFile" in sent) == LOADERS[agent].follows_link
    assert "Misspelt" not in sent
