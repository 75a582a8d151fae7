"""`move` and `export`."""

from __future__ import annotations

import click

from syncd import api
from syncd.cli import output
from syncd.cli.key import show_with_recovery_key
from syncd.cli.progress import progress_for
from syncd.cli.prompts import passphrase_prompt, public_prompt, yes_if_public_option


@click.command()
@click.argument("new_remote")
@click.option("--encrypt", is_flag=True, help="Encrypt from now on. A setup that is encrypted always stays so.")
@click.option("--without", metavar="TARGET", multiple=True, help="Drop a file or a skill from the whole history.")
@click.option("--keep-current", is_flag=True, help="With --without: the files are clean now, so keep them as they are.")
@yes_if_public_option
@output.json_option
def move(new_remote: str, encrypt: bool, without: tuple[str, ...], keep_current: bool, yes: bool, as_json: bool) -> int:
    """Move to a new remote, or follow a move that another machine made.

    NEW_REMOTE is an empty repository; at a local path, one is created. The old remote gets a notice that stops other
    machines until each has run `syncd move NEW_REMOTE`. Nothing is deleted: the report lists the places that still hold
    the old data.

    \b
    Examples:
      syncd move git@example.com:me/agent-vault.git --encrypt
      syncd move git@example.com:me/new.git --without memory/credentials.md
      syncd move git@example.com:me/new.git --without MEMORY.md --keep-current
    """
    if keep_current and not without:
        raise click.UsageError("--keep-current goes with --without")
    progress = progress_for(as_json)
    result = api.move(
        new_remote,
        encrypt=encrypt,
        without=without,
        keep_current=keep_current,
        confirm_public=public_prompt(progress, yes),
        ask_passphrase=passphrase_prompt(progress),
        progress=progress,
    )
    return show_with_recovery_key("move", result, as_json)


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
    result = api.export(folder, progress=progress_for(as_json))
    if as_json:
        output.print_json(result)
        return
    output.say(f"{result.path} holds the history up to commit {result.commit[:7]}, in plaintext.")
    if result.may_hold_secrets:
        output.say("It may hold secrets, since they are saved while encryption is on. Check it before you share it.")
