"""`move` and `export`."""

from __future__ import annotations

import click

from syncd.cli import output
from syncd.cli.key import passphrases_for, show_with_recovery_key
from syncd.cli.session import open_workspace


@click.command()
@click.argument("new_remote")
@click.option("--encrypt", is_flag=True, help="Encrypt from now on. A setup that is encrypted always stays so.")
@click.option("--without", metavar="TARGET", multiple=True, help="Drop a file or a skill from the whole history.")
@click.option("--keep-current", is_flag=True, help="With --without: the files are clean now, so keep them as they are.")
@output.json_option
def move(new_remote: str, encrypt: bool, without: tuple[str, ...], keep_current: bool, as_json: bool) -> int:
    """Move to a new remote, or follow a move that another machine made.

    NEW_REMOTE is an empty repository; at a local path, one is created. The old remote gets a notice that stops other
    machines until each has run `syncd move NEW_REMOTE`. Nothing is deleted: the report lists the places that still hold
    the old data.

    \b
    Examples:
      syncd move git@example.com:me/agent-vault.git --encrypt
      syncd move git@example.com:me/agent-files-2.git --without memory/credentials.md
      syncd move git@example.com:me/agent-files-2.git --without memory/MEMORY.md --keep-current
    """
    from syncd.engine import move as engine

    if keep_current and not without:
        raise click.UsageError("--keep-current goes with --without")
    with open_workspace(as_json, create=False) as workspace:
        workspace.require_history()
    with open_workspace(as_json) as workspace:
        request = engine.Request(new_remote, encrypt, without, keep_current)
        report = engine.move(workspace, request, passphrases_for(workspace))
    return show_with_recovery_key("move", report, as_json, workspace)


@click.command()
@click.argument("folder", metavar="DIR")
@output.json_option
def export(folder: str, as_json: bool) -> None:
    """Write this machine's history to DIR as a plain git repository, with the files checked out.

    It is not encrypted. Run `syncd sync` first to include the latest changes.

    \b
    Example:
      syncd export ~/agent-history
    """
    from syncd.destinations.vault.keyring import is_encrypted
    from syncd.engine import export as plain_copy

    with open_workspace(as_json, create=False) as workspace:
        target = workspace.places.expand(folder)
        commit = plain_copy.export(workspace, target)
    unchecked = is_encrypted(workspace.places)
    if as_json:
        output.print_json({"path": target, "commit": commit, "may_hold_secrets": unchecked})
        return
    output.say(f"{target} holds the history up to commit {commit[:7]}, in plaintext.")
    if unchecked:
        output.say("It may hold secrets, since they are saved while encryption is on. Check it before you share it.")
