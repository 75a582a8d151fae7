"""Sets or removes one inner table of a TOML text, and keeps the comments and the layout of the rest."""

from __future__ import annotations

import re
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import InlineTable


def edit(text: str, table: str, name: str, values: dict[str, Any] | None) -> str:
    """None removes it. Raises ValueError for a layout that cannot take the change."""
    mark = "\ufeff" if text.startswith("\ufeff") else ""
    is_crlf = "\r\n" in text and text.count("\n") == text.count("\r\n")
    text = text.removeprefix(mark).replace("\r\n", "\n") if is_crlf else text.removeprefix(mark)
    try:
        text = _without(text, table, name) if values is None else _with(text, table, name, values)
    except TOMLKitError as error:
        raise ValueError(str(error)) from None
    return mark + (text.replace("\n", "\r\n") if is_crlf else text)


def _with(text: str, table: str, name: str, values: dict[str, Any]) -> str:
    document = tomlkit.parse(text)
    outer = document.get(table, {})
    if name in outer:
        for key, value in values.items():
            if outer[name].get(key) != value:
                outer[name][key] = _inline(value)
    elif isinstance(outer, InlineTable):
        outer[name] = _inline(values)
    else:
        lines = "".join(f"{key} = {_inline(value).as_string()}\n" for key, value in values.items())
        gap = "" if not text else "\n" if text.endswith("\n") else "\n\n"
        return f"{text}{gap}[{table}.{name}]\n{lines}"
    return document.as_string()


def _inline(value: Any) -> Any:
    if not isinstance(value, dict):
        return tomlkit.item(value)
    inline = tomlkit.inline_table()
    inline.update({key: _inline(each) for key, each in value.items()})
    return inline


def _without(text: str, table: str, name: str) -> str:
    """The comments that end a table belong to what follows it, though the library would delete them with it."""
    header = re.compile(rf"""[ \t]*\[\s*{table}\s*\.\s*["']?{name}["']?\s*[.\]]""")
    kept, is_inside, is_found = list[str](), False, False
    after = list[str]()
    for line in re.findall(r".*\n|.+", text):
        if re.match(r"[ \t]*\[", line):
            kept += after
            after, is_inside = [], bool(header.match(line))
            is_found |= is_inside
            if is_inside and kept and not kept[-1].strip():
                kept.pop()
        if not is_inside:
            kept.append(line)
        elif line.strip()[:1] in ("", "#"):
            after.append(line)
        else:
            after = []
    if is_found:
        return "".join(kept + after)
    document: Any = tomlkit.parse(text)
    del document[table][name]
    return str(document.as_string())
