"""Prints the report of `backup`, `verify`, `sync` and `restore`. The last line is the verdict."""

from __future__ import annotations

import time

import click

from syncd import text
from syncd.cli import output
from syncd.model import Outcome, Problem, Report, Root, Verdict

_MOST_SHOWN = 30
_OF_ONE_FILE = ("secret", "broken-skill", "too-large", "unsaved")


def show_report(command: str, report: Report, as_json: bool, home: str = "") -> int:
    """Returns the exit code."""
    if as_json:
        output.print_json(report_json(report))
        return report.verdict.exit_code
    for root in report.roots:
        place = str(root.path)
        output.say(
            f"root     {root.name}  {'~' + place[len(home) :] if home and place.startswith(home + '/') else place}"
        )
    for outcome in report.destinations if command != "restore" else ():
        if outcome.holds_snapshot:
            drill = f"last drill {text.age(time.time() - outcome.last_drill)}" if outcome.last_drill else "no drill yet"
            output.say(f"copy     {_outcome(outcome)}, {drill}")
    show_problems("note", report.notes)
    show_problems("problem", report.all_problems)
    for step in report.next_steps:
        output.say(f"next     {step}")
    word = output.paint(f"{command.upper()}-{report.verdict}", output.COLOURS[report.verdict], bold=True)
    click.echo(f"{word} {text.visible(text.hide_passwords(_facts(command, report)))}")
    return report.verdict.exit_code


def show_problems(label: str, problems: list[Problem]) -> None:
    for problem in problems[:_MOST_SHOWN]:
        output.print_problem(label, problem)
    if len(problems) > _MOST_SHOWN:
        output.say(f"{label:7}  and {len(problems) - _MOST_SHOWN:,} more; --json lists them all")


def _facts(command: str, report: Report) -> str:
    if report.commit is None:
        cause = report.problems[-1].message if report.problems else "nothing was saved"
        return text.shorten(cause, 200)
    facts = [text.count(report.files, "file"), text.size(report.bytes), f"commit {report.commit[:7]}"]
    if command == "restore":
        facts += [f"from {outcome.name}" for outcome in report.destinations]
    else:
        facts += map(_outcome, report.destinations)
    if report.problems:
        only_files = all(problem.code in _OF_ONE_FILE for problem in report.problems)
        facts.append(text.count(len(report.problems), "file" if only_files else "problem") + " not saved" * only_files)
    store_failed = any(outcome.name == "store" and outcome.error for outcome in report.destinations)
    if report.verdict is Verdict.FAIL and command != "restore" and report.files and not store_failed:
        facts.append("saved locally")
    return ", ".join(facts)


def _outcome(outcome: Outcome) -> str:
    if not outcome.holds_snapshot:
        return f"{outcome.name} failed"
    return f"{outcome.name} {outcome.depth}" + " (this machine only)" * outcome.this_machine_only


def root_json(root: Root) -> dict[str, object]:
    return {"name": root.name, "path": root.path, "kind": root.kind, "scope": root.scope}


def report_json(report: Report) -> dict[str, object]:
    return {
        "verdict": report.verdict,
        "commit": report.commit,
        "files": report.files,
        "bytes": report.bytes,
        "roots": [root_json(root) for root in report.roots],
        "destinations": [
            {
                "name": outcome.name,
                "verdict": Verdict.OK if outcome.holds_snapshot else Verdict.FAIL,
                "depth": outcome.depth,
                "error": text.hide_passwords(outcome.error.message) if outcome.error else None,
                "last_drill": outcome.last_drill,
                "this_machine_only": outcome.this_machine_only,
            }
            for outcome in report.destinations
        ],
        "problems": [output.problem_json(problem) for problem in report.all_problems],
        "notes": [output.problem_json(note) for note in report.notes],
        "next": [text.hide_passwords(step) for step in report.next_steps],
    }
