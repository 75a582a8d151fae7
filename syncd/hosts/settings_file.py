"""Changes an agent's JSON settings: a copy first, its layout and permissions kept, and never one that is in doubt."""

from __future__ import annotations

import codecs
import contextlib
import itertools
import json
import os
import re
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from syncd import durable
from syncd.codes import Code
from syncd.errors import SyncdError
from syncd.hosts.jsonc import unique
from syncd.system import system

Values = dict[str, Any]

_COPY = ".before-syncd"
_LARGEST = 10_000_000


def dig(values: object, *keys: str) -> Any:
    """A nested setting, or None. Another version of the agent may keep anything on the way to it."""
    for key in keys:
        values = values.get(key) if isinstance(values, dict) else None
    return values


@dataclass(frozen=True)
class SettingsFile:
    path: Path
    data: bytes | None
    """None if there is no file."""
    values: Values

    @classmethod
    def read(cls, path: Path) -> SettingsFile:
        data = read_bytes(path)
        try:
            return cls(path, data, _parse(data or b""))
        except (ValueError, RecursionError) as error:
            cause, line = (error.msg, error.lineno) if isinstance(error, json.JSONDecodeError) else (str(error), None)
            remedy = "make it plain JSON with no comments and run the command again, or edit the hooks by hand"
            raise SyncdError(
                Code.BAD_SETTINGS, f"left alone: it cannot be parsed ({cause})", remedy, str(path), line
            ) from None

    def keep_copy(self) -> Path | None:
        """Settings can hold keys, so only their owner reads the copy. An earlier copy is never replaced."""
        if self.data is None:
            return None
        path = next(each for each in self._copies() if read_bytes(each) in (None, self.data))
        durable.write(path, self.data)
        return path

    def write(self, values: Values) -> None:
        old = self.data or b""
        indent = re.search(rb'\n([ \t]+)"', old)
        text = json.dumps(values, indent=indent[1].decode() if indent else 2, ensure_ascii=False) + "\n"
        data = text.replace("\n", "\r\n" if b"\r\n" in old else "\n").encode("utf-8", "backslashreplace")
        replace_bytes(self.path, self.data, codecs.BOM_UTF8 * old.startswith(codecs.BOM_UTF8) + data)

    def put_back(self, values: Values) -> None:
        """Like `write`, but a copy that says the same comes back byte for byte, and a file made for the hooks goes."""
        copies = list(itertools.takewhile(os.path.lexists, self._copies()))
        for path in reversed(copies):
            with contextlib.suppress(ValueError, RecursionError):
                if _meaning(_parse(data := read_bytes(path) or b"")) == _meaning(values):
                    replace_bytes(self.path, self.data, data)
                    system.remove(path)
                    return
        if values or copies or system.is_link(self.path):
            self.write(values)
        else:
            system.remove(self.path)

    def _copies(self) -> Iterator[Path]:
        for number in itertools.count(1):
            yield self.path.with_name(self.path.name + _COPY + (f"-{number}" if number > 1 else ""))


def replace_bytes(path: Path, old: bytes | None, data: bytes) -> None:
    """Only while the file still holds `old`, since a running agent may write to it."""
    real = Path(system.real_path(path))  # a link into a dotfiles checkout stays a link
    mode = 0o600 if old is None else stat.S_IMODE(real.stat().st_mode)
    if not mode & stat.S_IWUSR:
        raise SyncdError(Code.BAD_SETTINGS, "left alone: it is read-only", "make it writable", str(path))
    durable.make_folder(real.parent)
    if read_bytes(path) != old:
        raise SyncdError(Code.BUSY, "left alone: it has just been changed", "run the command again", str(path))
    durable.write(real, data, mode)
    real.chmod(mode)


def read_bytes(path: Path) -> bytes | None:
    if not path.exists():
        return None
    if not path.is_file():
        raise SyncdError(Code.BAD_SETTINGS, "left alone: it is not a file", "move it out of the way", str(path))
    if path.stat().st_size > _LARGEST:
        raise SyncdError(Code.BAD_SETTINGS, "left alone: it is over 10 MB", "edit it by hand", str(path))
    return path.read_bytes()


def _parse(data: bytes) -> Values:
    values = json.loads(data.decode("utf-8-sig").rstrip() or "{}", object_pairs_hook=unique)
    if not isinstance(values, dict):
        raise ValueError("it is not a JSON object")
    json.dumps(values, allow_nan=False)
    return values


def _meaning(values: Values) -> str:
    """An event with no hooks is the same as no event."""
    hooks = values.get("hooks", {})
    events = {name: groups for name, groups in hooks.items() if groups != []} if isinstance(hooks, dict) else hooks
    return json.dumps(values | {"hooks": events}, sort_keys=True)
