"""Makes a whole history out of one that has holes."""

from __future__ import annotations

from collections.abc import Sequence

from syncd.model import LINK, TREE, Entry, Machine
from syncd.store.commits import descends, read_commit
from syncd.store.records import FORMAT_PATH
from syncd.store.repository import Damaged
from syncd.store.store import Store
from syncd.store.trees import folder
from syncd.sync.artifacts import without_artifacts


def is_whole(store: Store, sha: str) -> bool:
    """Whether everything that a commit or a tree refers to is there."""
    return bool(sha) and store.run("rev-list", "--objects", "--quiet", sha).code == 0


def newest_after(store: Store, anchor: str | None, elsewhere: Sequence[str], machine: Machine) -> str | None:
    """When the last commit is lost: the latest one that this machine made after `anchor`, outside other histories."""
    listed = store.git("cat-file", "--batch-all-objects", "--batch-check=%(objecttype) %(objectname)").text
    candidates = {line[7:] for line in listed.splitlines() if line.startswith("commit ")}
    for head in elsewhere:
        candidates -= _reachable(store, head)
    commits = {sha: read_commit(store, sha) for sha in candidates if _is_own_snapshot(store, sha, machine)}
    tips = commits.keys() - {parent for commit in commits.values() for parent in commit.parents}
    newest_first = sorted(tips, key=lambda sha: -commits[sha].time)
    return next((sha for sha in newest_first if anchor is None or descends(store, sha, anchor)), None)


def _is_own_snapshot(store: Store, sha: str, machine: Machine) -> bool:
    """The store also holds commits that were never on `main`: status records, and artifacts."""
    try:
        is_snapshot = store.trees.get(store.tree_of(sha), FORMAT_PATH) and without_artifacts(store, sha) == sha
    except Damaged:
        return False
    return bool(is_snapshot) and f"\nauthor {machine.name} <".encode() in store.read(sha)


def _reachable(store: Store, head: str) -> set[str]:
    """As far as the holes allow."""
    result = store.run("rev-list", head)
    if result.code == 0:
        return set(result.text.split())
    found, waiting = set(), [head]
    while waiting:
        if (sha := waiting.pop()) not in found and store.has(sha):
            found.add(sha)
            waiting += read_commit(store, sha).parents
    return found


class Mender:
    """Writes commits again without what is lost. A commit that lacks nothing keeps its id.

    A lost version gives way to the one before it, so that a hole never reads as a deletion. A lost commit gives way to
    the anchor, which is whole and which the history is known to have passed through.
    """

    def __init__(self, store: Store, present: set[str], anchor: str | None) -> None:
        self._store, self._present, self._anchor = store, present, anchor
        self._whole_trees: set[str] = set()

    def mend(self, tip: str) -> str:
        if is_whole(self._store, tip):
            return tip
        mended = {sha: sha for sha in _reachable(self._store, self._anchor)} if self._anchor else {}
        waiting = [tip]
        while waiting:
            parents = read_commit(self._store, sha := waiting[-1]).parents
            if first := [parent for parent in parents if parent in self._present and parent not in mended]:
                waiting += first
            elif waiting.pop() not in mended:
                mended[sha] = self._commit(sha, [mended.get(parent, self._anchor) for parent in parents])
        return mended[tip]

    def _commit(self, sha: str, parents: Sequence[str | None]) -> str:
        store, kept = self._store, list(dict.fromkeys(filter(None, parents)))
        before = folder(store.tree_of(kept[0])) if kept else None
        tree = self._entry(folder(store.tree_of(sha)), before)
        links = [f"tree {tree.sha if tree else store.add('tree', b'')}", *(f"parent {parent}" for parent in kept)]
        rest = store.read(sha).partition(b"\nauthor ")[2]
        return store.add("commit", "\n".join(links).encode() + b"\nauthor " + rest)

    def _entry(self, entry: Entry | None, before: Entry | None) -> Entry | None:
        if entry is None or entry.sha in self._whole_trees or not (entry.is_file or entry.mode in (TREE, LINK)):
            return entry
        if entry.sha not in self._present:
            return before
        if entry.mode != TREE:
            return entry
        trees = self._store.trees
        earlier = trees.children(before)
        edits = {
            name: mended
            for name, child in trees.children(entry).items()
            if (mended := self._entry(child, earlier.get(name))) != child
        }
        if not edits:
            self._whole_trees.add(entry.sha)
        return folder(trees.edit(entry.sha, edits))
