"""Reads YAML from its events: lines and duplicate keys are kept, and no alias is ever expanded."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import lru_cache
from typing import Any

MAX_DEPTH = 32
MAX_VALUES = 100_000
_TOO_DEEP = f"is nested more than {MAX_DEPTH} levels deep"

# YAML 1.2, which the agents' parsers follow: `yes` and `no` are text.
_NUMBER = r"[-+]?(?:\.\d+|\d+(?:\.\d*)?)(?:[eE][-+]?\d+)?|0x[0-9a-fA-F]+|0o[0-7]+|[-+]?\.(?:inf|Inf|INF|nan|NaN|NAN)"
_STANDARD_TAG = "tag:yaml.org,2002:"
_KNOWN_TAGS = (None, "!", *(_STANDARD_TAG + name for name in ("str", "int", "float", "bool", "null", "seq", "map")))


class Type(StrEnum):
    TEXT = "text"
    NULL = "empty"
    BOOLEAN = "true or false"
    NUMBER = "a number"
    LIST = "a list"
    MAPPING = "a mapping"


@dataclass(frozen=True)
class Value:
    type: Type
    line: int
    last_line: int
    text: str = ""
    style: str | None = None
    """The quote, `|` or `>` that opens a scalar, "" for a plain one, or `[` for a list or mapping in brackets."""
    end_column: int = 0
    children: tuple[Value, ...] = ()
    """A list's items, or a mapping's keys and values in turn."""
    alias: bool = False
    size: int = 1
    """How many values it would hold with its aliases expanded."""

    def pairs(self) -> Iterator[tuple[Value, Value]]:
        children = self.children if self.type is Type.MAPPING else ()
        return zip(children[::2], children[1::2], strict=True)


class BadYaml(Exception):
    def __init__(self, problem: str, line: int, start_line: int | None = None) -> None:
        super().__init__(problem)
        self.problem, self.line = problem, line
        self.start_line = start_line or line
        """Where the construct that could not be finished began."""


class TooComplex(BadYaml):
    pass


@lru_cache(maxsize=4)  # the agents' loaders mostly parse the same text
def read_yaml(text: str, first_line: int = 1) -> Value:
    import yaml

    if not text.isascii():
        text = re.sub("[\x85\u2028\u2029]", " ", text)  # line breaks to PyYAML, but not to YAML 1.2 or to editors
    try:
        return _build(yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)), first_line)
    except yaml.MarkedYAMLError as error:
        line, start = (mark.line + first_line if mark else None for mark in (error.problem_mark, error.context_mark))
        if "nesting" in str(error.problem):  # libyaml's look-ahead can meet its own limit before ours
            raise TooComplex(_TOO_DEEP, line or first_line) from None
        raise BadYaml(error.problem or "it cannot be parsed", line or first_line, start) from None
    except (yaml.YAMLError, ValueError):
        raise BadYaml("it holds a character that YAML does not allow", first_line) from None


def _build(events: Iterator[Any], first_line: int) -> Value:
    anchors: dict[str, Value] = {}
    opened: list[tuple[Any, list[Value]]] = []
    values: list[Value] = []
    for event in events:
        kind = type(event).__name__
        line = event.start_mark.line + first_line
        if getattr(event, "tag", None) not in _KNOWN_TAGS:
            raise BadYaml("a value that starts with `!` is read as a tag", line)
        if kind == "ScalarEvent":
            end = event.end_mark
            value = Value(_type_of(event), line, end.line + first_line, event.value, event.style or "", end.column)
        elif kind == "AliasEvent":
            if event.anchor not in anchors:
                raise BadYaml("a value that starts with `*` is read as an alias", line)
            value = replace(anchors[event.anchor], line=line, last_line=line, style=None, alias=True)
        elif kind in ("MappingStartEvent", "SequenceStartEvent"):
            if len(opened) == MAX_DEPTH:
                raise TooComplex(_TOO_DEEP, line)
            opened.append((event, values))
            values = []
            continue
        elif kind in ("MappingEndEvent", "SequenceEndEvent"):
            children = tuple(values)
            event, values = opened.pop()
            size = 1 + sum(child.size for child in children)
            container = Type.MAPPING if kind == "MappingEndEvent" else Type.LIST
            start, style = event.start_mark.line + first_line, "[" if event.flow_style else None
            value = Value(container, start, line, style=style, children=children, size=size)
            if size > MAX_VALUES:
                raise TooComplex(f"has aliases that expand to more than {MAX_VALUES:,} values", value.line)
        elif kind == "DocumentStartEvent" and values:
            raise BadYaml("a second document starts here", line)
        else:
            continue
        if event.anchor:
            anchors[event.anchor] = value
        values.append(value)
    return values[0] if values else Value(Type.NULL, first_line, first_line)


def _type_of(scalar: Any) -> Type:
    if scalar.style or scalar.tag in ("!", _STANDARD_TAG + "str") or len(scalar.value) > 100:
        return Type.TEXT
    if scalar.value in ("", "~", "null", "Null", "NULL"):
        return Type.NULL
    if scalar.value in ("true", "True", "TRUE", "false", "False", "FALSE"):
        return Type.BOOLEAN
    return Type.NUMBER if scalar.value[0] in "0123456789+-." and re.fullmatch(_NUMBER, scalar.value) else Type.TEXT
