"""Shows the gate's findings: for a person, as JSON, or as annotations of a GitHub workflow."""

from __future__ import annotations

from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from syncd.checks.findings import HOSTS, Finding, Severity
from syncd.cli import output
from syncd.model import Problem
from syncd.text import count, visible

if TYPE_CHECKING:
    from syncd.validate.fix import Fixed
    from syncd.validate.judge import Judgement

_COLOURS = {Severity.ERROR: "red", Severity.WARNING: "yellow"}
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def print_text(judgement: Judgement, *, annotate: bool) -> None:
    lines = [_annotate_finding(found) if annotate else _describe(found) for found in judgement.findings]
    errors, warnings = judgement.count(Severity.ERROR), judgement.count(Severity.WARNING)
    checked = f"{count(judgement.checked, 'skill')} checked"
    click.echo("\n".join([*lines, f"{checked}: {count(errors, 'error')}, {count(warnings, 'warning')}"]))


def print_json(judgement: Judgement, fixed: list[Fixed] | None) -> None:
    report: dict[str, object] = {"checked": judgement.checked, "findings": [vars(f) for f in judgement.findings]}
    output.print_json(report if fixed is None else report | {"fixed": [asdict(each) for each in fixed]})


def print_fixed(fixed: Fixed) -> None:
    for line in fixed.diff:
        click.echo(output.paint(_inert(line), _DIFF_COLOURS.get(line[0])))
    if fixed.renamed_to:
        click.echo(_inert(f"renamed {fixed.path} to {fixed.renamed_to}"))


def print_failure(problem: Problem, style: str) -> None:
    if style == "json":
        output.print_json({"error": output.problem_json(problem)})
    elif style == "github":
        text = f"{problem.message}; {problem.remedy}"
        click.echo(_annotation(Severity.ERROR, problem.path, problem.line or 1, problem.code, text))
    else:
        output.print_problem("error", problem, err=True)


def _affects(found: Finding) -> str:
    if not found.hosts:
        return ""
    return f" (affects {'every agent' if found.hosts == HOSTS else ', '.join(found.hosts)})"


def _describe(found: Finding) -> str:
    label = output.paint(found.severity.ljust(7), _COLOURS[found.severity])
    what = _inert(f"{found.path}:{found.line}  {found.message}")
    detail = _inert(f"fix: {found.fix}") + output.paint(_affects(found), dim=True)
    return f"{label}  {what}  {output.paint(f'[{found.code}]', dim=True)}\n         {detail}"


def _inert(text: str) -> str:
    """Some CI runners obey `##[command]` anywhere in a line of a log."""
    return visible(text).replace("##[", "##\\[")


def _annotate_finding(found: Finding) -> str:
    text = f"{found.message}; {found.fix}{_affects(found)}"
    return _annotation(found.severity, found.path, found.line, found.code, text)


def _annotation(severity: Severity, path: str, line: int, code: str, text: str) -> str:
    file = _inert(path).replace("%", "%25").replace(":", "%3A").replace(",", "%2C")
    place = f"file={file},line={line}," if path else ""
    return f"::{severity} {place}title={code}::{_inert(text).replace('%', '%25')}"
