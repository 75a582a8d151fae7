"""Shell completion: the script for each shell, and the names that it offers."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

import click

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem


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
    """Local paths are left to the shell."""
    from click.shell_completion import CompletionItem

    found = [] if typed.startswith((".", "/", "~")) else _offer("target", typed)
    return [CompletionItem(name) for name in found] or [CompletionItem(typed, type="file")]


def complete_root(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
    return _offer("root", typed)


def complete_machine(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
    return _offer("machine", typed)


def _offer(kind: Literal["target", "root", "machine"], typed: str) -> list[str]:
    """Names come from other machines and go onto a command line unquoted, so only harmless ones are offered."""
    from syncd.api.internal import names_to_complete

    return [name for name in names_to_complete(kind, typed) if all(char.isalnum() or char in "-_./@+" for char in name)]
