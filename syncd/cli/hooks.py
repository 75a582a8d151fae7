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
def install(target: str) -> None:
    """Install the hook of the current git repository, or an agent's task hooks.

    A bare repository gets a pre-receive hook, and any other a pre-commit hook. Existing hooks keep running.
    """
    places = Places.find()
    if target == "git":
        from syncd.hosts import git_hook

        _say(git_hook.install(Path.cwd(), places))
    else:
        from syncd.hosts import agent_hooks

        _say(agent_hooks.install(target, places))


@hooks.command()
@_target
def uninstall(target: str) -> None:
    """Remove what `install` added, and nothing else."""
    places = Places.find()
    if target == "git":
        from syncd.hosts import git_hook

        _say(git_hook.uninstall(Path.cwd(), places))
    else:
        from syncd.hosts import agent_hooks

        _say(agent_hooks.uninstall(target, places))


def _say(lines: list[str]) -> None:
    for line in lines:
        output.say(line)
