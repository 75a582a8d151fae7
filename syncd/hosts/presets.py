"""The folders of each agent, as data. Only what is listed is saved, so credentials and transcripts never are."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from syncd.model import Kind
from syncd.places import expand


class Preset(NamedTuple):
    path: str
    """Under the agent's home, or under the project."""
    kind: Kind
    leave_out: tuple[str, ...] = ()
    """Globs, matched against the whole path inside the root."""
    locked: bool = False
    """The agent holds `flock` on `<file>.lock` while it writes."""
    disposable: bool = False
    """Deleted on purpose when its work is done, and so exempt from the brake."""
    bundled: bool = False
    """Holds the agent's own skills too, listed in `.bundled_manifest`."""
    limits: tuple[ReadLimit, ...] = ()

    @property
    def is_file(self) -> bool:
        return self.path.endswith(".md")


class ReadLimit(NamedTuple):
    """How much of a memory file its agent reads."""

    glob: str
    lines: int | None = None
    bytes: int | None = None
    characters: int | None = None


class Agent(NamedTuple):
    name: str
    home: str
    """Under the user's home, or under the home of the agent named by `inside`."""
    overrides: tuple[tuple[str, str], ...]
    """In order: a variable, and the path from its value to the home."""
    presets: tuple[Preset, ...]
    inside: str | None = None


def _skills(path: str = "skills", *leave_out: str) -> Preset:
    return Preset(path, Kind.SKILLS, leave_out)


def _memory(*paths: str) -> tuple[Preset, ...]:
    return tuple(Preset(path, Kind.MEMORY) for path in paths)


def _files(*paths: str) -> tuple[Preset, ...]:
    return tuple(Preset(path, Kind.FILES) for path in paths)


_CLAUDE_INDEX = (ReadLimit("MEMORY.md", lines=200, bytes=25_000), ReadLimit("*/MEMORY.md", lines=200, bytes=25_000))
_HERMES_STATE = (".hub", ".usage.json*", ".curator_*", ".restore-backups", ".bundled_manifest")
_HERMES_CAPS = (ReadLimit("MEMORY.md", characters=2200), ReadLimit("USER.md", characters=1375))

AGENTS = (
    Agent(
        "claude",
        ".claude",
        (("CLAUDE_CONFIG_DIR", ""),),
        (
            _skills("skills", "synced", ".trash"),
            *_memory("CLAUDE.md", "rules"),
            *_files("agents", "commands"),
            Preset("agent-memory", Kind.MEMORY, limits=_CLAUDE_INDEX),
        ),
    ),
    Agent(
        "codex",
        ".codex",
        (("CODEX_HOME", ""),),
        (
            _skills("skills", ".system"),
            *_memory("AGENTS.md", "AGENTS.override.md"),
            Preset("memories", Kind.MEMORY, ("raw_memories.md", "rollout_summaries", "phase2_workspace_diff.md")),
        ),
    ),
    Agent("agents", ".agents", (), (_skills(),)),
    Agent(
        "gemini",
        ".gemini",
        (("GEMINI_CLI_HOME", ".gemini"),),
        (_skills(), *_memory("GEMINI.md"), *_files("commands", "agents")),
    ),
    Agent("cursor", ".cursor", (), (_skills(),)),
    Agent(
        "copilot",
        ".copilot",
        (("COPILOT_HOME", ""),),
        (_skills(), *_memory("copilot-instructions.md", "instructions"), *_files("agents")),
    ),
    Agent(
        "opencode",
        ".config/opencode",
        (("OPENCODE_CONFIG_DIR", ""), ("XDG_CONFIG_HOME", "opencode")),
        (_skills(), _skills("skill"), *_memory("AGENTS.md")),
    ),
    Agent(
        "hermes",
        ".hermes",
        (("HERMES_HOME", ""),),
        (
            Preset("skills", Kind.SKILLS, _HERMES_STATE, bundled=True),
            Preset("memories", Kind.MEMORY, ("*.lock", "*.bak.*", ".mem_*.tmp"), locked=True, limits=_HERMES_CAPS),
            *_memory("SOUL.md"),
        ),
    ),
    Agent("openclaw", ".openclaw", (("OPENCLAW_STATE_DIR", ""),), (_skills(),)),
    Agent(
        "openclaw/workspace",
        "workspace",
        (("OPENCLAW_WORKSPACE_DIR", ""),),
        (
            _skills(),
            *_memory("AGENTS.md", "SOUL.md", "USER.md", "IDENTITY.md", "MEMORY.md"),
            Preset("memory", Kind.MEMORY, (".dreams",)),
        ),
        inside="openclaw",
    ),
    Agent(
        "codebuddy",
        ".codebuddy",
        (("CODEBUDDY_CONFIG_DIR", ""),),
        (_skills(), *_memory("CODEBUDDY.md", "rules", "memories"), *_files("agents")),
    ),
    Agent("workbuddy", ".workbuddy", (("WORKBUDDY_CONFIG_DIR", ""),), (_skills(), *_memory("MEMORY.md", "USER.md"))),
)

USER_PRESETS = {f"{agent.name}/{preset.path}": preset for agent in AGENTS for preset in agent.presets}

IN_PROJECT = {
    "claude-skills": _skills(".claude/skills"),
    "codex-skills": _skills(".codex/skills"),
    "agents-skills": _skills(".agents/skills"),
    "gemini-skills": _skills(".gemini/skills"),
    "CLAUDE.local.md": Preset("CLAUDE.local.md", Kind.MEMORY),
    "superagent-memory": Preset(".superagent/memory", Kind.MEMORY),
    "workbuddy-memory": Preset(".workbuddy/memory", Kind.MEMORY),
}
"""By their name under `projects/<id>/`."""

PROJECT_PRESETS = {
    **IN_PROJECT,
    "claude-memory": Preset("memory", Kind.MEMORY, limits=_CLAUDE_INDEX),
    "gemini-memory": Preset("memory", Kind.MEMORY, (".extraction*", "skills")),
    "ledger": Preset(".superpowers/sdd", Kind.MEMORY, disposable=True),
}

PRESETS = USER_PRESETS | {f"project/{name}": preset for name, preset in PROJECT_PRESETS.items()}

HOME_VARIABLES = tuple(variable for agent in AGENTS for variable, _ in agent.overrides)

MEMORY_NAMES = frozenset(
    {preset.path for preset in PRESETS.values() if preset.is_file} | {"SUMMARIES.md", "evolution.md"}
)
"""Files that are memory in whatever root they lie."""


def home_of(agent: Agent, env: Mapping[str, str], user_home: Path) -> Path:
    """Where an agent started in this environment would look."""
    for variable, rest in agent.overrides:
        if env.get(variable):
            return expand(env[variable], user_home) / rest
    outer = next((each for each in AGENTS if each.name == agent.inside), None)
    return (home_of(outer, env, user_home) if outer else user_home) / agent.home
