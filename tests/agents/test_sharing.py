"""What the real agents load once skills and instructions are shared, and how sharing gets on with real managers."""

import json
import os
from collections import Counter

import pytest

from tests.agents.home import AGENTS
from tests.agents.test_restored_home import INSTALL, SOURCE, loaded, marked, put
from tests.library.helpers import LIBRARY, saved_by_rename, settle
from tests.support import codes, files_in, git

pytestmark = pytest.mark.agents

HOMES = {"claude": ".claude", "codex": ".codex", "gemini": ".gemini", "opencode": ".config/opencode"}
FOLDERS = {agent: f"{home}/skills" for agent, home in HOMES.items()}
INSTRUCTIONS = {
    "claude": ".claude/CLAUDE.md",
    "codex": ".codex/AGENTS.md",
    "gemini": ".gemini/GEMINI.md",
    "opencode": ".config/opencode/AGENTS.md",
}


def add_skill(machine, name, *folders):
    """Identical copies, whose mark is the skill's name."""
    for folder in folders:
        text = f"---\nname: {name}\ndescription: Use for MARK({name})\n---\nSteps.\n"
        machine.write(f"{folder}/{name}/SKILL.md", text)


def rule(name):
    return f"- Always keep to MARK({name})\n"


def loaded_by_all(machine):
    (folder := machine.home / "work").mkdir(exist_ok=True)
    return {agent: loaded(machine, agent, folder) for agent in AGENTS}


def once_for_all(*marks):
    return {agent: Counter(marks) for agent in AGENTS}


@pytest.fixture
def join(a, b, remote):
    def join():
        a.run("init", remote, "--yes", "--machine", "a")
        b.run("restore", remote, "--yes", "--machine", "b")

    return join


def test_every_agent_of_a_second_machine_lists_a_shared_skill_once(a, b, join):
    add_skill(a, "dates", *FOLDERS.values(), LIBRARY)
    add_skill(a, "times", FOLDERS["claude"], FOLDERS["codex"])
    add_skill(a, "units", FOLDERS["opencode"])
    join()
    assert loaded(b, "codex", b.project()) == {"dates": 2, "times": 1}

    a.run("share", "dates", "times", "units", "--yes")
    settle(a, b)

    assert loaded_by_all(b) == once_for_all("dates", "times", "units")
    assert [(each["state"], each["agents"]) for each in b.json("skills")["skills"]] == [("shared", [*AGENTS])] * 3


def test_every_agent_of_a_second_machine_gets_each_rule_once_and_its_own_imports(a, b, join):
    for agent, path in INSTRUCTIONS.items():
        a.write(path, f"# Rules\n\n{rule('common')}{rule(agent)}")
    for agent in ("claude", "gemini"):
        a.append(INSTRUCTIONS[agent], f"\n@{agent}-style.md\n")
        a.write(f"{HOMES[agent]}/{agent}-style.md", rule(f"{agent}-style"))
    join()

    a.run("share", "--instructions", "--yes")
    settle(a, b)

    expected = once_for_all("common", *AGENTS)
    for agent in ("claude", "gemini"):
        expected[agent][f"{agent}-style"] = 1
    assert loaded_by_all(b) == expected


def test_an_edit_through_one_agents_file_reaches_all_four(a, b, join):
    a.write(INSTRUCTIONS["claude"], rule("kept") + rule("withdrawn") + rule("last"))
    join()
    a.run("share", "--instructions", "--yes")
    settle(a, b)

    a.append(INSTRUCTIONS["gemini"], rule("in-place"))
    a.run("backup")
    assert loaded_by_all(a) == once_for_all("kept", "withdrawn", "last", "in-place")

    saved_by_rename(a, INSTRUCTIONS["codex"], a.read(INSTRUCTIONS["codex"]).replace("withdrawn", "by-rename"))
    settle(a, b)
    assert loaded_by_all(b) == once_for_all("kept", "by-rename", "last", "in-place")


def test_after_unsharing_the_first_agents_load_the_current_version(a, b, join):
    add_skill(a, "dates", FOLDERS["claude"], FOLDERS["codex"])
    add_skill(a, "units", FOLDERS["gemini"])
    join()
    a.run("share", "--all", "--yes")
    a.write(f"{FOLDERS['claude']}/dates/SKILL.md", marked("edited/dates/SKILL.md"))
    settle(a, b)

    a.run("unshare", "--all")
    settle(a, b)

    dates = {"edited/dates/SKILL.md": 1}  # OpenCode reads Claude's folder
    assert loaded_by_all(b) == {"claude": dates, "codex": dates, "gemini": {"units": 1}, "opencode": dates}


def test_the_table_says_what_each_agent_loads(a):
    for label, folder in {"library": LIBRARY, **FOLDERS}.items():
        inner = [f"plain-{label}/SKILL.md", f"topic/nested-{label}/SKILL.md", f"lower-{label}/skill.md"]
        for path in (*inner, f"bom-{label}/SKILL.md"):
            name = path.split("/")[-2]
            start = "\ufeff" if name.startswith("bom") else ""
            a.write(f"{folder}/{path}", f"{start}---\nname: {name}\ndescription: Use for MARK({name})\n---\nSteps.\n")
        (a.home / folder / f"gone-{label}").symlink_to("nowhere")
    for agent, folder in FOLDERS.items():
        add_skill(a, f"linked-{agent}", LIBRARY)
        (a.home / folder / f"linked-{agent}").symlink_to(a.home / LIBRARY / f"linked-{agent}")
        add_skill(a, f"copied-{agent}", LIBRARY, folder)

    rows, found = a.json("skills")["skills"], loaded_by_all(a)

    for agent in AGENTS:
        assert {each["name"] for each in rows if agent in each["agents"]} == set(found[agent]), agent
    twice = {(way["agent"], each["name"]) for each in rows for way in each["places"] if way["flag"] == "twice"}
    repeated = {(agent, name) for agent in AGENTS for name, count in found[agent].items() if count > 1}
    assert repeated == {("codex", "copied-codex")}
    hidden = {("gemini", "copied-gemini"), ("opencode", "copied-opencode"), ("opencode", "copied-claude")}
    assert twice == repeated | hidden  # these two agents let one folder hide the other


@pytest.fixture
def source(a, machine):
    """The repository from which `skills` installs `dates`."""
    author = machine("author")
    folder = author.project("skills")
    add_skill(author, "dates", "skills")
    git("add", ".", cwd=folder)
    git("commit", "--quiet", "--message", "Add dates", cwd=folder)
    a.write(".gitconfig", f'[url "{folder}"]\n\tinsteadOf = {SOURCE}\n')


def installation(machine):
    places = {agent: machine.home / folder / "dates" for agent, folder in FOLDERS.items()}
    links = {agent: os.readlink(place) for agent, place in places.items() if place.is_symlink()}
    return links, files_in(machine.home / LIBRARY / "dates"), machine.read(".agents/.skill-lock.json")


def test_the_installer_still_adds_and_removes_its_skill_after_sharing(a, b, join, source):
    a.program(*INSTALL, "--global")
    add_skill(a, "mine", FOLDERS["claude"])
    for machine in (a, b):
        (machine.home / ".codebuddy").mkdir()
    installed = installation(a)
    join()

    a.run("share", "--all", "--yes")
    settle(a, b)
    assert installation(a) == installation(b) == installed
    assert b.read(".codebuddy/skills/dates/SKILL.md")

    a.program(*INSTALL, "--global")
    settle(a, b)
    assert loaded_by_all(b) == once_for_all("dates", "mine")

    a.program("skills", "remove", "dates", "--global", "--yes")
    settle(a, b)
    assert loaded_by_all(b) == once_for_all("mine")
    for machine in (a, b):
        assert [(each["name"], each["state"]) for each in machine.json("skills")["skills"]] == [("mine", "shared")]


def test_the_installers_copies_are_left_alone_and_so_are_those_it_makes_later(a, b, join, source):
    copy = ("skills", "add", SOURCE, "--global", "--yes", "--copy", "--agent", "claude-code")
    a.program(*copy)
    join()
    assert codes(a.json("share", "dates", "--yes", code=1)["problems"]) == ["managed-elsewhere"]
    a.program("skills", "remove", "dates", "--global", "--yes")
    add_skill(a, "dates", FOLDERS["codex"])
    a.run("share", "dates", "--yes")
    settle(a, b)
    assert (b.skills / "dates").is_symlink()

    a.program(*copy)
    settle(a, b)

    for machine in (a, b):
        assert not (machine.skills / "dates").is_symlink()
        assert list(json.loads(machine.read(".agents/.skill-lock.json"))["skills"]) == ["dates"]
    assert loaded_by_all(b) == once_for_all("dates")


@pytest.mark.parametrize("flags", [[], ["--no-folding"]], ids=["folded", "unfolded"])
def test_what_stow_links_is_left_alone(a, b, join, flags):
    dotfiles, stowed = a.home / "dotfiles", [".claude/CLAUDE.md", ".claude/skills/dates/SKILL.md"]
    put(a, stowed, under="dotfiles/claude")
    add_skill(a, "mine", FOLDERS["claude"])
    a.write(INSTRUCTIONS["codex"], rule("codex"))
    a.program("stow", *flags, "claude", cwd=dotfiles)
    before = files_in(dotfiles)
    join()

    assert "managed-elsewhere" in codes(a.json("share", "--all", "--yes")["notes"])
    settle(a, b)
    a.program("stow", *flags, "--restow", "claude", cwd=dotfiles)  # it fails if one of its links was replaced
    settle(a, b)
    assert "managed-elsewhere" in codes(a.json("share", "--instructions", "--yes")["notes"])
    settle(a, b)

    assert files_in(dotfiles) == before
    here = a.project()
    assert loaded(a, "claude", here) == Counter([*stowed, "mine"])
    assert loaded(a, "gemini", here) == Counter(["codex", "mine"])
