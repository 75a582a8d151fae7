"""Installs and removes the git hook, the agents' task hooks, and the MCP server's registration."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from syncd.codes import Code
from syncd.errors import SyncdError
from syncd.places import Places

_TARGETS = ("git", "claude", "codex", "gemini", "opencode")


@dataclass
class HooksResult:
    messages: list[str]


def install_hooks(target: str, *, mcp: bool = False, places: Places | None = None) -> HooksResult:
    """Installs an agent's task hooks, and with `mcp` the server too; or for `git` the current repository's hook."""
    places = places or Places.find()
    if _checked(target) == "git":
        if mcp:
            raise SyncdError(Code.USAGE, "--mcp is for an agent", f"name one of {', '.join(_TARGETS[1:])}")
        from syncd.hosts import git_hook

        return HooksResult(git_hook.install(Path.cwd(), places))
    from syncd.hosts import agent_hooks

    has_hooks = target in agent_hooks.HOOKS
    if not mcp:
        if not has_hooks:
            remedy = f"`syncd hooks install {target} --mcp` gives it a backup tool, and `syncd service install` saves"
            raise SyncdError(Code.USAGE, f"{target} has no task hooks", f"{remedy} in the background")
        return HooksResult(agent_hooks.install(target, places))
    from syncd.hosts import agent_mcp
    from syncd.service.variables import FOR_MCP

    agent_mcp.check(target, places)
    try:
        messages = agent_hooks.install(target, places) if has_hooks else []
    except SyncdError as error:  # the server can also go into settings that have comments
        messages = [_passed_over("installed", error, places)]
    return HooksResult(messages + agent_mcp.install(target, places, FOR_MCP))


def uninstall_hooks(target: str, *, places: Places | None = None) -> HooksResult:
    """Removes what `install_hooks` added, and nothing else."""
    places = places or Places.find()
    if _checked(target) == "git":
        from syncd.hosts import git_hook

        return HooksResult(git_hook.uninstall(Path.cwd(), places))
    from syncd.hosts import agent_hooks, agent_mcp

    if target not in agent_hooks.HOOKS:
        return HooksResult(agent_mcp.uninstall(target, places) or [f"syncd is not registered with {target}"])
    try:
        messages = agent_mcp.uninstall(target, places)
    except (SyncdError, OSError):
        agent_hooks.uninstall(target, places)
        raise
    try:
        return HooksResult(messages + agent_hooks.uninstall(target, places))
    except SyncdError as error:
        if not messages:
            raise
        return HooksResult([*messages, _passed_over("removed", error, places)])


def _passed_over(done: str, error: SyncdError, places: Places) -> str:
    cause = error.problem
    return f"No task hooks were {done}: {places.tilde(Path(cause.path))} was {cause.message}; {cause.remedy}"


def gate_script(name: str) -> str:
    """The text of `backup.sh` or `backup.ps1`, which a skill calls at the end of a task."""
    from syncd.hosts import gate_scripts

    return gate_scripts.read(_checked(name, gate_scripts.NAMES))


def _checked(target: str, choices: tuple[str, ...] = _TARGETS) -> str:
    if target not in choices:
        raise ValueError(f"{target!r} is not one of {', '.join(choices)}")
    return target
