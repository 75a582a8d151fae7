"""`doctor`."""

from __future__ import annotations

import contextlib
from typing import TYPE_CHECKING

import click

from syncd.cli import output
from syncd.cli.progress import progress_for
from syncd.cli.report import show_problems
from syncd.places import Places
from syncd.text import count, hide_passwords

if TYPE_CHECKING:
    from syncd.engine.checkup.result import Findings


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
    from syncd.engine import doctor as engine
    from syncd.engine.checkup.result import Findings
    from syncd.service import manager_for
    from syncd.service.health import examine_service

    places, findings = Places.find(), Findings()
    with contextlib.closing(progress_for(as_json)) as progress:
        workspace = engine.open_workspace(findings, places, progress)
        if workspace and rebuild:
            from syncd.engine.rebuild import rebuild_store

            findings.notes += rebuild_store(places, progress)
            workspace = engine.open_workspace(Findings(), places, progress)
        with workspace or contextlib.nullcontext():
            engine.examine(findings, places, workspace)
            examine_service(findings, manager_for(places), workspace)
    findings.problems, findings.notes = list(dict.fromkeys(findings.problems)), list(dict.fromkeys(findings.notes))
    _print_json(findings) if as_json else _print(findings)
    return findings.verdict.exit_code


def _print(findings: Findings) -> None:
    for subject, seen in findings.sound:
        output.say(f"ok       {subject}  {seen}")
    show_problems("note", findings.notes)
    show_problems("problem", findings.problems)
    facts = [count(len(findings.problems), "problem"), count(len(findings.notes), "note")]
    facts += ["on one disk only" for note in findings.notes if note.code == "one-disk"]
    word = output.paint(f"DOCTOR-{findings.verdict}", output.COLOURS[findings.verdict], bold=True)
    click.echo(f"{word} {', '.join(facts)}")


def _print_json(findings: Findings) -> None:
    output.print_json(
        {
            "verdict": findings.verdict,
            "passed": [{"subject": subject, "seen": hide_passwords(seen)} for subject, seen in findings.sound],
            "problems": [output.problem_json(problem) for problem in findings.problems],
            "notes": [output.problem_json(note) for note in findings.notes],
        }
    )
