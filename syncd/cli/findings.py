"""Shows what `validate` found: for a person, or as annotations of a GitHub workflow."""

from __future__ import annotations

import click

from syncd import api
from syncd.api import HOSTS, Finding, Severity
from syncd.cli import output
from syncd.model import Problem
from syncd.text import count, visible

_COLOURS = {Severity.ERROR: "red", Severity.WARNING: "yellow"}
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def print_text(result: api.ValidateResult, *, annotate: bool) -> None:
    reasons = {(each.path, each.line, each.code): each.reason for each in result.not_fixed or ()}
    lines = []
    for found in result.findings:
        lines.append(_annotate_finding(found) if annotate else _describe(found))
        if reason := reasons.get((found.path, found.line, found.code)):
            lines.append(f"         not fixed: {reason}")
    errors = len(result.errors)
    warnings = len(result.findings) - errors
    checked = f"{count(result.checked, 'skill')} checked"
    click.echo("\n".join([*lines, f"{checked}: {count(errors, 'error')}, {count(warnings, 'warning')}"]))


def print_fixed(fixed: api.RepairedFile) -> None:
    for line in fixed.diff:
        click.echo(output.paint(_inert(line), _DIFF_COLOURS.get(line[0])))
    if fixed.renamed_to:
        click.echo(_inert(f"renamed {fixed.path} to {fixed.renamed_to}"))


def print_failure(problem: Problem, style: str) -> None:
    if style == "github":
        text = f"{problem.message}; {problem.remedy}"
        click.echo(_annotation(Severity.ERROR, problem.path, problem.line or 1, problem.code, text))
    else:
        output.print_error(problem, style == "json")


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
