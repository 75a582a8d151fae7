"""Merges three versions of one file by the rules that suit it."""

from __future__ import annotations

from collections.abc import Sequence, Set
from dataclasses import dataclass

from syncd.merge.doubles import keeps_two_versions
from syncd.merge.frontmatter import merge_frontmatter, split_frontmatter
from syncd.merge.items import is_separated, merge_items, merge_separated
from syncd.merge.keyed import breaks_json, is_keyed, merge_keys, soundness
from syncd.merge.layout import read_documents, write_merged
from syncd.merge.lines import Lines, merge_lines
from syncd.merge.markdown import has_words
from syncd.merge.matching import three_way
from syncd.merge.memory import merge_memory
from syncd.merge.repeats import joins_two_lists, without_repeats
from syncd.model import IGNORE_FILE, SKILL_FILE

_MARKDOWN = ("md", "markdown", "mdc")
_PROSE = (*_MARKDOWN, "txt", "jsonl", "")


@dataclass(frozen=True)
class TextMerge:
    data: bytes | None
    """None when the versions cannot be merged."""
    conflict: bool
    ours_lost: bool = False
    """Whether the version to set aside is ours."""


def is_prose(path: str, *versions: bytes) -> bool:
    """Whether the rules for memory can apply to a file."""
    if path.rpartition("/")[2].upper() == SKILL_FILE.upper():
        return False
    suffix = _suffix(path)
    return suffix in _PROSE and not (suffix == "" and any(data.startswith((b"#!", b"{")) for data in versions))


def is_ignore_file(path: str) -> bool:
    """Its patterns are united, since setting one side's aside would send what that machine keeps out."""
    return path.rpartition("/")[2] == IGNORE_FILE


def merge_text(path: str, base: bytes, ours: bytes, theirs: bytes, *, memory: bool) -> TextMerge:
    """Only prose in memory and a tool's JSON have both data and a conflict."""
    if base in (ours, theirs) or ours == theirs:
        return TextMerge(three_way(base, ours, theirs), False)
    if is_ignore_file(path):
        return _unite_patterns(base, ours, theirs)
    if is_keyed(path):
        return _merge_keyed(path, base, ours, theirs)
    memory = memory and is_prose(path, base, ours, theirs)
    merged = _keeping_both(path, base, ours, theirs, memory)
    if (merged.conflict and not memory) or (merged.data and breaks_json(path, merged.data, ours, theirs)):
        return TextMerge(None, True)
    return merged


def combine(path: str, base: bytes, current: bytes, other: bytes, disputed: Set[str] = frozenset()) -> bytes | None:
    """Keeps both sides of every clash, in any text. None for binary data.

    A `disputed` line is kept if either side has it. A tool's JSON has room for one value, which is the current one.
    """
    if is_keyed(path):
        merged = merge_keys(path, base, current, other)
        return merged.data if merged else None
    prose = _suffix(path) in _MARKDOWN or is_prose(path, base, current, other)
    return _keeping_both(path, base, current, other, prose, disputed).data


def combine_all(path: str, current: bytes, others: Sequence[tuple[bytes, bytes]]) -> bytes | None:
    """Combines versions that were set aside, each given after its base.

    One conflict can take a line out of the file that is in the base of the next. Nobody deleted that line.
    """
    disputed = {line for base, other in others for line in _added_lines(base, other)}
    data: bytes | None = current
    for base, other in others:
        data = None if data is None else combine(path, base, data, other, disputed)
    return data


def _merge_keyed(path: str, base: bytes, ours: bytes, theirs: bytes) -> TextMerge:
    if merged := merge_keys(path, base, ours, theirs):
        return TextMerge(*merged)
    if soundness(path, theirs) > soundness(path, ours):
        return TextMerge(theirs, True, ours_lost=True)
    return TextMerge(None, True)


def _unite_patterns(base: bytes, ours: bytes, theirs: bytes) -> TextMerge:
    if (documents := read_documents(base, ours, theirs)) is None:
        return TextMerge(None, True)
    old, mine, other = (document.lines for document in documents)
    merged = merge_lines(old, mine, other)
    lines = merged.lines
    if merged.conflict:
        dropped, known = set(old).difference(mine), {*old, *other}
        # The last pattern that matches decides, so a new `!` comes with all that follows it.
        turn = next((n for n, line in enumerate(mine) if line.startswith("!") and line not in known), len(mine))
        lines = [line for line in other if line not in dropped] + [line for line in mine[:turn] if line not in known]
        lines += [line for line in mine[turn:] if line in other or line not in old]
    return TextMerge(write_merged(lines, *documents, bare_end=False), False)


def _added_lines(base: bytes, version: bytes) -> set[str]:
    documents = read_documents(base, version)
    return set(filter(has_words, documents[1].lines)).difference(documents[0].lines) if documents else set()


def _suffix(path: str) -> str:
    _, dot, suffix = path.rpartition("/")[2].rpartition(".")
    return suffix.lower() if dot else ""


def _keeping_both(
    path: str, base: bytes, ours: bytes, theirs: bytes, memory: bool, disputed: Set[str] | None = None
) -> TextMerge:
    """`disputed` is given for the sides of a conflict, which may share changes that the base lacks."""
    documents = read_documents(base, ours, theirs)
    if documents is None:
        return TextMerge(None, True)
    versions = [document.lines for document in documents]
    if disputed:
        versions[0] = [line for line in versions[0] if line not in disputed]
    suffix = _suffix(path)
    separated = memory and suffix != "jsonl" and is_separated(path, *versions)
    if separated:
        merged = merge_separated(*versions)
    elif memory and suffix == "jsonl":
        merged = merge_items(*versions)
    elif memory or suffix in _MARKDOWN:
        merged = _merge_markdown(versions, memory)
    else:
        merged = merge_lines(*versions)
    lines = merged.lines
    has_true_base = bool(base) and disputed is None
    if memory or not has_true_base:
        lines = without_repeats(lines, *versions[1:], whole_entries=has_true_base)
    conflict = merged.conflict
    if memory and suffix != "jsonl" and disputed is None and not conflict:
        old, mine, other = (split_frontmatter(version)[1] for version in versions)
        bodies = (old, mine, other, split_frontmatter(lines)[1])
        conflict = keeps_two_versions(*bodies) or (has_true_base and joins_two_lists(*bodies))
    return TextMerge(write_merged(lines, *documents, bare_end=separated), conflict)


def _merge_markdown(versions: list[list[str]], memory: bool) -> Lines:
    merge_body = merge_memory if memory else merge_lines
    parts = [split_frontmatter(lines) for lines in versions]
    # A block that does not parse on one side would look like frontmatter deleted and a body added.
    if any(not front and body[:1] == ["---"] for front, body in parts):
        return merge_body(*versions)
    head = merge_frontmatter(*(front for front, _ in parts))
    rest = merge_body(*(body for _, body in parts))
    return Lines(head.lines + rest.lines, head.conflict or rest.conflict)
