"""Sets or removes one member of a JSON text that may have comments, and leaves every other character as it is."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

_TOKEN = re.compile(r'//[^\r\n]*|/\*.*?\*/|"(?:[^"\\]|\\.)*"|[{}\[\]:,]|[^\s{}\[\]:,"/\ufeff]+|\ufeff|\S', re.DOTALL)


class _Member(NamedTuple):
    """Numbers of tokens."""

    key: int
    last: int


def parse(text: str) -> dict[str, Any]:
    """Raises ValueError unless it is one object, or nothing."""
    tokens = [each[0] for each in _tokens(text)]
    following = [*tokens[1:], ""][: len(tokens)]
    plain = (each for each, after in zip(tokens, following, strict=True) if each != "," or after not in ("}", "]"))
    try:
        values = json.loads(" ".join(plain) or "{}", object_pairs_hook=unique)
    except json.JSONDecodeError as error:
        raise ValueError(error.msg) from None
    if not isinstance(values, dict):
        raise ValueError("it is not a JSON object")
    return values


def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Writing it again would drop one of the two."""
    if len(values := dict(pairs)) < len(pairs):
        raise ValueError("a key appears twice")
    return values


def put(text: str, keys: Sequence[str], value: object) -> str:
    """The objects on the way are made if they are missing. A new member goes first, where no comma is in doubt."""
    newline = "\r\n" if "\r\n" in text else "\n"
    if not _tokens(text):
        text += (newline if text.strip("\ufeff") else "") + "{}" + newline
    tokens, opening = _tokens(text), 0
    step = found[1] if (found := re.search(r'\n([ \t]+)"', text)) else "  "

    def written(value: object, depth: int) -> str:
        return json.dumps(value, indent=step).replace("\n", newline + step * depth)

    for depth, key in enumerate(keys, 1):
        members = _members(tokens, opening)
        if key not in members:
            for inner in reversed(keys[depth:]):
                value = {inner: value}
            place = tokens[opening].end()
            end = "," if members else "" if text[place] != "}" else newline + step * (depth - 1)
            return f"{text[:place]}{newline}{step * depth}{json.dumps(key)}: {written(value, depth)}{end}{text[place:]}"
        opening, last = members[key].key + 2, members[key].last
    return text[: tokens[opening].start()] + written(value, len(keys)) + text[tokens[last].end() :]


def remove(text: str, keys: Sequence[str]) -> str:
    """An object that is left with nothing, not even a comment, goes too."""
    tokens, opening, inner = _tokens(text), 0, 0
    for key in keys:
        opening = inner
        member = _members(tokens, opening)[key]
        inner = member.key + 2
    before, after = tokens[member.key - 1], tokens[member.last + 1]
    head, tail = text[: tokens[member.key].start()], text[tokens[member.last].end() :]
    if after[0] == ",":
        tail = text[tokens[member.last].end() : after.start()] + text[after.end() :]
    elif before[0] == ",":
        head = head[: before.start()] + head[before.end() :]
    if head[: before.start()] + before[0] == head.rstrip() or head[: before.start()] == head.rstrip():
        head = head.rstrip()  # unless a comment ends there, which needs its line's end
    if len(head) == tokens[opening].end() and tail.lstrip().startswith("}"):
        is_bare = len(keys) > 1 and text[tokens[opening - 2].end() : tokens[opening].start()].strip() == ":"
        return remove(text, keys[:-1]) if is_bare else head + tail.lstrip()
    return head + tail


def _tokens(text: str) -> list[re.Match[str]]:
    return [each for each in _TOKEN.finditer(text) if not each[0].startswith(("//", "/*", "\ufeff"))]


def _members(tokens: list[re.Match[str]], opening: int) -> dict[str, _Member]:
    found, depth, key = {}, 0, opening + 1
    for number in range(opening + 1, len(tokens)):
        token = tokens[number][0]
        if depth == 0 and token in (",", "}"):
            if number > key:
                found[json.loads(tokens[key][0])] = _Member(key, number - 1)
            if token == "}":
                break
            key = number + 1
        depth += (token in ("{", "[")) - (token in ("}", "]"))
    return found
