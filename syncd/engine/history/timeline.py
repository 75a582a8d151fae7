"""History as people think of it: tasks, with the automatic commits that they cover folded under them."""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from syncd.engine.history.renames import earlier_names
from syncd.engine.history.sharing import kin_of
from syncd.model import LINK, Aside, Changes, is_within
from syncd.store import history, records, source_records, stand_ins
from syncd.store.history import Graph, Node
from syncd.store.share_records import TRAILER, Shares
from syncd.store.store import Store, in_background
from syncd.summaries.message import Parsed, Source, parse

_TASKS = (Source.MESSAGE, Source.HOOK, Source.SUMMARIES, Source.LEDGER)
_AUTOMATIC = (Source.DIFF, Source.IMPORT)
_RANGE = re.compile(r"\nSyncd-Range: *([0-9a-f]{40})\.\.([0-9a-f]{40})\s")
_BATCH = 200


@dataclass(frozen=True)
class Revision:
    """One commit, with its changes narrowed to the path that was asked about."""

    node: Node
    message: Parsed
    changes: Changes
    task: Node | None
    """The commit whose summary covers this one, which may be this one itself."""

    @property
    def is_sharing(self) -> bool:
        return self.message.source is Source.COMMAND and TRAILER in self.node.message

    @property
    def is_following(self) -> bool:
        return self.message.source is Source.COMMAND and source_records.TRAILER in self.node.message

    @property
    def is_automatic(self) -> bool:
        return self.task is None and self.message.source in _AUTOMATIC


@dataclass(frozen=True)
class Event:
    """One entry of the log."""

    revision: Revision
    folded: list[Revision]
    conflicts: list[Aside]

    @property
    def revisions(self) -> list[Revision]:
        return [self.revision, *self.folded]


class Wanted(NamedTuple):
    """Which entries of the log. A task counts by its own commit."""

    machine: str | None = None
    agent: str | None = None
    skip: int = 0
    """How many of the first to pass over."""

    def takes(self, node: Node) -> bool:
        if self.machine is None and self.agent is None:
            return True
        if (self.machine or "") not in node.message or (self.agent or "") not in node.message:
            return False  # far quicker to see than to parse
        message = parse(node.message)
        return self.machine in (None, message.machine_name) and self.agent in (None, message.agent)


_ALL = Wanted()


class Timeline:
    def __init__(
        self,
        store: Store,
        head: str,
        path: str | None = None,
        *,
        discarded: bool = True,
        indexed: bool = True,
        also: Sequence[str] = (),
        renamed: bool = False,
    ) -> None:
        """`discarded` keeps the changes to `path` that lost a conflict. `indexed` is not for changing files.

        `also` are records whose changes count too. With `renamed`, so do those under the path's earlier names.
        A commit that was written again without a refused version is read as it first was.
        """
        self._store, self._path, self._originals = store, path, stand_ins.originals(store)
        self._paths: tuple[str, ...]
        self._paths = paths = (path, *kin_of(Shares(store, store.tree_of(head)), path), *also) if path else ()

        def touching(beside: Store) -> set[str] | None:
            return history.touching(beside, head, *paths, discarded=discarded, indexed=indexed) if path else None

        with in_background(store, touching) as walk:  # two walks of all history, each in a git process of its own
            self.graph = history.graph_of(store, head)
            self._claims = _claims(self.graph)
            self._touching = walk.result()
        self._given_up: dict[str, set[str]] = {}
        """For each earlier name, the commits in which it is another file's."""
        if path and renamed:
            self._add_earlier_names(path)
        if path and self._touching is not None and self._originals:
            kept = stand_ins.kept_heads(store).values()
            old = {
                sha for tip in kept for sha in history.touching(store, tip, *paths, discarded=discarded, indexed=False)
            }
            self._touching -= self._originals.keys()
            self._touching |= {new for new, first in self._originals.items() if first in old}

    def _add_earlier_names(self, path: str) -> None:
        assert self._touching is not None
        graph = self.graph
        for name, commit in earlier_names(self._store, graph, path, self._touching).items():
            if name not in self._paths:
                later = {commit}
                for node in reversed(graph.nodes[: graph.index[commit]]):
                    later |= set() if later.isdisjoint(node.parents) else {node.sha}
                self._given_up[name] = later - {commit}
                touching = history.touching(self._store, graph.nodes[0].sha, name, discarded=True, indexed=True)
                self._touching = self._touching | (touching - later)
                self._paths = (*self._paths, name)

    def original(self, sha: str) -> str:
        return self._originals.get(sha, sha)

    def nodes(self) -> Iterator[Node]:
        return (node for node in self.graph.nodes if self._touches(node))

    def _touches(self, node: Node) -> bool:
        return self._touching is None or node.sha in self._touching

    def task_of(self, node: Node) -> Node | None:
        message = parse(node.message)
        if message.source not in _AUTOMATIC:
            return node if message.source in _TASKS else None
        for task in self._claims.get(node.sha, ()):
            summary = parse(task.message)
            if summary.source in _TASKS and summary.machine_id == message.machine_id:
                return task
        return None

    def members(self, task: Node) -> list[Node]:
        """The automatic commits that are folded under a task, newest first."""
        return [node for node in _covered(self.graph, task) if self._touches(node) and self.task_of(node) is task]

    def read(self, nodes: Sequence[Node]) -> list[Revision]:
        shas = [self.original(node.sha) for node in nodes]
        changes = history.changes_of(self._store, shas, *self._paths) if nodes else {}
        return [
            Revision(node, parse(node.message), self._users_files(node, changes[sha]), self.task_of(node))
            for node, sha in zip(nodes, shas, strict=True)
        ]

    def _users_files(self, node: Node, changes: Changes) -> Changes:
        """Nor is a link in a skill's earlier place a version of that skill."""
        is_asked_for = self._path is not None and is_record(self._path)
        links = (path for path in self._paths[1:] if any(each and each.mode == LINK for each in changes.get(path, ())))
        reused = [name for name, later in self._given_up.items() if node.sha in later]
        if hidden := {*links, *(path for name in reused for path in changes if is_within(path, name))}:
            changes = {path: each for path, each in changes.items() if path not in hidden}
        return changes if is_asked_for else {path: each for path, each in changes.items() if not is_record(path)}

    def revisions(self) -> Iterator[Revision]:
        """Every commit but merges, newest first, read only as far as the caller goes."""
        nodes = (node for node in self.nodes() if len(node.parents) < 2)
        while batch := list(itertools.islice(nodes, _BATCH)):
            yield from self.read(batch)

    def events(self, batch_size: int = _BATCH, wanted: Wanted = _ALL, *, keep: str | None = None) -> Iterator[Event]:
        """Newest first. A task stands where its summary was given. `keep` is listed even if it is a plain merge."""
        listed = (group for group in self._groups(wanted) if group[0].sha == keep or self._is_listed(group[0]))
        groups = itertools.islice(listed, wanted.skip, None)
        while batch := list(itertools.islice(groups, batch_size)):
            read = iter(self.read([node for group in batch for node in group]))
            for group in batch:
                first, *folded = itertools.islice(read, len(group))
                yield Event(first, folded, self._conflicts(first.node) if len(first.node.parents) > 1 else [])

    def _is_listed(self, node: Node) -> bool:
        """syncd's merges only combine what is listed anyway. A person's merge may hold edits of its own."""
        if len(node.parents) < 2 or self._conflicts(node):
            return True
        return parse(node.message).source is not Source.MERGE and bool(self.read([node])[0].changes)

    def _groups(self, wanted: Wanted) -> Iterator[list[Node]]:
        relevant = self._touching and {task.sha for sha in self._touching for task in self._claims.get(sha, ())}
        for node in self.graph.nodes:
            if (self._touches(node) or (relevant and node.sha in relevant)) and wanted.takes(node):
                task = self.task_of(node)
                members = self.members(node) if task is node else []
                if members or (self._touches(node) and (task is None or task is node)):
                    yield [node, *members]

    def _conflicts(self, merge: Node) -> list[Aside]:
        store, tree = self._store, self._store.tree_of(self.original(merge.sha))
        if not store.trees.get(tree, records.ASIDE):
            return []
        parents = [store.tree_of(self.original(parent)) for parent in merge.parents]
        return [
            stored.aside
            for stored in records.asides(store, tree)
            if not any(store.trees.get(parent, stored.folder) for parent in parents)
            and (self._path is None or any(is_within(stored.aside.path, each) for each in self._paths))
        ]


def is_record(path: str) -> bool:
    return is_within(path, ".syncd")


@functools.lru_cache(maxsize=2)
def _claims(graph: Graph) -> dict[str, list[Node]]:
    """Per commit, the tasks whose range holds it. Where tasks overlap, the one that ended first comes first."""
    claims: dict[str, list[Node]] = {}
    for task in reversed(graph.nodes):
        if "Syncd-Range" in task.message:
            for node in _covered(graph, task):
                claims.setdefault(node.sha, []).append(task)
    return claims


def _covered(graph: Graph, task: Node) -> list[Node]:
    """Nothing, for a range whose ends are gone from a history that was rewritten."""
    found = _RANGE.search(task.message)
    if not found or found[1] not in graph.index or graph.index.get(found[2], -1) <= graph.index[task.sha]:
        return []
    return graph.between([found[1]], found[2])
