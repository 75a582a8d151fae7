"""Installs and removes the git hook and the agents' task hooks."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from syncd.places import Places

_TARGETS = ("git", "claude", "codex", "gemini")


@dataclass
class HooksResult:
    messages: list[str]


def install_hooks(target: str, *, places: Places | None = None) -> HooksResult:
    """Installs an agent's task hooks, or for `git` the hook of the current repository."""
    if _checked(target) == "git":
        from syncd.hosts import git_hook

        return HooksResult(git_hook.install(Path.cwd(), places or Places.find()))
    from syncd.hosts import agent_hooks

    return HooksResult(agent_hooks.install(target, places or Places.find()))


def uninstall_hooks(target: str, *, places: Places | None = None) -> HooksResult:
    """Removes what `install_hooks` added, and nothing else."""
    if _checked(target) == "git":
        from syncd.hosts import git_hook

        return HooksResult(git_hook.uninstall(Path.cwd(), places or Places.find()))
    from syncd.hosts import agent_hooks

    return HooksResult(agent_hooks.uninstall(target, places or Places.find()))


def gate_script(name: str) -> str:
    """The text of `backup.sh` or `backup.ps1`, which a skill calls at the end of a task."""
    from syncd.hosts import gate_scripts

    return gate_scripts.read(_checked(name, gate_scripts.NAMES))


def _checked(target: str, choices: tuple[str, ...] = _TARGETS) -> str:
    if target not in choices:
        raise ValueError(f"{target!r} is not one of {', '.join(choices)}")
    return target
