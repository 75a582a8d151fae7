"""What `validate` can report: each stable code, its severity and the agents that it affects."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

HOSTS = ("claude", "codex", "gemini", "cursor", "copilot", "opencode", "hermes", "openclaw", "codebuddy", "workbuddy")


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"


@dataclass(frozen=True)
class Finding:
    code: str
    message: str
    fix: str
    line: int
    severity: Severity
    hosts: tuple[str, ...]
    """The agents affected. Empty when the matter is not how an agent loads the skill."""
    path: str = ""


class Rule(NamedTuple):
    severity: Severity | None
    """None for what only `--strict` reports."""
    hosts: tuple[str, ...] = HOSTS
    spec: bool = False
    """Whether it breaks the Agent Skills spec, and so is an error under `--strict`."""


_ERROR = Rule(Severity.ERROR, spec=True)
"""For a SKILL.md, `checks.skill` narrows it to the agents whose loaders fail, or to a warning if none does."""
_ADVICE = Rule(Severity.WARNING)
_SPEC = Rule(Severity.WARNING, (), spec=True)
_STRICT = Rule(None, (), spec=True)

RULES = {
    "file-name": _ERROR,
    "unreadable": _ERROR,
    "binary": _ERROR,
    "encoding": _ERROR,
    "bom": _ERROR,
    "line-endings": _ERROR,
    "no-frontmatter": _ERROR,
    "text-before-frontmatter": _ERROR,
    "one-line-frontmatter": _ERROR,
    "bad-delimiter": _ERROR,
    "unclosed-frontmatter": _ERROR,
    "frontmatter-too-large": _ERROR,
    "too-complex": _ERROR,
    "control-character": _ERROR,
    "bullet-list": _ERROR,
    "tab-indent": _ERROR,
    "unicode-space": _ERROR,
    "full-width-colon": _ERROR,
    "missing-space": _ERROR,
    "unindented-line": _ERROR,
    "unquoted-colon": _ERROR,
    "unquoted-value": _ERROR,
    "bad-quotes": _ERROR,
    "merge-conflict": _ERROR,
    "bad-yaml": _ERROR,
    "not-a-mapping": _ERROR,
    "name-missing": _ERROR,
    "name-not-string": _ERROR,
    "name-too-long": _ERROR,
    "description-missing": _ERROR,
    "description-not-string": _ERROR,
    "linked-file": _ERROR,
    "early-delimiter": _ERROR,
    "metadata-not-mapping": _ERROR,
    "metadata-not-string": _ERROR,
    "secret": Rule(Severity.ERROR, ()),
    "name-format": _SPEC,
    "name-folder": _SPEC,
    "compatibility": _SPEC,
    "description-too-long": Rule(Severity.WARNING, ("codex",), spec=True),
    "duplicate-key": _SPEC,
    "description-no-trigger": _ADVICE,
    "description-cut": _ADVICE,
    "misspelt-field": _ADVICE,
    "duplicate-name": _ADVICE,
    "missing-file": _ADVICE,
    "script-not-executable": _ADVICE,
    "argument-hint-list": Rule(Severity.WARNING, ("copilot",)),
    "file-too-large": Rule(Severity.WARNING, ("openclaw",)),
    "unknown-field": _STRICT,
    "field-type": _STRICT,
}


def finding(code: str, line: int, message: str, fix: str, path: str = "") -> Finding:
    rule = RULES[code]
    return Finding(code, message, fix, line, rule.severity or Severity.WARNING, rule.hosts, path)
