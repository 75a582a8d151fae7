"""Unites instruction files that have no version in common, with each rule once."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

from syncd.merge.encoding import Encoding, decode, readable
from syncd.merge.frontmatter import split_frontmatter
from syncd.merge.layout import read_documents, write_merged
from syncd.merge.likeness import is_telling, words
from syncd.merge.markdown import BULLET, Outline, introduces_list
from syncd.merge.sections import Block, Form, Section, parse, read_blocks

Topic = tuple[str, ...]
"""The headings and the label above a rule, as far as they narrow it."""

_GENERAL_WORDS = (
    "rule rules instruction instructions guideline guidelines convention conventions preference preferences style "
    "general global personal common shared my user code coding note notes memory memories added and for the md "
    "agent agents"
)
_GENERAL = frozenset(_GENERAL_WORDS.split())
"""A heading made of these alone says nothing about when its rules hold."""
_AGENTS = frozenset(("claude", "codex", "gemini", "opencode", "copilot"))
"""In a heading these tell where a file came from, and in a label whom a rule is for."""
_DASH = re.compile(r"\s*[-*+] ")
_ENCLOSED = re.compile(
    r"^<!--[^\n]*\b(?:start|begin)\b[^\n]*-->$.*?^<!--[^\n]*\bend\b[^\n]*-->"
    r"|<!--(?:(?!<!--).)*?-->"
    r"|^<([\w-]+)(?: [^>\n]*)?> *$.*?^</\1>",
    re.DOTALL | re.MULTILINE | re.IGNORECASE,
)
"""What a tool rewrites between its marks, a comment, and a pair of tags."""
_POINTS_AHEAD = re.compile(r"\b(?:following|below)\b|以下|下列|如下", re.IGNORECASE)
_ONE_RULE = re.compile(r"@\S+\s*|[^\s`~].*[.!?。！？]\s*")


class _Rule(NamedTuple):
    label: Block | None
    block: Block


def unite(current: bytes, other: bytes, drops: Callable[[str], object]) -> bytes | None:
    """Adds what only `other` says, under the same heading where there is one. None if either is not text.

    A rule is the same one under the same topic, or if either has none. `drops` says which lines are not wanted.
    """
    first, second = _in_utf8(current), _in_utf8(other)
    if first is None or second is None or (documents := read_documents(b"", first, second)) is None:
        return None
    empty, ours, theirs = documents
    own, lines = (_without(each.lines, drops) for each in (ours, theirs))
    if not any(map(str.strip, own)):
        return second if lines == theirs.lines else write_merged(lines, empty, theirs, theirs, bare_end=False)
    (front, body), (other_front, lines) = split_frontmatter(own), split_frontmatter(lines)
    if front and other_front not in ([], front):  # a file has room for one
        lines += ["", "```yaml", *other_front, "```"]
    top, tail = parse(_folded(body))
    _Union(top).add(parse(_folded(lines))[0])
    lines = (front or other_front) + [line for each in top.lines() for line in each.split("\n")] + tail
    style = replace(ours, final_newline=ours.final_newline or theirs.final_newline)
    return current if lines == ours.lines else write_merged(lines, empty, style, style, bare_end=False)


def rules_in(data: bytes) -> set[str]:
    """Each line, as two are compared."""
    return {_key(Block(Form.PROSE, [], [line])) for line in (readable(data) or "").splitlines()} - {""}


def _unfenced(lines: list[str]) -> list[str]:
    fenced = {n for start, end in Outline(lines).fences.items() for n in range(start, end + 1)}
    return ["" if n in fenced else line for n, line in enumerate(lines)]


def _without(lines: list[str], drops: Callable[[str], object]) -> list[str]:
    return [line for line, live in zip(lines, _unfenced(lines), strict=True) if not drops(live)]


def _folded(lines: list[str]) -> list[str]:
    """Makes one line of all that is enclosed, so that no rule is put into it or taken out of it."""
    text, folded = "\n".join(_unfenced(lines)), list(lines)
    for found in reversed(list(_ENCLOSED.finditer(text))):
        first, last = (text.count("\n", 0, place) for place in found.span())
        folded[first : last + 1] = ["\n".join(folded[first : last + 1])]
    return folded


def _in_utf8(data: bytes) -> bytes | None:
    """It is all that most agents read."""
    if not (found := decode(data)) or not found.understood:
        return None
    return data if found.encoding.codec == "utf-8" else Encoding().encode(found.text)


class _Union:
    def __init__(self, top: Section) -> None:
        self._top, self._places, self._said = top, dict[Topic, Section](), dict[str, set[Topic]]()
        for headings, topic, section in _sections(top):
            self._places.setdefault(headings, section)
            for label, block in _rules(section.entries):
                for each in (block, *read_blocks(block.lines)[0]):
                    self._said.setdefault(_key(each), set()).add(_narrowed(topic, label))
        if (title := _title_of(top)) and not top.entries:
            self._places[()] = title

    def add(self, other: Section) -> None:
        targets: dict[int, Section] = {}
        for headings, topic, section in _sections(other):
            place = self._places.get(headings)
            targets[id(section)] = place or Section(section.heading and _spaced(section.heading), section.level)
            self._add_rules(targets[id(section)], topic, _rules(section.entries))
        known = set(map(id, self._places.values()))

        def attach(section: Section) -> bool:
            """Says whether it is a new section that has something to say. A heading may itself be a rule."""
            target = targets[id(section)]
            for child in filter(attach, section.children):
                self._adopt(self._top if child.level <= target.level else target, targets[id(child)])
            is_long = is_telling(section.title) and _narrowed((), section.heading)
            is_a_rule = is_long or not (section.entries or section.children)
            return id(target) not in known and bool(target.entries or target.children or is_a_rule)

        attach(other)

    def _adopt(self, parent: Section, new: Section) -> None:
        """It comes last, but not where a higher heading would narrow it."""
        siblings, title = parent.children, _title_of(self._top)

        def narrows(section: Section) -> bool:
            is_narrow = section is not title and _narrowed((), section.heading)
            return section.level < new.level and bool(is_narrow or any(map(narrows, section.children[-1:])))

        place = len(siblings)
        while place and narrows(siblings[place - 1]):
            place -= 1
        if place < len(siblings) and (heading := siblings[place].heading) and new.heading:
            new.heading, siblings[place].heading = replace(new.heading, spacing=heading.spacing), _spaced(heading)
        siblings.insert(place, new)

    def _add_rules(self, target: Section, topic: Topic, rules: list[_Rule]) -> None:
        """One with no label goes before the target's first, or it would come under that."""
        new = [rule for rule in rules if not self._has(rule, topic)]
        entries = target.entries
        end = next((n for n, each in enumerate(entries) if _is_label(each) and _narrowed((), each)), len(entries))
        plain = [block for label, block in new if not _narrowed((), label)]
        if plain:
            is_in_list = end and all(map(_DASH.match, (plain[0].lines[0], entries[end - 1].lines[-1])))
            spacing = [] if is_in_list else [""] if end else rules[0].block.spacing
            plain[0] = replace(plain[0], spacing=spacing)
            entries[end:] = [*plain, *map(_spaced, entries[end : end + 1]), *entries[end + 1 :]]
        last = None
        for label, block in new:
            if label and _narrowed((), label):
                entries += [block] if label is last else [_spaced(label), block]
                last = label

    def _has(self, rule: _Rule, topic: Topic) -> bool:
        """A label such as `Never:` is a part of its rules."""
        topics = self._said.get(_key(rule.block), set())
        if (narrow := _narrowed(topic, rule.label)) != topic:
            return narrow in topics or narrow[-1:] in topics
        return topic in topics or () in topics or (bool(topics) and not topic)


def _spaced(block: Block) -> Block:
    return replace(block, spacing=block.spacing or [""])


def _title_of(top: Section) -> Section | None:
    """The file's one heading of the first level, if all else is under it."""
    return top.children[0] if len(top.children) == 1 and top.children[0].level == 1 else None


def _narrowed(topic: Topic, block: Block | None) -> Topic:
    if not block:
        return topic
    lead = " ".join(takewhile(lambda line: not BULLET.match(line), block.lines))
    general = _GENERAL | _AGENTS if block.form is Form.HEADING else _GENERAL
    return topic if words(lead) and general.issuperset(words(lead)) else (*topic, _wording(lead))


def _wording(line: str) -> str:
    """Of a heading or a label, without its markup."""
    return " ".join(line.lstrip("#").casefold().split()).strip("*_:： ")


def _sections(top: Section) -> Iterator[tuple[Topic, Topic, Section]]:
    """Each with its headings, and with its topic. Below the title, that counts for neither."""
    title = _title_of(top)

    def walk(section: Section, above: Topic, topic: Topic) -> Iterator[tuple[Topic, Topic, Section]]:
        own = (*above, _wording(section.title)) if section.heading else ()
        topic = topic if section is title else _narrowed(topic, section.heading)
        yield own, topic, section
        for child in section.children:
            yield from walk(child, () if section is title else own, topic)

    return walk(top, (), ())


def _is_label(block: Block) -> bool:
    return block.form is Form.PROSE and (_leads(block.lines[0]) or _leads(block.lines[-1]))


def _leads(line: str) -> bool:
    return "\n" not in line and (introduces_list(line) or _POINTS_AHEAD.search(line) is not None)


def _rules(entries: list[Block]) -> list[_Rule]:
    """A table is one, and so are numbered steps. Each line of a paragraph that has a sentence a line is one too."""
    blocks = [part for entry in entries for part in _parts(entry)]
    found: list[_Rule] = []
    label = None
    for block, following in zip(blocks, [*blocks[1:], None], strict=False):
        before = found[-1].block if found and found[-1].label is label else None
        if _is_label(block) and _leads(block.lines[-1]) and following and following.form is not Form.PROSE:
            label = block
        elif before and _goes_on(before, block):
            found[-1] = _Rule(label, replace(before, lines=before.lines + block.spacing + block.lines))
        else:
            label = None if block.form is Form.PROSE else label
            found.append(_Rule(label, block))
    return found


def _parts(entry: Block) -> list[Block]:
    first, *rest = entry.lines
    if rest and _is_label(entry) and BULLET.match(rest[0]):
        return [replace(entry, lines=[first]), *read_blocks(rest)[0]]
    if entry.form is Form.PROSE and all(map(_ONE_RULE.fullmatch, entry.lines)):
        return [replace(entry, lines=[first]), *(Block(Form.PROSE, [], [line]) for line in rest)]
    return [entry]


def _goes_on(before: Block, block: Block) -> bool:
    is_step = all(each.form is Form.BULLET and each.lines[0][0].isdigit() for each in (before, block))
    return is_step or (before.form is block.form is Form.ROW and not block.spacing)


def _key(block: Block) -> str:
    """Without its bullet or number, and the full stop at its end."""
    text = "\n".join(block.key).replace("\xa0", " ")
    bullet = BULLET.match(text)
    return text[bullet.end() if bullet else 0 :].strip().removesuffix(".")
