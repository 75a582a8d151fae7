"""Tells a config that was cut short from one that was edited, given the text that it had before.

That earlier text has no passwords in it.
"""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Sequence
from dataclasses import replace

from syncd.config import Config
from syncd.config.read import compose, parse
from syncd.errors import SyncdError
from syncd.model import Address, Root
from syncd.places import Places
from syncd.text import hide_passwords

_GUARDED = ("destinations", "roots", "ignore", "skip", "encryption", "only", "except")


def is_cut(text: str, before: str) -> bool:
    """Whether it is the start of `before`, and ends in mid-line or lacks a key. `before` must be valid."""
    text = hide_passwords(text)
    if not before.startswith(text) or not before[len(text) :].strip():
        return False
    whole = _whole_lines(text, before)
    top = compose(before)
    return len(whole) < len(text.splitlines()) or any(
        key.start_mark.line >= len(whole) for key, _ in (top.value if top else ())
    )


def lacks_its_end(text: str, before: str) -> bool:
    """Whether an edit may have been cut while it was saved. Both texts must be valid.

    So it is if the last keys are gone, and one of them, or the one that it now ends in, had something to lose.
    """
    old, new = _top_level(before), _top_level(text)
    tail = list(itertools.takewhile(lambda key: key not in new, reversed(old)))
    return bool(tail) and any(key in _GUARDED and old.get(key) for key in (*tail, *list(new)[-1:]))


def remains(text: str, before: str, places: Places) -> Config:
    """What a cut left whole. The stump of a path, or a root without its last lines, would mean something else.

    What an edit has added is kept: it may be whole, and nothing else would tell of it.
    """
    lines = _whole_lines(text, before) if is_cut(text, before) else text.splitlines(keepends=True)
    old, left, keys = parse(before, places), Config(), list[str]()
    for length in range(len(lines), 0, -1):
        with contextlib.suppress(SyncdError):
            left = parse(whole := "".join(lines[:length]), places)
            keys = list(_top_level(whole))
            break
    if keys[-1:] == ["destinations"] and _ends_in_a_stump(left.destinations, old.destinations):
        return replace(left, destinations=left.destinations[:-1])
    if keys[-1:] == ["roots"] and _ends_in_a_stump(left.roots, old.roots):
        return replace(left, roots=left.roots[:-1])
    return left


def _ends_in_a_stump(entries: Sequence[Address | Root], old: Sequence[Address | Root]) -> bool:
    return any(last.name == each.name and last != each for last in entries[-1:] for each in old)


def _top_level(text: str) -> dict[str, bool]:
    """The keys in order, and whether each has a value."""
    top = compose(text)
    return {key.value: bool(value.value) for key, value in (top.value if top else ())}


def _whole_lines(text: str, before: str) -> list[str]:
    lines = text.splitlines(keepends=True)
    shown = hide_passwords(text)
    is_whole = text.endswith(("\n", "\r")) or before.startswith((shown + "\n", shown + "\r"))
    return lines if is_whole else lines[:-1]
