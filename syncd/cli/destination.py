"""`destination`."""

from __future__ import annotations

import click

from syncd.cli import output
from syncd.cli.session import open_workspace
from syncd.cli.setup import confirm_foreign, yes_option
from syncd.model import Address
from syncd.text import hide_passwords


@click.group()
def destination() -> None:
    """Manage the places that hold copies.

    The first git destination is the remote, which works both ways. Later ones are mirrors, which are only pushed to.

    \b
    Examples:
      syncd destination add nas ssh://nas/~/agent-files.git
      syncd destination add usb /mnt/usb/agents --folder
    """


@destination.command()
@click.argument("name")
@click.argument("location", metavar="URL_OR_PATH")
@click.option("--folder", is_flag=True, help="A backup folder, such as a disk or a cloud drive, not a git repository.")
@yes_option
@output.json_option
def add(name: str, location: str, folder: bool, yes: bool, as_json: bool) -> None:
    """Add a destination. The next backup fills it."""
    from syncd.engine.setup import add_destination

    with open_workspace(as_json) as workspace:
        address = add_destination(workspace, name, location, confirm_foreign(workspace, yes), is_folder=folder)
    output.print_json(_json(address)) if as_json else output.say(_line(address))


@destination.command()
@click.argument("name")
@output.json_option
def remove(name: str, as_json: bool) -> None:
    """Stop using a destination. Nothing is deleted there."""
    from syncd.engine.setup import remove_destination

    with open_workspace(as_json) as workspace:
        address = remove_destination(workspace, name)
    output.print_json(_json(address)) if as_json else output.say(f"{name} is no longer used. Its data is untouched.")


@destination.command("list")
@output.json_option
def list_command(as_json: bool) -> None:
    """List the destinations."""
    with open_workspace(as_json, create=False) as workspace:
        addresses = workspace.config.destinations
    if as_json:
        output.print_json([_json(address) for address in addresses])
        return
    for line in [_line(address) for address in addresses] or ["There is no destination: backups stay on this machine."]:
        output.say(line)


def _line(address: Address) -> str:
    return f"{address.name}  {address.role}  {address.location}"


def _json(address: Address) -> dict[str, str]:
    return {"name": address.name, "role": address.role, "location": hide_passwords(address.location)}
