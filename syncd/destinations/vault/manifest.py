"""The start of every record's plaintext, which ties the record to its vault and to its place in the chain."""

from __future__ import annotations

import struct
from dataclasses import dataclass

from syncd.destinations.vault.errors import Tampered, newer_format
from syncd.destinations.vault.wrappings import FORMAT

_LAYOUT = struct.Struct(">B16sQ32sI20sQ")
SIZE = _LAYOUT.size
NO_RECORD = bytes(32)


@dataclass(frozen=True)
class Manifest:
    vault: bytes
    sequence: int
    previous: bytes
    """The hash of the record before, or NO_RECORD."""
    epoch: int
    head: str
    pack_size: int
    """Zero in a record that only changes the keys."""

    def encode(self) -> bytes:
        head = bytes.fromhex(self.head)
        return _LAYOUT.pack(FORMAT, self.vault, self.sequence, self.previous, self.epoch, head, self.pack_size)


def parse(data: bytes) -> Manifest:
    if data and data[0] > FORMAT:
        raise newer_format(data[0])
    if len(data) < SIZE or data[0] != FORMAT:
        raise Tampered("a record has no manifest")
    _, vault, sequence, previous, epoch, head, pack_size = _LAYOUT.unpack_from(data)
    return Manifest(vault, sequence, previous, epoch, head.hex(), pack_size)
