"""Prints the report of `backup`, `verify`, `sync` and `restore`. The last line is the verdict."""

from __future__ import annotations

import time

import click

from syncd import api, text
from syncd.cli import output
from syncd.model import Problem, Verdict
from syncd.places import Places

_MOST_SHOWN = 30
_OF_ONE_FILE = ("secret", "broken-skill", "too-large", "unsaved")


def show_report(command: str, report: api.BackupResult, as_json: bool) -> int:
    """Returns the exit code."""
    if as_json:
        output.print_json(report)
        return report.verdict.exit_code
    home = str(Places.find().home) if report.roots else ""
    for root in report.roots:
        place = str(root.path)
        output.say(f"root     {root.name}  {'~' + place[len(home) :] if place.startswith(home + '/') else place}")
    for outcome in report.destinations if command != "restore" else ():
        if outcome.verdict is Verdict.OK:
            drill = f"last drill {text.age(time.time() - outcome.last_drill)}" if outcome.last_drill else "no drill yet"
            output.say(f"copy     {_outcome(outcome)}, {drill}")
    show_problems("note", report.notes)
    show_problems("problem", report.problems)
    for step in report.next:
        output.say(f"next     {step}")
    word = output.paint(f"{command.upper()}-{report.verdict}", output.COLOURS[report.verdict], bold=True)
    click.echo(f"{word} {text.visible(text.hide_passwords(_facts(command, report)))}")
    return report.verdict.exit_code


def show_problems(label: str, problems: list[Problem]) -> None:
    for problem in problems[:_MOST_SHOWN]:
        output.print_problem(label, problem)
    if len(problems) > _MOST_SHOWN:
        output.say(f"{label:7}  and {len(problems) - _MOST_SHOWN:,} more; --json lists them all")


def _facts(command: str, report: api.BackupResult) -> str:
    problems = report.local_problems
    if report.commit is None:
        cause = problems[-1].message if problems else "nothing was saved"
        return text.shorten(cause, 200)
    facts = [text.count(report.files, "file"), text.size(report.bytes), f"commit {report.commit[:7]}"]
    if command == "restore":
        facts += [f"from {outcome.name}" for outcome in report.destinations]
    else:
        facts += map(_outcome, report.destinations)
    if problems:
        only_files = all(problem.code in _OF_ONE_FILE for problem in problems)
        facts.append(
            f"{text.count(len(problems), 'file')} not saved" if only_files else text.count(len(problems), "problem")
        )
    store_failed = any(outcome.name == "store" and outcome.error is not None for outcome in report.destinations)
    if report.verdict is Verdict.FAIL and command != "restore" and report.files and not store_failed:
        facts.append("saved locally")
    return ", ".join(facts)


def _outcome(outcome: api.DestinationResult) -> str:
    if outcome.verdict is not Verdict.OK:
        return f"{outcome.name} failed"
    return f"{outcome.name} {outcome.depth}" + (" (this machine only)" if outcome.this_machine_only else "")
