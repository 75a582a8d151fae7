"""Seals records, and checks that they form one chain."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterator
from dataclasses import replace
from typing import IO

from syncd.destinations.vault import commits, manifest, wrappings
from syncd.destinations.vault.accepted import Tip
from syncd.destinations.vault.boxes import OVERHEAD, Purpose, pad, seal, unseal
from syncd.destinations.vault.errors import Locked, OtherVault, Tampered
from syncd.destinations.vault.importer import Importer
from syncd.destinations.vault.keyring import Keyring
from syncd.destinations.vault.manifest import NO_RECORD, Manifest
from syncd.store.repository import Repository

PART = 8 << 20
wrappings_at = commits.wrappings_at  # the first release has it here


def append(cipher: Repository, keyring: Keyring, tip: Tip | None, head: str, pack: IO[bytes], part: int = PART) -> Tip:
    """`part` is a whole number of blocks, since only the last box may be padded."""
    sequence, previous = (tip.sequence + 1, bytes.fromhex(tip.digest)) if tip else (0, NO_RECORD)
    size = pack.seek(0, os.SEEK_END)
    pack.seek(0)
    blobs = [cipher.add("blob", keyring.wrappings)]
    digest = hashlib.sha256(keyring.wrappings)
    data = Manifest(keyring.vault, sequence, previous, keyring.epoch, head, size).encode()
    while data := data + pack.read(part - OVERHEAD - len(data)):
        box = seal(keyring.masters[-1], Purpose.RECORD, pad(data), digest.digest())
        digest.update(box)
        blobs.append(cipher.add("blob", box))
        data = b""
    commit = commits.write(cipher, tip.commit if tip else None, sequence, blobs)
    cipher.flush()
    return Tip(commit, digest.hexdigest(), sequence, keyring.epoch, head, tip.edits if tip else ())


def read(cipher: Repository, keyring: Keyring, tip: Tip | None, commit: str, target: Repository) -> Tip:
    """Checks each record after `tip` up to `commit`, and adds the history that they hold to `target`."""
    _check_keys(commits.wrappings_at(cipher, commit), keyring)
    tip, records, edits = commits.find(cipher, tip, commit)
    keys = {sha: cipher.read(sha) for sha in {record[0] for record in records}}
    epochs = {sha: _check_keys(data, keyring) for sha, data in keys.items()}
    # Through git, which does not keep a whole pack of them mapped in our memory.
    boxes = cipher.stream([sha for record in records for sha in record[1:]])
    known = tip.head if tip else None
    importer = Importer(target)
    for keys_sha, *parts in records:
        reader = _Record(keyring, epochs[keys_sha], keys[keys_sha], tip)
        importer.add(reader.pack(next(boxes) for _ in parts))
        tip = reader.tip(commit)
    importer.finish()
    assert tip
    target.git("rev-list", "--objects", "--quiet", tip.head, *([f"^{known}"] if known else []))
    return replace(tip, commit=commit, edits=edits)


def _check_keys(data: bytes, keyring: Keyring) -> int:
    """Returns their epoch, for which the keyring has a master key."""
    keys = wrappings.parse(data)
    if keys.vault != keyring.vault:
        raise OtherVault()
    if keys.epoch > keyring.epoch:
        raise Locked(data) if keys.follows(keyring) else Tampered("it has keys that no machine of this vault made")
    return keys.epoch


class _Record:
    def __init__(self, keyring: Keyring, epoch: int, keys: bytes, before: Tip | None) -> None:
        self._keyring, self._epoch, self._before = keyring, epoch, before
        self._sequence = before.sequence + 1 if before else 0
        self._digest = hashlib.sha256(keys)
        self._head = ""

    def pack(self, boxes: Iterator[bytes]) -> Iterator[bytes]:
        first = self._open(next(boxes))
        found = manifest.parse(first)
        self._check(found)
        self._head, left = found.head, found.pack_size
        yield (data := first[manifest.SIZE : manifest.SIZE + left])
        left -= len(data)
        for box in boxes:
            yield (data := self._open(box)[:left])
            left -= len(data)
        if left:
            raise Tampered(f"a part of record {self._sequence} is missing")

    def _open(self, box: bytes) -> bytes:
        data = unseal(self._keyring.masters[self._epoch], Purpose.RECORD, box, self._digest.digest())
        if data is None:
            raise Tampered(f"record {self._sequence} does not decrypt: it was changed, or comes from another vault")
        self._digest.update(box)
        return data

    def _check(self, found: Manifest) -> None:
        before = self._before
        if found.sequence != self._sequence:
            raise Tampered(f"record {found.sequence} stands where {self._sequence} should: one is missing or reordered")
        if found.previous != (bytes.fromhex(before.digest) if before else NO_RECORD):
            raise Tampered(f"record {self._sequence} does not follow the one before it")
        if (found.vault, found.epoch) != (self._keyring.vault, self._epoch) or (before and found.epoch < before.epoch):
            raise Tampered(f"record {self._sequence} is sealed with a key that had been replaced")

    def tip(self, commit: str) -> Tip:
        return Tip(commit, self._digest.hexdigest(), self._sequence, self._epoch, self._head)
