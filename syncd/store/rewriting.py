"""Writes every commit of a history again, without some paths."""

from __future__ import annotations

import functools
import re
from collections.abc import Sequence
from typing import NamedTuple

from syncd.model import Entry, is_within
from syncd.store import records
from syncd.store.store import Store

SHORT_ID = 12
_ID = re.compile(rb"\b(?:[0-9a-f]{40}|[0-9a-f]{%d})\b" % SHORT_ID)
_UNDOES = re.compile(r"^Syncd-Undoes: (.*)$", re.MULTILINE)


class Rewritten(NamedTuple):
    head: str
    earliest: list[str]
    """The commits that changed although their parents did not."""


def undone_in(message: str) -> list[str]:
    """The short ids of the commits that a rollback's message names."""
    return " ".join(_UNDOES.findall(message)).split()


def rewrite_without(store: Store, head: str, paths: Sequence[str]) -> Rewritten:
    @functools.cache
    def asides_of(folder: Entry | None) -> list[str]:
        tree = store.trees.edit(None, {records.ASIDE: folder})
        found = records.asides(store, tree)
        return [each.folder for each in found if any(is_within(each.aside.path, path) for path in paths)]

    shas = store.git("rev-list", "--reverse", "--topo-order", head).text.split()
    renamed: dict[bytes, bytes] = {}
    held: dict[str, dict[str, Entry]] = {}
    scrubbed: set[str] = set()
    earliest = []
    for sha, raw in zip(shas, store.read_many(shas), strict=True):
        header, _, message = raw.partition(b"\n\n")
        lines = [line for line in header.split(b"\n") if line.startswith((b"parent ", b"author ", b"committer "))]
        tree, parents = header[5:45].decode(), [line[7:].decode() for line in lines if line.startswith(b"parent ")]
        wanted = (*paths, *asides_of(store.trees.get(tree, records.ASIDE)))
        held[sha] = {path: entry for path in wanted if (entry := store.trees.get(tree, path))}
        if not any(parent.encode() in renamed for parent in parents):
            if not held[sha]:
                continue
            earliest.append(sha)
        undone = undone_in(message.decode("latin-1"))  # a rollback quotes what it undoes
        if held[sha] not in ([held[parent] for parent in parents] or [{}]) or not scrubbed.isdisjoint(undone):
            message = _scrubbed(message)
            scrubbed.add(sha[:SHORT_ID])
        tree = store.trees.edit(tree, dict.fromkeys(held[sha])) or store.add("tree", b"")
        # Ids in messages are those of a task's range or of a rollback, which must go on naming the same commits.
        rest = _ID.sub(lambda match: renamed.get(match[0], match[0]), b"\n".join([*lines, b"", message]))
        new = store.add("commit", b"tree %s\n%s" % (tree.encode(), rest)).encode()
        renamed[sha.encode()], renamed[sha[:SHORT_ID].encode()] = new, new[:SHORT_ID]
    return Rewritten(renamed.get(head.encode(), head.encode()).decode(), earliest)


def paths_set_aside(store: Store, head: str) -> dict[str, str]:
    """For the folder of each version that was ever set aside, the file by whose name it is dropped."""
    trees = map(store.tree_of, store.git("rev-list", "--full-history", head, "--", records.ASIDE).text.split())
    return {each.folder: each.aside.path for tree in trees for each in records.asides(store, tree)}


def _scrubbed(message: bytes) -> bytes:
    """A message made from a diff quotes the file. That of a root's move does not, and is the record of it."""
    if message.startswith(b"Move ") and b"\nSyncd-Source: command\n" in message:
        return message
    trailers = [line for line in message.rstrip().rpartition(b"\n\n")[2].split(b"\n") if line.startswith(b"Syncd-")]
    return b"\n".join([b"Change files, some of which were later dropped\n", *trailers, b""])
