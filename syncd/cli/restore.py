"""`restore`."""

from __future__ import annotations

import click

from syncd import api
from syncd.cli.output import json_option
from syncd.cli.progress import progress_for
from syncd.cli.prompts import confirm, passphrase_prompt, public_prompt
from syncd.cli.report import show_report


@click.command()
@click.argument("source", required=False)
@click.option("--to", metavar="DIR", help="Only write the files, as DIR/<root name>/...")
@click.option("--at", metavar="REV_OR_DATE", help="Write the files as they were then, and do not join.")
@click.option("--only", metavar="PATTERN", multiple=True, help="Take only these roots, projects or skills.")
@click.option("--except", "except_", metavar="PATTERN", multiple=True, help="Leave these out.")
@click.option("--everything", is_flag=True, help="Forget an earlier --only and --except.")
@click.option("--no-join", is_flag=True, help="Ask nothing, and never send anything back: for containers and CI.")
@click.option("--map", "maps", metavar="ROOT=PATH", multiple=True, help="Where a root goes.")
@click.option("--from-machine", metavar="NAME", help="Whose machine-scope roots to take.")
@click.option("--machine", metavar="NAME", help="This machine's name.")
@click.option("--dry-run", is_flag=True, help="Say what would be written, and write nothing.")
@click.option(
    "--yes",
    is_flag=True,
    help="Accept suggested places that are under home, new and not hidden, and join a repository that anyone can read.",
)
@json_option
def restore(
    source: str | None,
    to: str | None,
    at: str | None,
    only: tuple[str, ...],
    except_: tuple[str, ...],
    everything: bool,
    no_join: bool,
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

    A PATTERN is a name or a glob. This machine remembers --only and --except, in place of any earlier ones, and
    deletes nothing that they leave out.

    \b
    Examples:
      syncd restore git@example.com:me/agent-files.git
      syncd restore /mnt/usb/agents --to ~/recovered --at yesterday
      syncd restore git@example.com:me/agent-files.git --except 'work-*'
      syncd restore https://example.com/me/agent-files.git --no-join
      syncd restore
    """
    pairs = [text.partition("=") for text in maps]
    if not all(name and path for name, _, path in pairs):
        raise click.UsageError("--map takes ROOT=PATH, such as memory=~/notes")
    if everything and (only or except_):
        raise click.UsageError("--everything cannot go with --only or --except")
    progress = progress_for(as_json)
    result = api.restore(
        source,
        to=to,
        at=at,
        root_paths={name: path for name, _, path in pairs},
        from_machine=from_machine,
        machine=machine,
        dry_run=dry_run,
        only=only if only or everything else None,
        except_=except_ or None,
        join=not no_join,
        accept_places=yes,
        confirm_place=lambda name, path: confirm(progress, f"Restore the root {name} to {path}?"),
        confirm_public=public_prompt(progress, yes),
        ask_passphrase=passphrase_prompt(progress),
        progress=progress,
    )
    return show_report("restore", result, as_json)
