"""Names the mistake behind a YAML error and, where only one thing can have been meant, mends it.

Mending never adds or removes a line, so later findings keep their line numbers.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from syncd.checks.field_names import KNOWN_FIELDS, TEXT_FIELDS
from syncd.checks.findings import Finding, finding
from syncd.checks.yaml_fields import BadYaml, Value

_BULLET = r"([ \t]*)[•·●○◦▪■‣∙・–—][ \t\xa0\u3000]*(?=\S)"
_FIELD = r"( *(?:- +)?)([\w.-]{1,100})( *:[ \t]+)(\S.*)"
_ODD_SPACE = "\xa0\u2002\u2003\u2009\u202f\u3000"
_SHORT_FIELDS = KNOWN_FIELDS - TEXT_FIELDS - {"metadata", "hooks", "prerequisites"} | {"name"}
"""They hold neither prose nor fields, so a field that is indented under one is no part of it."""


class Mistake(NamedTuple):
    finding: Finding
    mended: dict[int, str]
    """New text by line number. Empty when a person has to decide."""


def explain(lines: dict[int, str], error: BadYaml) -> Mistake:
    """`lines` are by number, without their line ends."""
    for number, line in lines.items():
        if line.startswith(("<<<<<<< ", ">>>>>>> ")):
            message = "a merge left its conflict markers here"
            return Mistake(finding("merge-conflict", number, message, "keep one side and delete the markers"), {})
        if line.startswith("```") and number <= error.line:
            message = "this line is a Markdown code fence, not YAML"
            return Mistake(finding("bad-yaml", number, message, "delete it, or close the frontmatter above it"), {})
    # A first line that is no field swallows the next one, and the parser stumbles only there.
    first = next((number for number, line in lines.items() if line.strip() and line[0] != "#"), error.line)
    unfinished = "expected ':'" in error.problem or "end of stream" in error.problem
    number = error.start_line if unfinished else error.line
    number = min(number, max(lines, default=number))
    mistake = (
        punctuation(lines, first)
        or punctuation(lines, number)
        or _bullets(lines, number)
        or _unindented(lines, number)
        or _unquoted(lines, number)
    )
    fix = "give each field its own `key: value` line, indent with spaces and put unusual text in quotes"
    return mistake or Mistake(finding("bad-yaml", number, f"this is not valid YAML: {error.problem}", fix), {})


def punctuation(lines: dict[int, str], number: int) -> Mistake | None:
    """Characters that look like YAML's colon and space, but are not."""
    line = lines.get(number, "")
    if match := re.match(r" *\t[ \t]*", line):
        found = finding("tab-indent", number, "this line is indented with a tab, which YAML forbids", "use spaces")
        return Mistake(found, {n: _respace(text, " \t") for n, text in lines.items() if n >= number})
    if match := re.match(rf"( *[\w-]+:| *-| *)[{_ODD_SPACE}]", line):
        message = f"this line has the special space U+{ord(match[0][-1]):04X}, as text from a web page often does"
        rest = line[len(match[1]) :]
        mended = f"{match[1]} {rest.lstrip(_ODD_SPACE)}" if match[1].strip() else _respace(line, " " + _ODD_SPACE)
        return Mistake(finding("unicode-space", number, message, "type an ordinary space"), {number: mended})
    match = re.match(r"([A-Za-z][A-Za-z0-9_-]*) *(：\s*|:(?=[^\s/]))", line)
    if not match or (match[1] not in KNOWN_FIELDS and not match[1].islower()):
        return None
    if match[2] == ":":
        found = finding("missing-space", number, f"`{match[1]}:` has no space after it", "add a space after the colon")
    else:
        message = f"`{match[1]}` is followed by a full-width colon `：`"
        found = finding("full-width-colon", number, message, "type `: `, an ASCII colon and a space")
    return Mistake(found, {number: f"{match[1]}: {line[match.end() :]}"})


def quote(text: str) -> str:
    return "'" + text.replace("'", "''") + "'" if '"' in text or "\\" in text else f'"{text}"'


def _respace(line: str, blanks: str) -> str:
    text = line.lstrip(blanks)
    indent = line[: len(line) - len(text)].replace("\t", "  ").replace("\u3000", "  ")
    return " " * len(indent) + text


def _bullets(lines: dict[int, str], number: int) -> Mistake | None:
    line = lines.get(number, "")
    pattern = re.compile(_BULLET + r"|()\* +")
    if not pattern.match(line):
        return None
    message = f"this list uses `{line.strip()[0]}`, as text pasted from a web page does, where YAML needs `-`"
    found = finding("bullet-list", number, message, "start each item with `- `")
    mended = {}
    while number in lines and ((match := pattern.match(lines[number])) or not lines[number].strip()):
        if match:
            mended[number] = f"{match[1] or ''}- {lines[number][match.end() :]}"
        number += 1
    return Mistake(found, mended)


def _field_above(lines: dict[int, str], number: int) -> tuple[int, re.Match[str]] | None:
    """The top-level `key: value` line to which a line belongs."""
    for above in range(number, min(lines, default=number) - 1, -1):
        if (match := re.fullmatch(_FIELD, lines.get(above, ""))) and not match[1]:
            return above, match
        if re.fullmatch(r"[\w.-]+:\s*", lines.get(above, "")):
            break
    return None


def _unindented(lines: dict[int, str], number: int) -> Mistake | None:
    def is_prose(line: str) -> bool:
        return bool(line) and line[0] not in " #" and not re.match(r"[A-Za-z0-9_.-]+ *[:：]", line)

    above = _field_above(lines, number)
    if not is_prose(lines.get(number, "")) or not above or above[0] == number or above[1][4][0] in "\"'[{":
        return None
    key = above[1][2]
    if any(lines[between].startswith("#") for between in range(above[0], number)):
        message = "the body seems to start before the frontmatter is closed"
        return Mistake(finding("unclosed-frontmatter", number, message, "add a `---` line after the last field"), {})
    message = f"`{key}` goes on at the start of this line, where YAML expects a new field"
    found = finding("unindented-line", number, message, "indent the line by two spaces")
    mended = {}
    # After a blank line, or after a short field, the text could as well be the start of the body.
    if key in TEXT_FIELDS - {"name"} and lines[number - 1].strip():
        while is_prose(lines.get(number, "")) and not re.match(r"[\w.-]+\s*=", lines[number]):
            mended[number] = "  " + lines[number]
            number += 1
    return Mistake(found, mended)


def _holds_another_field(lines: dict[int, str], key: str, text: str) -> bool:
    inside = KNOWN_FIELDS.intersection(re.findall(r"\s([\w-]++): ", text))
    absent = {"name", "description"} - {line.partition(":")[0] for line in lines.values()}
    return bool(inside if key == "name" else inside & absent)


def unindented_quote(lines: dict[int, str], key: Value, value: Value) -> Mistake | None:
    """PyYAML lets a quoted value go on at column 0. YAML 1.2, which most agents' parsers follow, does not."""
    loose = [number for number in range(value.line + 1, value.last_line + 1) if lines[number][:1] not in " "]
    if not loose or not lines[key.line].startswith(key.text):
        return None
    message = "a quoted value goes on at the start of this line, where YAML expects a new field"
    found = finding("unindented-line", loose[0], message, "indent the line by two spaces")
    return Mistake(found, {number: "  " + lines[number] for number in loose})


def _follows_top_list(lines: dict[int, str], number: int) -> bool:
    """Whether the lines above it are a top-level key and a list of plain items."""
    for above in range(number - 1, min(lines) - 1, -1):
        if lines[above].strip() and not re.fullmatch(r" *- [^:]*", lines[above]):
            return bool(re.fullmatch(r"[\w.-]+:\s*", lines[above])) and lines[above + 1].lstrip().startswith("- ")
    return False


def _indented(lines: dict[int, str], number: int, field: re.Match[str], message: str, is_field: bool) -> Mistake:
    is_new = field[1].isspace() and not any(line.startswith(f"{field[2]}:") for line in lines.values())
    mended = {number: lines[number].lstrip()} if is_field and is_new else {}
    return Mistake(finding("bad-yaml", number, message, "remove the spaces before it"), mended)


def _unquoted(lines: dict[int, str], number: int) -> Mistake | None:
    own = re.fullmatch(_FIELD, lines.get(number, ""))
    above = _field_above(lines, number)
    if above and above[0] != number and own and own[2] in KNOWN_FIELDS:
        message = f"`{own[2]}` is indented, so it is read as part of `{above[1][2]}`"
        return _indented(lines, number, own, message, above[1][2] in _SHORT_FIELDS)
    if own and own[1].isspace() and own[2] in KNOWN_FIELDS and _follows_top_list(lines, number):
        return _indented(lines, number, own, f"`{own[2]}` is indented, so it is read as part of the list above", True)
    field = above or ((number, own) if own else None)
    if not field:
        return None
    start, (indent, key, colon, value) = field[0], field[1].groups()
    end = start
    while lines.get(end + 1, "").startswith(" " * (len(indent) + 1)) and lines[end + 1].strip()[:1] not in ("", "#"):
        end += 1
    text = "\n".join([value, *(lines[more] for more in range(start + 1, end + 1))]).rstrip()
    if number > end or re.match(r"[|>][-+\d]*\s*(?:\n|#|\Z)", text):
        return None
    if _holds_another_field(lines, key, text):
        message = f"another field is on the same line as `{key}`, as happens when text is pasted from a web page"
        return Mistake(finding("one-line-frontmatter", start, message, "put each field on a line of its own"), {})
    mended = dict(enumerate((indent + key + colon + quote(text)).split("\n"), start))
    if value[0] in "\"'":
        message = f"the quotes around `{key}` do not close at its end, or hold a quote or backslash that is not escaped"
        fix = "put the whole value in single quotes, and write each `'` inside it as `''`"
        return Mistake(finding("bad-quotes", start, message, fix), {})
    if value[0] in "[{*&!@`%|>," or value[:2] in ("- ", "? "):
        message = f"the value of `{key}` starts with `{value[0]}`, which has a meaning in YAML"
        if key in TEXT_FIELDS or (start == end and re.fullmatch(r"(?:\*\W|[@`%])[^#]*", text)):  # no YAML starts so
            return Mistake(finding("unquoted-value", start, message, "put the value in quotes"), mended)
        return None if value[0] in "[{" else Mistake(finding("unquoted-value", start, message, "put it in quotes"), {})
    if re.search(r":(?:\s|\Z)", text):
        message = f"the value of `{key}` holds `: ` and is not in quotes"
        sure = key in TEXT_FIELDS or start == end
        return Mistake(finding("unquoted-colon", start, message, "put the value in quotes"), mended if sure else {})
    return None
