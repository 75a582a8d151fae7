"""Each agent's folders are saved by allow-list, wherever its home is."""

import hashlib

import pytest

from tests.roots.people import Person, kinds
from tests.support import fake_token, git, skill

SKILL = "skills/demo/SKILL.md"
PRIVATE = ["auth.json", ".credentials.json", ".env", "settings.json", "history.jsonl", "sessions/today.md"]
WORKSPACE = [SKILL, "AGENTS.md", "SOUL.md", "USER.md", "IDENTITY.md", "MEMORY.md", "memory/day.md"]

# By agent: its home, what is saved beside its skills, and what else is left out.
FOLDERS = {
    "claude": (
        ".claude",
        ["CLAUDE.md", "rules/a.md", "agents/a.md", "commands/a.md", "agent-memory/a/MEMORY.md"],
        ["skills/synced/a/SKILL.md", "skills/.trash/a/SKILL.md", "projects/-a/session.jsonl"],
    ),
    "codex": (
        ".codex",
        ["AGENTS.md", "AGENTS.override.md", "memories/MEMORY.md"],
        [
            "skills/.system/a/SKILL.md",
            "memories/raw_memories.md",
            "memories/rollout_summaries/a.md",
            "memories/phase2_workspace_diff.md",
        ],
    ),
    "agents": (".agents", ["skills/demo/uv.lock"], []),
    "gemini": (".gemini", ["GEMINI.md", "commands/a.toml", "agents/a.md"], ["oauth_creds.json", "tmp/a/chats/a.json"]),
    "cursor": (".cursor", [], ["mcp.json"]),
    "copilot": (".copilot", ["copilot-instructions.md", "instructions/a.md", "agents/a.md"], ["config.json"]),
    "opencode": (".config/opencode", ["skill/demo/SKILL.md", "AGENTS.md"], ["opencode.json"]),
    "hermes": (
        ".hermes",
        ["skills/category/demo/SKILL.md", "memories/MEMORY.md", "SOUL.md"],
        [
            *("memories/MEMORY.md.lock", "memories/USER.md.bak.1", "memories/.mem_a.tmp", "skills/.hub/lock.json"),
            *("skills/.usage.json", "skills/.curator_state", "skills/.restore-backups/a", "skills/.bundled_manifest"),
        ],
    ),
    "openclaw": (
        ".openclaw",
        [f"workspace/{name}" for name in WORKSPACE],
        ["workspace/memory/.dreams/a", "workspace/a"],
    ),
    "codebuddy": (".codebuddy", ["CODEBUDDY.md", "rules/a.md", "agents/a.md", "memories/a.md"], []),
    "workbuddy": (".workbuddy", ["MEMORY.md", "USER.md"], []),
}

# By agent: a variable, and the path from its value to the home.
MOVED = {
    "claude": ("CLAUDE_CONFIG_DIR", ""),
    "codex": ("CODEX_HOME", ""),
    "gemini": ("GEMINI_CLI_HOME", ".gemini"),
    "copilot": ("COPILOT_HOME", ""),
    "opencode": ("OPENCODE_CONFIG_DIR", ""),
    "hermes": ("HERMES_HOME", ""),
    "openclaw": ("OPENCLAW_STATE_DIR", ""),
    "codebuddy": ("CODEBUDDY_CONFIG_DIR", ""),
    "workbuddy": ("WORKBUDDY_CONFIG_DIR", ""),
}


def plant(machine, agent, home):
    """Returns the paths that must be stored."""
    _, wanted, unwanted = FOLDERS[agent]
    for name in (SKILL, *wanted):
        machine.write(home / name, skill("demo"))
    for name in (*PRIVATE, *unwanted):
        machine.write(home / name, fake_token())
    return [f"{agent}/{name}" for name in (SKILL, *wanted)]


@pytest.mark.parametrize(
    "moved", [{}, MOVED, {"opencode": ("XDG_CONFIG_HOME", "opencode")}], ids=["usual", "moved", "xdg"]
)
def test_only_the_allow_list_of_each_agent_is_saved(a, moved):
    person, wanted = Person(a), []
    for agent, (usual, _, _) in FOLDERS.items():
        wanted += plant(a, agent, a.home / (f"moved/{agent}/{moved[agent][1]}" if agent in moved else usual))
    person.backup(**{variable: a.home / "moved" / agent for agent, (variable, _) in moved.items()})
    assert a.stored() == sorted(wanted)


def test_openclaws_workspace_moves_by_itself(a):
    a.write("desk/SOUL.md", "soul\n")
    a.write("desk/draft.md", "draft\n")
    person = Person(a)
    person.backup(OPENCLAW_WORKSPACE_DIR=a.home / "desk")
    assert person.saved() == ["openclaw/workspace/SOUL.md"]


def test_a_skill_bundled_with_hermes_is_saved_once_it_is_changed(a):
    person, path = Person(a), a.write(".hermes/skills/tools/demo/SKILL.md", skill("demo"))
    a.write(".hermes/skills/.bundled_manifest", f"demo:{hashlib.md5(b'SKILL.md' + path.read_bytes()).hexdigest()}\n")
    person.backup()
    assert person.saved() == []
    a.append(path, "My own step.\n")
    person.backup()
    assert person.saved() == ["hermes/skills/tools/demo/SKILL.md"]


def test_codex_memories_are_shared_unless_codex_generates_them(a, b):
    for machine in (a, b):
        git("init", "-q", machine.write(".codex/memories/MEMORY.md", "- note\n").parent)
    git("remote", "add", "origin", "https://git.example.invalid/mine", cwd=b.home / ".codex/memories")
    generated, own = Person(a), Person(b)
    assert kinds(generated.backup().notes) == ["machine-scope"]
    assert [path.split("/")[0] for path in generated.saved()] == ["machines"]
    own.backup()
    assert own.saved() == ["codex/memories/MEMORY.md"]


def test_a_second_home_never_mixes_with_the_first(a):
    person = Person(a)
    project = person.project("app")
    a.write(person.memory(project), "- personal\n")
    person.backup(project)
    inner = person.memory(project).relative_to(a.home / ".claude").as_posix()
    a.write(f".claude-work/{inner}", "- work\n")
    a.write(".claude-work/CLAUDE.md", "- work\n")
    person.backup(project, CLAUDE_CONFIG_DIR=a.home / ".claude-work")
    a.write(".claude-work/rules/later.md", "- found without the variable\n")
    person.backup()
    own = [path.split("/", 2)[2] for path in person.saved() if path.startswith("machines/")]
    assert own == [f"claude@claude-work/{name}" for name in ("CLAUDE.md", inner, "rules/later.md")]
    assert a.read(person.memory(project)) == "- personal\n"
