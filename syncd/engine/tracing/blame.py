"""`blame`: the commit in which each line of a file first appeared.

A file's versions are read oldest first, and each line takes the origin of the one that it continues. A line that is
new to the file is then looked for among those that other files lost at about that time, and followed on from there.
"""

from __future__ import annotations

import functools
import itertools
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeGuard

from syncd.engine.compare import version
from syncd.engine.history.renames import before_move
from syncd.engine.history.sharing import kin_of
from syncd.engine.history.timeline import Timeline, is_record
from syncd.engine.tracing.present import Present, not_text
from syncd.merge.encoding import readable
from syncd.merge.markdown import has_words
from syncd.merge.matching import kept_lines
from syncd.model import Entry
from syncd.store import history
from syncd.store.history import Edit, Graph, Node, edits_of
from syncd.store.memo import Memo
from syncd.store.share_records import Shares
from syncd.store.store import Store, in_background
from syncd.sync.forgotten import memory_test
from syncd.workspace import Workspace

_NEAR_COMMITS = 5
_NEAR_SECONDS = 3600


class Origin(NamedTuple):
    commit: str
    path: str


_TRACED = Memo[list[Origin]](50)


class Blamed(NamedTuple):
    text: str
    path: str
    """The file in which it first appeared."""
    node: Node | None
    """None for a line that is not saved yet."""
    task: Node | None


class _Source(NamedTuple):
    """The lines of another file's version that may have gone into this one, by their numbers."""

    path: str
    blob: str
    lines: dict[int, str]


def blame(workspace: Workspace, target: str) -> tuple[str, list[Blamed]]:
    """Of the file as it is on the disk, or else as it last was. Also returns its path."""
    store, head = workspace.store, workspace.require_history().head
    assert head
    with in_background(store, lambda beside: Timeline(beside, head)) as reading:
        saved = version(workspace, target, None)
        present = Present(workspace, saved.path)
        now = present.broken.get(saved.path) or present.objects.trees.file(present.tree, saved.path) or saved.entry
        text = readable(present.objects.read(now.sha))
        if text is None or not saved.entry.is_file:
            raise not_text(saved.path)
        keys, lines = _keys(saved.data), _split(text)

        def trace() -> list[Origin]:
            touching = history.touching(store, head, saved.path, discarded=True, indexed=True)
            return _Tracer(workspace, reading.result().graph).origins(saved.path, saved.entry.sha, keys, touching)

        origins = _TRACED.get((store.path, saved.path), (head, saved.entry, workspace.config.roots), trace)
        timeline = reading.result()
    kept = _pair(keys, [line.strip() for line in lines])
    nodes = {each: timeline.graph.nodes[timeline.graph.index[each.commit]] for each in set(origins)}
    tasks = {each: timeline.task_of(node) for each, node in nodes.items()}
    found = (origins[kept[number]] if number in kept else None for number in range(len(lines)))
    return saved.path, [
        Blamed(line, each.path, nodes[each], tasks[each]) if each else Blamed(line, saved.path, None, None)
        for line, each in zip(lines, found, strict=True)
    ]


def _split(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def _keys(data: bytes) -> list[str]:
    """A line stays the same one through a change of its indentation, its end or its encoding."""
    return list(map(str.strip, _split(readable(data) or "")))


def _pair(old: list[str], new: list[str]) -> dict[int, int]:
    """For each line of `new` that stayed or was moved, its place in `old`."""
    places = kept_lines(old, new)
    left = defaultdict(list)
    for number in sorted(set(range(len(old))).difference(places.values()), reverse=True):
        left[old[number]].append(number)
    return places | {n: left[line].pop() for n, line in enumerate(new) if n not in places and left.get(line)}


class _Tracer:
    def __init__(self, workspace: Workspace, graph: Graph) -> None:
        self._workspace, self._graph = workspace, graph
        self._store: Store = workspace.store
        self._head = graph.nodes[0].sha
        self._shares = Shares(self._store, self._store.tree_of(self._head))
        self._origins: dict[str, dict[str, list[Origin]]] = {}
        """For each path, and each blob that it has held, where each line began in that path."""
        self._edits: dict[str, list[Edit]] = {}
        """All that a commit changed."""

    def origins(self, path: str, blob: str, lines: list[str], touching: set[str]) -> list[Origin]:
        """`lines` are those of the blob, and `touching` the commits that change the path."""
        latest = [node.sha for node in self._graph.nodes if node.sha in touching][: len(lines)]
        likely = {sha for commit in latest for sha in self._near(commit)}  # most origins are among these
        with in_background(self._store, lambda beside: self._read_edits(beside, likely)) as reading:
            self._follow([path], touching)
            reading.result()
        found = list(self._origins[path][blob])
        unsettled: Iterable[int] = range(len(lines))
        while unsettled:
            groups: dict[Origin, list[int]] = defaultdict(list)
            for number in unsettled:
                groups[found[number]].append(number)
            moved = dict(self._moved(groups, lines))
            self._follow({source.path for source, _ in moved.values()})
            before = {n: self._origins[source.path][source.blob][place] for n, (source, place) in moved.items()}
            unsettled = sorted(n for n, origin in before.items() if self._age(origin) > self._age(found[n]))
            for number in unsettled:
                found[number] = before[number]
        return found

    def _age(self, origin: Origin) -> int:
        return self._graph.index[origin.commit]

    def _read_edits(self, store: Store, commits: set[str]) -> None:
        nodes = [node for node in self._graph.nodes if node.sha in commits and node.sha not in self._edits]
        self._edits |= {node.sha: [] for node in nodes}
        for edit in edits_of(store, [node for node in nodes if node.parents]) if nodes else ():
            self._edits[edit.node.sha].append(edit)

    def _follow(self, paths: Iterable[str], touching: set[str] | None = None) -> None:
        if not (paths := sorted(set(paths).difference(self._origins))):
            return
        touching = touching or history.touching(self._store, self._head, *paths, discarded=True, indexed=True)
        nodes = (node for node in reversed(self._graph.nodes) if node.sha in touching)
        edits = defaultdict(list)
        for edit in edits_of(self._store, nodes, *paths):
            if _is_file(edit.new):
                edits[edit.path].append(edit)
        self._origins |= {path: self._through(path, edits[path]) for path in paths}

    def _through(self, path: str, edits: Sequence[Edit]) -> dict[str, list[Origin]]:
        """A line that the file has lost, on any side of a merge, is the same line when it comes back."""
        made: dict[str, tuple[str, list[str]]] = {}
        previous = None
        for edit in edits:
            assert edit.new
            commit, olds = made.setdefault(edit.new.sha, (edit.node.sha, []))
            # A file that was deleted and begun anew goes on from its last version.
            old = edit.old.sha if _is_file(edit.old) else previous if len(edit.node.parents) == 1 else None
            if commit == edit.node.sha and old and old != edit.new.sha:
                olds.append(old)
            previous = edit.new.sha
        origins: dict[str, list[Origin]] = {}
        lost: dict[str, Origin] = {}
        last: dict[str, list[str]] = {}
        for (blob, (commit, olds)), data in zip(made.items(), self._store.read_many(list(made)), strict=True):
            lines, here = _keys(data), Origin(commit, path)
            befores = {old: last.get(old) or _keys(self._store.read(old)) for old in olds}
            if len(olds) == 1 and lines[: len(before := befores[olds[0]])] == before:  # the usual change, and quick
                origins[blob] = origins[olds[0]] + [lost.get(line, here) for line in lines[len(before) :]]
            else:
                kept = self._kept(lines, [(before, origins[old]) for old, before in befores.items()], lost)
                origins[blob] = [kept.get(number) or lost.get(line, here) for number, line in enumerate(lines)]
            last = {blob: lines}
        return origins

    def _kept(
        self, lines: list[str], befores: list[tuple[list[str], list[Origin]]], lost: dict[str, Origin]
    ) -> dict[int, Origin]:
        """Of the lines that continue one of an earlier version, the oldest origins. Those that end go into `lost`."""
        kept: dict[int, Origin] = {}
        for before, known in befores:
            pairs = _pair(before, lines)
            theirs = {number: known[place] for number, place in pairs.items()}
            kept = theirs | {n: own for n, own in kept.items() if self._age(own) >= self._age(theirs.get(n, own))}
            for place in set(range(len(before))).difference(pairs.values()):
                if has_words(before[place]):
                    lost.setdefault(before[place], known[place])
        return kept

    def _moved(self, groups: Mapping[Origin, list[int]], lines: list[str]) -> Iterator[tuple[int, tuple[_Source, int]]]:
        """The lines that came from another file, each with its place there."""
        near = {origin: self._near(origin.commit) for origin in groups}
        wanted = {lines[number] for numbers in groups.values() for number in numbers if has_words(lines[number])}
        lost = self._losses(groups.keys(), {sha for each in near.values() for sha in each}, wanted)
        for origin, numbers in groups.items():
            nearby = (source for commit in near[origin] for source in lost.get(commit, ()))
            for source in itertools.chain(self._copied(origin), nearby):
                if source.path == origin.path or not numbers:
                    continue
                pairs, places = _pair([*source.lines.values()], [lines[n] for n in numbers]), [*source.lines]
                if any(has_words(lines[numbers[each]]) for each in pairs):
                    yield from ((numbers[new], (source, places[old])) for new, old in pairs.items())
                    numbers = [number for each, number in enumerate(numbers) if each not in pairs]

    def _near(self, commit: str) -> list[str]:
        """Itself first. An agent moves a line in two writes, and the daemon may save between them."""
        nodes, here = self._graph.nodes, self._graph.index[commit]
        around = sorted(range(here - _NEAR_COMMITS, here + _NEAR_COMMITS + 1), key=lambda number: abs(number - here))
        others = (nodes[number] for number in around[1:] if 0 <= number < len(nodes))
        close = (each for each in others if abs(each.time - nodes[here].time) <= _NEAR_SECONDS)
        return [commit, *(each.sha for each in close if len(each.parents) == 1)]

    def _losses(self, origins: Collection[Origin], near: set[str], wanted: set[str]) -> dict[str, list[_Source]]:
        """The lines that each commit took out of each file. Of a commit that is only near, memory alone counts."""
        store = self._store
        is_memory = functools.cache(memory_test(self._workspace, store, self._shares.tree))
        self._read_edits(store, near)
        own = defaultdict(set)
        for origin in origins:
            own[origin.commit].add(origin.path)
        edits = [
            edit
            for sha in sorted(near, key=self._graph.index.__getitem__)
            for edit in self._edits[sha]
            if _is_file(edit.old) and not is_record(edit.path)
            if (own[edit.node.sha] - {edit.path} if edit.node.sha in own else is_memory(edit.path))
        ]
        edits.sort(key=lambda edit: edit.path)
        found = defaultdict(list)
        for edit, old in zip(edits, store.read_many([edit.old.sha for edit in edits if edit.old]), strict=True):
            if edit.old and not wanted.isdisjoint(before := _keys(old)):
                kept = set(_pair(before, _keys(store.read(edit.new.sha)) if _is_file(edit.new) else []).values())
                if gone := {number: line for number, line in enumerate(before) if number not in kept}:
                    found[edit.node.sha].append(_Source(edit.path, edit.old.sha, gone))
        return found

    def _copied(self, origin: Origin) -> Iterator[_Source]:
        """syncd's own copies leave the first file as it was: a shared skill or instruction, and a renamed root."""
        store, node = self._store, self._graph.nodes[self._age(origin)]
        shared = self._shares.instruction_files
        kin = [*kin_of(self._shares, origin.path), *(sorted(shared) if origin.path in shared else ())]
        for path in filter(None, (before_move(node, origin.path), *kin)) if node.parents else ():
            if not is_record(path) and _is_file(entry := store.trees.file(store.tree_of(node.parents[0]), path)):
                yield _Source(path, entry.sha, dict(enumerate(_keys(store.read(entry.sha)))))


def _is_file(entry: Entry | None) -> TypeGuard[Entry]:
    return entry is not None and entry.is_file
