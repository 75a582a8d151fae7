"""`syncd validate`."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from syncd.checks.findings import HOSTS, Severity
from syncd.cli import findings, output
from syncd.errors import SyncdError, problem_of

if TYPE_CHECKING:
    from syncd.validate.fix import Fixed
    from syncd.validate.judge import Selection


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
      syncd validate --staged --host claude  what the next commit would break for Claude
    """
    from syncd.validate.judge import judge

    if fix and (staged or pre_receive):
        raise click.UsageError("--fix repairs files on disk: run it alone, then `git add` the result")
    if pre_receive and (staged or paths):
        raise click.UsageError("--pre-receive takes no PATH and no --staged")
    style = "json" if as_json else style
    fixed: list[Fixed] = []
    try:
        if fix:
            paths = _fix(paths, config, fixed, show=style != "json")
        judgement = judge(_with_flags(each, strict, hosts) for each in _select(paths, staged, pre_receive, config))
    except (SyncdError, OSError) as error:
        findings.print_failure(problem_of(error), style)
        return 1
    if style == "json":
        findings.print_json(judgement, fixed if fix else None)
    elif judgement.findings or not (staged or pre_receive) or judgement.checked:
        findings.print_text(judgement, annotate=style == "github")
    return 1 if judgement.count(Severity.ERROR) else 0


def _select(paths: tuple[str, ...], staged: bool, pre_receive: bool, config: Path | None) -> Iterator[Selection]:
    from syncd.validate.on_disk import read_policy, select_paths

    policy = read_policy(config) if config else None
    if not (staged or pre_receive):
        return select_paths(paths or (".",), policy)
    from syncd.validate.in_git import select_pushed, select_staged

    return select_staged(paths, policy) if staged else select_pushed(map(os.fsdecode, sys.stdin.buffer), policy)


def _with_flags(selection: Selection, strict: bool | None, hosts: tuple[str, ...]) -> Selection:
    policy = selection.policy
    policy = replace(policy, strict=policy.strict if strict is None else strict, hosts=hosts or policy.hosts)
    return replace(selection, policy=policy)


def _fix(paths: tuple[str, ...], config: Path | None, done: list[Fixed], *, show: bool) -> tuple[str, ...]:
    """Returns the arguments as they are spelt after any renaming."""
    from syncd.model import SKILL_FILE
    from syncd.validate.fix import fix

    renamed = {}
    for selection in _select(paths, False, False, config):
        for path, fixed in fix(selection):
            done.append(fixed)
            if fixed.renamed_to:
                renamed[Path(path)] = str(Path(path).with_name(SKILL_FILE))
            if show:
                findings.print_fixed(fixed)
    return tuple(renamed.get(Path(os.path.abspath(path)), path) for path in paths)
