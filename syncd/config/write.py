"""Changes config.yaml line by line, so that the user's comments and layout stay.

A round trip through ruamel.yaml does not do this. It ties the comment above a key to the list item before it, so an
appended item lands under that comment and a removed item takes it along.
"""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from dataclasses import fields
from enum import StrEnum
from pathlib import Path
from typing import Any

import yaml

from syncd import durable
from syncd.codes import Code
from syncd.config import Config, Project
from syncd.config.read import compose, parse, read_text
from syncd.errors import SyncdError
from syncd.model import Address, Role, Root
from syncd.places import Places
from syncd.system import system

TEMPLATE = """\
# syncd's settings. Edit freely: a running daemon notices, and syncd keeps your comments.

# This machine's label in history and in `syncd status`. The default is the host name.
machine:

# Whether the folders of known agents and projects are added as they appear.
discover: true

# Where copies go. The first `url` is the remote, later ones are push-only mirrors, and
# a `folder` is a backup folder. See `syncd destination --help`.
destinations:

# The folders and files that are looked after. See `syncd add --help`.
#   kind: skills, memory or files      scope: shared, or machine (backed up, never merged)
roots:

# Where each agent was found, so that two homes of one agent never mix.
homes:

# The projects whose memory follows them. `identity` overrides the one taken from git.
projects:

# Folders that discovery leaves alone. `syncd remove` adds to this list.
skip:

# More to leave out of every root, in gitignore syntax. "!pattern" takes something back in.
ignore:

# A larger file is not saved, and makes the verdict PARTIAL.
max_file_size: 50 MB

# Files that are saved although they seem to hold a secret, such as memory/fixtures/*.md.
allow_secrets:

# Seconds of silence after which a server counts as hung.
network_timeout: 30

# Desktop notifications, and a command to run with each.
notify: true
notify_command:
"""
_PUT_AFTER = {"only": "discover", "except": "discover"}
"""Older releases refuse these keys, so the template lacks them. At its end, taking one out would look like a cut."""


def save(places: Places, config: Config, text: str | None = None) -> str:
    """Writes `text`, or with None the file's own, changed to say `config`. Returns what it wrote."""
    text = read_text(places) if text is None else text
    path = Path(system.real_path(places.config))
    durable.make_folder(path.parent, 0o700)
    edited = None
    with contextlib.suppress(SyncdError, yaml.YAMLError):
        edited = _edited(TEMPLATE if text is None else text, config, places)
    if edited is None:  # a layout that cannot be edited by line, such as one flow mapping
        edited = _edited(TEMPLATE, config, places)
        durable.write(path.with_name(path.name + ".bak"), (text or "").encode())
    durable.write(path, edited.encode())
    return edited


def _edited(text: str, config: Config, places: Places) -> str:
    newline = "\r\n" if "\r\n" in text else "\r" if "\r" in text and "\n" not in text else "\n"
    text = text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\n") + "\n"
    old = parse(text, places)
    for key in (each.name for each in fields(Config)):
        before, after = _plain(getattr(old, key), places), _plain(getattr(config, key), places)
        if before != after:
            text = _set(text, key.removesuffix("_"), before, after)
    if _plain(vars(parse(text, places)), places) != _plain(vars(config), places):
        raise SyncdError(Code.CONFIG, "the config could not be changed", "edit it by hand", str(places.config))
    return text.replace("\n", newline)


def _set(text: str, key: str, before: Any, after: Any) -> str:
    lines = text.splitlines(keepends=True)  # like YAML, this also breaks at U+0085, U+2028 and U+2029
    top = compose(text)
    pairs = {pair[0].value: pair for pair in (top.value if top else ())}
    if (pair := pairs.get(key)) is None:
        above = pairs.get(_PUT_AFTER.get(key))
        lines.insert(_end(above[1]) if above else len(lines), "\n" + _render(key, after))
        return "".join(lines)
    node = pair[1]
    if isinstance(node, yaml.SequenceNode) and not node.flow_style and after:
        kept = [item for item in before if item in after]
        if after[: len(kept)] == kept:
            first = lines[node.value[0].start_mark.line]
            indent = first[: len(first) - len(first.lstrip())]
            lines.insert(_end(node), _block(after[len(kept) :], indent) if after != kept else "")
            for item, item_node in reversed(list(zip(before, node.value, strict=True))):
                if item not in after:
                    del lines[item_node.start_mark.line : _end(item_node)]
            return "".join(lines)
    start = pair[0].start_mark.line
    lines[start : max(_end(node), start + 1) if node.value else start + 1] = [_render(key, after)]
    return "".join(lines)


def _end(node: yaml.Node) -> int:
    """The line after a node's last value. Its own end mark lies past any comments that follow."""
    if isinstance(node, yaml.CollectionNode) and not node.flow_style:
        return _end(node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1])
    return int(node.end_mark.line) + 1


def _render(key: str, value: Any) -> str:
    if isinstance(value, list | dict) or value is None:
        return f"{key}:\n" + (_block(value, "  ") if value else "")
    return _block({key: value}, "")


def _block(value: Any, indent: str) -> str:
    is_plain = r"\x85" not in repr(value)  # unescaped, YAML reads that character back as a space
    dumped: str = yaml.safe_dump(value, sort_keys=False, allow_unicode=is_plain, width=10**6)
    return "".join(indent + line + "\n" for line in dumped.split("\n")[:-1])


def _plain(value: Any, places: Places) -> Any:
    """A setting as YAML holds it, without what goes without saying."""
    if isinstance(value, Address):
        return {"name": value.name, "folder" if value.role is Role.FOLDER else "url": value.location}
    if isinstance(value, Root | Project):
        implied = {"scope": "shared", "preset": getattr(value, "name", None)}
        return {key: _plain(item, places) for key, item in vars(value).items() if item and item != implied.get(key)}
    if isinstance(value, Mapping):
        return {key: _plain(item, places) for key, item in value.items()}
    if isinstance(value, tuple):
        return [_plain(item, places) for item in value]
    if isinstance(value, Path):
        return places.tilde(value)
    return str(value) if isinstance(value, StrEnum) else value
