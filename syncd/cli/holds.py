"""`conflicts`, `resolve` and `accept`."""

from __future__ import annotations

import os

import click

from syncd.cli import output
from syncd.cli.completion import complete_target
from syncd.cli.diffs import print_diff, unified
from syncd.cli.report import show_problems
from syncd.cli.session import ask, open_workspace
from syncd.errors import SyncdError
from syncd.model import Problem, is_within


@click.command()
@output.json_option
def conflicts(as_json: bool) -> None:
    """List the conflicts, each as a diff from the current version to the one set aside.

    \b
    Example:
      syncd conflicts
    """
    from syncd.engine import conflicts as engine

    listed = []
    with open_workspace(as_json, create=False) as workspace:
        for conflict in engine.conflicts(workspace, workspace.store.peek()):
            aside, read = conflict.aside, workspace.store.read
            current = read(conflict.current.sha) if conflict.current else b""
            listed.append(
                (conflict, unified(current, read(aside.version.sha), "current (--keep)", "set aside (--other)"))
            )
    if as_json:
        output.print_json(
            [
                {
                    "path": each.aside.path,
                    "reason": each.aside.reason,
                    "detail": each.aside.detail,
                    "machine": each.machine,
                }
                | {"stored_at": f"{each.folder}/version", "diff": "\n".join(diff)}
                for each, diff in listed
            ]
        )
        return
    for conflict, diff in listed:
        output.say(f"{conflict.aside.path}  {conflict.aside.detail} (met on {conflict.machine})")
        print_diff([*diff, ""])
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
    from syncd.engine import conflicts as engine

    chosen = [name for name, given in flags.items() if given]
    if len(chosen) != 1:
        raise click.UsageError("give one of --keep, --other, --both and --edit")
    with open_workspace(as_json) as workspace:

        def edit(path: str, data: bytes) -> bytes:
            workspace.progress.close()
            return _edit(path, data)

        paths, saved = engine.resolve(workspace, target, engine.Choice(chosen[0]), edit)
    problems = [problem for problem in saved.problems if any(is_within(path, problem.path) for path in paths)]
    if as_json:
        output.print_json({"resolved": paths, "problems": [output.problem_json(problem) for problem in problems]})
    else:
        for path in paths:
            output.say(f"Resolved {path}. Other machines get it at the next sync.")
        show_problems("problem", problems)
    return 3 if problems else 0


def _edit(path: str, data: bytes) -> bytes:
    if not (output.at_terminal() or os.environ.get("VISUAL") or os.environ.get("EDITOR")):
        raise SyncdError("no-editor", "there is no terminal and no $EDITOR", "edit the file, then use --keep")
    edited = click.edit(data, extension=".md" if path.endswith(".md") else ".txt", require_save=False)
    if not edited:
        raise SyncdError("no-edit", "the edited file is empty, so nothing was settled", "run the command again", path)
    return edited


@click.command()
@click.argument("target", required=False, shell_complete=complete_target)
@click.option("--all", "everything", is_flag=True, help="All deletions and broken skills; no secret, link or root.")
@output.json_option
def accept(target: str | None, everything: bool, as_json: bool) -> None:
    """Release a hold: deletions, a broken skill, an outside link, or at a terminal a secret.

    \b
    Examples:
      syncd accept claude/skills     let the deletions in this root go out
      syncd accept --all
    """
    from syncd.engine import holds

    if bool(target) == everything:
        raise click.UsageError("name what to accept (`syncd status` lists the holds), or give --all")
    with open_workspace(as_json) as workspace:

        def confirm(secret: Problem) -> bool:
            return ask(
                workspace.progress, f"{secret.path}:{secret.line} {secret.message}. Store it in history for good?"
            )

        released = holds.accept(workspace, target, confirm)
    if as_json:
        output.print_json({"accepted": [{"path": hold.path, "code": hold.code} for hold in released]})
        return
    for line in [f"Accepted {hold.path} ({hold.code})." for hold in released] or ["Nothing is held that --all covers."]:
        output.say(line)
