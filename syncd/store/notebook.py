"""Small JSON files of this machine's own, each with a checksum so that damage is never taken for fact."""

from __future__ import annotations

import json
import zlib
from pathlib import Path
from typing import Any

from syncd import durable


class Notebook:
    """`get` and `update` read the file each time. Writers of one notebook must share a lock."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def read(self) -> dict[str, Any]:
        """Empty when there is no file yet, and `{"damaged": True}` when it cannot be trusted."""
        try:
            checksum, _, body = self.path.read_bytes().partition(b"\n")
        except FileNotFoundError:
            return {}
        if checksum != b"%08x" % zlib.crc32(body):
            return {"damaged": True}
        values: dict[str, Any] = json.loads(body)
        return values

    def write(self, values: dict[str, Any]) -> None:
        body = json.dumps(values, separators=(",", ":")).encode()
        durable.make_folder(self.path.parent, 0o700)
        durable.write(self.path, b"%08x\n%s" % (zlib.crc32(body), body))

    def get(self, key: str, default: Any = None) -> Any:
        return self.read().get(key, default)

    def update(self, **changes: Any) -> None:
        values = self.read()
        if any(values.get(key) != value for key, value in changes.items()):
            self.write(values | changes)
