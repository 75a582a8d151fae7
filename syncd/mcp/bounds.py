"""Keeps a result small enough for a model's context, and says what that left out."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from typing import Any

from syncd import api

Json = dict[str, Any]

MOST_BYTES = 24_000
"""Of a whole result as JSON. The agents cut what is much longer."""
LONGEST_TEXT = 1000
_LONGEST_LIST = 40
_FOR_THE_REST = 5000
_UNDECODED = re.compile("[\ud800-\udfff]")
_ESCAPED = re.compile(r"\\u(dc[89a-f][0-9a-f])")


def escaped(text: str) -> str:
    """A byte of a name that is not UTF-8 becomes `\\udcXX`, since the protocol cannot carry it."""
    return _UNDECODED.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def unescaped(target: str) -> str:
    return _ESCAPED.sub(lambda found: chr(int(found[1], 16)), target)


def as_text(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _size(value: object) -> int:
    return len(as_text(value).encode())


def fitted(result: object, cut: set[str], room: int = MOST_BYTES - 1500) -> Any:
    """As `--json` gives it, with long texts and lists shortened until it fits. `cut` gets the names of those fields."""
    whole, text, items = json.loads(api.to_json(result)), LONGEST_TEXT, _LONGEST_LIST
    while True:
        shortened = set[str]()
        value = _shortened(whole, "", text, items, shortened)
        if _size(value) <= room or not items:
            cut |= shortened
            return value
        text, items = max(text // 2, 200), items // 2


def _shortened(value: Any, name: str, text: int, items: int, cut: set[str]) -> Any:
    if isinstance(value, dict):
        return {key: _shortened(each, key, text, items, cut) for key, each in value.items()}
    if isinstance(value, list):
        cut.update([name] if len(value) > items else ())
        return [_shortened(each, name, text, items, cut) for each in value[:items]]
    if isinstance(value, str):
        cut.update([name] if len(value) > text else ())
        return escaped(value[:text] + "…" if len(value) > text else value)
    return value


def page(items: Iterable[object], cut: set[str]) -> list[Any]:
    """As many as fit, and never none."""
    found, room = list[Any](), MOST_BYTES - _FOR_THE_REST
    for item in items:
        shortened = set[str]()
        value = fitted(item, shortened, MOST_BYTES // 3)
        if (room := room - _size(value) - 1) < 0 and found:
            break
        found.append(value)
        cut |= shortened
    return found


def piece(text: str) -> str:
    """As much of its start as fits, in whole lines where it has them."""
    part = text[:MOST_BYTES]
    while _size(escaped(part)) > MOST_BYTES - _FOR_THE_REST:
        part = part[: len(part) * 9 // 10]
    return part if part == text else part[: part.rfind("\n") + 1] or part
