"""Sets or removes one inner table of a TOML text, and keeps the comments and the layout of the rest."""

from __future__ import annotations

import re
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import InlineTable


def edit(text: str, table: str, name: str, values: dict[str, Any] | None, companion: str) -> str:
    """None removes it. `companion` is a line that comes and goes with it, unless the text sets that key itself.

    Raises ValueError for a layout that cannot take the change.
    """
    mark = "\ufeff" if text.startswith("\ufeff") else ""
    is_crlf = "\r\n" in text and text.count("\n") == text.count("\r\n")
    text = text.removeprefix(mark).replace("\r\n", "\n") if is_crlf else text.removeprefix(mark)
    try:
        if values is None:
            text = _without(re.sub(rf"(?m)^{re.escape(companion)}\r?\n", "", text), table, name)
        else:
            text = _with(text, table, name, values)
            if companion.split()[0] not in tomlkit.parse(text):
                start = text.index("\n") + 1 if text.startswith("#:schema") else 0
                text = f"{text[:start]}{companion}\n{text[start:]}"
    except TOMLKitError as error:
        raise ValueError(str(error)) from None
    return mark + (text.replace("\n", "\r\n") if is_crlf else text)


def _with(text: str, table: str, name: str, values: dict[str, Any]) -> str:
    document = tomlkit.parse(text)
    outer = document.get(table, {})
    if name in outer:
        _update(outer[name], values)
    elif isinstance(outer, InlineTable):
        outer[name] = _inline(values)
    else:
        lines = "".join(f"{key} = {_inline(value).as_string()}\n" for key, value in values.items())
        gap = "" if not text else "\n" if text.endswith("\n") else "\n\n"
        return f"{text}{gap}[{table}.{name}]\n{lines}"
    return document.as_string()


def _update(table: Any, values: dict[str, Any]) -> None:
    """Key by key: a table that is replaced takes its comments with it."""
    for key in set(table).difference(values):
        del table[key]
    for key, value in values.items():
        if isinstance(value, dict) and isinstance(table.get(key), dict):
            _update(table[key], value)
        elif table.get(key) != value:
            table[key] = _inline(value)


def _inline(value: Any) -> Any:
    if not isinstance(value, dict):
        return tomlkit.item(value)
    inline = tomlkit.inline_table()
    inline.update({key: _inline(each) for key, each in value.items()})
    return inline


def _without(text: str, table: str, name: str) -> str:
    """By line where it has a header, since the library would also delete the comments up to the next table."""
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
            after = [each for each in after if each.strip()]
    if is_found:
        return "".join(kept + after)
    document: Any = tomlkit.parse(text)
    del document[table][name]
    return str(document.as_string())
