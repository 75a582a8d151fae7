"""Takes out of a SKILL.md the keys that `gh skill` adds to its frontmatter, and puts them back after a merge."""

from __future__ import annotations

import contextlib
import re
from typing import Any

_KEYS = ("github-repo", "github-ref", "github-tree-sha", "github-path", "github-pinned", "local-path")
_FRONTMATTER = re.compile(rb"\A---[ \t]*\r?\n(.{0,65536}?\n)---[ \t]*(?:\r?\n|\Z)", re.DOTALL)
_STAMP = re.compile(rb"^[ \t]+(?:%s):.*\n" % "|".join(_KEYS).encode(), re.MULTILINE)
_COMMENT = re.compile(rb"(?<!\S)#[^\r\n'\"]*")
_BLOCK = re.compile(rb"^metadata:[ \t]*\r?\n(?=([ \t]+)\S)?", re.MULTILINE)
_EMPTY_BLOCK = re.compile(rb"^metadata:[ \t]*\r?\n(?![ \t]+\S)", re.MULTILINE)


def _split(data: bytes) -> tuple[bytes, bytes]:
    """The YAML and the body."""
    found = _FRONTMATTER.match(data)
    return (found[1], data[found.end() :]) if found else (b"", data)


def _with_yaml(data: bytes, text: bytes) -> bytes:
    found = _FRONTMATTER.match(data)
    return data[: found.start(1)] + text + data[found.end(1) :] if found else data


def _values(text: bytes) -> Any:
    """Text that has an alias stands for itself, since to compare it could take for ever."""
    import yaml

    with contextlib.suppress(yaml.YAMLError, ValueError, RecursionError):
        if not any(isinstance(token, yaml.AliasToken) for token in yaml.scan(text)):
            return yaml.safe_load(text)
    return text


def _stamps(data: bytes, original: bytes) -> list[bytes]:
    """A source may have such lines of its own."""
    return [] if _STAMP.search(_split(original)[0]) else _STAMP.findall(_split(data)[0])


def unstamped(data: bytes, original: bytes) -> bytes:
    """`gh` also lays the YAML out anew. If it says what the original says, it gets that one's layout back."""
    if not _stamps(data, original):
        return data
    (text, body), (first, first_body) = _split(data), _split(original)
    text = _EMPTY_BLOCK.sub(b"", _STAMP.sub(b"", text))
    if not first or _values(text) != _values(first) or not {*_COMMENT.findall(text)} <= {*_COMMENT.findall(first)}:
        return _with_yaml(data, text)
    is_same_body = body.lstrip(b"\r\n") == first_body.lstrip(b"\r\n")
    return original if is_same_body else original[: len(original) - len(first_body)] + body


def restamped(merged: bytes, data: bytes, original: bytes) -> bytes:
    """Gives the result of a merge the stamps that `data` had."""
    if not (stamps := _stamps(data, original)):
        return merged
    text, plain = _split(merged)[0], unstamped(data, original)
    if merged == plain:
        return data
    if text == _split(plain)[0]:
        return _with_yaml(merged, _split(data)[0])
    block = _BLOCK.search(text)
    lines = b"".join(((block and block[1]) or b"  ") + line.lstrip() for line in stamps)
    if block:
        return _with_yaml(merged, text[: block.end()] + lines + text[block.end() :])
    if not isinstance(values := _values(text), dict) or "metadata" not in values:
        return _with_yaml(merged, text + b"metadata:\n" + lines)
    import yaml

    own = values["metadata"] if isinstance(values["metadata"], dict) else {}
    values["metadata"] = own | yaml.safe_load(lines)
    return _with_yaml(merged, yaml.safe_dump(values, sort_keys=False, allow_unicode=True, width=10_000).encode())
