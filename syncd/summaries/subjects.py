"""Finds the entries in a run of SUMMARIES.md lines, and the words in each that say what the task was."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from syncd.merge.likeness import words
from syncd.merge.markdown import TABLE_RULE, Outline, label
from syncd.merge.sections import Block, Form, Section, parse
from syncd.summaries.plain import without_date, without_markup

_NAMES = (
    r"task|title|summary|description|goal|what|任务(?:名称?|描述|内容|目标)?|标题|摘要|总结|概述|描述|内容|目标|事项"
)
_NAMING = re.compile(rf"(?:{_NAMES})", re.IGNORECASE)
_NAMED = re.compile(rf"(?:task summary|任务摘要|任务总结|{_NAMES})\s*(?:[:：]|\s[—–-])\s*", re.IGNORECASE)
_SIDE_FIELD = re.compile(
    r"(?:date|time|when|status|result|agent|id|duration|日期|时间|状态|结果|耗时|编号)\s*[:：]", re.IGNORECASE
)
_SAYS_NOTHING = re.compile(
    rf"[\W\d_]*(?:(?:task |session )?(?:summary|summaries|log|history)|tasks|entry|session|details|results?|notes?"
    rf"|任务(?:摘要|总结|记录|日志)\w{{0,2}}|{_NAMES}|ok|done|pass(?:ed)?|fail(?:ed)?|success|completed?"
    r"|已?完成|成功|失败|通过|结果)?[\W\d_]{0,40}",
    re.IGNORECASE,
)


class Found(NamedTuple):
    subject: str
    """Empty when the entry has no words that could serve."""
    rest: list[str]
    source: list[str]


def entries_in(lines: list[str], header: str = "") -> list[Found]:
    """`header` is the first row of a table that the lines continue."""
    return list(_section(parse(lines)[0], header))


def _section(section: Section, header: str) -> Iterator[Found]:
    if section.heading is None:
        yield from _loose(section.entries, header)
    elif subject := _telling(section.title):
        if not (section.level == 1 and any(_dated(child) for child in section.children)):
            lines = _lines(list(section.blocks()))
            yield Found(subject, lines[1:], lines)
            return
    elif _dated(section) or section.level > 1:
        if section.children and not any(_telling(child.title) or _dated(child) for child in section.children):
            yield _whole(_lines(list(section.blocks())))
            return
        if any(block.form is Form.ROW for block in section.entries):
            yield from _loose(section.entries, header)
        elif section.entries:
            yield _whole(_lines(section.entries))
    else:
        yield from _loose(section.entries, header)
    for child in section.children:
        yield from _section(child, header)


def _dated(section: Section) -> bool:
    title = without_markup(section.title)
    return without_date(title) != title


def _lines(blocks: list[Block]) -> list[str]:
    return Section(entries=blocks).lines()[len(blocks[0].spacing) :]


def _loose(blocks: list[Block], header: str) -> Iterator[Found]:
    """Entries under no heading of their own. `Task: a`, `Result: b` on successive bullets are one."""
    group: list[Block] = []
    labels: set[str | None] = set()
    for block in blocks:
        name = label(block.lines[0])
        is_field = name is not None and name not in labels and not block.spacing
        is_form = any(each and (_NAMING.fullmatch(each) or _SIDE_FIELD.match(each + ":")) for each in labels)
        if group and (block.form is Form.ROW or not ((is_field and is_form) or not _whole(_lines(group[-3:])).subject)):
            yield _whole(_lines(group))
            group, labels = [], set()
        if block.form is Form.ROW:
            if any(map(TABLE_RULE.match, block.lines)):
                header = block.lines[0]
            else:
                yield _row(block.lines[0], header)
        elif block.form is not Form.CONTINUATION:
            parts = block.lines if block.form is Form.PROSE and all(map(_opens_with_date, block.lines)) else []
            if len(parts) > 1:
                yield from (_whole([line]) for line in parts)
            else:
                group.append(block)
                labels.add(name)
    if group:
        yield _whole(_lines(group))


def _opens_with_date(line: str) -> bool:
    return not line.startswith(without_date(line))


def _whole(lines: list[str]) -> Found:
    outline = Outline(lines)
    ranked = []
    for index, line in enumerate(lines[:50]):
        if not (outline.in_fence(index) or index in outline.fences) and (subject := _telling(line)):
            named = _NAMED.match(without_date(without_markup(line))) is not None
            ranked.append((not named, _SIDE_FIELD.match(subject) is not None, index, subject))
    if not ranked:
        return Found("", lines, lines)
    _, _, index, subject = min(ranked)
    return Found(subject, lines[:index] + lines[index + 1 :], lines)


def _row(row: str, header: str) -> Found:
    cells, names = _cells(row), _cells(header)
    telling = {index: subject for index, cell in enumerate(cells) if (subject := _telling(cell))}
    if not telling:
        return Found("", [], [row])
    named = [i for i in telling if i < len(names) and _NAMING.fullmatch(without_markup(names[i]))]
    phrases = [i for i in named or telling if len(words(telling[i])) > 1 and not re.fullmatch(r"[\w-]*\d", telling[i])]
    best = (phrases or sorted(named or telling, key=lambda i: -len(telling[i])))[0]
    rest = " | ".join(cell for index, cell in enumerate(cells) if cell and index != best)
    return Found(telling[best], [rest], [row])


def _cells(row: str) -> list[str]:
    return [cell.strip().replace("\\|", "|") for cell in re.split(r"(?<!\\)\|", row.strip().strip("|"))]


def _telling(line: str) -> str:
    """A line without its markup, date and label, or "" when nothing of substance is left."""
    text = without_date(without_markup(line))
    if named := _NAMED.match(text):
        text = without_date(text[named.end() :])
    side = _SIDE_FIELD.match(text)
    value = without_date(text[side.end() :].strip()) if side else text
    return "" if not words(value) or _SAYS_NOTHING.fullmatch(value[:80]) else text
