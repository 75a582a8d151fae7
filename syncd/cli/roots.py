"""`add` and `remove`."""

from __future__ import annotations

import click

from syncd.cli import output
from syncd.cli.report import root_json
from syncd.cli.session import open_workspace
from syncd.model import Kind, Scope


@click.command()
@click.argument("path")
@click.option("--name", help="Its name in the repository. Roots of one name are merged across machines.")
@click.option("--kind", type=click.Choice([kind.value for kind in Kind]), help="Memory is merged entry by entry.")
@click.option("--scope", type=click.Choice([scope.value for scope in Scope]), help="`machine` is never merged.")
@output.json_option
def add(path: str, name: str | None, kind: str | None, scope: str | None, as_json: bool) -> None:
    """Look after a folder or a file.

    Given a root that exists, this changes its name, kind or scope.

    \b
    Examples:
      syncd add ~/notes --name memory --kind memory
    """
    from syncd.engine.roots import add_root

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
        output.say(f"root     {root.name}  {workspace.places.tilde(root.path)}  ({root.kind}, {root.scope})")


@click.command()
@click.argument("root")
@output.json_option
def remove(root: str, as_json: bool) -> None:
    """Stop looking after a root. Nothing is deleted anywhere.

    \b
    Example:
      syncd remove cursor/skills
    """
    from syncd.engine.roots import remove_root

    with open_workspace(as_json) as workspace:
        removed = remove_root(workspace, root)
    if as_json:
        output.print_json({"removed": root_json(removed)})
    else:
        output.say(f"{removed.name} is no longer looked after. Its files and its history are untouched.")
