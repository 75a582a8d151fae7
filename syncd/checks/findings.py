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


def _error(*hosts: str) -> Rule:
    return Rule(Severity.ERROR, hosts or HOSTS, spec=True)


_ADVICE = Rule(Severity.WARNING)
_SPEC = Rule(Severity.WARNING, (), spec=True)
_STRICT = Rule(None, (), spec=True)

RULES = {
    "file-name": _error(),
    "unreadable": _error(),
    "binary": _error(),
    "encoding": _error(),
    "bom": _error("codex", "gemini"),
    "line-endings": _error(),
    "no-frontmatter": _error(),
    "text-before-frontmatter": _error(),
    "one-line-frontmatter": _error(),
    "bad-delimiter": _error(),
    "unclosed-frontmatter": _error(),
    "frontmatter-too-large": _error(),
    "too-complex": _error(),
    "control-character": _error(),
    "bullet-list": _error(),
    "tab-indent": _error(),
    "unicode-space": _error(),
    "full-width-colon": _error(),
    "missing-space": _error(),
    "unindented-line": _error(),
    "unquoted-colon": _error("codex"),
    "unquoted-value": _error(),
    "bad-quotes": _error(),
    "merge-conflict": _error(),
    "bad-yaml": _error(),
    "not-a-mapping": _error(),
    "name-missing": _error("gemini", "opencode"),
    "name-not-string": _error("gemini", "opencode"),
    "name-too-long": _error("codex"),
    "description-missing": _error("codex", "gemini", "openclaw"),
    "description-not-string": _error("codex", "gemini", "openclaw"),
    "secret": Rule(Severity.ERROR, ()),
    "name-format": _SPEC,
    "name-folder": _SPEC,
    "compatibility": _SPEC,
    "description-too-long": Rule(Severity.WARNING, ("codex",), spec=True),
    "duplicate-key": Rule(Severity.WARNING, spec=True),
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
