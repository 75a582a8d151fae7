"""`syncd hooks install|uninstall`."""

from __future__ import annotations

from pathlib import Path

import click

from syncd.cli import output
from syncd.places import Places

_target = click.argument("target", type=click.Choice(["git", "claude", "codex", "gemini"]))


@click.group()
def hooks() -> None:
    """Install or remove the git hook, or an agent's task hooks.

    \b
    Examples:
      syncd hooks install git     stop commits that break a skill or hold a secret
      syncd hooks install claude  save each task under its summary
    """


@hooks.command()
@_target
@output.json_option
def install(target: str, as_json: bool) -> None:
    """Install the hook of the current git repository, or an agent's task hooks.

    A bare repository gets a pre-receive hook, and any other a pre-commit hook. Existing hooks keep running. An
    agent's settings are copied first, and left alone if they cannot be parsed.

    \b
    Example:
      syncd hooks install codex
    """
    places = Places.find()
    if target == "git":
        from syncd.hosts import git_hook

        _say(git_hook.install(Path.cwd(), places), as_json)
    else:
        from syncd.hosts import agent_hooks

        _say(agent_hooks.install(target, places), as_json)


@hooks.command()
@_target
@output.json_option
def uninstall(target: str, as_json: bool) -> None:
    """Remove what `install` added, and nothing else.

    \b
    Example:
      syncd hooks uninstall codex
    """
    places = Places.find()
    if target == "git":
        from syncd.hosts import git_hook

        _say(git_hook.uninstall(Path.cwd(), places), as_json)
    else:
        from syncd.hosts import agent_hooks

        _say(agent_hooks.uninstall(target, places), as_json)


def _say(lines: list[str], as_json: bool) -> None:
    if as_json:
        output.print_json({"messages": lines})
        return
    for line in lines:
        output.say(line)
