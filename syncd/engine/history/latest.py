"""Says what an asset's latest change is: a task, a run of automatic commits, or any other single commit."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from syncd.engine.history.timeline import Revision, Timeline
from syncd.model import SKILL_FILE, Change, Changes, is_within, parents
from syncd.store.rewriting import SHORT_ID, undone_in
from syncd.store.store import Store
from syncd.summaries.assets import asset_of
from syncd.summaries.message import parse

RUN_SECONDS = 600
_IDS_PER_LINE = 4


def undoes_trailers(revisions: Iterable[Revision]) -> str:
    """A rollback names what it undid, so that the next one, on any machine, goes further back."""
    ids = list(dict.fromkeys(revision.node.sha[:SHORT_ID] for revision in revisions))
    lines = (ids[start : start + _IDS_PER_LINE] for start in range(0, len(ids), _IDS_PER_LINE))
    return "".join(f"Syncd-Undoes: {' '.join(line)}\n" for line in lines)


def undone_by(revision: Revision) -> list[str]:
    return undone_in(revision.node.message)


def subject_of(change: list[Revision]) -> str:
    return parse((change[0].task or change[0].node).message).subject


def asset_within(store: Store, trees: Sequence[str | None], target: str | None) -> Callable[[str], str]:
    """A file's asset, or the target where that is only a part of an asset."""

    def is_skill(folder: str) -> bool:
        inside = target is None or is_within(folder, target)
        return inside and any(store.trees.file(tree, f"{folder}/{SKILL_FILE}") for tree in trees)

    return lambda path: asset_of(path, is_skill)


class Walk:
    """Goes back through the changes that still stand. Creations are passed over, and so is what was rolled back."""

    def __init__(self, store: Store, timeline: Timeline, target: str | None) -> None:
        self._store, self._timeline, self._target = store, timeline, target
        self._undone: dict[str, set[str]] = {}
        self._taken: set[str] = set()
        self._creations: dict[str, Revision] = {}

    def changes(self) -> Iterator[list[Revision]]:
        """Each is a list of commits, newest first, and holds only the files that count."""
        run: list[Revision] = []
        for revision in self._timeline.revisions():
            for sha in (undone := undone_by(revision)):
                self._undone.setdefault(sha, set()).update(revision.changes)
            found = [] if undone else self._standing(revision)
            if revision.is_following and not found:  # it may have added a skill, which is undone with its record
                found = [replace(revision, changes={})]
            is_boundary = undone or self._is_whole(revision, created=True)
            if run and (is_boundary or (found and not self._continues(run, found[-1]))):
                yield run
                run = []
            if found and revision.task:
                members = self._timeline.read(self._timeline.members(revision.task))
                yield found + [each for member in members for each in self._standing(member)]
            elif found and revision.is_automatic:
                run += found
            elif found:
                yield found
        if run:
            yield run

    def _continues(self, run: list[Revision], older: Revision) -> bool:
        last = run[-1]
        # A deleted asset comes back as it last was, with its last edits.
        if any(change.new for change in older.changes.values()) and self._is_whole(run[0], created=False):
            return False
        same_machine = older.message.machine_id == last.message.machine_id
        return older.is_automatic and same_machine and abs(last.node.time - older.node.time) < RUN_SECONDS

    def is_undone(self, revision: Revision) -> bool:
        """Whether a rollback that the walk has passed names it."""
        return revision.node.sha[:SHORT_ID] in self._undone

    def trees(self, revision: Revision) -> tuple[str | None, str | None]:
        """Before it, and after it."""
        node, first, tree_of = revision.node, self._timeline.original, self._store.tree_of
        return tree_of(first(node.parents[0]) if node.parents else None), tree_of(first(node.sha))

    def _is_whole(self, revision: Revision, *, created: bool) -> bool:
        """Whether a commit created the target, or else deleted it."""
        if not self._target or any(change[not created] for change in revision.changes.values()):
            return False
        return self._store.trees.get(self.trees(revision)[not created], self._target) is None

    def _standing(self, revision: Revision) -> list[Revision]:
        """A deletion comes with the creation that followed it, since the two together replaced the asset."""
        if revision.node.sha in self._taken:
            return []
        self._taken.add(revision.node.sha)
        if revision.is_sharing:  # its records say how much of it still stands
            return [revision]
        undone = self._undone.get(revision.node.sha[:SHORT_ID], set())
        changes = {path: change for path, change in revision.changes.items() if path not in undone}
        if all(old and new for old, new in changes.values()):
            return [replace(revision, changes=changes)] if changes else []
        before, after = self.trees(revision)
        asset = asset_within(self._store, (before, after), self._target)
        created: dict[str, Changes] = {}
        found = []
        for path, change in list(changes.items()):
            if not change.old and not self._store.trees.get(before, name := asset(path)):
                created.setdefault(name, {})[path] = changes.pop(path)
            elif not change.new:
                found += [self._creations.pop(each) for each in (path, *parents(path)) if each in self._creations]
        self._creations |= {name: replace(revision, changes=files) for name, files in created.items()}
        return [*found, replace(revision, changes=changes)] if changes else []


def stretches(revisions: Sequence[Revision]) -> dict[str, list[Change]]:
    """Per file, its changes newest first. Those that follow on from each other become one."""
    found: dict[str, list[Change]] = {}
    for revision in revisions:
        for path, change in revision.changes.items():
            chain = found.setdefault(path, [])
            if chain and chain[-1].old == change.new:
                chain[-1] = Change(change.old, chain[-1].new)
            else:
                chain.append(change)
    return {path: real for path, chain in sorted(found.items()) if (real := [c for c in chain if c.old != c.new])}
