"""`add` and `remove`."""

from __future__ import annotations

import click

from syncd.cli import output
from syncd.cli.completion import complete_root
from syncd.cli.report import root_json, show_problems
from syncd.cli.session import open_workspace
from syncd.model import Kind, Root, Scope
from syncd.places import Places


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
    from syncd.roots.manage import add_root

    with open_workspace(as_json) as workspace:
        root = add_root(
            workspace,
            workspace.places.expand(path),
            name,
            Kind(kind) if kind else None,
            Scope(scope) if scope else None,
        )
    if as_json:
        output.print_json({"roots": [root_json(root)]})
    else:
        _show(root, workspace.places)


def _add_project(folder: str, as_json: bool) -> None:
    from syncd.sync.projects import add_project

    with open_workspace(as_json) as workspace:
        project, roots = add_project(workspace, workspace.places.expand(folder))
    if as_json:
        found = {"id": project.id, "identity": project.identity, "path": project.path}
        notes = [output.problem_json(note) for note in workspace.notes]
        output.print_json({"project": found, "roots": [root_json(root) for root in roots], "notes": notes})
        return
    output.say(f"project  {project.id}  {project.identity}")
    for root in roots:
        _show(root, workspace.places)
    show_problems("note", workspace.notes)
    if not roots:
        output.say("It has no memory yet. Its folders are added as they appear, here or on another machine.")


def _show(root: Root, places: Places) -> None:
    output.say(f"root     {root.name}  {places.tilde(root.path)}  ({root.kind}, {root.scope})")


@click.command()
@click.argument("root", shell_complete=complete_root)
@output.json_option
def remove(root: str, as_json: bool) -> None:
    """Stop looking after a root. Nothing is deleted anywhere.

    \b
    Example:
      syncd remove cursor/skills
    """
    from syncd.roots.manage import remove_root

    with open_workspace(as_json) as workspace:
        removed = remove_root(workspace, root)
    if as_json:
        output.print_json({"removed": root_json(removed)})
    else:
        output.say(f"{removed.name} is no longer looked after. Its files and its history are untouched.")
