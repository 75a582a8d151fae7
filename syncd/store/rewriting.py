"""Writes commits again: without some paths for a purge, or without the versions that a host refuses."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable, Sequence, Set
from typing import NamedTuple

from syncd.model import Entry, is_within
from syncd.store import records, stand_ins
from syncd.store.commits import descends
from syncd.store.store import Store

SHORT_ID = 12
SCRUBBED = "Change files, some of which were later dropped"
_ID = re.compile(rb"\b(?:[0-9a-f]{40}|[0-9a-f]{%d})\b" % SHORT_ID)
_UNDOES = re.compile(r"^Syncd-Undoes: (.*)$", re.MULTILINE)
_TRAILERS = re.compile(rb"\n(?:\nSyncd-.*)+\n*\Z")
_WORD = re.compile(rb"[A-Za-z0-9]{8,}")
_PLAIN_WORD = re.compile(rb"[A-Z]?[a-z]{1,19}")
_JOIN = b"Join the mirror's own line\n\nSyncd-Source: merge\nSyncd-Brake: passed\n"
_Edits = dict[str, Entry | None]

Versions = Set[tuple[str, str]]
"""The repository path and blob id of each."""


class Rewritten(NamedTuple):
    head: str
    earliest: list[str]
    """The commits that changed although their parents did not, and any that those stand for."""


class LeftOut(NamedTuple):
    head: str
    holders: dict[tuple[str, Entry], str]
    """For each version that was left out, the old commit that brought it. The oldest comes first."""
    changed: set[str]
    """The old commits that have a stand-in now."""


def undone_in(message: str) -> list[str]:
    """The short ids of the commits that a rollback's message names."""
    return " ".join(_UNDOES.findall(message)).split()


class _Commit(NamedTuple):
    """As it is stored, less its signature and any other header that would be untrue of a copy."""

    sha: str
    tree: str
    parents: list[str]
    stamps: list[bytes]
    """The lines of its author and committer."""
    message: bytes

    @classmethod
    def of(cls, sha: str, raw: bytes) -> _Commit:
        header, _, message = raw.partition(b"\n\n")
        lines = header.split(b"\n")
        parents = [line[7:].decode() for line in lines if line.startswith(b"parent ")]
        stamps = [line for line in lines if line.startswith((b"author ", b"committer "))]
        return cls(sha, header[5:45].decode(), parents, stamps, message)

    def write(self, store: Store, stands_for: Iterable[str] = ()) -> str:
        lines = [f"tree {self.tree}".encode(), *(f"parent {sha}".encode() for sha in dict.fromkeys(self.parents))]
        lines += [*self.stamps, *(stand_ins.HEADER + sha.encode() for sha in stands_for)]
        return store.add("commit", b"\n".join([*lines, b"", self.message]))


class _Rewriter:
    """Writes commits again, each after its parents."""

    def __init__(self, store: Store, head: str, known: Iterable[str] = ()) -> None:
        """What `known` leads to is left as it is."""
        shas = store.git("rev-list", "--reverse", "--topo-order", head, *(f"^{sha}" for sha in known)).text.split()
        self.commits = list(map(_Commit.of, shas, store.read_many(shas)))
        self._store = store
        self._renamed: dict[str, str] = {}

    def now(self, sha: str) -> str:
        return self._renamed.get(sha, sha)

    def rename(self, old: str, new: str) -> None:
        self._renamed[old], self._renamed[old[:SHORT_ID]] = new, new[:SHORT_ID]

    def has_new_parent(self, commit: _Commit) -> bool:
        return any(self.now(parent) != parent for parent in commit.parents)

    def write(self, commit: _Commit, edits: _Edits, message: bytes, stands_for: Iterable[str] = ()) -> None:
        tree = self._store.trees.edit(commit.tree, edits) or self._store.add("tree", b"")
        # Ids in messages are those of a task's range or of a rollback, which must go on naming the same commits.
        message = _ID.sub(lambda match: self.now(match[0].decode()).encode(), message)
        new = commit._replace(tree=tree, parents=list(map(self.now, commit.parents)), message=message)
        self.rename(commit.sha, new.write(self._store, stands_for))


def rewrite_without(store: Store, head: str, paths: Sequence[str]) -> Rewritten:
    """For a purge. No new commit stands for an old one, since the two histories must never be merged."""

    @functools.cache
    def asides_of(folder: Entry | None) -> list[str]:
        tree = store.trees.edit(None, {records.ASIDE: folder})
        found = records.asides(store, tree)
        return [each.folder for each in found if any(is_within(each.aside.path, path) for path in paths)]

    rewriter = _Rewriter(store, head)
    held: dict[str, dict[str, Entry]] = {}
    scrubbed: set[str] = set()
    earliest = []
    for commit in rewriter.commits:
        sha, tree, parents, _, message = commit
        wanted = (*paths, *asides_of(store.trees.get(tree, records.ASIDE)))
        held[sha] = {path: entry for path in wanted if (entry := store.trees.get(tree, path))}
        if not rewriter.has_new_parent(commit):
            if not held[sha]:
                continue
            earliest += stand_ins.read(store, sha).names
        undone = undone_in(message.decode("latin-1"))  # a rollback quotes what it undoes
        if held[sha] not in ([held[parent] for parent in parents] or [{}]) or not scrubbed.isdisjoint(undone):
            message = _scrubbed(message)
            scrubbed.add(sha[:SHORT_ID])
        rewriter.write(commit, dict.fromkeys(held[sha]), message)
    return Rewritten(rewriter.now(head), earliest)


def leave_out(store: Store, head: str, versions: Versions, sent: Sequence[str], line: str | None = None) -> LeftOut:
    """Writes stand-ins, in which each of these versions gives way to the one before it, if the file had one.

    What `sent` leads to stays as it is. `line` is a mirror's head, whose stand-ins take the place of such commits.
    """
    trees, rewriter = store.trees, _Rewriter(store, head, sent)
    if line:
        boundary = {sha for each in rewriter.commits for sha in each.parents} - {each.sha for each in rewriter.commits}
        for sha in boundary:
            if not descends(store, line, sha):
                rewriter.rename(sha, stand_ins.stand_in(store, line, sha) or sha)
    paths = sorted({path for path, _ in versions})

    def refused_in(tree: str | None) -> dict[str, Entry]:
        return {path: each for path in paths if (each := trees.file(tree, path)) and (path, each.sha) in versions}

    def before(commit: _Commit, path: str) -> Entry | None:
        """The file as the first of its parents that has one now has it."""
        earlier = (store.tree_of(rewriter.now(sha)) for sha in commit.parents)
        return next(filter(None, (trees.file(tree, path) for tree in earlier if path not in refused_in(tree))), None)

    quoted = _quoted_words(store, [each.message for each in rewriter.commits], versions, store.tree_of(head))
    holders: dict[tuple[str, Entry], str] = {}
    changed = set()
    for commit in rewriter.commits:
        edits = dict[str, Entry | None]()
        for path, entry in refused_in(commit.tree).items():
            holders.setdefault((path, entry), commit.sha)
            if is_within(path, records.ASIDE):  # its record would name a version that is not there
                edits[path.rpartition("/")[0]] = None
            else:
                edits[path] = before(commit, path)
        message = _unquoted(commit.message, quoted)
        if edits or rewriter.has_new_parent(commit) or message != commit.message:
            rewriter.write(commit, edits, message, stand_ins.read(store, commit.sha).names)
            changed.add(commit.sha)
    return LeftOut(rewriter.now(head), holders, changed)


def join_lines(store: Store, line: str, commit: str) -> str:
    """A stand-in for `commit` that comes after `line` too. Every machine makes the same one."""
    joined = _Commit.of(commit, store.read(commit))._replace(parents=[line, commit], message=_JOIN)
    return joined.write(store, stand_ins.read(store, commit).names)


def keep_old_names(store: Store, before: str | None, after: str | None) -> str | None:
    """Returns `after`, with records that take what was dropped under a renamed root's old name for no edit there."""
    for record in records.roots(store, before):
        if record.renamed and not record.is_edited_since and (held := store.trees.get(after, record.path)):
            path = records.root_record_path(record.path)
            values = records.load(store, store.trees.get(after, path)) | {"renamed_at": held.sha}
            after = store.trees.edit(after, {path: records.put(store, values)})
    return after


def paths_set_aside(store: Store, head: str) -> dict[str, str]:
    """For the folder of each version that was ever set aside, the file by whose name it is dropped."""
    trees = map(store.tree_of, store.git("rev-list", "--full-history", head, "--", records.ASIDE).text.split())
    return {each.folder: each.aside.path for tree in trees for each in records.asides(store, tree)}


def _is_move(message: bytes) -> bool:
    """Such a message quotes no file, and is the record of a root's move."""
    return message.startswith(b"Move ") and b"\nSyncd-Source: command\n" in message


def _scrubbed(message: bytes) -> bytes:
    """A message made from a diff quotes the file."""
    if _is_move(message):
        return message
    trailers = [line for line in message.rstrip().rpartition(b"\n\n")[2].split(b"\n") if line.startswith(b"Syncd-")]
    return b"\n".join([f"{SCRUBBED}\n".encode(), *trailers, b""])


def _quoted_words(store: Store, messages: Iterable[bytes], versions: Versions, tree: str | None) -> set[bytes]:
    """The words in these messages that may be part of a secret: a refused version has them, and the file no longer."""
    words = {word for message in messages for word in _WORD.findall(_TRAILERS.sub(b"", message))}
    words = {word for word in words if not _PLAIN_WORD.fullmatch(word)}

    def among(blob: str) -> set[bytes]:
        text = store.read(blob).replace(b"\0", b"") if words and store.has(blob) else b""  # it may be UTF-16
        return {word for word in words if word in text}

    quoted = set()
    for path, blob in versions:
        entry = store.trees.file(tree, path)
        kept = among(entry.sha) if entry and (path, entry.sha) not in versions else set()
        quoted |= {word for word in among(blob) - kept if word.decode() not in path}
    return quoted


def _unquoted(message: bytes, words: Set[bytes]) -> bytes:
    if not words or _is_move(message):
        return message
    text = _TRAILERS.sub(b"", message)
    return _WORD.sub(lambda match: b"[left out]" if match[0] in words else match[0], text) + message[len(text) :]
