"""Finds and parses the frontmatter of a SKILL.md, reading past the mistakes whose meaning is plain."""

from __future__ import annotations

import codecs
import re
from dataclasses import dataclass, field, replace

from syncd.checks.findings import Finding, finding
from syncd.checks.secrets import redact
from syncd.checks.yaml_fields import BadYaml, TooComplex, Type, Value, read_yaml
from syncd.text import legacy_codec

MAX_BYTES = 64 * 1024
_MOST_MISTAKES = 12  # each costs one more parse

_LOOKS_LIKE: dict[str | None, str] = {
    "gb18030": "; it looks like GBK or another East Asian encoding",
    "cp1252": "; it looks like Windows-1252",
}
_OPENING = rb"(?:[ \t\r]*\n){0,100}?(---[ \t]*\r?(?:\n|\Z))"
_CLOSING = rb"\n---[ \t]*\r?(?:\n|\Z)"
_CONTROL = "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ufffe\uffff]|\r(?!\n)"
_NEAR_DELIMITER = r"(?m)^(?:[ \t\xa0\u200b]*[-–—－‐−]{2,}[ \t\xa0\u200b\u3000]*|—|\+\+\+|\.\.\.|\\---)\r?$"
_TEMPLATE = "start the file with a `---` line, `name:` and `description:` lines, and another `---` line"


@dataclass(frozen=True)
class Frontmatter:
    findings: list[Finding]
    root: Value | None = None
    """The mapping of fields, or None when it cannot be read."""
    fields: dict[str, Value] = field(default_factory=dict)
    lines: dict[int, str] = field(default_factory=dict)
    """The YAML as it was parsed, with mistakes mended, by line number and without line ends."""
    body_start: int = 0
    data: bytes = b""
    """The whole file."""


def read_frontmatter(data: bytes) -> Frontmatter:
    return replace(_read(data), data=data)


def _read(data: bytes) -> Frontmatter:
    if wrong := _encoding(data):
        return Frontmatter([wrong])
    findings = []
    if start := bom_length(data):
        findings.append(finding("bom", 1, "the file starts with a byte order mark", "save it as UTF-8 without BOM"))
    opening = re.compile(_OPENING).match(data, start, start + MAX_BYTES)
    if not opening:
        return Frontmatter([*findings, _no_opening(data[start : start + MAX_BYTES].decode("utf-8", "ignore"))])
    first = data.count(b"\n", 0, opening.start(1)) + 2
    if first > 2:
        message = "blank lines come before the opening `---`"
        findings.append(finding("text-before-frontmatter", 1, message, "make `---` the first line"))
    closing = re.compile(_CLOSING).search(data, opening.end() - 1)
    if not closing:
        rest = data[opening.end() : opening.end() + MAX_BYTES].decode("utf-8", "ignore")
        return Frontmatter([*findings, _no_closing(rest, first)])
    if closing.start() - opening.end() > MAX_BYTES:
        fix = "move long text into the body, or add the closing `---` if it is missing"
        return Frontmatter([*findings, finding("frontmatter-too-large", 1, "the frontmatter is over 64 KB", fix)])
    text = data[opening.end() : closing.start() + 1].decode()
    if control := re.search(_CONTROL, text):
        message = f"this line holds the control character U+{ord(control[0]):04X}"
        line = first + text.count("\n", 0, control.start())
        return Frontmatter([*findings, finding("control-character", line, message, "delete it")])
    lines = dict(enumerate(text.replace("\r\n", "\n").split("\n")[:-1], first))
    root, mistakes = parse_mapping(lines, first)
    fields = {key.text: value for key, value in root.pairs()} if root else {}
    return Frontmatter(findings + mistakes, root, fields, lines, closing.end())


def bom_length(data: bytes) -> int:
    """Each careless conversion adds one more mark."""
    if not data.startswith(codecs.BOM_UTF8):
        return 0
    text = data.decode("utf-8", "replace")
    return len(codecs.BOM_UTF8) * (len(text) - len(text.lstrip("\ufeff")))


def parse_mapping(lines: dict[int, str], first: int) -> tuple[Value | None, list[Finding]]:
    """Parses numbered lines, and mends them in place for as long as that helps."""
    findings: list[Finding] = []
    while len(findings) < _MOST_MISTAKES:
        try:
            root = read_yaml("\n".join(lines.values()) + "\n", first)
        except TooComplex as error:
            fix = "keep it to plain fields and short lists"
            return None, [*findings, finding("too-complex", error.line, f"the YAML {error.problem}", fix)]
        except BadYaml as error:
            from syncd.checks.mistakes import explain

            found, mended = explain(lines, error)
        else:
            if root.type is Type.NULL:
                return Value(Type.MAPPING, first, first), findings
            if not (mistake := _lookalike(root, lines) or _loose_quote(root, lines)):
                return root, findings
            found, mended = mistake
        found = replace(found, message=redact(found.message))  # it can quote a key
        if found not in findings:
            findings.append(found)
        elif mended:
            break
        if not mended:
            return None, findings
        lines.update(mended)
    message = "the YAML has more mistakes from here on"
    return None, [*findings, finding("bad-yaml", findings[-1].line, message, "mend those above and check again")]


def _lookalike(root: Value, lines: dict[int, str]) -> tuple[Finding, dict[int, str]] | None:
    """`name：x` is valid YAML too: one piece of text, or the start of a long key."""
    keys = [key for key, _ in root.pairs() if key.text.startswith(("name", "description")) and not key.text.isalpha()]
    if root.type is Type.MAPPING and not keys:
        return None
    from syncd.checks.mistakes import punctuation

    for suspect in keys or [root]:
        if mistake := punctuation(lines, suspect.line):
            return mistake
    if root.type is Type.MAPPING:
        return None
    message = f"the YAML is {root.type}, not a set of fields"
    return finding("not-a-mapping", root.line, message, "write one `key: value` line for each field"), {}


def _loose_quote(root: Value, lines: dict[int, str]) -> tuple[Finding, dict[int, str]] | None:
    for key, value in root.pairs():
        if value.style in ("'", '"') and value.last_line > value.line:
            from syncd.checks.mistakes import unindented_quote

            if mistake := unindented_quote(lines, key, value):
                return mistake
    return None


def _encoding(data: bytes) -> Finding | None:
    head = data[:1024]
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE, b"-\0-\0", b"\0-\0-")):
        name = "UTF-32" if head.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)) else "UTF-16"
        return finding("encoding", 1, f"the file is saved as {name}", "save it as UTF-8")
    if 0 in head and not head.startswith(b"---"):
        return finding("binary", 1, "the file holds binary data, not text", "replace it with the skill's Markdown")
    try:
        if not data.isascii():
            data.decode()
    except UnicodeDecodeError as error:
        guess = _LOOKS_LIKE.get(legacy_codec(data[:MAX_BYTES]), "")
        line = data.count(b"\n", 0, error.start) + 1
        return finding("encoding", line, f"the file is not UTF-8{guess}", "save it as UTF-8")
    return None


def _no_opening(text: str) -> Finding:
    if not text.strip():
        return finding("no-frontmatter", 1, "the file is empty", _TEMPLATE)
    if re.match(r"---[ \t]*\r", text):
        return finding("line-endings", 1, "the lines end in a bare carriage return", "save the file with LF or CRLF")
    first_line = text.lstrip().partition("\n")[0]
    if re.match(r"[-–—]{1,3}\s*[\w-]+[:：]", first_line):
        if re.search(r"\s(?:---|description[:：])", first_line):
            message = "the frontmatter is all on one line, as happens when it is pasted from a web page"
        else:
            message = "the first field is on the same line as `---`"
        return finding("one-line-frontmatter", 1, message, "put each `---` and each field on a line of its own")
    if invisible := re.match(r"([\u200b-\u200f\u2060\ufeff])+---", first_line):
        message = f"the invisible character U+{ord(invisible[1]):04X} comes before the opening `---`"
        return finding("text-before-frontmatter", 1, message, "delete the first line and type `---` again")
    if re.match(_NEAR_DELIMITER, first_line) or re.match(r"\s*---\s*\n", text):
        message = "the frontmatter does not open with exactly `---`"
        return finding("bad-delimiter", 1, message, "type three ASCII hyphens, alone on the first line")
    if later := re.search(r"---[ \t]*\r?\n(?:[ \t\r]*\n){0,3}(?:[\w-]+:.*\n){0,8}?(?:name|description):", text[:4096]):
        line = text.count("\n", 0, later.start()) + 1
        what = "a code fence" if first_line.startswith("```") else "text" if line > 1 else "a stray character"
        message = f"{what} comes before the frontmatter on line {line}"
        return finding("text-before-frontmatter", 1, message, "make `---` the very start of the file")
    if re.match(r"(?:name|description)[:：]", first_line):
        return finding("no-frontmatter", 1, "the fields have no `---` line above them", _TEMPLATE)
    return finding("no-frontmatter", 1, "the file has no frontmatter", _TEMPLATE)


def _no_closing(text: str, first: int) -> Finding:
    if near := re.search(_NEAR_DELIMITER, text) or re.search(r"(?m)^---.|---\r?$", text):
        line = first + text.count("\n", 0, near.start())
        message = "the frontmatter does not close with exactly `---`"
        return finding("bad-delimiter", line, message, "type three ASCII hyphens, alone on their line")
    message = "the frontmatter is never closed"
    return finding("unclosed-frontmatter", first - 1, message, "add a `---` line after the last field")
