"""`init`."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterator

import click

from syncd import api
from syncd.api.internal import agents_without_hooks
from syncd.cli import output
from syncd.cli.key import show_with_recovery_key
from syncd.cli.progress import progress_for
from syncd.cli.prompts import confirm, passphrase_prompt, public_prompt, push_prompt, yes_option
from syncd.errors import SyncdError, problem_of
from syncd.progress import Progress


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

    At a terminal it ends by offering the agents' hooks and the service. With --yes it installs neither.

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
    code = show_with_recovery_key("init", result, as_json)
    if output.at_terminal() and not (yes or as_json) and result.verdict is not api.Verdict.FAIL:
        # Whatever becomes of the offers, the setup is done and its verdict ends standard output.
        with contextlib.suppress(click.Abort), contextlib.redirect_stdout(sys.stderr):
            _offer_the_rest(progress)
    return code


def _offer_the_rest(progress: Progress) -> None:
    from syncd.cli import hooks, service

    context = click.get_current_context()
    for agent in agents_without_hooks():
        if confirm(progress, f"Install the task hooks for {agent}?"):
            with _reported():
                context.invoke(hooks.install, target=agent, as_json=False)
    with _reported():
        status = api.service_status()
        if not (status.installed or status.daemon) and confirm(progress, "Install the background service?"):
            context.invoke(service.install, only_print=False, platform=None, names=(), as_json=False)


@contextlib.contextmanager
def _reported() -> Iterator[None]:
    try:
        yield
    except (SyncdError, OSError) as error:
        output.print_error(problem_of(error), as_json=False)
