"""`mcp`."""

from __future__ import annotations

import gc

import click


@click.command("mcp")
def mcp_command() -> None:
    """Serve backup, status, search, log, blame and show to an agent, over MCP.

    The agent starts it, and speaks to it on standard input and output. It sees your shared skills and memory, and
    those of the project in the current folder.

    \b
    Example:
      syncd hooks install codex --mcp    has Codex start it
    """
    from syncd.mcp.server import serve

    gc.set_threshold(700)  # Python's own, since this command lives long
    serve()
