"""Shell completion: the script for each shell, and the names that it offers."""

from __future__ import annotations

import contextlib
from typing import TYPE_CHECKING

import click

from syncd.errors import SyncdError
from syncd.model import SKILL_FILE
from syncd.places import Places

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from click.shell_completion import CompletionItem

    from syncd.workspace import Workspace


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(ctx: click.Context, shell: str) -> None:
    """Print the script that completes commands, options, roots and skills.

    \b
    Examples:
      eval "$(syncd completion bash)"    in ~/.bashrc
      eval "$(syncd completion zsh)"     in ~/.zshrc, after compinit
      syncd completion fish > ~/.config/fish/completions/syncd.fish
    """
    from click.shell_completion import get_completion_class

    script = get_completion_class(shell)
    assert script
    click.echo(script(ctx.find_root().command, {}, "syncd", "_SYNCD_COMPLETE").source())


def complete_target(ctx: click.Context, param: click.Parameter, typed: str) -> list[CompletionItem]:
    """Skills and roots by name, then one more part of a repository path at a time. Local paths are the shell's."""
    from click.shell_completion import CompletionItem

    def names(workspace: Workspace) -> Iterable[str]:
        from syncd.store.census import paths_in

        head = workspace.store.peek().head
        paths = paths_in(workspace.store, head) if head else []
        yield from (placed.root.name for placed in workspace.layout.roots)
        yield from (path.split("/")[-2] for path in paths if path.endswith("/" + SKILL_FILE))
        if "/" in typed:
            yield from (typed + path[len(typed) :].partition("/")[0] for path in paths if path.startswith(typed))

    found = [] if typed.startswith((".", "/", "~")) else _offer(names, typed)
    return [CompletionItem(name) for name in found] or [CompletionItem(typed, type="file")]


def complete_root(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
    return _offer(lambda workspace: (root.name for root in workspace.config.roots), typed)


def complete_machine(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
    from syncd.sync.machines import other_machines

    return _offer(lambda workspace: (machine.name for machine in other_machines(workspace)), typed)


def _offer(names: Callable[[Workspace], Iterable[str]], typed: str) -> list[str]:
    """Names come from other machines and go onto a command line unquoted, so only harmless ones are offered."""
    from syncd.workspace import Workspace

    with contextlib.suppress(SyncdError, OSError), Workspace(Places.find(), create=False) as workspace:
        found = {name for name in names(workspace) if name.startswith(typed)}
        return sorted(name for name in found if all(char.isalnum() or char in "-_./@+" for char in name))
    return []
