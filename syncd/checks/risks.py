"""What carries risk in a file that a source adds or changes. No finding does not mean that it is safe."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from syncd.checks.frontmatter import read_frontmatter
from syncd.checks.yaml_fields import Value
from syncd.model import EXECUTABLE, LINK, Entry
from syncd.text import shorten


class Risk(StrEnum):
    """In the order in which a review lists them."""

    SCRIPT = "script"
    ALLOWED_TOOLS = "allowed-tools"
    HOOKS = "hooks"
    LOAD_COMMAND = "load-command"
    INVISIBLE = "invisible"
    LINK = "link"
    URL = "url"
    NEW_SKILL = "new-skill"
    REWRITTEN = "rewritten"


class Flag(NamedTuple):
    path: str
    code: Risk
    detail: str
    line: int | None = None


_MOST_LINES = 50_000
_MARKDOWN = ("md", "markdown", "mdc")
_TEXT = (*_MARKDOWN, "txt", "rst", "adoc", "csv", "tsv", "jsonl", "xsd", "css", "dot")
_MEDIA = ("png", "jpg", "jpeg", "gif", "webp", "ico", "ttf", "otf", "woff", "woff2")
_NOTICES = ("license", "licence", "notice", "readme", "copying", "authors", "changelog", "version", ".gitkeep")
_RUN_BY_A_TOOL = re.compile(
    r"(^|/)(scripts?|bin|hooks|\.[^/]+)/.*(?<!\.md)$|(^|/)(requirements|constraints|cmakelists).*\.txt$"
)
"""Nor are JSON, YAML and XML taken for inert: too many tools run what they find in those."""
_COMMAND = re.compile(r"(?=(```!.*?(?:```|\Z)|\s!`[^`]+`|(?<![\w$\s])!`[^`]+`))", re.DOTALL)
"""They may overlap, since agents differ in what may come before one."""
_URL = re.compile(r"(?i)\b((?:https?|ftps?|ssh|git)://[^\s<>\"'`)\]]*[^\s<>\"'`)\].,;:])")
_EMOJI = "\u2190-\u2bff\u3030\u303d\u3297\u3299\U0001f000-\U0001faff"
INVISIBLE = re.compile(
    "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b\u200c\u200e\u200f"
    "\u2028-\u202e\u2060-\u206f\u3164\ufe00-\ufe0d\ufeff\uffa0\ufff0-\ufffb\U0001bca0-\U0001bca3\U0001d173-\U0001d17a"
    f"\U000e0000-\U000e0fff]|\r(?!\n|$)|(?<![{_EMOJI}0-9#*©®™ℹ‼⁉])[\ufe0e\ufe0f]"
    f"|(?<![{_EMOJI}\ufe0f])\u200d|\u200d(?![{_EMOJI}])"
)
"""Joiners and selectors count unless they are part of an emoji."""


def spelt_out(text: str) -> str:
    """With each character that a person would not see written as its number."""
    return INVISIBLE.sub(lambda char: f"<U+{ord(char[0]):04X}>", text)


def flags_of(path: str, old: Entry | None, new: Entry, before: bytes, after: bytes) -> Iterator[Flag]:
    """`path` begins with the skill's name."""
    if new.mode == LINK:
        yield Flag(path, Risk.LINK, f"it links to {_quoted(after.decode('utf-8', 'replace'))}")
        return
    inner = path.partition("/")[2].lower()
    name = inner.rpartition("/")[2]
    if not old and name == "skill.md" and "/" in inner:
        yield Flag(path, Risk.NEW_SKILL, "agents that look into subfolders will load it")
    suffix = name.rpartition(".")[2] if "." in name else ""
    is_inert = (suffix in _TEXT or suffix in _MEDIA or name in _NOTICES) and not _RUN_BY_A_TOOL.search(inner)
    if new.mode == EXECUTABLE or after.startswith(b"#!") or not is_inert:
        how = "new" if not old else "changed" if old.sha != new.sha else "its mode changed"
        yield Flag(path, Risk.SCRIPT, f"{how}, and executable" if new.mode == EXECUTABLE else f"{how}; it may be run")
    if suffix not in _TEXT and (b"\0" in after[:8000] or (suffix in _MEDIA and not _is_utf8(after))):
        return
    was, text = (data.decode("utf-8-sig", "replace") for data in (before, after))
    if suffix in _MARKDOWN:
        for risk in (Risk.ALLOWED_TOOLS, Risk.HOOKS):
            if _field(before, risk) != (now := _field(after, risk)):
                yield Flag(path, risk, f"now {_quoted(now)}" if now else "removed")
        yield from _new(path, Risk.LOAD_COMMAND, _COMMAND, was, text) if "!`" in text or "`!" in text else ()
    yield from _invisible(path, was, text)
    yield from _new(path, Risk.URL, _URL, was, text) if old else ()


def _is_utf8(data: bytes) -> bool:
    return "\ufffd" not in data[:1000].decode("utf-8", "replace")[:-1]


def _quoted(text: str) -> str:
    return shorten(" ".join(text[:2000].split()), 160)


def _new(path: str, risk: Risk, pattern: re.Pattern[str], was: str, text: str) -> Iterator[Flag]:
    """A command counts each time, since the user may have taken an earlier one out of their copy."""
    known, line, counted = Counter(map(_spaced, pattern.findall(was))), 1, 0
    for found in pattern.finditer(text):
        each = _spaced(found[1])
        known[each] -= 0 if risk is Risk.URL and known[each] > 0 else 1
        if known[each] == -1:
            start = found.start() + found[1][0].isspace()
            line, counted = line + text.count("\n", counted, start), start
            yield Flag(path, risk, _quoted(each), line)


def _spaced(found: str) -> str:
    return " " + found[1:] if found[0].isspace() else found


def _invisible(path: str, was: str, text: str) -> Iterator[Flag]:
    if text.count("\n") > _MOST_LINES or was.count("\n") > _MOST_LINES:
        yield Flag(path, Risk.INVISIBLE, f"at over {_MOST_LINES:,} lines, a change can hide in it")
    if not INVISIBLE.search(text):
        return
    known = set(was.split("\n"))
    lines = [
        (n, found)
        for n, line in enumerate(text.split("\n"), 1)
        if line not in known and (found := INVISIBLE.search(line))
    ]
    if lines:
        more = f", and more in {len(lines) - 1:,} other lines" if lines[1:] else ""
        yield Flag(path, Risk.INVISIBLE, f"U+{ord(lines[0][1][0]):04X}{more}", lines[0][0])


def _field(data: bytes, field: str) -> str:
    """All that an agent may take for its value. Where agents may read the YAML in different ways, that is all of it."""
    if b"---" not in data[:4096]:
        return ""
    word = re.compile(field.replace("-", "[-_]?").encode(), re.IGNORECASE)
    if not word.search(data) and b"\\" not in data:  # a quoted key may be spelt with escapes
        return ""
    read = read_frontmatter(data)
    if not read.root:
        return (
            data.decode("utf-8", "replace")
            if word.search(data) and data.lstrip(b"\xef\xbb\xbf \t\r\n")[:3] == b"---"
            else ""
        )
    head = data[: read.body_start]
    values = [value for key, value in read.root.pairs() if key.text == "<<" or word.fullmatch(key.text.encode())]
    lines = [line for line in head.split(b"\n") if word.match(line.lstrip(b" \t\"'"))]
    if (values or lines) and (read.findings or len(lines) != len(values) or any(map(_has_alias, values))):
        return head.decode("utf-8", "replace")
    return "; ".join(map(_written, values))


def _has_alias(value: Value) -> bool:
    return value.alias or any(map(_has_alias, value.children))


def _written(value: Value) -> str:
    return f"[{', '.join(map(_written, value.children))}]" if value.children else repr(value.text)
