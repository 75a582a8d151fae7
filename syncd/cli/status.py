"""`status` and `retire`."""

from __future__ import annotations

import time

import click

from syncd.cli import output
from syncd.cli.completion import complete_machine
from syncd.cli.session import open_workspace
from syncd.errors import SyncdError, problem_of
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
    from syncd.cli import overview as view
    from syncd.engine.backup import current_folder
    from syncd.engine.status import Overview, overview
    from syncd.roots.given import Given

    try:
        with open_workspace(as_json, create=False) as workspace:
            found = overview(workspace, Given.read(workspace.places), current_folder())
    except (SyncdError, OSError) as error:
        found = Overview(time.time(), problems=[problem_of(error)])
    if as_json:
        output.print_json(view.as_json(found))
    else:
        click.echo("\n".join(view.lines(found, Places.find())))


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
    from syncd.sync import machines as statuses

    with open_workspace(as_json) as workspace:
        machine = statuses.retire(workspace, name)
    if as_json:
        output.print_json({"retired": {"name": machine.name, "id": machine.id}})
    else:
        output.say(f"Retired {machine.name}. Its files and history stay, and it is listed again if it syncs.")
