"""`key`, and what other commands need to ask for a passphrase or to show a recovery key."""

from __future__ import annotations

import contextlib
import shlex
from typing import TYPE_CHECKING

import click

from syncd.cli import output
from syncd.cli.report import report_json, show_problems, show_report
from syncd.cli.session import open_workspace
from syncd.model import Problem, Report, Verdict

if TYPE_CHECKING:
    from collections.abc import Callable

    from syncd.engine.passphrases import Passphrases
    from syncd.progress import Progress
    from syncd.workspace import Workspace

_OTHERS = "Other machines keep saving, and send nothing until you run `syncd key unlock` on each."


@click.group()
def key() -> None:
    """Manage the keys of an encrypted setup.

    Without a terminal, the passphrase or the recovery key comes from SYNCD_PASSPHRASE or SYNCD_PASSPHRASE_FILE, and a
    new passphrase from SYNCD_NEW_PASSPHRASE or SYNCD_NEW_PASSPHRASE_FILE.

    \b
    Examples:
      syncd key passwd      on one machine
      syncd key unlock      then on each of the others
      syncd key recovery    if the recovery key is lost or was seen
    """


@key.command()
@output.json_option
def passwd(as_json: bool) -> int:
    """Change the passphrase.

    The old one is not needed, and opens nothing that is saved from now on. The recovery key stays valid.

    \b
    Examples:
      syncd key passwd
      SYNCD_NEW_PASSPHRASE_FILE=~/new-passphrase syncd key passwd
    """
    from syncd.engine.keys import change_passphrase

    with open_workspace(as_json, create=False) as workspace:
        behind = change_passphrase(workspace, passphrases_for(workspace))
    return _show(workspace, f"The passphrase is changed. {_OTHERS}", behind, as_json)


@key.command()
@click.option("--other-vault", is_flag=True, help="Change over to a remote that now holds a different vault.")
@output.json_option
def unlock(other_vault: bool, as_json: bool) -> int:
    """Enter the passphrase or the recovery key on this machine.

    This is needed after the keys were changed on another machine, or when this machine has lost its key file.

    \b
    Examples:
      syncd key unlock
      SYNCD_PASSPHRASE_FILE=~/passphrase syncd key unlock
    """
    from syncd.engine import keys

    with open_workspace(as_json, create=False) as workspace:
        keys.unlock(workspace, passphrases_for(workspace), other_vault=other_vault)
    return _show(workspace, "This machine has the current keys.", [], as_json)


@key.command()
@output.json_option
def recovery(as_json: bool) -> int:
    """Replace the recovery key, and show the new one once.

    This takes the passphrase. The old recovery key opens nothing that is saved from now on.

    \b
    Example:
      syncd key recovery
    """
    from syncd.engine.keys import replace_recovery_key

    with open_workspace(as_json, create=False) as workspace:
        behind = replace_recovery_key(workspace, passphrases_for(workspace))
    return _show(workspace, f"The recovery key is replaced. {_OTHERS}", behind, as_json)


def _show(workspace: Workspace, done: str, problems: list[Problem], as_json: bool) -> int:
    from syncd.destinations.vault import keyring

    held = keyring.load(workspace.places)
    if as_json:
        lists = {"problems": problems, "notes": workspace.notes}
        shown = {name: [output.problem_json(each) for each in found] for name, found in lists.items()}
        output.print_json({"epoch": held.epoch, "recovery_key": held.unshown or None, **shown})
    else:
        _print_recovery_key(workspace, held.unshown)
        show_problems("note", workspace.notes)
        show_problems("problem", problems)
        output.say(done)
    _forget(workspace, held.unshown)
    return (Verdict.PARTIAL if problems else Verdict.OK).exit_code


def show_with_recovery_key(command: str, report: Report, as_json: bool, workspace: Workspace) -> int:
    """A recovery key stays on disk until it has been printed, so a command that was killed shows it when repeated."""
    from syncd.destinations.vault import keyring

    held = keyring.find(workspace.places)
    unshown = held.unshown if held else ""
    if as_json and unshown:
        output.print_json(report_json(report) | {"recovery_key": unshown})
    else:
        _print_recovery_key(workspace, unshown)
        show_report(command, report, as_json, str(workspace.places.home))
    _forget(workspace, unshown)
    return report.verdict.exit_code


def _forget(workspace: Workspace, recovery_key: str) -> None:
    """The result has been printed, and must stay the last word. If this fails, the key is shown once more."""
    from syncd.destinations.vault import keyring

    if recovery_key:
        with contextlib.suppress(OSError):
            keyring.forget_recovery_key(workspace.places)


def _print_recovery_key(workspace: Workspace, recovery_key: str) -> None:
    if not recovery_key:
        return
    address = workspace.config.remote or next(iter(workspace.config.destinations), None)
    for line in (
        "Write this down and keep it away from this machine. It is shown only now.",
        "With neither it nor the passphrase, nobody can read the backup.",
        "",
        f"  Recovery key:  {recovery_key}",
        f"  To restore:    syncd restore {shlex.quote(address.location) if address else 'REMOTE_OR_FOLDER'}",
        "",
    ):
        output.say(line)


def prompter(progress: Progress) -> Callable[[str], str] | None:
    def ask(question: str) -> str:
        progress.close()
        return str(click.prompt(question, hide_input=True, err=True))

    return ask if output.at_terminal() else None


def passphrases_for(workspace: Workspace) -> Passphrases:
    from syncd.engine.passphrases import Passphrases

    return Passphrases(workspace.places, prompter(workspace.progress))
