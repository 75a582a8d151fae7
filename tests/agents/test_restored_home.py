"""A restored home loads what the first one did. Each file carries a mark, and the requests show which marks arrive."""

import json
import re
from collections import Counter
from pathlib import PurePosixPath

import pytest

from syncd.hosts.claude import folder_name
from tests.agents.home import AGENTS, read_file
from tests.support import git

pytestmark = pytest.mark.agents

IN_HOME = {
    "claude": [
        ".claude/CLAUDE.md",
        ".claude/AGENTS.md",
        ".claude/rules/style.md",
        ".claude/skills/dates/SKILL.md",
        ".claude/agents/reviewer.md",
        ".claude/commands/ship.md",
        ".claude/output-styles/terse.md",
        ".claude/workflows/release.js",
    ],
    "codex": [
        ".codex/AGENTS.md",
        ".codex/skills/dates/SKILL.md",
        ".codex/agents/reviewer.toml",
        ".agents/skills/shared/SKILL.md",
        ".agents/skills/group/deep/SKILL.md",
    ],
    "gemini": [
        ".gemini/GEMINI.md",
        ".gemini/skills/dates/SKILL.md",
        ".gemini/agents/reviewer.md",
        ".gemini/extensions/mine/GEMINI.md",
        ".gemini/extensions/mine/skills/extra/SKILL.md",
        ".agents/skills/shared/SKILL.md",
    ],
    "opencode": [
        ".config/opencode/AGENTS.md",
        ".config/opencode/skills/dates/SKILL.md",
        ".config/opencode/skill/times/SKILL.md",
        ".config/opencode/agents/reviewer.md",
        ".config/opencode/agent/planner.md",
        ".opencode/skills/dotted/SKILL.md",
        ".claude/skills/borrowed/SKILL.md",
        ".agents/skills/shared/SKILL.md",
    ],
}
IN_PROJECT = {
    "claude": [
        "CLAUDE.local.md",
        ".claude/rules/style.md",
        ".claude/skills/dates/SKILL.md",
        ".claude/agents/reviewer.md",
        ".claude/commands/ship.md",
    ],
    "codex": ["AGENTS.override.md", ".codex/skills/dates/SKILL.md", ".agents/skills/shared/SKILL.md"],
    "gemini": [".gemini/skills/dates/SKILL.md", ".agents/skills/shared/SKILL.md"],
    "opencode": [".opencode/skills/dates/SKILL.md", ".agents/skills/shared/SKILL.md"],
}
SOURCE = "http://127.0.0.1:1/team/skills.git"  # git's insteadOf points it at a folder; a path gets no lock entry


def marked(path):
    """The text of a valid file of that kind, with a mark where the agent passes it on to the model."""
    mark = f"MARK({path})"
    path = PurePosixPath(path)
    name = path.parent.name if path.name == "SKILL.md" else path.stem
    if path.suffix == ".js":
        return f"export const meta = {{name: '{name}', description: '{mark}'}}\n"
    if path.suffix == ".toml":
        return f'name = "{name}"\ndescription = "{mark}"\ndeveloper_instructions = "Review."\n'
    if path.parent.name == "output-styles":
        return f"---\nname: {name}\ndescription: A style\n---\n{mark}\n"
    if path.name == "SKILL.md" or path.parent.name in ("agents", "agent", "commands"):
        return f"---\nname: {name}\ndescription: Use for {mark}\n---\nSteps.\n"
    return f"- {mark}\n"


def put(machine, paths, under="."):
    for path in paths:
        machine.write(f"{under}/{path}", marked(path))


def loaded(machine, agent, cwd, **options):
    """How often each mark reaches the model. A skill that is listed twice shows here."""
    return Counter(re.findall(r"MARK\((.+?)\)", machine.turn(agent, cwd, **options).sent))


@pytest.fixture
def here(a):
    return a.project("app")


@pytest.fixture
def there(b):
    """The same project, at another path."""
    return b.project("code/app-clone")


@pytest.fixture
def move(a, b, here, there, remote):
    """Backs `a` up and restores `b`. Nothing is accepted or added by hand, and each command must say OK."""

    def move():
        a.run("init", remote, "--yes", "--machine", "a")
        a.run("backup", cwd=here)
        b.run("restore", remote, "--yes", "--machine", "b")
        b.run("backup", cwd=there)

    return move


@pytest.fixture
def check(a, b, here, there, move):
    """Asserts that an agent loads just these paths on `a`, and the same on `b` after a restore."""

    def check(agent, paths, **options):
        first = loaded(a, agent, here, **options)
        assert set(first) == set(paths)
        move()
        assert loaded(b, agent, there, **options) == first

    return check


def test_the_folders_of_an_agents_home(a, b, agent, check):
    put(a, IN_HOME[agent])
    if agent == "claude":
        for machine in (a, b):
            machine.configure(".claude/settings.json", outputStyle="terse")
    if agent == "gemini":
        a.configure(".gemini/extensions/mine/gemini-extension.json", name="mine", version="1.0.0")

    check(agent, IN_HOME[agent])


def test_the_untracked_folders_of_a_project(a, agent, check):
    a.add_skill("unmarked")
    put(a, IN_PROJECT[agent], under="app")

    check(agent, IN_PROJECT[agent])


def test_claudes_memory_of_a_project(a, here, check):
    a.add_skill("unmarked")
    put(a, ["MEMORY.md"], under=f".claude/projects/{folder_name(str(here))}/memory")

    check("claude", ["MEMORY.md"])


def test_geminis_memory_of_a_project(a, b, here, there, check):
    a.add_skill("unmarked")
    a.turn("gemini", here)  # Gemini names a project's folder when it first starts there
    b.turn("gemini", there)
    put(a, ["MEMORY.md", "topic.md"], under=".gemini/tmp/app/memory")
    a.append(".gemini/tmp/app/memory/MEMORY.md", "- @./topic.md\n")

    check("gemini", ["MEMORY.md", "topic.md"])


@pytest.mark.parametrize(
    ("scope", "folder"),
    [
        ("user", ".claude/agent-memory"),
        ("project", "app/.claude/agent-memory"),
        ("local", "app/.claude/agent-memory-local"),
    ],
)
def test_the_memory_of_a_claude_subagent(a, check, scope, folder):
    a.write(".claude/agents/keeper.md", f"---\nname: keeper\ndescription: Keeps notes\nmemory: {scope}\n---\nKeep.\n")
    put(a, ["keeper/MEMORY.md"], under=folder)

    check("claude", ["keeper/MEMORY.md"], flags=["--agent", "keeper"])


def test_what_claudes_instructions_import(a, check):
    imported = ["plain.md", "my notes.md", "笔记.md", "tilde.md", "part.md", "bold.md", "list.txt", "for-rule.md"]
    chain = ["docs/1.md", "docs/2.md", "docs/3.md", "docs/4.md"]
    put(a, imported + chain, under=".claude")
    a.write(
        ".claude/CLAUDE.md",
        "Read @plain.md, @my\\ notes.md and @./笔记.md first.\r\n\r\n"
        "- @~/.claude/tilde.md\r\n- @part.md#usage\r\n- **@bold.md**\r\n- @list.txt\r\n- @docs/1.md\r\n",
    )
    a.write(".claude/rules/style.md", "@../for-rule.md\n")
    for number in (1, 2, 3):
        a.append(f".claude/docs/{number}.md", f"\n@{number + 1}.md and back to @../CLAUDE.md\n")

    check("claude", imported + chain)


def test_what_geminis_instructions_import(a, check):
    imported = ["plain.md", "笔记.md", "indented.md", "data.xyz"]
    chain = ["docs/1.md", "docs/2.md", "docs/3.md", "docs/4.md", "docs/5.md"]
    put(a, imported + chain, under=".gemini")
    a.write(
        ".gemini/GEMINI.md", "Read @plain.md and @./笔记.md\r\n\r\n    @indented.md\r\n\r\n@data.xyz @docs/1.md\r\n"
    )
    for number in (1, 2, 3, 4):
        a.append(f".gemini/docs/{number}.md", f"\n@./{number + 1}.md and back to @./1.md\n")

    check("gemini", imported + chain)


def test_opencodes_extra_folder_and_its_usual_one(a, b, check):
    paths = ["extra/skills/more/SKILL.md", "extra/agents/helper.md", ".config/opencode/skills/usual/SKILL.md"]
    put(a, paths)
    for machine in (a, b):
        machine.env["OPENCODE_CONFIG_DIR"] = str(machine.home / "extra")

    check("opencode", paths)


def test_skill_folders_that_are_links_to_one(a, b, here, there, move):
    path = ".agents/skills/shared/SKILL.md"
    put(a, [path])
    for folder in (".claude", ".codex", ".gemini", ".config/opencode"):
        (a.home / folder / "skills").symlink_to(a.home / ".agents/skills")
    first = {agent: loaded(a, agent, here) for agent in AGENTS}
    assert all(path in marks for marks in first.values())

    move()

    assert {agent: loaded(b, agent, there) for agent in AGENTS} == first
    assert [each for each in a.stored() if each.endswith("SKILL.md")] == ["agents/skills/shared/SKILL.md"]


@pytest.mark.parametrize("flags", [[], ["--no-folding"]], ids=["folded", "unfolded"])
def test_a_home_that_stow_links(a, b, here, there, move, flags):
    packages = {
        "claude": [".claude/CLAUDE.md", ".claude/notes.md", ".claude/skills/dates/SKILL.md", ".claude/agents/aide.md"],
        "codex": [".codex/AGENTS.md", ".codex/skills/times/SKILL.md"],
        "gemini": [".gemini/GEMINI.md", ".gemini/skills/units/SKILL.md"],
        "opencode": [".config/opencode/AGENTS.md", ".config/opencode/skills/money/SKILL.md"],
    }
    for agent, paths in packages.items():
        put(a, paths, under=f"dotfiles/{agent}")
    a.append("dotfiles/claude/.claude/CLAUDE.md", "\n@notes.md\n")
    git("init", "--quiet", a.home / "dotfiles")
    a.program("stow", *flags, *packages, cwd=a.home / "dotfiles")
    first = {agent: loaded(a, agent, here) for agent in AGENTS}
    dropped = {".codex/skills/times/SKILL.md"} if flags else set()  # Codex passes over a SKILL.md that is a link
    assert {path for agent in AGENTS for path in packages[agent] if path not in first[agent]} == dropped

    move()

    for agent in AGENTS:
        second = loaded(b, agent, there)
        assert {path: count for path, count in second.items() if path not in dropped} == first[agent]


@pytest.fixture
def publish(a, b, machine):
    """Commits a version of the skill `dates` to the repository that both machines reach at SOURCE."""
    author = machine("author")
    source = author.project("skills")
    for each in (a, b):
        each.write(".gitconfig", f'[url "{source}"]\n\tinsteadOf = {SOURCE}\n')

    def publish(version):
        author.write("skills/dates/SKILL.md", marked(f"{version}/dates/SKILL.md"))
        git("add", ".", cwd=source)
        git("commit", "--quiet", "--message", version, cwd=source)
        return f"{version}/dates/SKILL.md"

    return publish


INSTALL = ("skills", "add", SOURCE, "--yes", "--agent", "claude-code", "codex", "gemini-cli", "opencode")


def test_a_skill_from_the_installer_is_loaded_and_can_still_be_updated(a, b, here, there, move, publish):
    old = publish("old")
    a.program(*INSTALL, "--global")
    first = {agent: loaded(a, agent, here) for agent in AGENTS}
    assert all(old in marks for marks in first.values())

    move()

    assert {agent: loaded(b, agent, there) for agent in AGENTS} == first
    assert json.loads(b.read(".agents/.skill-lock.json")) == json.loads(a.read(".agents/.skill-lock.json"))

    new = publish("new")
    b.program("skills", "update", "--global", "--yes")
    b.run("sync")
    a.run("sync")

    assert set(loaded(a, "claude", here)) == {new}
    assert json.loads(a.read(".agents/.skill-lock.json")) == json.loads(b.read(".agents/.skill-lock.json"))
    assert "up to date" in a.program("skills", "update", "--global", "--yes")


def test_a_projects_skill_from_the_installer_is_loaded_and_can_still_be_updated(a, b, here, there, check, publish):
    a.add_skill("unmarked")
    old = publish("old")
    a.program(*INSTALL, cwd=here)

    check("claude", [old])

    new = publish("new")
    b.program("skills", "update", "--project", "--yes", cwd=there)
    assert set(loaded(b, "claude", there)) == {new}


def test_what_the_agents_leave_in_a_home_is_neither_saved_nor_named(a, here, remote):
    a.add_skill("dates")
    a.write(".claude/knowledge/dates.md", "Mine.\n")
    for agent in AGENTS:
        a.turn(agent, here, read_file(agent, here / "README.md"), "Done.")

    a.run("init", remote, "--yes")

    assert a.stored() == ["claude/skills/dates/SKILL.md"]
    named = [(note["path"], note["message"]) for note in a.json("status")["notes"] if note["code"] == "not-covered"]
    assert named == [("~/.claude", "not backed up: knowledge/")]
