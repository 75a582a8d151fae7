"""Merges YAML frontmatter key by key. It works on lines, so that comments, quoting and order survive."""

from __future__ import annotations

import re
from datetime import UTC, datetime

from syncd.merge.additions import join_items
from syncd.merge.lines import Lines, merge_lines
from syncd.merge.matching import three_way

_KEY = re.compile(r"""( *)("[^"]*"|'[^']*'|[^\s#:\[{"'-][^:]*):(?:\s|$)""")
_ITEM = re.compile(r" *- [^:]*$")
_STAMP = "modified"
_DEEPEST = 8

Fields = dict[str, list[str]]
"""Each key's lines, in order. Comments above the first key are under the empty key."""


def split_frontmatter(lines: list[str]) -> tuple[list[str], list[str]]:
    """The block with its two `---` lines, and the rest. Text between two rules is not frontmatter."""
    if lines and lines[0].rstrip() == "---":
        for index in range(1, len(lines)):
            if lines[index].rstrip() == "---":
                if _fields(lines[1:index]):
                    return lines[: index + 1], lines[index + 1 :]
                break
    return [], lines


def merge_frontmatter(base: list[str], ours: list[str], theirs: list[str]) -> Lines:
    """Takes blocks from `split_frontmatter`. A key cannot have two values, so in a clash theirs becomes a comment."""
    if base in (ours, theirs) or ours == theirs:
        return Lines(three_way(base, ours, theirs), False)
    if not ours or not theirs:
        return Lines(ours or theirs, True)
    old, mine, other = (_fields(block[1:-1]) or {} for block in (base, ours, theirs))
    lines, conflict = _merge_fields(old, mine, other, 0)
    return Lines([theirs[0], *lines, theirs[-1]], conflict)


def _fields(lines: list[str]) -> Fields | None:
    fields: Fields = {}
    key, indent = "", None
    for line in lines:
        found = _KEY.match(line)
        if found and indent in (None, found[1]):
            key, indent = found[2].strip("\"' "), found[1]
            if key in fields:
                return None
        elif line.strip()[:1] not in ("", "#") and not _continues_value(line, indent):
            return None
        fields.setdefault(key, []).append(line)
    return fields if indent is not None else None


def _continues_value(line: str, indent: str | None) -> bool:
    return indent is not None and line.startswith((indent + " ", indent + "\t", indent + "- ", "]", "}"))


def _merge_fields(base: Fields, ours: Fields, theirs: Fields, depth: int) -> Lines:
    lines: list[str] = []
    conflict = False
    for key in _order(base, ours, theirs):
        part = _merge_field(key, base.get(key, []), ours.get(key, []), theirs.get(key, []), depth)
        lines += part.lines
        conflict |= part.conflict
    return Lines(lines, conflict)


def _order(base: Fields, ours: Fields, theirs: Fields) -> list[str]:
    we_reordered = [key for key in ours if key in base] != [key for key in base if key in ours]
    leading, other = (ours, theirs) if we_reordered else (theirs, ours)
    before: dict[str | None, list[str]] = {}
    waiting: list[str] = []
    for key in other:
        if key in leading:
            before[key], waiting = waiting, []
        else:
            waiting.append(key)
    order = [each for key in leading for each in (*before.get(key, ()), key)] + waiting
    return sorted(order, key=bool)


def _merge_field(key: str, base: list[str], ours: list[str], theirs: list[str], depth: int) -> Lines:
    if base in (ours, theirs) or ours == theirs:
        return Lines(three_way(base, ours, theirs), False)
    if not ours or not theirs:
        return Lines(ours or theirs, key != _STAMP)
    if key == _STAMP:
        return Lines(max(theirs, ours, key=_moment), False)
    if ours[0] == theirs[0] and ours[0].rstrip().endswith(":"):
        mine, other = _fields(ours[1:]), _fields(theirs[1:])
        if mine and other and depth < _DEEPEST and _indent(ours[1]) == _indent(theirs[1]):
            inner = _merge_fields(_fields(base[1:]) or {}, mine, other, depth + 1)
            return Lines([ours[0], *inner.lines], inner.conflict)
        items = ours[1:] + theirs[1:]
        if all(map(_ITEM.match, items)) and len(set(map(_indent, items))) == 1:
            removed = set(base) - (set(ours) & set(theirs))
            return Lines([line for line in join_items(theirs, ours) if line not in removed], False)
    merged = merge_lines(base, ours, theirs)
    if not merged.conflict:
        return merged
    present = set(ours)
    comments = [_indent(ours[0]) + "# " + line.strip() for line in theirs if line.strip() and line not in present]
    return Lines(ours + [line for line in comments if line not in present], True)


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def _moment(lines: list[str]) -> tuple[float, str]:
    value = lines[0].partition(":")[2].partition(" #")[0].strip("\"' \t")
    try:
        moment = datetime.fromisoformat(value)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp(), value
    except (ValueError, OverflowError):
        return float("-inf"), " ".join(number.zfill(20) for number in re.findall(r"\d+", value)) + value
