"""What the agents and `skills` write is what syncd reads, and the commands that syncd prints work."""

import json

import pytest

from tests.support import git, skill, sync

pytestmark = pytest.mark.agents

URL = "http://127.0.0.1:9/team/market.git"
INSTALL = {
    "claude": f"claude plugin marketplace add '{URL}#dev' && claude plugin install helper@team",
    "codex": f"codex plugin marketplace add {URL} --ref dev && codex plugin add helper@team",
    "gemini": f"gemini extensions install {URL} --ref dev",
}
UNINSTALL = {
    "claude": "claude plugin uninstall helper@team",
    "codex": "codex plugin remove helper@team",
    "gemini": "gemini extensions uninstall helper",
}


@pytest.fixture
def market(machine, a, b):
    """A repository that is a marketplace and an extension, which both machines find at `URL`."""
    source, manifest = machine("market"), json.dumps({"name": "helper", "version": "1.0.0"})
    listing = {"name": "team", "owner": {"name": "Team"}, "plugins": [{"name": "helper", "source": "./helper"}]}
    source.write("repo/.claude-plugin/marketplace.json", json.dumps(listing))
    for path in ("helper/.claude-plugin/plugin.json", "helper/.codex-plugin/plugin.json", "gemini-extension.json"):
        source.write(f"repo/{path}", manifest)
    for folder in ("helper/skills/from-a-plugin", "skills/from-a-plugin", "skills/second", "skills/third"):
        source.write(f"repo/{folder}/SKILL.md", skill(folder.rpartition("/")[2]))
    for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"], ["branch", "dev"]):
        git(*step, cwd=source.home / "repo")
    for each in (a, b):
        each.write(".gitconfig", f'[url "file://{source.home}/repo"]\ninsteadOf = {URL}\n')
    a.add_skill("one")
    return source.home / "repo"


def suggested(machine, *command, **options):
    notes = machine.json(*command, **options)["notes"]
    assert not [note for note in notes if note["code"] == "plugins-unrecorded"]
    return [note["remedy"].partition("run: ")[2] for note in notes if note["code"] == "plugin-missing"]


def paste(machine, line, **options):
    machine.program(
        "bash", "-c", line + " --consent" if line.startswith("gemini extensions install") else line, **options
    )


@pytest.mark.parametrize("agent", INSTALL)
def test_the_printed_command_brings_a_plugins_skill_back(a, b, remote, market, agent):
    paste(a, INSTALL[agent])
    a.run("init", remote)
    assert not [path for path in a.stored() if "from-a-plugin" in path]
    assert "since Gemini installed" not in a.run("status").stdout
    assert suggested(b, "restore", remote) == [INSTALL[agent]]
    paste(b, INSTALL[agent])
    sync(b)
    assert suggested(b, "doctor") == []
    assert "from-a-plugin" in b.turn(agent, b.project()).sent
    paste(b, UNINSTALL[agent])
    sync(b)
    assert suggested(b, "doctor") == []


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_a_marketplace_in_a_folder(a, b, remote, market, agent):
    paste(a, f"{agent} plugin marketplace add {market} && {INSTALL[agent].partition('&& ')[2]}")
    a.run("init", remote)
    [line] = suggested(b, "restore", remote)
    paste(b, line)
    assert suggested(b, "doctor") == []


def test_a_plugin_of_one_project_from_github(a, b, remote, market):
    for each in (a, b):
        each.append(".gitconfig", "insteadOf = https://github.com/team/market.git\n")
        each.append(".gitconfig", "insteadOf = git@github.com:team/market.git\n")
    line = "claude plugin marketplace add 'team/market#dev' && claude plugin install helper@team --scope local"
    paste(a, line, cwd=a.project())
    a.run("init", remote)
    assert suggested(b, "restore", remote) == [line]
    paste(b, line, cwd=b.project())
    assert suggested(b, "doctor") == []


def test_two_machines_that_use_the_installer_end_with_one_lock_file(a, b, remote, market):
    def add(machine, name):
        machine.program("skills", "add", URL, "--global", "--yes", "--agent", "codex", "--skill", name)

    add(a, "from-a-plugin")
    a.run("init", remote)
    b.run("restore", remote)
    add(a, "second")
    add(b, "third")
    b.program("skills", "remove", "from-a-plugin", "--global", "--yes")
    sync(a, b, a)
    assert a.read(".agents/.skill-lock.json") == b.read(".agents/.skill-lock.json")
    assert json.loads(a.read(".agents/.skill-lock.json"))["skills"].keys() == {"second", "third"}
    assert "lock" not in a.run("conflicts").stdout
