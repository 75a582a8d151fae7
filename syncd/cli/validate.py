"""`syncd validate`."""

from __future__ import annotations

import os
import sys
from pathlib import Path

import click

from syncd import api
from syncd.api import HOSTS
from syncd.cli import findings, output
from syncd.errors import SyncdError, problem_of
from syncd.system import shell


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(readable=False), metavar="[PATH]...")
@click.option("--staged", is_flag=True, help="Judge what is staged in git, and only the skills that it touches.")
@click.option("--pre-receive", is_flag=True, help="Judge a push, given a pre-receive hook's standard input.")
@click.option("--strict/--no-strict", default=None, help="Make every breach of the Agent Skills spec an error.")
@click.option(
    "--host",
    "hosts",
    multiple=True,
    type=click.Choice(HOSTS, case_sensitive=False),
    metavar="AGENT",
    help=f"Fail only for what affects this agent; can be repeated. One of {', '.join(HOSTS)}.",
)
@click.option("--fix", is_flag=True, help="Make the safe repairs and show the diff.")
@click.option(
    "--config",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Use this file instead of the repository's .syncd-validate.yaml.",
)
@click.option(
    "--format",
    "style",
    type=click.Choice(["text", "json", "github"]),
    default="text",
    help="`github` annotates a pull request from a workflow.",
)
@output.json_option
def validate(
    paths: tuple[str, ...],
    staged: bool,
    pre_receive: bool,
    strict: bool | None,
    hosts: tuple[str, ...],
    fix: bool,
    config: Path | None,
    style: str,
    as_json: bool,
) -> int:
    """Check SKILL.md files, and look for secrets.

    An error is what makes an agent drop a skill or lose its description, or a secret. Warnings leave the exit code 0.

    \b
    Examples:
      syncd validate                         every skill under this folder
      syncd validate --fix ~/.claude/skills  repair what is safe to repair
      syncd validate --staged --host claude  what a commit would break for Claude
    """
    if fix and (staged or pre_receive):
        raise click.UsageError("--fix repairs files on disk: run it alone, then `git add` the result")
    if pre_receive and (staged or paths):
        raise click.UsageError("--pre-receive takes no PATH and no --staged")
    style = "json" if as_json else style
    try:
        result = api.validate(
            paths if staged or shell.expands_patterns else [path for each in paths for path in _expanded(each)],
            staged=staged,
            pushed=(line.decode("utf-8", "surrogateescape") for line in sys.stdin.buffer) if pre_receive else None,
            strict=strict,
            hosts=hosts,
            config=config,
            fix=fix,
            on_fix=None if style == "json" else findings.print_fixed,
        )
    except (SyncdError, OSError) as error:
        findings.print_failure(problem_of(error), style)
        return 1
    if style == "json":
        output.print_json(result)
    elif result.findings or not (staged or pre_receive) or result.checked:
        findings.print_text(result, annotate=style == "github")
    return 1 if result.errors else 0


def _expanded(argument: str) -> list[str]:
    """As sh would have done: `~`, and a pattern that matches something."""
    import glob

    if os.path.lexists(argument):
        return [argument]
    home, rest = (os.path.expanduser("~"), argument[1:]) if Path(argument).parts[:1] == ("~",) else ("", argument)
    return sorted(glob.glob(glob.escape(home) + rest)) or [home + rest]
