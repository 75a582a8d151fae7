"""Reads config.yaml. Every fault names its line."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Any, NoReturn, TypeVar

import yaml

from syncd.codes import Code
from syncd.config import Config, Project
from syncd.config.names import name_fault
from syncd.errors import SyncdError
from syncd.hosts.presets import PRESETS, USER_PRESETS
from syncd.model import Address, Kind, Role, Root, Scope, parents
from syncd.places import Places
from syncd.system import shell, system
from syncd.text import decode_settings, hide_passwords, nfc, shorten

MAX_BYTES = 2_000_000
_UNITS = {"": 1, "b": 1, "kb": 10**3, "mb": 10**6, "gb": 10**9, "kib": 2**10, "mib": 2**20, "gib": 2**30}
_BACKSLASHES = "put a path that has backslashes in single quotes, or in none"
_Choice = TypeVar("_Choice", bound=StrEnum)


def read_text(places: Places) -> str | None:
    try:
        with open(places.config, "rb") as file:
            data = file.read(MAX_BYTES + 1)
    except FileNotFoundError:
        return None
    if len(data) > MAX_BYTES:
        raise SyncdError(
            Code.CONFIG, "the config is larger than 2 MB", "check that it is the right file", str(places.config)
        )
    if not data.strip() and places.store.exists():  # read as defaults, it would drop every root and destination
        remedy = f"put back a copy, such as config.last-good.yaml in {places.data}, or delete it and run `syncd status`"
        raise SyncdError(Code.CONFIG, "the config is empty", remedy, str(places.config))
    try:
        return decode_settings(data)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise SyncdError(Code.CONFIG, "the config is not UTF-8", "save it as UTF-8", str(places.config), line) from None


def compose(text: str) -> yaml.Node | None:
    # The C parser is much faster, but recurses without a limit and gives poorer errors.
    if hasattr(yaml, "CSafeLoader") and text.count("[") + text.count("{") + text.count("- -") + text.count("? ") < 500:
        try:
            return yaml.compose(text, yaml.CSafeLoader)
        except yaml.YAMLError:
            pass
    return yaml.compose(text, yaml.SafeLoader)


def parse(text: str, places: Places) -> Config:
    try:
        node = compose(text)
    except (yaml.YAMLError, RecursionError) as error:
        began_earlier = "simple key" in str(getattr(error, "context", ""))
        mark = getattr(error, "context_mark" if began_earlier else "problem_mark", None)
        line = mark.line + 1 if mark else text.count("\n", 0, getattr(error, "position", 0)) + 1
        cause = getattr(error, "problem", None) or getattr(error, "reason", "it nests too deeply")
        nearby = "\n".join(text.split("\n")[max(line - 2, 0) : line])
        raise SyncdError(Code.CONFIG, f"not valid YAML: {cause}", _hint(nearby), str(places.config), line) from None
    return _Reader(places).config(node) if node else Config()


def _hint(text: str) -> str:
    if "\t" in text:
        return "indent with spaces, not tabs"
    if re.search("(?m)^```", text):
        return "remove the ``` lines around the settings"
    if re.search("[：，“”\u3000\xa0]", text):
        return "replace full-width punctuation and spaces with plain ones, such as `: `"
    if re.search(r'"[^"\n]*\\', text):
        return _BACKSLASHES
    if re.search(r"[-:\[,] *[*@`%]", text):
        return "put the value in quotes"
    return "correct that line"


class _Reader:
    def __init__(self, places: Places) -> None:
        self._places = places

    def config(self, node: yaml.Node) -> Config:
        readers: dict[str, Callable[[yaml.Node], Any]] = {
            "machine": self._text,
            "discover": self._flag,
            "only": self._list(self._pattern),
            "except": self._list(self._pattern),
            "destinations": self._destinations,
            "encryption": self._flag,
            "roots": self._roots,
            "homes": lambda node: {self._text(key): self._path(value) for key, value in self._pairs(node)},
            "projects": self._list(self._project),
            "skip": self._list(self._path),
            "ignore": self._list(self._pattern),
            "max_file_size": self._size,
            "allow_secrets": self._list(self._pattern),
            "network_timeout": self._seconds,
            "notify": self._flag,
            "notify_command": self._command,
        }
        values = self._fields(node, readers)
        return Config(except_=values.pop("except", ()), **values)

    def _fail(self, node: yaml.Node, message: str, remedy: str) -> NoReturn:
        raise SyncdError(
            Code.CONFIG, hide_passwords(message), remedy, str(self._places.config), node.start_mark.line + 1
        )

    def _expected(self, node: yaml.Node, what: str) -> NoReturn:
        found = repr(shorten(hide_passwords(node.value), 60)) if isinstance(node, yaml.ScalarNode) else f"a {node.id}"  # type: ignore[attr-defined]
        self._fail(node, f"expected {what}, not {found}", _hint(found.replace("\\u3000", "\u3000")))

    def _pairs(self, node: yaml.Node) -> list[tuple[yaml.Node, yaml.Node]]:
        if not isinstance(node, yaml.MappingNode):
            self._expected(node, "lines of `key: value`")
        return list(node.value)

    def _fields(self, node: yaml.Node, readers: dict[str, Callable[[yaml.Node], Any]], *needed: str) -> dict[str, Any]:
        values, seen = {}, set()
        for key_node, value in self._pairs(node):
            key = self._text(key_node)
            if key not in readers:
                import difflib

                close = difflib.get_close_matches(key.lower(), readers, 1)
                remedy = f"did you mean `{close[0]}`?" if close else "the keys here are " + ", ".join(readers)
                self._fail(key_node, f"unknown key `{shorten(key, 60)}`", _hint(key) if "：" in key else remedy)
            if key in seen:
                self._fail(key_node, f"`{key}` is given twice", "keep one")
            seen.add(key)
            if not value.tag.endswith(":null"):
                values[key] = readers[key](value)
        for key in needed:
            if key not in values:
                self._fail(node, f"`{key}` is missing", "add it")
        return values

    def _text(self, node: yaml.Node) -> str:
        if not isinstance(node, yaml.ScalarNode) or not node.value.strip() or "\0" in node.value:
            self._expected(node, "some text")
        return str(node.value)

    def _flag(self, node: yaml.Node) -> bool:
        word = self._text(node).lower()
        if word not in ("true", "yes", "on", "false", "no", "off"):
            self._expected(node, "true or false")
        return word in ("true", "yes", "on")

    def _path(self, node: yaml.Node) -> Path:
        text = self._text(node)
        is_whole = Path(text).is_absolute() or text == "~" or text.startswith(("~/", "~" + os.sep))
        controls = re.findall("[\x01-\x1f]", text) if getattr(node, "style", None) == '"' else []
        if controls and (not is_whole or system.refuses_name(controls[0])):
            self._fail(node, "YAML has read a backslash in this path as an escape", _BACKSLASHES)
        if not is_whole:
            self._expected(node, f"a path that starts with `{self._places.home.anchor}` or `~/`")
        return self._places.expand(text)

    def _pattern(self, node: yaml.Node) -> str:
        if node.tag.startswith("!"):
            self._fail(node, "YAML reads a leading `!` as a tag", "put the pattern in quotes")
        return nfc(self._text(node))

    def _size(self, node: yaml.Node) -> int:
        match = re.fullmatch(r"(\d{1,12}(?:\.\d+)?)\s*([a-z]*)", self._text(node).strip().lower().replace("_", ""))
        if not match or match[2] not in _UNITS or float(match[1]) * _UNITS[match[2]] < 1:
            self._expected(node, "a size such as `50 MB`")
        return int(float(match[1]) * _UNITS[match[2]])

    def _seconds(self, node: yaml.Node) -> float:
        if not re.fullmatch(r"\d{1,6}(\.\d+)?", text := self._text(node)) or not float(text):
            self._expected(node, "a number of seconds")
        return float(text)

    def _command(self, node: yaml.Node) -> tuple[str, ...]:
        if isinstance(node, yaml.SequenceNode):
            return self._list(self._text)(node)
        try:
            return tuple(shell.split(self._text(node)))
        except ValueError:
            self._expected(node, "a command whose quotes are closed")

    def _list(self, item: Callable[[yaml.Node], Any]) -> Callable[[yaml.Node], tuple[Any, ...]]:
        def read(node: yaml.Node) -> tuple[Any, ...]:
            if not isinstance(node, yaml.SequenceNode):
                self._expected(node, "a list, each item after `- `")
            return tuple(map(item, node.value))

        return read

    def _choice(self, choices: type[_Choice]) -> Callable[[yaml.Node], _Choice]:
        def read(node: yaml.Node) -> _Choice:
            if self._text(node) not in list(choices):
                self._expected(node, " or ".join(choices))
            return choices(node.value)

        return read

    def _project(self, node: yaml.Node) -> Project:
        return Project(**self._fields(node, {"path": self._path, "id": self._text, "identity": self._text}, "path"))

    def _root(self, node: yaml.Node) -> Root:
        readers = {
            "name": lambda node: nfc(self._text(node)),
            "path": self._path,
            "kind": self._choice(Kind),
            "scope": self._choice(Scope),
            "preset": self._text,
            "project": self._path,
            "write_links": self._flag,
        }
        values = self._fields(node, readers, "name", "path")
        if fault := name_fault(values["name"]):
            self._fail(node, f"the root name `{values['name']}` {fault}", "choose another name")
        if values["name"] in USER_PRESETS:
            values.setdefault("preset", values["name"])
        if "preset" in values:
            if values["preset"] not in PRESETS:
                self._fail(node, f"unknown preset `{values['preset']}`", "remove the key")
            values.setdefault("kind", PRESETS[values["preset"]].kind)
        return Root(**values)

    def _roots(self, node: yaml.Node) -> tuple[Root, ...]:
        roots = self._list(self._root)(node)
        names = [root.name for root in roots]
        for index, (name, item) in enumerate(zip(names, node.value, strict=True)):
            if name in names[:index] or any(parent in names for parent in parents(name)):
                self._fail(item, f"the root name `{name}` is taken, or lies inside another", "choose another name")
        return roots

    def _destinations(self, node: yaml.Node) -> tuple[Address, ...]:
        found: list[Address] = []
        for item in self._list(lambda item: item)(node):
            values = self._fields(item, {"name": self._text, "url": self._url, "folder": self._path}, "name")
            if ("url" in values) == ("folder" in values):
                self._fail(item, "a destination needs either `url` or `folder`", "give one of them")
            if any(address.name == values["name"] for address in found):
                self._fail(item, f"the name `{values['name']}` is taken", "choose another name")
            role = Role.MIRROR if "url" in values else Role.FOLDER
            found.append(Address(values["name"], str(values.get("url") or values["folder"]), role))
        return with_roles(found)

    def _url(self, node: yaml.Node) -> str:
        text = self._text(node)
        return text if re.match(r"[^/\\-][^/\\]+:", text) else str(self._path(node))


def with_roles(addresses: list[Address]) -> tuple[Address, ...]:
    """The first git destination is the remote, and later ones are mirrors."""
    first = next((address for address in addresses if address.role is not Role.FOLDER), None)
    return tuple(
        address
        if address.role is Role.FOLDER
        else replace(address, role=Role.REMOTE if address is first else Role.MIRROR)
        for address in addresses
    )
