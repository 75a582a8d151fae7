"""Small JSON files of this machine's own, each with a checksum so that damage is never taken for fact."""

from __future__ import annotations

import contextlib
import json
import os
import zlib
from pathlib import Path
from typing import Any

from syncd import durable

_DAMAGED = "damaged"


class Notebook:
    """`get` and `update` read the file each time. Writers of one notebook must share a lock."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def read(self) -> dict[str, Any]:
        """Empty when there is no file yet, and `{"damaged": True}` when it cannot be trusted."""
        try:
            return _decode(self.path.read_bytes())
        except FileNotFoundError:
            return {}

    def write(self, values: dict[str, Any]) -> None:
        self._put(_encode(values))

    def _put(self, data: bytes) -> None:
        durable.make_folder(self.path.parent, 0o700)
        durable.write(self.path, data)

    def get(self, key: str, default: Any = None) -> Any:
        return self.read().get(key, default)

    def update(self, **changes: Any) -> None:
        values = self.read()
        if values.pop(_DAMAGED, False) or any(values.get(key) != value for key, value in changes.items()):
            self.write(values | changes)


class TwinNotebook(Notebook):
    """For facts that cannot be found out again: a spare copy stands in when the file is damaged."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._spare = path.with_name(path.name + ".spare")
        self.used_spare = False
        """Whether the last read did. The next write mends the file."""

    def read(self) -> dict[str, Any]:
        values = super().read()
        self.used_spare = _DAMAGED in values
        return (Notebook(self._spare).read() or values) if self.used_spare else values

    def update(self, **changes: Any) -> None:
        super().update(**changes)
        if self.used_spare:
            self.write(self.read())

    def _put(self, data: bytes) -> None:
        super()._put(data)
        self.used_spare = False
        # In place and not flushed, so that it costs next to nothing: its checksum exposes a torn copy.
        try:
            with open(os.open(self._spare, os.O_WRONLY | os.O_CREAT | durable.BINARY, 0o600), "wb") as spare:
                spare.write(data)
                spare.truncate()
        except OSError:
            with contextlib.suppress(OSError):  # none is better than an outdated one
                self._spare.unlink()


def _encode(values: dict[str, Any]) -> bytes:
    body = json.dumps(values, separators=(",", ":")).encode()
    return b"%08x\n%s" % (zlib.crc32(body), body)


def _decode(data: bytes) -> dict[str, Any]:
    checksum, _, body = data.partition(b"\n")
    if not body or checksum != b"%08x" % zlib.crc32(body):
        return {_DAMAGED: True}
    values: dict[str, Any] = json.loads(body)
    return values
