"""Rules for the names of roots, which become folders of the repository."""

from __future__ import annotations

from collections.abc import Iterable

from syncd.checks.paths import unsafe_because
from syncd.model import Root, is_within, parents

_RESERVED = {
    "claude": "skills CLAUDE.md rules agents commands agent-memory",
    "codex": "skills AGENTS.md AGENTS.override.md memories",
    "agents": "skills",
    "gemini": "skills GEMINI.md commands agents",
    "cursor": "skills",
    "copilot": "skills copilot-instructions.md instructions agents",
    "opencode": "skills skill AGENTS.md",
    "hermes": "skills memories SOUL.md",
    "openclaw": "skills",
    "openclaw/workspace": "skills AGENTS.md SOUL.md USER.md IDENTITY.md MEMORY.md memory",
    "codebuddy": "skills CODEBUDDY.md rules memories agents",
    "workbuddy": "skills MEMORY.md USER.md",
}
"""The agents' roots of release 5ccf9f5. The list never grows, since any other name may be in use."""
RELEASED_ROOTS = {f"{agent}/{name}" for agent, names in _RESERVED.items() for name in names.split()}


def name_fault(name: str) -> str | None:
    parts = name.split("/")
    if unsafe_because(name) or not name.isprintable() or max(len(part.encode()) for part in parts) > 255:
        return "is not a relative path of plain names"
    in_project = parts[0] == "projects" and len(parts) > 2
    if parts[0] in ("machines", ".syncd") or (parts[0] == "projects" and not in_project) or name in _RESERVED:
        return "is reserved"
    if any(parent in RELEASED_ROOTS for parent in parents(name)):
        return "lies inside an agent's root"
    return None


def clashing_root(name: str, roots: Iterable[Root]) -> Root | None:
    return next((root for root in roots if is_within(name, root.name) or is_within(root.name, name)), None)
