"""`init`."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import click

from syncd.cli import output
from syncd.cli.key import passphrases_for, show_with_recovery_key
from syncd.cli.session import ask, open_workspace
from syncd.model import Address, Verdict
from syncd.places import Places

if TYPE_CHECKING:
    from syncd.engine.setup import Confirm
    from syncd.workspace import Workspace

yes_option = click.option("--yes", is_flag=True, help="Push even to a repository that holds other content.")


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
    from syncd.engine import setup
    from syncd.engine.backup import backup, current_folder
    from syncd.roots.discover import discover
    from syncd.roots.given import Given, take_roots
    from syncd.sync.report import NOTHING

    with setup.leaving_nothing(Places.find()), open_workspace(as_json, machine=machine) as workspace:
        given = Given.read(workspace.places)
        address = setup.remote_address(workspace, remote) if remote else None
        if encrypt:
            from syncd.engine.keys import turn_on

            turn_on(workspace, address, passphrases_for(workspace))
        setup.name_machine(workspace, machine)
        if no_discover:
            workspace.change_config(lambda config: replace(config, discover=False))
        discover(workspace)
        take_roots(workspace, given)
        if address:
            setup.prepare_git(workspace, address, confirm_foreign(workspace, yes))
            setup.set_destination(workspace, address)
        setup.remember_backup_root(workspace, given)
        report = backup(workspace, given, cwd=current_folder())
    steps = [f"edit {workspace.places.tilde(workspace.places.config)}    (optional)"]
    steps += [] if workspace.destinations else ["syncd init REMOTE    (keeps a copy off this machine)"]
    report = replace(report, next_steps=[*steps, "syncd service install    (saves every change from now on)"])
    if report.problems == [NOTHING] and not any(outcome.error for outcome in report.destinations):
        # Setting up comes before there are files, and is no claim that any are safe.
        report = replace(report, verdict=Verdict.OK, problems=[], notes=[*report.notes, NOTHING])
    return show_with_recovery_key("init", report, as_json, workspace)


def confirm_foreign(workspace: Workspace, yes: bool) -> Confirm:
    def confirm(address: Address) -> bool:
        workspace.progress.close()
        output.say(
            f"{address.location} holds other content and may be a team's. These would be pushed to it:", err=True
        )
        for root in workspace.config.roots:
            output.say(f"  {root.name}  {workspace.places.tilde(root.path)}", err=True)
        return yes or ask(workspace.progress, "Push them there?")

    return confirm
