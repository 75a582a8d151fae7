"""The repairs of `validate --fix`. Apart from the encoding, they change only whole lines of the frontmatter."""

from __future__ import annotations

import re
from collections.abc import Mapping

from syncd.checks.advice import SPEC_NAME
from syncd.checks.frontmatter import Frontmatter, bom_length, read_frontmatter
from syncd.checks.loaders import LOADERS
from syncd.checks.loading import wide_codec
from syncd.checks.mistakes import quote
from syncd.checks.skill import MAX_NAME, breakage, folder_name, is_blank, near_miss
from syncd.checks.yaml_fields import Type, Value
from syncd.model import SKILL_FILE


def repair(data: bytes, path: str) -> bytes:
    plain = as_utf8(data)
    mended = _mend(plain, path)
    proper = path[: -len(SKILL_FILE)] + SKILL_FILE
    # Quotes can cost an agent the little that it could read, as when they come to stand around a `---`.
    return plain if breakage(LOADERS, mended, proper, plain) else mended


def as_utf8(data: bytes) -> bytes:
    """Converts UTF-16 or UTF-32 that has its mark, and lines that all end in a bare carriage return."""
    if (codec := wide_codec(data)) != "utf-8":
        try:
            text = data.decode(codec)
        except UnicodeDecodeError:
            return data
        # UTF-8 that was appended decodes too, into nonsense. It shows as a run of ASCII, or a line end at the end.
        if "\0" in text or re.search(rb"[ -~]{16}|[^\0]\n\Z", data):
            return data
        data = text.encode()
    is_classic_mac = b"\n" not in data and re.match(rb"(?:\xef\xbb\xbf)*---[ \t]*\r", data)
    return data.replace(b"\r", b"\n") if is_classic_mac else data


def _mend(data: bytes, path: str) -> bytes:
    if not any(found.code in ("encoding", "binary") for found in read_frontmatter(data).findings):
        data = data[bom_length(data) :]
    frontmatter = read_frontmatter(data)
    if frontmatter.root is None:
        return data
    # From the top of the file: blank lines go, and the lines that were mended to be parsed are kept that way.
    mended = _with_lines(data, frontmatter.lines).lstrip(b" \t\r\n")
    if not _is_sound(frontmatter := read_frontmatter(mended)):
        return data
    for step in (_repeats, _name, _description, _argument_hint, _repeats):  # a mended line can be a repeat
        if lines := step(frontmatter, path):
            attempt = _with_lines(mended, lines)
            if _is_sound(after := read_frontmatter(attempt)):
                mended, frontmatter = attempt, after
    return mended


def _is_sound(frontmatter: Frontmatter) -> bool:
    return frontmatter.root is not None and not frontmatter.findings


def _with_lines(data: bytes, lines: Mapping[int, str | None]) -> bytes:
    """Replaces lines by number, or with None removes them. Each gives its line end to any line added after it."""
    parts = data.split(b"\n", max(lines, default=0))
    for number, text in lines.items():
        end = b"\r" if parts[number - 1].endswith(b"\r") else b""
        parts[number - 1] = (text or "").encode().replace(b"\n", end + b"\n") + end
    return b"\n".join(part for number, part in enumerate(parts, 1) if lines.get(number, "") is not None)


def _repeats(frontmatter: Frontmatter, path: str) -> dict[int, None]:
    """A one-line field that says again what the last of its name did."""
    last: dict[str, str | None] = {}
    removed: dict[int, None] = {}
    for key, value in frontmatter.root.pairs() if frontmatter.root and not frontmatter.root.style else ():
        line = frontmatter.lines.get(key.line) if value.last_line == key.line else None
        if line and last.get(key.text) == line:
            removed[key.line] = None
        last[key.text] = line
    return removed


def _description(frontmatter: Frontmatter, path: str) -> dict[int, str]:
    """`#12` and `#general` are words of the sentence. `# note` may well be a comment."""
    value = frontmatter.fields.get("description")
    if not value or value.style != "" or value.type is not Type.TEXT:
        return {}
    match = re.fullmatch(r"(description:[ \t]+)([^\s&!](?:(?!\s#).)*\s#\w.*)", frontmatter.lines.get(value.line, ""))
    return {value.line: match[1] + quote(match[2].rstrip())} if match else {}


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
