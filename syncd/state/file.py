"""Small JSON files of this machine's own. Each has a type, and a checksum so that damage is never taken for fact."""

from __future__ import annotations

import contextlib
import json
import os
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, Generic, TypeVar, cast

from syncd import durable

T = TypeVar("T")


class StateFile(Generic[T]):
    """Every call goes to the disk. Writers of one file must share a lock.

    `kind` is a dataclass whose fields all have defaults, or a TypedDict where a hook cannot wait for msgspec to load.
    """

    def __init__(self, path: Path, kind: type[T] = dict) -> None:  # type: ignore[assignment]
        self.path, self._kind = path, kind

    def read(self) -> T:
        """The defaults, if the file is missing or damaged."""
        value = self.find()
        return self._kind() if value is None else value

    def find(self) -> T | None:
        return self._load(self.path)

    def write(self, value: T) -> None:
        self.put(encode(value))

    def put(self, data: bytes) -> None:
        durable.make_folder(self.path.parent, 0o700)
        durable.write(self.path, data)

    def update(self, **changes: Any) -> None:
        """Writes only if that changes or mends something."""
        value = self.read()
        fields = value if isinstance(value, dict) else vars(value)
        if not self._is_stored_as(data := encode(fields | changes)):
            self.put(data)

    def _is_stored_as(self, data: bytes) -> bool:
        return _bytes_of(self.path) == data

    def _load(self, path: Path) -> T | None:
        checksum, _, body = (_bytes_of(path) or b"").partition(b"\n")
        if not body or checksum != b"%08x" % zlib.crc32(body):
            return None
        # The standard parser, because msgspec's refuses the names of files that are not UTF-8.
        values = json.loads(body)
        if issubclass(self._kind, dict):
            return cast(T, values)
        import msgspec

        with contextlib.suppress(msgspec.ValidationError):
            return msgspec.convert(values, self._kind)
        return None


class Cache(StateFile[T]):
    """What can be found out again. Its loss costs only time."""


class Fact(StateFile[T]):
    """What cannot be found out again, and so has a spare copy. If both are damaged, `on_lost` is told."""

    def __init__(
        self, path: Path, kind: type[T], spare: Path | None = None, on_lost: Callable[[Path], None] = lambda path: None
    ) -> None:
        super().__init__(path, kind)
        self._spare, self._on_lost = spare or path.with_name(path.name + ".spare"), on_lost
        self.used_spare = False
        """Whether the last read did. The next write mends the file."""

    def find(self) -> T | None:
        value = super().find()
        self.used_spare = value is None
        if value is None and (value := self._load(self._spare)) is None and self.exists():
            self._on_lost(self.path)
        return value

    def exists(self) -> bool:
        """Whether it was ever written, as far as the disk can tell."""
        return os.path.lexists(self.path) or os.path.lexists(self._spare)

    def put(self, data: bytes) -> None:
        super().put(data)
        self.used_spare = False
        # In place and not flushed, so that it costs next to nothing: its checksum exposes a torn copy.
        try:
            self._spare.parent.mkdir(0o700, parents=True, exist_ok=True)
            with open(os.open(self._spare, os.O_WRONLY | os.O_CREAT | durable.BINARY, 0o600), "wb") as spare:
                spare.write(data)
                spare.truncate()
        except OSError:
            with contextlib.suppress(OSError):  # none is better than an outdated one
                self._spare.unlink()

    def _is_stored_as(self, data: bytes) -> bool:
        return super()._is_stored_as(data) and _bytes_of(self._spare) == data


def encode(value: object) -> bytes:
    body = json.dumps(value, separators=(",", ":"), default=vars).encode()
    return b"%08x\n%s" % (zlib.crc32(body), body)


def _bytes_of(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None
