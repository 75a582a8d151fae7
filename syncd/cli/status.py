"""`status` and `retire`."""

from __future__ import annotations

import time

import click

from syncd import api
from syncd.cli import output
from syncd.cli.completion import complete_machine
from syncd.cli.progress import progress_for
from syncd.cli.prompts import confirm
from syncd.places import Places
from syncd.text import age, count


@click.command()
@click.option("-v", "--verbose", is_flag=True, help="List every root, project and note.")
@output.json_option
def status(verbose: bool, as_json: bool) -> None:
    """Say whether everything is safe, and what needs attention.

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

    click.echo("\n".join(overview.lines(found, Places.find(), time.time(), full=verbose)))


@click.command()
@click.argument("names", metavar="[NAME]...", nargs=-1, shell_complete=complete_machine)
@click.option("--silent", metavar="TIME", help="All that have not been heard from for this long, such as 30d.")
@click.option("--yes", is_flag=True, help="With --silent: do not ask.")
@output.json_option
def retire(names: tuple[str, ...], silent: str | None, yes: bool, as_json: bool) -> None:
    """Take machines that are gone off the list in `status`. No file is deleted.

    \b
    Examples:
      syncd retire old-laptop old-server
      syncd retire 3fa9c2       by id, when two machines have one name
      syncd retire --silent 30d --yes
    """
    if not names and silent is None:
        raise click.UsageError("name a machine, or give --silent, such as `--silent 30d`")
    progress = progress_for(as_json)

    def ask(found: list[api.MachineSummary]) -> bool:
        if as_json:
            return False
        progress.close()
        for each in found:
            output.say(f"silent   {each.name}  last heard {age(time.time() - each.time)}")
        return confirm(progress, f"Retire {count(len(found), 'silent machine')}?")

    result = api.retire_many(names, silent=silent, confirm=None if yes else ask, progress=progress)
    retired = ", ".join(each.name for each in result.retired)
    if as_json:
        output.print_json(api.RetireResult(result.retired[0]) if len(names) == 1 and silent is None else result)
    elif len(result.retired) == 1:
        output.say(f"Retired {retired}. Its files and history stay, and it is listed again if it syncs.")
    elif retired:
        output.say(f"Retired {retired}.")
        output.say("Their files and history stay, and each is listed again if it syncs.")
    else:
        output.say("No machine has been silent for that long.")
