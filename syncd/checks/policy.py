"""What a repository wants from its gate, and how that turns raw findings into reported ones."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cache

from syncd.checks.advice import duplicate_keys, quoted
from syncd.checks.findings import HOSTS, RULES, Finding, Severity
from syncd.checks.frontmatter import MAX_BYTES, parse_mapping
from syncd.checks.yaml_fields import Type, Value
from syncd.codes import Code
from syncd.errors import SyncdError
from syncd.text import decode_settings

CONFIG_NAMES = (".syncd-validate.yaml", ".syncd-validate.yml")
_KEYS = ("strict", "hosts", "ignore", "exclude", "allow_secrets")
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False, "": False}


@dataclass(frozen=True)
class Policy:
    strict: bool = False
    hosts: tuple[str, ...] = ()
    """Empty means every agent."""
    ignore: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    allow_secrets: tuple[str, ...] = ()

    def judge(self, found: Finding) -> Finding | None:
        rule = RULES[found.code]
        if found.code in self.ignore:
            return None
        if self.strict and rule.spec:
            return replace(found, severity=Severity.ERROR)
        if rule.severity is None:
            return None
        if not self.hosts or not found.hosts:
            return found
        if affected := tuple(host for host in found.hosts if host in self.hosts):
            return replace(found, hosts=affected)
        # The team's own agents load it, but it will break for whoever brings another.
        return replace(found, severity=Severity.WARNING) if found.severity is Severity.ERROR else None

    def excludes(self, path: str) -> bool:
        return bool(self.exclude) and _matcher(self.exclude)(path)

    def allows_secrets_in(self, path: str) -> bool:
        return bool(self.allow_secrets) and _matcher(self.allow_secrets)(path)


@cache
def _matcher(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(patterns).match_file


class _Wrong(Exception):
    """Its arguments are a line, a cause and a remedy."""


def parse_policy(data: bytes, path: str) -> Policy:
    try:
        fields = _fields(data)
        return Policy(
            _boolean(fields.get("strict")),
            _names(fields.get("hosts"), HOSTS, "agent"),
            _names(fields.get("ignore"), RULES, "code"),
            _patterns(fields.get("exclude")),
            _patterns(fields.get("allow_secrets")),
        )
    except _Wrong as wrong:
        line, message, remedy = wrong.args
        raise SyncdError(Code.BAD_CONFIG, message, remedy, path, line) from None


def _fields(data: bytes) -> dict[str, Value]:
    if len(data) > MAX_BYTES:
        raise _Wrong(1, "the file is over 64 KB", "use patterns instead of long lists")
    lines = dict(enumerate(re.split(r"\r\n?|\n", _decode(data).rstrip("\x1a\0")), 1))
    root, mistakes = parse_mapping(lines, 1)
    # Only syncd reads this file, so a mistake that could be mended does no harm.
    if root is None:
        raise _Wrong(mistakes[-1].line, mistakes[-1].message, mistakes[-1].fix)
    for duplicate in duplicate_keys(root):
        raise _Wrong(duplicate.line, duplicate.message, duplicate.fix)
    return {_choose(key, key.text, _KEYS, "setting"): value for key, value in root.pairs()}


def _decode(data: bytes) -> str:
    try:
        text = decode_settings(data).lstrip("\ufeff")
    except UnicodeDecodeError as error:
        raise _Wrong(data.count(b"\n", 0, error.start) + 1, "the file is not UTF-8", "save it as UTF-8") from None
    if "\0" in text.rstrip("\0"):
        raise _Wrong(1, "the file is binary, or in an encoding other than UTF-8", "save it as UTF-8")
    return text


def _boolean(value: Value | None) -> bool:
    if value and (value.children or value.text.lower() not in _BOOLEANS):
        raise _Wrong(value.line, "`strict` is neither true nor false", "write `strict: true` or `strict: false`")
    return bool(value and _BOOLEANS[value.text.lower()])


def _items(value: Value | None) -> tuple[Value, ...]:
    if value is None or value.type is Type.NULL:
        return ()
    items = value.children if value.type is Type.LIST else (value,)
    for item in items:
        if item.type in (Type.LIST, Type.MAPPING):
            raise _Wrong(item.line, f"this is {item.type}, where text is expected", "write a list such as `[a, b]`")
    return items


def _names(value: Value | None, known: Collection[str], noun: str) -> tuple[str, ...]:
    words = ((item, word) for item in _items(value) for word in re.split(r"[\s,，、]+", item.text) if word)
    return tuple(_choose(item, word.lower(), known, noun) for item, word in words)


def _choose(value: Value, word: str, known: Collection[str], noun: str) -> str:
    if word in known:
        return word
    from difflib import get_close_matches

    close = get_close_matches(word[:100].lower(), known, 1)
    choices = "`syncd validate` shows each finding's code" if noun == "code" else f"choose from {', '.join(known)}"
    raise _Wrong(
        value.line, f"{quoted(word)} is not a known {noun}", f"did you mean `{close[0]}`?" if close else choices
    )


def _patterns(value: Value | None) -> tuple[str, ...]:
    for item in _items(value):
        # These would be patterns that match nothing, and the files would be judged after all.
        if re.match(r"[“”‘’]|[-•]\s", item.text) or "，" in item.text:
            message = f"{quoted(item.text)} holds a bullet, curly quotes or a full-width comma"
            raise _Wrong(item.line, message, "write each pattern on its own line after `- `, in straight quotes")
        try:
            _matcher((item.text,))
        except (ValueError, re.error):
            raise _Wrong(item.line, f"{quoted(item.text)} is not a pattern", "write it as in .gitignore") from None
    return tuple(item.text for item in _items(value))
