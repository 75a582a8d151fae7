"""`conflicts`, `resolve` and `accept`."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Literal

import click

from syncd import api
from syncd.cli import output
from syncd.cli.completion import complete_target
from syncd.cli.patches import print_diff
from syncd.cli.progress import progress_for
from syncd.cli.prompts import confirm
from syncd.cli.report import show_problems
from syncd.codes import Code
from syncd.errors import SyncdError
from syncd.model import AsideReason, Problem
from syncd.system import shell, system

_CHOICES: tuple[Literal["keep", "other", "both", "edit"], ...] = ("keep", "other", "both", "edit")
_HINTS: dict[str, str] = {
    AsideReason.REDACTED: "To take these notes in, use --both. If that machine is still in use, mend the file there.",
    AsideReason.STALE_REWRITE: (
        "If these lines were lost by accident, use --both. If they were meant to go, use --keep."
    ),
}


@click.command()
@output.json_option
def conflicts(as_json: bool) -> None:
    """List the conflicts, each as a diff from the current version to the one set aside.

    \b
    Example:
      syncd conflicts
    """
    listed = api.conflicts(progress=progress_for(as_json))
    if as_json:
        output.print_json(listed)
        return
    for conflict in listed:
        output.say_wrapped(f"{conflict.path}  {conflict.detail} (met on {conflict.machine})")
        print_diff(conflict.diff + "\n")
        if hint := _HINTS.get(conflict.reason):
            output.say_wrapped(hint)
            output.say()
    output.say(
        "Settle one with `syncd resolve PATH --keep|--other|--both|--edit`." if listed else "There are no conflicts."
    )


@click.command()
@click.argument("target", shell_complete=complete_target)
@click.option("--keep", is_flag=True, help="Keep the current version.")
@click.option("--other", is_flag=True, help="Take the version that was set aside.")
@click.option("--both", is_flag=True, help="Combine the two.")
@click.option("--edit", is_flag=True, help="Combine the two, and open the result in $EDITOR.")
@output.json_option
def resolve(target: str, as_json: bool, **flags: bool) -> int:
    """Settle a conflict, for every machine. The version that loses stays in history.

    \b
    Example:
      syncd resolve memory/MEMORY.md --both
    """
    chosen = [choice for choice in _CHOICES if flags[choice]]
    if len(chosen) != 1:
        raise click.UsageError("give one of --keep, --other, --both and --edit")
    progress = progress_for(as_json)
    typed: dict[str, bytes] = {}

    def edit(path: str, data: bytes) -> bytes:
        progress.close()
        typed[path] = _edit(path, data)
        return typed[path]

    try:
        result = api.resolve(target, chosen[0], edit=edit, progress=progress)
    except BaseException:
        for path, data in typed.items():
            output.say(f"What you typed for {path} is kept in {_keep(data)}", err=True)
        raise
    if as_json:
        output.print_json(result)
    else:
        for path in result.resolved:
            output.say(f"Resolved {path}. Other machines get it at the next sync.")
        show_problems("problem", result.problems)
    return 3 if result.problems else 0


def _keep(data: bytes) -> str:
    import tempfile

    with tempfile.NamedTemporaryFile(prefix="syncd-resolve-", suffix=".txt", delete=False) as file:
        file.write(data)
    return file.name


def _open_in_editor(file: Path) -> None:
    """`click.edit` drops the backslashes of a Windows path, and finds no `code.cmd`."""
    import subprocess

    usual = (name for name in system.editors if system.find_program(name, None))
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or next(usual, system.editors[-1])
    try:
        words = [editor] if os.path.isabs(editor) and os.path.isfile(editor) else shell.split(editor)
        subprocess.run(system.command_line([*words, str(file)], os.environ), check=True)
    except (OSError, ValueError, subprocess.CalledProcessError) as error:
        cause = f"exit code {error.returncode}" if isinstance(error, subprocess.CalledProcessError) else error
        message = f"the editor `{editor}` failed ({cause}), so nothing was settled"
        raise SyncdError(Code.NO_EDITOR, message, "check EDITOR, or edit the file and use --keep") from None


def _edit(path: str, data: bytes) -> bytes:
    import tempfile

    if not (output.at_terminal() or os.environ.get("VISUAL") or os.environ.get("EDITOR")):
        raise SyncdError(Code.NO_EDITOR, "there is no terminal and no $EDITOR", "edit the file, then use --keep")
    with tempfile.TemporaryDirectory(prefix="syncd-", ignore_cleanup_errors=True) as folder:
        file = Path(folder, "resolved.md" if path.endswith(".md") else "resolved.txt")
        file.write_bytes(data)
        _open_in_editor(file)
        edited = file.read_bytes()
    if not edited:
        raise SyncdError(
            Code.NO_EDIT, "the edited file is empty, so nothing was settled", "run the command again", path
        )
    return edited


@click.command()
@click.argument("target", required=False, shell_complete=complete_target)
@click.option("--all", "everything", is_flag=True, help="Deletions, old copies, broken skills, dropped files or roots.")
@output.json_option
def accept(target: str | None, everything: bool, as_json: bool) -> None:
    """Release a hold: deletions, a broken skill, an outside link, or at a terminal a secret.

    It also lets a forgotten entry stay that has come back.

    \b
    Examples:
      syncd accept claude/skills     let the deletions in this root go out
      syncd accept --all
    """
    if bool(target) == everything:
        raise click.UsageError("name what to accept (`syncd status` lists the holds), or give --all")
    progress = progress_for(as_json)

    def confirm_secret(secret: Problem) -> bool:
        return confirm(progress, f"{secret.path}:{secret.line} {secret.message}. Store it in history for good?")

    if target:
        result = api.accept(target, confirm_secret=confirm_secret, progress=progress)
    else:
        result = api.accept_all(progress=progress)
    if as_json:
        output.print_json(result)
        return
    for hold in result.accepted:
        output.say(f"Accepted {hold.path} ({hold.code}).")
    if not result.accepted:
        output.say("Nothing is held that --all covers.")
