"""`uninstall`."""

from __future__ import annotations

import click

from syncd import api
from syncd.cli import output
from syncd.cli.progress import progress_for
from syncd.cli.prompts import confirm
from syncd.codes import Code
from syncd.model import Problem, Verdict


@click.command()
@click.option("--yes", is_flag=True, help="Do not ask.")
@output.json_option
def uninstall(yes: bool, as_json: bool) -> int:
    """Remove the service and the hooks, and retire this machine.

    It deletes no skill, memory or backup, and says where the rest lies. It exits 3 if something could not be removed,
    is unsaved, or has not reached a destination.

    \b
    Example:
      syncd backup && syncd uninstall
    """
    progress = progress_for(as_json)

    def ask(plan: api.RemovalResult) -> bool:
        if as_json:
            return False
        progress.close()
        _show(plan)
        return confirm(progress, "Go ahead?")

    result = api.uninstall(confirm=None if yes else ask, progress=progress)
    refusal = Problem("", Code.NOT_CONFIRMED, "nothing was changed", "--yes carries it out")
    if as_json:
        result.problems += [] if result.done else [refusal]
        output.print_json(result)
    elif result.done:
        _show(result)
        output.say(
            "Your skills and memory stay where they are." + (" But see the problems." if result.problems else "")
        )
        output.say("To remove the program too, run `pipx uninstall syncd`, or use what installed it.")
    else:
        output.print_problem("error", refusal, err=True)
    if not result.done:
        return 1
    return (Verdict.PARTIAL if result.problems else Verdict.OK).exit_code


def _show(result: api.RemovalResult) -> None:
    for each in result.removed:
        output.say(f"{'removed' if result.done else 'remove':7}  {each.what}  {each.place}")
    if not result.removed and not result.problems:
        output.say("Nothing to remove: there is no service, no hook and no remote.")
    for each in result.kept if result.done else ():
        output.say(f"kept     {each.what}  {each.place}")
    for label, found in (("note", result.notes), ("problem", result.problems)):
        for problem in found:
            output.print_problem(label, problem)
