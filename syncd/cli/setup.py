"""`init`."""

from __future__ import annotations

import click

from syncd import api
from syncd.cli import output
from syncd.cli.key import show_with_recovery_key
from syncd.cli.progress import progress_for
from syncd.cli.prompts import passphrase_prompt, public_prompt, push_prompt, yes_option


@click.command()
@click.argument("remote", required=False)
@click.option("--encrypt", is_flag=True, help="Encrypt all that leaves this machine, for good.")
@click.option("--machine", metavar="NAME", help="This machine's name. The default is the host name.")
@click.option("--no-discover", is_flag=True, help="Do not look for the agents' folders, now or later.")
@yes_option
@output.json_option
def init(remote: str | None, encrypt: bool, machine: str | None, no_discover: bool, yes: bool, as_json: bool) -> int:
    """Find the agents' folders, save them, and sync with a remote.

    REMOTE is a private git repository. At a local path that is absent or empty, one is created. It is safe to run
    this again. --encrypt needs an empty repository or one that is encrypted already, and asks for the passphrase
    unless SYNCD_PASSPHRASE or SYNCD_PASSPHRASE_FILE gives it.

    \b
    Examples:
      syncd init git@example.com:me/agent-files.git
      syncd init /mnt/nas/agent-files.git --machine desktop
      syncd init git@example.com:me/agent-files.git --encrypt
    """
    progress = progress_for(as_json)
    result = api.init(
        remote,
        encrypt=encrypt,
        machine=machine,
        discover=not no_discover,
        confirm_push=push_prompt(progress, yes),
        confirm_public=public_prompt(progress, yes),
        ask_passphrase=passphrase_prompt(progress),
        progress=progress,
    )
    return show_with_recovery_key("init", result, as_json)
