"""Writes and reads the chain of records, one to a commit of the ciphertext repository."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

from syncd.destinations.vault import manifest, wrappings
from syncd.destinations.vault.boxes import OVERHEAD, Purpose, pad, seal, unseal
from syncd.destinations.vault.errors import Locked, NotEncrypted, OtherVault, Tampered
from syncd.destinations.vault.importer import Importer
from syncd.destinations.vault.keyring import MARKER, Keyring
from syncd.destinations.vault.manifest import NO_RECORD, Manifest
from syncd.model import FILE, Entry
from syncd.store import trees
from syncd.store.commits import read_commit
from syncd.store.repository import Repository

PART = 8 << 20
_KEYS = "keys"
_EXPLANATION = b"This is an encrypted syncd vault. Do not add, change or delete anything. To open it: syncd restore\n"
_FIRST_DATE = 1_000_000_000


@dataclass(frozen=True)
class Tip:
    """The last record of a chain that has been checked from its start."""

    commit: str
    digest: str
    sequence: int
    epoch: int
    head: str
    """The plaintext commit that the vault holds."""


def append(cipher: Repository, keyring: Keyring, tip: Tip | None, head: str, pack: IO[bytes]) -> Tip:
    sequence, previous = (tip.sequence + 1, bytes.fromhex(tip.digest)) if tip else (0, NO_RECORD)
    size = pack.seek(0, os.SEEK_END)
    pack.seek(0)
    files = {MARKER: cipher.add("blob", _EXPLANATION), _KEYS: cipher.add("blob", keyring.wrappings)}
    digest = hashlib.sha256(keyring.wrappings)
    data = Manifest(keyring.vault, sequence, previous, keyring.epoch, head, size).encode()
    while data := data + pack.read(PART - OVERHEAD - len(data)):
        box = seal(keyring.masters[-1], Purpose.RECORD, pad(data), digest.digest())
        digest.update(box)
        files[_part_name(len(files) - 2)] = cipher.add("blob", box)
        data = b""
    tree = trees.Trees(cipher).edit(None, {name: Entry(FILE, sha) for name, sha in files.items()})
    # The date says nothing of clocks or zones. It rises because git walks all history when dates are equal.
    stamp = f"syncd <syncd@localhost> {_FIRST_DATE + sequence} +0000"
    parent = f"parent {tip.commit}\n" if tip else ""
    commit = cipher.add("commit", f"tree {tree}\n{parent}author {stamp}\ncommitter {stamp}\n\nrecord\n".encode())
    cipher.flush()
    return Tip(commit, digest.hexdigest(), sequence, keyring.epoch, head)


def _part_name(number: int) -> str:
    return f"part-{number:04}"


def wrappings_at(cipher: Repository, commit: str) -> bytes:
    """The `keys` file of a commit. Nothing vouches for it yet."""
    listing = trees.Trees(cipher).listing(read_commit(cipher, commit).tree)
    if MARKER not in listing and _KEYS not in listing:
        raise NotEncrypted()
    return cipher.read(_blobs(listing)[0])


def _blobs(listing: trees.Listing) -> list[str]:
    """The keys, then the parts."""
    names = [_KEYS, *map(_part_name, range(max(len(listing) - 2, 1)))]
    if listing.keys() != {MARKER, *names} or any(trees.entry_of(each).mode != FILE for each in listing.values()):
        raise Tampered("a commit in it is not a record: files are missing, or were added")
    return [trees.entry_of(listing[name]).sha for name in names]


def read(cipher: Repository, keyring: Keyring, tip: Tip | None, commit: str, target: Repository) -> Tip:
    """Checks each record after `tip` up to `commit`, and adds the history that they hold to `target`."""
    _check_keys(wrappings_at(cipher, commit), keyring)
    span = [commit, f"^{tip.commit}"] if tip else [commit]
    lines = cipher.git("rev-list", "--reverse", "--topo-order", "--format=%T %P", *span).text.splitlines()
    commits, rows = [line.split()[1] for line in lines[::2]], [line.split() for line in lines[1::2]]
    if any(len(row) > 2 for row in rows):
        raise Tampered("its history is not one line")
    records = [_blobs(trees.parse(data)) for data in cipher.read_many([row[0] for row in rows])]
    keys = {sha: cipher.read(sha) for sha in {record[0] for record in records}}
    epochs = {sha: _check_keys(data, keyring) for sha, data in keys.items()}
    # Through git, which does not keep a whole pack of them mapped in our memory.
    boxes = cipher.stream([sha for record in records for sha in record[1:]])
    known = tip.head if tip else None
    importer = Importer(target)
    for sha, (keys_sha, *parts) in zip(commits, records, strict=True):
        reader = _Record(keyring, epochs[keys_sha], keys[keys_sha], tip)
        importer.add(reader.pack(next(boxes) for _ in parts))
        tip = reader.tip(sha)
    importer.finish()
    assert tip
    target.git("rev-list", "--objects", "--quiet", tip.head, *([f"^{known}"] if known else []))
    return tip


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
