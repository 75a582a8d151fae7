"""Lines of memory as a tree of sections and whole entries."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto

from syncd.merge.markdown import BULLET, TABLE_RULE, Outline, heading_level, introduces_list, is_indented, is_spacing


class Form(Enum):
    HEADING = auto()
    BULLET = auto()
    ROW = auto()
    PROSE = auto()
    CONTINUATION = auto()
    """Indented lines that belong to whatever comes before the text being read."""


@dataclass
class Block:
    """A heading or an entry, with the blank lines and rules before it."""

    form: Form
    spacing: list[str]
    lines: list[str]

    @property
    def key(self) -> tuple[str, ...]:
        return tuple(filter(None, map(str.rstrip, self.lines)))


@dataclass
class Section:
    heading: Block | None = None
    level: int = 0
    entries: list[Block] = field(default_factory=list)
    children: list[Section] = field(default_factory=list)

    @property
    def title(self) -> str:
        return self.heading.lines[0].rstrip() if self.heading else ""

    def blocks(self) -> Iterator[Block]:
        if self.heading:
            yield self.heading
        yield from self.entries
        for child in self.children:
            yield from child.blocks()

    def lines(self) -> list[str]:
        return [line for block in self.blocks() for line in (*block.spacing, *block.lines)]

    @property
    def key(self) -> tuple[str, ...]:
        return tuple(line for block in self.blocks() for line in block.key)


def form_of(line: str) -> Form:
    if is_indented(line):
        return Form.CONTINUATION
    if BULLET.match(line):
        return Form.BULLET
    if heading_level(line):
        return Form.HEADING
    return Form.ROW if line.startswith("|") else Form.PROSE


def parse(lines: list[str]) -> tuple[Section, list[str]]:
    """The tree, and the spacing after its last block."""
    blocks, tail = read_blocks(lines)
    path = [Section()]
    for block in blocks:
        if block.form is not Form.HEADING:
            path[-1].entries.append(block)
            continue
        section = Section(block, heading_level(block.lines[0]))
        while path[-1].level >= section.level:
            path.pop()
        path[-1].children.append(section)
        path.append(section)
    return path[0], tail


def read_blocks(lines: list[str]) -> tuple[list[Block], list[str]]:
    fences = Outline(lines).fences
    blocks: list[Block] = []
    spacing: list[str] = []
    index = 0
    while index < len(lines):
        line = lines[index]
        end = fences.get(index, index) + 1
        if is_spacing(line):
            spacing.append(line)
        else:
            form = form_of(line)
            if blocks and _continues(blocks[-1], form, line, spaced=bool(spacing), fence=index in fences):
                blocks[-1].lines += spacing + lines[index:end]
            else:
                blocks.append(Block(form, spacing, lines[index:end]))
            spacing = []
        index = end
    return blocks, spacing


def _continues(block: Block, form: Form, line: str, *, spaced: bool, fence: bool) -> bool:
    if block.form is Form.HEADING or form is Form.HEADING:
        return False
    if form is Form.CONTINUATION:
        if block.form is not Form.CONTINUATION or not BULLET.match(line.lstrip()):
            return True
        return _indent(line) > _indent(block.lines[0])
    if form is Form.PROSE:
        if fence:
            return not block.lines[0].startswith(("```", "~~~"))
        return not (spaced or block.form in (Form.ROW, Form.CONTINUATION))
    if form is Form.ROW:
        return not spaced and TABLE_RULE.match(line) is not None
    # A list that a line introduces is part of that line's entry.
    return not spaced and block.form is Form.PROSE and introduces_list(block.lines[0])


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
