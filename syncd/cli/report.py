"""Prints the report of `backup`, `verify`, `sync` and `restore`. The last line is the verdict."""

from __future__ import annotations

import click

from syncd import api, text
from syncd.cli import news, output
from syncd.cli.grouping import folded
from syncd.codes import Code
from syncd.model import Depth, Problem, Verdict

_MOST_SHOWN = 30
_NOTES_OF_A_KIND, _PROBLEMS_OF_A_KIND = 3, 10
_OF_ONE_FILE = ("secret", "broken-skill", "too-large", "unsaved")
_DEPTHS = {Depth.CONFIRMED: "confirmed", Depth.RESTORED: "restore test passed"}


def show_report(command: str, report: api.BackupResult, as_json: bool) -> int:
    """What changed, what needs doing, then the verdict. Returns the exit code."""
    if as_json:
        output.print_json(report)
        return report.verdict.exit_code
    is_setup, new = command in ("init", "restore"), set(report.new_roots)
    is_preview = is_setup and any(note.code == Code.DRY_RUN for note in report.notes)
    roots = [root for root in report.roots if root.name in new or (is_setup and not report.written)]
    news.show_roots(roots, full=is_preview)
    news.show_changes(report)
    # Some notes are given only once, so a fold names their paths.
    for note in folded(report.notes if is_setup else _fresh_notes(report), _NOTES_OF_A_KIND, "--json", _MOST_SHOWN):
        output.print_problem("note", note)
    for problem in folded(report.problems, _PROBLEMS_OF_A_KIND, "--json"):
        output.print_problem("problem", problem)
    for step in report.next:
        what, _, why = step.partition("    ")
        output.print_row("next", what, why)
    word = "DRY-RUN" if report.dry_run else f"{command.upper()}-{report.verdict}"
    colour = "cyan" if report.dry_run and report.verdict is Verdict.OK else output.COLOURS[report.verdict]
    facts = _forecast(report) if report.dry_run else _facts(command, report)
    click.echo(f"{output.paint(word, colour, bold=True)} {text.visible(text.hide_passwords(facts))}")
    return report.verdict.exit_code


def _fresh_notes(report: api.BackupResult) -> list[Problem]:
    """Projects that are on other machines are told of only when more has come for them. `status` always tells."""
    is_news = any(each.change == "added" and not each.is_here for each in report.arrived)
    notes = [note for note in report.notes if note.code != Code.DRY_RUN]
    # A path with more parts is one root of a project that is here, which needs something done.
    return [note for note in notes if is_news or note.code != Code.PROJECT_WAITS or note.path.count("/") > 1]


def _forecast(report: api.BackupResult) -> str:
    out, arriving = len(report.saved) + len(report.sent), len({each.path for each in report.arrived})
    facts = [f"{out:,} to go out", *([] if report.destinations else [f"{arriving:,} to arrive"])]
    facts += map(_outcome, report.destinations)
    if report.local_problems:
        facts.append(text.count(len(report.local_problems), "problem"))
    return f"{', '.join(facts)}; nothing was saved or changed"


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
    if outcome.verdict is not Verdict.OK or not outcome.depth:
        return f"{outcome.name} failed"
    return f"{outcome.name} {_DEPTHS[outcome.depth]}" + (" (this machine only)" if outcome.this_machine_only else "")
