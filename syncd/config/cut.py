"""Tells a config that was cut short from one that was edited, given the text that it had before."""

from __future__ import annotations

import contextlib
from dataclasses import replace

from syncd.config import Config
from syncd.config.read import compose, parse
from syncd.errors import SyncdError
from syncd.places import Places


def is_cut(text: str, before: str) -> bool:
    """Whether it is the start of `before`, and ends in mid-line or lacks a key. `before` must be valid."""
    if not before.startswith(text) or not before[len(text) :].strip():
        return False
    whole = _whole_lines(text, before)
    top = compose(before)
    return len(whole) < len(text.splitlines()) or any(
        key.start_mark.line >= len(whole) for key, _ in (top.value if top else ())
    )


def remains(text: str, before: str, places: Places) -> Config:
    """What a cut left whole. The stump of a path, or a root without its last lines, would mean something else."""
    old, lines, left = parse(before, places), _whole_lines(text, before), Config()
    for length in range(len(lines), 0, -1):
        with contextlib.suppress(SyncdError):
            left = parse("".join(lines[:length]), places)
            break
    return replace(
        left,
        destinations=tuple(each for each in left.destinations if each in old.destinations),
        roots=tuple(each for each in left.roots if each in old.roots),
    )


def _whole_lines(text: str, before: str) -> list[str]:
    lines = text.splitlines(keepends=True)
    is_whole = text.endswith(("\n", "\r")) or before[len(text) :].startswith(("\n", "\r"))
    return lines if is_whole else lines[:-1]
