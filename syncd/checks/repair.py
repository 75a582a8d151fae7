"""The repairs of `validate --fix`. Each rewrites whole lines of the frontmatter and keeps every other byte."""

from __future__ import annotations

import re

from syncd.checks.advice import SPEC_NAME
from syncd.checks.frontmatter import Frontmatter, bom_length, read_frontmatter
from syncd.checks.mistakes import quote
from syncd.checks.skill import MAX_NAME, folder_name, is_blank, near_miss
from syncd.checks.yaml_fields import Type, Value


def repair(data: bytes, path: str) -> bytes:
    if not any(found.code in ("encoding", "binary") for found in read_frontmatter(data).findings):
        data = data[bom_length(data) :]
    frontmatter = read_frontmatter(data)
    if frontmatter.root is None:
        return data
    # From the top of the file: blank lines go, and the lines that were mended to be parsed are kept that way.
    mended = _with_lines(data, frontmatter.lines).lstrip(b" \t\r\n")
    if not _is_sound(frontmatter := read_frontmatter(mended)):
        return data
    for step in (_name, _argument_hint):
        if lines := step(frontmatter, path):
            attempt = _with_lines(mended, lines)
            if _is_sound(after := read_frontmatter(attempt)):
                mended, frontmatter = attempt, after
    return mended


def _is_sound(frontmatter: Frontmatter) -> bool:
    return frontmatter.root is not None and not frontmatter.findings


def _with_lines(data: bytes, lines: dict[int, str]) -> bytes:
    """Replaces lines by number. Each keeps its own line end, and gives it to any line added after it."""
    parts = data.split(b"\n", max(lines, default=0))
    for number, text in lines.items():
        end = b"\r" if parts[number - 1].endswith(b"\r") else b""
        parts[number - 1] = text.encode().replace(b"\n", end + b"\n") + end
    return b"\n".join(parts)


def _name(frontmatter: Frontmatter, path: str) -> dict[int, str]:
    value, folder = frontmatter.fields.get("name"), folder_name(path)
    if value and not is_blank(value):
        scalar = value.type in (Type.NUMBER, Type.BOOLEAN)
        return _quoted(frontmatter, "name", value, re.escape(value.text)) if scalar else {}
    if len(folder) > MAX_NAME or not re.fullmatch(r"\w[\w.-]*", folder):
        return {}
    # A name that starts with a digit, or is one of these words, is not text to every YAML parser.
    bare = re.fullmatch(SPEC_NAME, folder) and not re.match(r"\d|(?:true|false|null|yes|no|on|off|y|n)$", folder)
    line = f"name: {folder if bare else quote(folder)}"
    if value:
        empty = re.fullmatch(r"""name: *(?:""|'')? *""", frontmatter.lines.get(value.line, ""))
        return {value.line: line} if empty else {}
    if near_miss(frontmatter, "name") or not frontmatter.lines:
        return {}
    first = min(frontmatter.lines)
    return {first: f"{line}\n{frontmatter.lines[first]}"}


def _argument_hint(frontmatter: Frontmatter, path: str) -> dict[int, str]:
    value = frontmatter.fields.get("argument-hint")
    return _quoted(frontmatter, "argument-hint", value, r"\[[^#]*\]") if value and value.type is Type.LIST else {}


def _quoted(frontmatter: Frontmatter, key: str, value: Value, shape: str) -> dict[int, str]:
    match = re.fullmatch(rf"({key}:[ \t]+)({shape})(\s+#.*|\s*)", frontmatter.lines.get(value.line, ""))
    return {value.line: match[1] + quote(match[2]) + match[3]} if match and value.line == value.last_line else {}
