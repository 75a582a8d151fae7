"""`add`, `remove` and `skip`."""

from __future__ import annotations

import click

from syncd import api
from syncd.cli import output
from syncd.cli.completion import complete_root
from syncd.cli.progress import progress_for
from syncd.cli.report import show_problems
from syncd.model import Kind, Scope
from syncd.places import Places
from syncd.system import shell


@click.command()
@click.argument("path", required=False)
@click.option("--project", metavar="DIR", help="A project, in place of PATH: all its memory, skills and ledgers.")
@click.option("--name", help="Its name in the repository. Roots of one name are merged across machines.")
@click.option("--kind", type=click.Choice([kind.value for kind in Kind]), help="Memory is merged entry by entry.")
@click.option("--scope", type=click.Choice([scope.value for scope in Scope]), help="`machine` is never merged.")
@output.json_option
def add(
    path: str | None, project: str | None, name: str | None, kind: str | None, scope: str | None, as_json: bool
) -> None:
    """Look after a folder, a file or a project.

    Given a root that exists, this changes its name, kind or scope.

    \b
    Examples:
      syncd add ~/notes --name memory --kind memory
      syncd add --project ~/src/app
    """
    if project is not None and (path or name or kind or scope):
        raise click.UsageError("--project takes no PATH, --name, --kind or --scope.")
    if project is not None:
        _add_project(project, as_json)
        return
    if path is None:
        raise click.UsageError("Give a PATH, or --project DIR.")
    result = api.add_root(path, name=name, kind=kind, scope=scope, progress=progress_for(as_json))
    output.print_json(result) if as_json else _show(result.roots)


def _add_project(folder: str, as_json: bool) -> None:
    result = api.add_project(folder, progress=progress_for(as_json))
    if as_json:
        output.print_json(result)
        return
    output.say(f"project  {result.project.id}  {result.project.identity}")
    _show(result.roots)
    show_problems("note", result.notes)
    if not result.roots:
        output.say("It has no memory yet. Its folders are added as they appear, here or on another machine.")


def _show(roots: list[api.RootInfo]) -> None:
    places = Places.find()
    for root in roots:
        output.print_row("root", root.name, f"{places.tilde(root.path)}  ({root.kind}, {root.scope})")


@click.command()
@click.argument("root", shell_complete=complete_root)
@output.json_option
def remove(root: str, as_json: bool) -> None:
    """Stop looking after a root or a project. Nothing is deleted anywhere.

    \b
    Examples:
      syncd remove cursor/skills
      syncd remove ~/src/game
    """
    result = api.remove_root(root, progress=progress_for(as_json))
    if as_json:
        output.print_json(result)
        return
    output.print_row(
        "removed", result.removed.name, "it is no longer looked after; its files and history are untouched"
    )
    if result.roots != [result.removed]:
        folder = shell.quote(Places.find().tilde(result.removed.path))
        output.say(f"To undo this: syncd add --project {folder}")


@click.command()
@click.argument("path")
@output.json_option
def skip(path: str, as_json: bool) -> None:
    """Leave a path out on purpose, and stop naming it. Nothing is deleted anywhere.

    \b
    Example:
      syncd skip ~/.claude/scratch
    """
    result = api.skip(path, progress=progress_for(as_json))
    if as_json:
        output.print_json(result)
        return
    tilde = Places.find().tilde
    output.say(f"{tilde(result.skipped)} is left out. It is listed in {' and '.join(map(tilde, result.listed_in))}.")
    if result.still_saved:
        output.say("These roots in it are still saved, until `syncd remove` takes them out:")
        _show(result.still_saved)
