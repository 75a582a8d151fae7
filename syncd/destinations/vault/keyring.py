"""This machine's copy of a vault's keys, and the pin that keeps encryption on. Nothing here imports a cipher."""

from __future__ import annotations

import contextlib
import hashlib
import os
from collections.abc import Callable, Container
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from syncd import durable, locks
from syncd.codes import Code
from syncd.errors import SyncdError
from syncd.places import Places
from syncd.state.file import StateFile
from syncd.system import system

MARKER = "SYNCD-VAULT"
"""The file by which every commit of a vault is known."""
KEYS = "keys"
MIRROR_PREFIX = "encrypted-"


@dataclass(frozen=True)
class Keyring:
    vault: bytes
    masters: tuple[bytes, ...] = field(repr=False)
    """One for each epoch, oldest first."""
    recovery_public: bytes = field(repr=False)
    wrappings: bytes = field(repr=False)
    """The `keys` file of the current epoch, as every destination must hold it."""
    pending: Keyring | None = None
    """An epoch that this machine made, and that the remote may or may not have taken."""
    newer: bytes = field(default=b"", repr=False)
    """The `keys` file of a later epoch that another machine made. Until it is unlocked, nothing is sealed."""
    unshown: str = field(default="", repr=False)
    """A new recovery key, kept only until it has been printed."""

    @property
    def epoch(self) -> int:
        return len(self.masters) - 1

    def opaque(self, machine_id: str) -> str:
        """What a destination knows a machine by."""
        return hashlib.sha256(self.vault + machine_id.encode()).hexdigest()[:16]

    def mirror_of(self, machine_id: str) -> str:
        """The name of a machine's copy in a backup folder."""
        return MIRROR_PREFIX + self.opaque(machine_id)


def part_name(number: int) -> str:
    return f"part-{number:04}"


def is_vault(names: Container[str]) -> bool:
    """Judges the top of a tree. The marker may have been deleted on a host's pages."""
    return ".syncd" not in names and (MARKER in names or (KEYS in names and part_name(0) in names))


def folder_of(places: Places) -> Path:
    return places.data / "vault"


def is_encrypted(places: Places) -> bool:
    """The folder is the pin, so that losing the key inside it does not switch encryption off."""
    try:
        os.lstat(folder_of(places))
    except (FileNotFoundError, NotADirectoryError):
        return False
    return True


def find(places: Places) -> Keyring | None:
    return read(folder_of(places) / "keyring")


def load(places: Places) -> Keyring:
    if keyring := find(places):
        return keyring
    raise SyncdError(
        Code.NO_KEY,
        "encryption is on, but this machine has no key, so nothing is sent",
        "run `syncd key unlock` if a destination is encrypted already, and `syncd init --encrypt` if none is",
    )


def install(places: Places, keyring: Keyring) -> None:
    """Pins encryption. Keys that the new ones do not include are kept, since some copy may still need them."""
    durable.make_folder(folder_of(places), 0o700)
    system.make_private(folder_of(places))
    with locks.hold(folder_of(places) / "lock"):
        old = find(places)
        if old and old.masters != keyring.masters[: len(old.masters)]:
            write(folder_of(places) / f"keyring-{old.vault.hex()}-{os.urandom(2).hex()}", old)
        write(folder_of(places) / "keyring", keyring)


def update(places: Places, change: Callable[[Keyring], Keyring]) -> None:
    with locks.hold(folder_of(places) / "lock"):
        if (new := change(old := load(places))) != old:
            write(folder_of(places) / "keyring", new)


def forget_recovery_key(places: Places) -> None:
    update(places, lambda keyring: replace(keyring, unshown=""))


def read(path: Path) -> Keyring | None:
    """None if it is missing or damaged: the passphrase brings it back either way."""
    with contextlib.suppress(KeyError, TypeError, ValueError):
        return _decode(StateFile[dict[str, Any]](path).read())
    return None


def write(path: Path, keyring: Keyring) -> None:
    StateFile[dict[str, Any]](path).write(_encode(keyring))


def discard(path: Path) -> None:
    durable.remove(path)


def _encode(keyring: Keyring) -> dict[str, Any]:
    return {
        "vault": keyring.vault.hex(),
        "masters": [master.hex() for master in keyring.masters],
        "recovery_public": keyring.recovery_public.hex(),
        "wrappings": keyring.wrappings.hex(),
        "pending": keyring.pending and _encode(keyring.pending),
        "newer": keyring.newer.hex(),
        "unshown": keyring.unshown,
    }


def _decode(values: dict[str, Any]) -> Keyring:
    if not values["masters"] or not isinstance(values["unshown"], str):
        raise ValueError("not a keyring")
    return Keyring(
        bytes.fromhex(values["vault"]),
        tuple(map(bytes.fromhex, values["masters"])),
        bytes.fromhex(values["recovery_public"]),
        bytes.fromhex(values["wrappings"]),
        _decode(values["pending"]) if values["pending"] else None,
        bytes.fromhex(values["newer"]),
        values["unshown"],
    )
