"""Writes the difference between two versions of a file as a unified diff."""

from __future__ import annotations

from collections.abc import Iterator

from syncd.merge.encoding import as_text
from syncd.merge.matching import Hunk, differences
from syncd.model import EXECUTABLE, Change

_MOST_LINES = 200_000
_CONTEXT = 3


def file_diff(path: str, change: Change, old: bytes, new: bytes | None, *, old_path: str | None = None) -> list[str]:
    """`new` is None where the disk's version cannot be shown."""
    was, name = (each.replace("\n", "\\n") for each in (old_path or path, path))  # or it could pass for lines of a diff
    labels = (f"a/{was}" if change.old else "/dev/null", f"b/{name}" if change.new else "/dev/null")
    header = [f"--- {labels[0]}", f"+++ {labels[1]}"]
    if new is None:
        return [*header, "It is a link, or it changed while it was being read"]
    if old == new:
        return header + (_mode(change) or ["It changed between a file and a link" if old else "It is empty"])
    return unified(old, new, *labels) + _mode(change)


def _mode(change: Change) -> list[str]:
    old, new = change
    if old and new and old.mode != new.mode and old.is_file and new.is_file:
        return ["It is now executable" if new.mode == EXECUTABLE else "It is no longer executable"]
    return []


def unified(old: bytes, new: bytes, old_label: str, new_label: str) -> list[str]:
    before, after = as_text(old), as_text(new)
    header = [f"--- {old_label}", f"+++ {new_label}"]
    if old == new:
        return [*header, "At most the mode differs" if old else "It is empty"]
    if before is None or after is None or before.count("\n") + after.count("\n") > _MOST_LINES:
        return [*header, f"Binary or very long: {len(old):,} bytes against {len(new):,}"]
    return header + (
        list(_hunks(_lines(before), _lines(after))) or ["Only the mode, the line ends or the encoding differ"]
    )


def _hunks(old: list[str], new: list[str]) -> Iterator[str]:
    """difflib takes minutes over a long file of lines that repeat."""
    groups: list[list[Hunk]] = []
    for hunk in differences(old, new):
        if not groups or hunk.start - groups[-1][-1].end > 2 * _CONTEXT:
            groups.append([])
        groups[-1].append(hunk)
    for group in groups:
        first, last = group[0], group[-1]
        lead, tail = min(_CONTEXT, first.start), min(_CONTEXT, len(old) - last.end)
        spans = _span(first.start - lead, last.end + tail), _span(first.new_start - lead, last.new_end + tail)
        yield "@@ -{} +{} @@".format(*spans)
        done = first.start - lead
        for hunk in group:
            yield from (" " + line for line in old[done : hunk.start])
            yield from ("-" + line for line in old[hunk.start : hunk.end])
            yield from ("+" + line for line in new[hunk.new_start : hunk.new_end])
            done = hunk.end
        yield from (" " + line for line in old[done : done + tail])


def _span(start: int, end: int) -> str:
    return str(end) if end - start == 1 else f"{start + (end > start)},{end - start}"


def _lines(text: str) -> list[str]:
    """`splitlines` would also split at form feeds and the like, and so hide them."""
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []
