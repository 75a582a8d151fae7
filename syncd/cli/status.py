"""`status` and `retire`."""

from __future__ import annotations

import time

import click

from syncd import api
from syncd.cli import output
from syncd.cli.completion import complete_machine
from syncd.cli.progress import progress_for
from syncd.places import Places


@click.command()
@output.json_option
def status(as_json: bool) -> None:
    """Say whether everything is safe, then show roots, destinations and machines.

    It works offline, changes nothing, and exits 0 whatever it finds.

    \b
    Examples:
      syncd status
      syncd status --json | jq .safe
    """
    found = api.status(progress=progress_for(as_json))
    if as_json:
        output.print_json(found)
        return
    from syncd.cli import overview

    click.echo("\n".join(overview.lines(found, Places.find(), time.time())))


@click.command()
@click.argument("name", shell_complete=complete_machine)
@output.json_option
def retire(name: str, as_json: bool) -> None:
    """Take a machine that is gone off the list in `status`. No file is deleted.

    \b
    Examples:
      syncd retire old-laptop
      syncd retire 3fa9c2       by id, when two machines have one name
    """
    result = api.retire(name, progress=progress_for(as_json))
    if as_json:
        output.print_json(result)
    else:
        output.say(f"Retired {result.retired.name}. Its files and history stay, and it is listed again if it syncs.")
