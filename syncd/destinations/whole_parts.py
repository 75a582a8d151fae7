"""The address by which a restore reads the whole part of an incomplete copy. No backup is ever given one."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from syncd.model import Address


@dataclass(frozen=True)
class WithWholeParts(Address):
    parts: Mapping[str, Path] = field(default_factory=dict, compare=False)
    """By a copy's name, or by "" for a remote: the scratch repository that is read in its place."""


def whole_part(address: Address, copy: str = "") -> Path | None:
    return address.parts.get(copy) if isinstance(address, WithWholeParts) else None
