"""`destination`."""

from __future__ import annotations

import click

from syncd import api
from syncd.cli import output
from syncd.cli.progress import progress_for
from syncd.cli.prompts import public_prompt, push_prompt, yes_option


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
    progress = progress_for(as_json)
    added = api.add_destination(
        name,
        location,
        folder=folder,
        confirm_push=push_prompt(progress, yes),
        confirm_public=public_prompt(progress, yes),
        progress=progress,
    )
    _show(added, _line(added), as_json)


@destination.command()
@click.argument("name")
@output.json_option
def remove(name: str, as_json: bool) -> None:
    """Stop using a destination. Nothing is deleted there. The first mirror takes the remote's place."""
    removed = api.remove_destination(name, progress=progress_for(as_json))
    _show(removed, f"{name} is no longer used. Its data is untouched.", as_json)


@destination.command("list")
@output.json_option
def list_command(as_json: bool) -> None:
    """List the destinations."""
    destinations = api.list_destinations()
    if as_json:
        output.print_json(destinations)
        return
    for line in [_line(each) for each in destinations] or ["There is no destination: backups stay on this machine."]:
        output.say(line)


def _show(changed: api.DestinationInfo, line: str, as_json: bool) -> None:
    if as_json:
        output.print_json(changed)
        return
    output.say(line)
    for note in changed.notes or ():
        output.print_problem("note", note)


def _line(destination: api.DestinationInfo) -> str:
    return f"{destination.name}  {destination.role}  {destination.location}"
