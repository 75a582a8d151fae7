"""`share` and `unshare`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

import click

from syncd import api
from syncd.cli import output
from syncd.cli.columns import say_labelled
from syncd.cli.completion import complete_target
from syncd.cli.patches import print_diff
from syncd.cli.progress import progress_for
from syncd.cli.prompts import confirm
from syncd.cli.report import show_problems
from syncd.codes import Code
from syncd.model import Problem
from syncd.text import some_of

_MOST_NAMED = 12
_MOST_DIFF_LINES = 300
_LABEL = len("collapse  ")
_STEPS = {
    "move": "from {} into the library",
    "copy": "from {} into the library",
    "collapse": "identical copies in {}",
    "replace": "copies in {} that differ, which stay in history",
    "link": "from {} to the library",
    "unlink": "in {}",
    "return": "from the library to {}",
    "join": "{} with the shared instructions",
    "leave": "{} as a file of its own",
}

skills_argument = click.argument("skills", nargs=-1, shell_complete=complete_target)
instructions_option = click.option(
    "--instructions", is_flag=True, help="CLAUDE.md, AGENTS.md, GEMINI.md and their kin."
)
agents_option = click.option(
    "--agent", "agents", multiple=True, metavar="A", help="Only this agent. It may be repeated."
)
dry_run_option = click.option("--dry-run", is_flag=True, help="Show the plan, and change nothing.")


@click.command()
@skills_argument
@click.option("--all", "everything", is_flag=True, help="Every skill, and each that appears in the library later.")
@instructions_option
@agents_option
@click.option("--from", "source", metavar="AGENT", help="Whose copy counts where copies differ; or `library`.")
@dry_run_option
@click.option("--yes", is_flag=True, help="Carry the plan out without asking.")
@output.json_option
def share(
    skills: Sequence[str],
    everything: bool,
    instructions: bool,
    agents: Sequence[str],
    source: str | None,
    dry_run: bool,
    yes: bool,
    as_json: bool,
) -> int:
    """Give skills, or one file of instructions, to every agent on every machine.

    Skills move into the library, ~/.agents/skills, and an agent that does not read it gets a link.

    \b
    Examples:
      syncd share java-dev
      syncd share --all --dry-run
      syncd share java-dev --from codex
      syncd share --instructions
    """
    _require_one(skills, everything, instructions)
    if source and instructions:
        raise click.UsageError("Instructions are united, so --instructions takes no --from.")
    progress = progress_for(as_json)
    run = partial(
        api.share, skills, all=everything, instructions=instructions, agents=agents, source=source, progress=progress
    )

    def show(plan: api.ShareResult) -> bool:
        progress.close()
        if not as_json:
            _show_diffs(plan.diffs, is_whole=not everything)
            _show_steps(plan)
        return True

    if yes and not dry_run:
        return _conclude(run(confirm=show), as_json)
    show(plan := run(dry_run=True))
    if dry_run or not plan.has_changes:
        return _conclude(plan, as_json)
    if not as_json:
        _show_findings(plan)
    if as_json or not confirm(progress, "Go ahead?"):
        return _refuse(plan, as_json, Problem("", Code.NOT_CONFIRMED, "nothing was changed", "--yes carries it out"))
    done = run(confirm=_is_as(plan))
    if done.has_changes and not done.commit:
        return _refuse(done, False, Problem("", Code.CHANGED, "files have changed since", "run the command again"))
    return _conclude(done, False, told=plan)


@click.command()
@skills_argument
@click.option("--all", "everything", is_flag=True, help="Every shared skill. It also ends `share --all`.")
@instructions_option
@agents_option
@dry_run_option
@output.json_option
def unshare(
    skills: Sequence[str], everything: bool, instructions: bool, agents: Sequence[str], dry_run: bool, as_json: bool
) -> int:
    """Take skills from some agents, or return them to where they came from.

    With --instructions, each agent keeps its file as it is, and edits no longer pass between them.

    \b
    Examples:
      syncd unshare java-dev
      syncd unshare java-dev --agent hermes
      syncd unshare --instructions
    """
    _require_one(skills, everything, instructions)
    progress = progress_for(as_json)
    done = api.unshare(
        skills, all=everything, instructions=instructions, agents=agents, dry_run=dry_run, progress=progress
    )
    if not as_json:
        _show_steps(done)
    return _conclude(done, as_json)


def _require_one(*choices: object) -> None:
    if sum(map(bool, choices)) != 1:
        raise click.UsageError("Name one or more skills, or give --all or --instructions.")


def _is_as(shown: api.ShareResult) -> Callable[[api.ShareResult], bool]:
    return lambda plan: (plan.steps, plan.diffs) == (shown.steps, shown.diffs)


def _show_diffs(diffs: list[str], *, is_whole: bool) -> None:
    lines = 0
    for diff in diffs:
        lines += diff.count("\n")
        if is_whole or lines <= _MOST_DIFF_LINES:
            print_diff(diff + "\n")
        else:
            output.say("differ    " + " and ".join(line[len("--- ") :] for line in diff.split("\n")[:2]))
    if not is_whole and lines > _MOST_DIFF_LINES:
        output.say("          `syncd share SKILL --dry-run` shows how")


def _show_steps(plan: api.ShareResult) -> None:
    groups: dict[tuple[str, str], list[str]] = {}
    for step in sorted(plan.steps, key=lambda step: list(_STEPS).index(step.action)):
        folder, _, name = (step.path, "", "") if step.action in ("join", "leave") else step.path.rpartition("/")
        groups.setdefault((step.action, folder), []).extend(filter(None, [name]))
    for (action, folder), names in groups.items():
        most = len(names) if action == "replace" else _MOST_NAMED
        say_labelled(action, _STEPS[action].format(folder) + (f": {some_of(names, most)}" if names else ""), _LABEL)
    if plan.readers and any(step.action in ("move", "copy", "collapse", "link") for step in plan.steps):
        say_labelled("no link", f"for those that read the library themselves: {', '.join(plan.readers)}", _LABEL)


def _show_findings(result: api.ShareResult, told: Sequence[Problem] = ()) -> None:
    show_problems("note", [each for each in result.notes if each not in told])
    show_problems("problem", [each for each in result.problems if each not in told])


def _refuse(plan: api.ShareResult, as_json: bool, why: Problem) -> int:
    if as_json:
        plan.problems.append(why)
        output.print_json(plan)
    else:
        output.print_problem("error", why, err=True)
    return 1


def _conclude(result: api.ShareResult, as_json: bool, told: api.ShareResult | None = None) -> int:
    if as_json:
        output.print_json(result)
    else:
        _show_findings(result, [*told.notes, *told.problems] if told else ())
        if result.commit:
            done = "Done in part" if result.problems else "Done"
            output.say(f"{done}, as commit {result.commit[:7]}. Other machines follow after the next sync.")
        else:
            output.say("Nothing was changed." if result.has_changes or result.problems else "There is nothing to do.")
    return (3 if result.has_changes else 1) if result.problems else 0
