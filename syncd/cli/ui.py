"""`ui`."""

from __future__ import annotations

import contextlib
import sys

import click


@click.command()
@click.option("--port", metavar="N", type=click.IntRange(0, 65535), default=0, help="Listen here. [any free port]")
@click.option("--no-open", is_flag=True, help="Only print the address, and open no browser.")
def ui(port: int, no_open: bool) -> None:
    """Show history, conflicts, memory and skills on a local page.

    It listens on this machine only, until Ctrl-C. The first line is its address, which holds the key: keep it to
    yourself.

    \b
    Examples:
      syncd ui
      syncd ui --port 8400 --no-open
    """
    from syncd.web.server import serve

    def announce(address: str) -> None:
        click.echo(address)
        if sys.stdout.isatty():
            click.echo("Press Ctrl-C to stop.")

    with contextlib.suppress(KeyboardInterrupt):
        serve(port, announce, open_browser=not no_open)
