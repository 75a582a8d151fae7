"""How records lie in the commits of the ciphertext repository, among the edits that people make on a host's pages.

Nothing here is trusted: it only finds the records, and `chain` checks them.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from syncd.destinations.vault.accepted import Tip
from syncd.destinations.vault.errors import NotEncrypted, Tampered
from syncd.destinations.vault.keyring import KEYS, MARKER, part_name
from syncd.model import FILE, Entry
from syncd.store import trees
from syncd.store.commits import read_commit, tree_of
from syncd.store.repository import Repository

_EXPLANATION = b"This is an encrypted syncd vault. Do not add, change or delete anything. To open it: syncd restore\n"
_FIRST_DATE = 1_000_000_000
_MESSAGE = "record\n"
_SEALED = re.compile(KEYS + r"|part-[0-9]{4,}")
_INCOMPLETE = "a commit in it is not a record: files are missing, or were added"


class Contents(NamedTuple):
    after: Tip | None
    records: list[list[str]]
    """The blobs of each: the keys, then the parts."""
    edits: tuple[str, ...]
    """As in `Tip`, and including those of `after`."""


def write(cipher: Repository, parent: str | None, sequence: int, blobs: Sequence[str]) -> str:
    """The same record on the same parent always gives the same commit. Files that others added stay."""
    forest, before = trees.Trees(cipher), tree_of(cipher, parent)
    files: dict[str, Entry | None] = dict.fromkeys(filter(_SEALED.fullmatch, forest.listing(before)))
    files |= {name: Entry(FILE, sha) for name, sha in zip(_names(len(blobs)), blobs, strict=True)}
    tree = forest.edit(before, files | {MARKER: Entry(FILE, cipher.add("blob", _EXPLANATION))})
    # The date says nothing of clocks or zones. It rises because git walks all history when dates are equal.
    stamp = f"syncd <syncd@localhost> {_FIRST_DATE + sequence} +0000"
    parents = f"parent {parent}\n" if parent else ""
    return cipher.add("commit", f"tree {tree}\n{parents}author {stamp}\ncommitter {stamp}\n\n{_MESSAGE}".encode())


def without_edits(cipher: Repository, commit: str) -> str:
    """The history that the same records would have had if nobody else had committed."""
    last = None
    for sequence, blobs in enumerate(find(cipher, None, commit).records):
        last = write(cipher, last, sequence, blobs)
    assert last
    cipher.flush()
    return last


def wrappings_at(cipher: Repository, commit: str) -> bytes:
    """The `keys` file of a commit. Nothing vouches for it yet."""
    listing = _listing(cipher, commit)
    if MARKER not in listing and KEYS not in listing:
        raise NotEncrypted()
    if not (blobs := _blobs(listing)):
        raise Tampered(_INCOMPLETE)
    return cipher.read(blobs[0])


def part_size(cipher: Repository, commit: str) -> int:
    """That of the first, than which none is larger."""
    return len(cipher.read(_blobs(_listing(cipher, commit))[1]))


def find(cipher: Repository, tip: Tip | None, commit: str) -> Contents:
    """The records up to `commit`: those after `tip`, or all of them if a merge reaches behind it.

    A commit must hold the newest record that its parents hold, which makes it an edit, or else the next one.
    """
    span = [commit, f"^{tip.commit}"] if tip else [commit]
    lines = cipher.git("rev-list", "--reverse", "--topo-order", "--format=%T %P", *span).text.splitlines()
    commits, rows = [line.split()[1] for line in lines[::2]], [line.split() for line in lines[1::2]]
    has_merge = any(len(row) > 2 for row in rows)
    if tip and has_merge:
        return find(cipher, None, commit)
    records = [_blobs(_listing(cipher, tip.commit)) if tip else []]
    places, edits = ({tip.commit: 0}, set(tip.edits)) if tip else ({}, set())
    listings = map(trees.parse, cipher.read_many([row[0] for row in rows]))
    for sha, (_, *parents), listing in zip(commits, rows, listings, strict=True):
        blobs, place = _blobs(listing), max((places[parent] for parent in parents), default=0)
        is_edit = blobs == records[place]
        if is_edit and read_commit(cipher, sha).message == _MESSAGE:
            raise Tampered("a commit in it is not a record of its own: an earlier one stands where the next should")
        if not is_edit:
            place += 1
            if not blobs:
                raise Tampered(_INCOMPLETE)
            if place == len(records):
                records.append(blobs)
            elif blobs != records[place]:  # it is the same if a branch with edits was merged back
                raise Tampered("its history is not one line")
        places[sha] = place
        edits.update(name for name in listing if name != MARKER and not _SEALED.fullmatch(name))
        if is_edit or has_merge or not _is_file(listing, MARKER):
            edits.add("")
    return Contents(tip, records[1:], tuple(sorted(edits)))


def _listing(cipher: Repository, commit: str) -> trees.Listing:
    return trees.Trees(cipher).listing(tree_of(cipher, commit))


def _names(count: int) -> list[str]:
    return [KEYS, *map(part_name, range(count - 1))]


def _is_file(listing: trees.Listing, name: str) -> bool:
    return name in listing and trees.entry_of(listing[name]).mode == FILE


def _blobs(listing: trees.Listing) -> list[str]:
    """Those of a whole record, or none."""
    if not (count := sum(1 for name in listing if _SEALED.fullmatch(name))):
        return []
    names = _names(max(count, 2))
    if not all(_is_file(listing, name) for name in names):
        raise Tampered(_INCOMPLETE)
    return [trees.entry_of(listing[name]).sha for name in names]
