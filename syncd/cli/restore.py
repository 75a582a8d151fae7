"""`restore`."""

from __future__ import annotations

import click

from syncd.cli.key import prompter
from syncd.cli.output import json_option
from syncd.cli.progress import progress_for
from syncd.cli.report import show_report
from syncd.cli.session import ask
from syncd.places import Places
from syncd.text import nfc


@click.command()
@click.argument("source", required=False)
@click.option("--to", metavar="DIR", help="Only write the files, as DIR/<root name>/...")
@click.option("--at", metavar="REV_OR_DATE", help="Write the files as they were then, and do not join.")
@click.option("--map", "maps", metavar="ROOT=PATH", multiple=True, help="Where a root goes.")
@click.option("--from-machine", metavar="NAME", help="Whose machine-scope roots to take.")
@click.option("--machine", metavar="NAME", help="This machine's name.")
@click.option("--dry-run", is_flag=True, help="Say what would be written, and write nothing.")
@click.option("--yes", is_flag=True, help="Accept suggested places that are under home, new and not hidden.")
@json_option
def restore(
    source: str | None,
    to: str | None,
    at: str | None,
    maps: tuple[str, ...],
    from_machine: str | None,
    machine: str | None,
    dry_run: bool,
    yes: bool,
    as_json: bool,
) -> int:
    """Set this machine up from a backup, or put back what was deleted.

    SOURCE is a remote or a backup folder. Without it, unsaved or held deletions and missing roots are put back. Nothing
    that is already on this machine is destroyed. An encrypted source asks for its passphrase or recovery key,
    unless SYNCD_PASSPHRASE or SYNCD_PASSPHRASE_FILE gives it.

    \b
    Examples:
      syncd restore git@example.com:me/agent-files.git
      syncd restore /mnt/usb/agents --to ~/recovered --at yesterday
      syncd restore
    """
    from syncd.engine import restore as engine
    from syncd.engine.restoring.placing import Wishes

    places, progress = Places.find(), progress_for(as_json)
    pairs = [text.partition("=") for text in maps]
    if not all(name and path for name, _, path in pairs):
        raise click.UsageError("--map takes ROOT=PATH, such as memory=~/notes")
    wishes = Wishes(
        places.expand(to) if to else None,
        {nfc(name): places.expand(path) for name, _, path in pairs},
        from_machine,
        yes,
        lambda name, path: not (yes or dry_run) and ask(progress, f"Restore the root {name} to {path}?"),
    )
    report = engine.restore(places, progress, engine.Request(source, wishes, at, machine, dry_run, prompter(progress)))
    return show_report("restore", report, as_json, str(places.home))
