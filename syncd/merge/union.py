"""Unites instruction files that have no version in common, with each rule once."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from syncd.merge.encoding import Encoding, decode
from syncd.merge.layout import read_documents, write_merged
from syncd.merge.likeness import is_telling
from syncd.merge.markdown import BULLET
from syncd.merge.sections import Block, Form, Section, parse

Topic = tuple[str, ...]
"""The headings above an entry, less the file's title."""
_RULE_LINE = re.compile(r"@\S+\s*|[^\s`~].*[.!?。！？]\s*")


def unite(current: bytes, other: bytes, drops: Callable[[str], bool]) -> bytes | None:
    """Adds what only `other` says, under the same heading where there is one. None if either is not text.

    A short entry, such as `- pytest`, means something only with its heading, so it may stand under several. `drops`
    says which of the other's lines are not wanted.
    """
    if (documents := read_documents(b"", *map(_narrow, (current, other)))) is None:
        return None
    empty, ours, theirs = documents
    lines = [line for line in theirs.lines if not drops(line)]
    if not any(map(str.strip, ours.lines)):
        return _narrow(other) if lines == theirs.lines else write_merged(lines, empty, theirs, theirs, bare_end=False)
    (top, tail), added = parse(ours.lines), parse(lines)[0]
    _add(top, added)
    lines = top.lines() + tail
    style = replace(ours, final_newline=ours.final_newline or theirs.final_newline)
    return current if lines == ours.lines else write_merged(lines, empty, style, style, bare_end=False)


def _narrow(data: bytes) -> bytes:
    """Few agents read UTF-16."""
    found = decode(data)
    return Encoding().encode(found.text) if found and found.encoding.is_wide else data


def _add(top: Section, added: Section) -> None:
    own = list(_sections(top))
    said = {(topic, _key(entry)) for topic, section in own for entry in _entries(section)}
    anywhere = {key for _, key in said if is_telling(key)}
    places = {(topic, _title(section)): section for topic, section in reversed(own)}
    if top.children and top.children[0].level == 1 and not top.entries:
        places[(), ""] = top.children[0]

    def rest_of(section: Section, topic: Topic) -> Section | None:
        """Moves what it can into sections that are there, and returns what is left."""
        place = places.get((topic, _title(section)))
        target = place or Section(section.heading and _spaced(section.heading), section.level)
        new = [each for each in _entries(section) if (topic, _key(each)) not in said and _key(each) not in anywhere]
        if new and new[0].form is Form.BULLET and target.entries and target.entries[-1].form is Form.BULLET:
            new[0] = Block(Form.BULLET, [], new[0].lines)
        elif new:
            new[0] = _spaced(new[0])
        target.entries += new
        for child in section.children:
            if rest := rest_of(child, _topic(topic, child)):
                (top if child.level <= target.level else target).children.append(rest)
        is_bare = not (section.entries or section.children)  # the heading itself may be the rule
        return target if not place and (target.entries or target.children or is_bare) else None

    rest_of(added, ())


def _spaced(block: Block) -> Block:
    return Block(block.form, block.spacing or [""], block.lines)


def _title(section: Section) -> str:
    return " ".join(section.title.lstrip("#").casefold().split())


def _topic(above: Topic, section: Section) -> Topic:
    return above if section.level == 1 else (*above, _title(section))


def _sections(section: Section, topic: Topic = ()) -> Iterator[tuple[Topic, Section]]:
    yield topic, section
    for child in section.children:
        yield from _sections(child, _topic(topic, child))


def _entries(section: Section) -> list[Block]:
    """A table is one entry, since a row needs its header. So is each line of a paragraph that has a sentence a line."""
    found: list[Block] = []
    for entry in section.entries:
        if entry.form is Form.ROW and not entry.spacing and found and found[-1].form is Form.ROW:
            found[-1] = Block(Form.ROW, found[-1].spacing, found[-1].lines + entry.lines)
        elif entry.form is Form.PROSE and all(map(_RULE_LINE.fullmatch, entry.lines)):
            found += [Block(entry.form, [] if n else entry.spacing, [line]) for n, line in enumerate(entry.lines)]
        else:
            found.append(entry)
    return found


def _key(entry: Block) -> str:
    """Without its bullet or number, and the full stop at its end."""
    text = "\n".join(entry.key)
    bullet = BULLET.match(text)
    return text[bullet.end() if bullet else 0 :].strip().removesuffix(".")
