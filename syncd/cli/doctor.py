"""`doctor`."""

from __future__ import annotations

import click

from syncd import api
from syncd.cli import output
from syncd.cli.progress import progress_for
from syncd.cli.report import show_problems
from syncd.codes import Code
from syncd.text import count


@click.command()
@click.option("--rebuild", is_flag=True, help="First replace a damaged store, which is kept, and run a backup.")
@output.json_option
def doctor(rebuild: bool, as_json: bool) -> int:
    """Find what is wrong, and say how to mend it.

    The last line starts with DOCTOR-OK (exit 0), DOCTOR-PARTIAL (3) or DOCTOR-FAIL (1). Without --rebuild it commits,
    pushes and mends nothing.

    \b
    Examples:
      syncd doctor
      syncd doctor --rebuild     when it says that the store is damaged
    """
    result = api.doctor(rebuild=rebuild, progress=progress_for(as_json))
    output.print_json(result) if as_json else _print(result)
    return result.verdict.exit_code


def _print(result: api.DoctorResult) -> None:
    for check in result.passed:
        output.say(f"ok       {check.subject}  {check.seen}")
    show_problems("note", result.notes)
    show_problems("problem", result.problems)
    facts = [count(len(result.problems), "problem"), count(len(result.notes), "note")]
    facts += ["on one disk only" for note in result.notes if note.code == Code.ONE_DISK]
    word = output.paint(f"DOCTOR-{result.verdict}", output.COLOURS[result.verdict], bold=True)
    click.echo(f"{word} {', '.join(facts)}")
