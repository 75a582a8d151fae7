"""`syncd hooks install|uninstall|script`."""

from __future__ import annotations

import click

from syncd import api
from syncd.cli import output

_target = click.argument("target", type=click.Choice(["git", "claude", "codex", "gemini", "opencode"]))


@click.group()
def hooks() -> None:
    """Install or remove the git hook, or an agent's task hooks and MCP server.

    \b
    Examples:
      syncd hooks install git     stop commits that break a skill or hold a secret
      syncd hooks install claude  save each task under its summary
    """


@hooks.command()
@_target
@click.option("--mcp", is_flag=True, help="Also give the agent the tools of `syncd mcp`.")
@output.json_option
def install(target: str, mcp: bool, as_json: bool) -> None:
    """Install the hook of the current git repository, or an agent's task hooks.

    A bare repository gets a pre-receive hook, and any other a pre-commit hook. Existing hooks keep running. An
    agent's settings are copied first, and left alone if they cannot be parsed.

    \b
    Examples:
      syncd hooks install codex
      syncd hooks install opencode --mcp    OpenCode has no task hooks
    """
    _show(api.install_hooks(target, mcp=mcp), as_json)


@hooks.command()
@_target
@output.json_option
def uninstall(target: str, as_json: bool) -> None:
    """Remove what `install` added, and nothing else.

    \b
    Example:
      syncd hooks uninstall codex
    """
    _show(api.uninstall_hooks(target), as_json)


@hooks.command()
@click.argument("name", type=click.Choice(["backup.sh", "backup.ps1"]))
def script(name: str) -> None:
    """Print the script that a skill calls to back up at the end of a task.

    \b
    Example:
      syncd hooks script backup.sh > backup.sh && chmod +x backup.sh
    """
    click.echo(api.gate_script(name).encode(), nl=False)  # as bytes, so that Windows keeps the line ends


def _show(result: api.HooksResult, as_json: bool) -> None:
    if as_json:
        output.print_json(result)
        return
    for line in result.messages:
        output.say(line)
