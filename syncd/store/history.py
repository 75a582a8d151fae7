"""Reads history in bulk: the graph of commits, which of them touch a path, and what each changed."""

from __future__ import annotations

import functools
import heapq
import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from syncd.checks.brake import is_blank
from syncd.model import Change, Changes, Entry, is_within
from syncd.store import path_index
from syncd.store.queries import MACHINE_TRAILER, moves_after
from syncd.store.repository import Repository

_RAW = ("-r", "-z", "--raw", "--no-abbrev", "--no-renames", "--root")
_MOST_WALKS = 4
_MOST_GRAPHS = 2


BRAKE_TRAILER = "Syncd-Brake: passed"


class Version(NamedTuple):
    """What one commit made of a path. No entry means that it deleted it."""

    entry: Entry | None
    machine_id: str | None = None
    is_braked: bool = True
    is_merge: bool = False
    commit: str = ""


Past = Callable[[str], Sequence[Version]]
"""A path's versions, newest first."""


def has_had(versions: Iterable[Version], sha: str) -> bool:
    return any(each.entry and each.entry.sha == sha for each in versions)


class Node(NamedTuple):
    sha: str
    parents: list[str]
    time: int
    message: str


class Graph:
    """Every commit up to a head, newest first. None comes before a child of its own, whatever the clocks said."""

    def __init__(self, nodes: list[Node]) -> None:
        self.nodes = nodes
        self.index = {node.sha: number for number, node in enumerate(nodes)}

    def between(self, old: Iterable[str], new: str) -> list[Node]:
        """As git reads `old..new`. It walks no further than the range reaches."""
        wanted = {self.index[new]: True} | {self.index[sha]: False for sha in old}
        queue, found, waiting = sorted(wanted), [], sum(wanted.values())
        while waiting:
            number = heapq.heappop(queue)
            if inside := wanted[number]:
                found.append(self.nodes[number])
                waiting -= 1
            for parent in map(self.index.__getitem__, self.nodes[number].parents):
                if parent not in wanted:
                    heapq.heappush(queue, parent)
                    wanted[parent] = inside
                    waiting += inside
                elif wanted[parent] and not inside:
                    wanted[parent] = False
                    waiting -= 1
        return found


_GRAPHS: dict[Path, Graph] = {}
"""The newest of the last few repositories. A commit never changes, so none of it can go stale."""


def graph_of(repository: Repository, head: str) -> Graph:
    """Callers share it, so it is never changed in place. Only the commits that this process has not seen are read."""
    known = _GRAPHS.get(repository.path)
    if known and head in known.index:
        return known if known.index[head] == 0 else Graph(_by_date(head, {node.sha: node for node in known.nodes}))
    if known and repository.has(last := known.nodes[0].sha):
        graph = Graph(_by_date(head, {node.sha: node for node in known.nodes + _nodes(repository, head, f"^{last}")}))
    else:
        graph = Graph(_nodes(repository, head))
    if repository.path not in _GRAPHS and len(_GRAPHS) >= _MOST_GRAPHS:
        _GRAPHS.clear()
    _GRAPHS[repository.path] = graph
    return graph


def _nodes(repository: Repository, *span: str) -> list[Node]:
    out = repository.git("rev-list", "--date-order", "--format=%x00%ct %P%x00%B%x00", *span).out
    fields = out.decode("utf-8", "replace").split("\0")
    return [
        Node(name[-41:-1], words[1:], int(words[0]) if words and words[0].isdecimal() else 0, message)
        for name, words, message in zip(fields[::3], map(str.split, fields[1::3]), fields[2::3], strict=False)
    ]


def _by_date(head: str, known: Mapping[str, Node]) -> list[Node]:
    """The commits up to a head, as git's `--date-order` has them."""
    children, reached = {head: 0}, [head]
    for sha in reached:
        for parent in known[sha].parents:
            if parent not in children:
                reached.append(parent)
            children[parent] = children.get(parent, 0) + 1
    found, turn, ready = [], itertools.count(1), [(0, 0, head)]
    while ready:
        found.append(node := known[heapq.heappop(ready)[2]])
        for parent in node.parents:
            children[parent] -= 1
            if not children[parent]:
                heapq.heappush(ready, (-known[parent].time, next(turn), parent))
    return found


def past_of(repository: Repository, head: str | None, since: str | None = None) -> Past:
    """Reads the history of a top-level folder when a path in it is first asked for."""

    @functools.cache
    def under(top: str) -> dict[str, list[Version]]:
        found: dict[str, list[Version]] = {}
        span = [head or "", *([f"^{since}"] if since else [])]
        options = ("--format=%x01%H %P%n%B", *_RAW, "--full-history", "--date-order", "-m")
        out = repository.git("--literal-pathspecs", "log", *options, *span, "--", top).out
        words, made = iter(out.decode("utf-8", "surrogateescape").split("\0")), Version(None)
        for word in words:
            if word.lstrip("\n").startswith(":"):
                fields = word.split()
                found.setdefault(next(words), []).append(made._replace(entry=_entry(fields[1], fields[3])))
            elif word:
                lines, ids = word.lstrip("\n").split("\n"), MACHINE_TRAILER.findall(word)
                commit, *parents = lines[0].lstrip("\x01").split()
                made = Version(None, ids[-1][1] if ids else None, BRAKE_TRAILER in lines, len(parents) > 1, commit)
        return found

    return lambda path: under(path.partition("/")[0]).get(path, ()) if head else ()


def past_across_moves(repository: Repository, head: str | None, since: str | None = None) -> Past:
    """Goes on with the versions that a path had under its root's earlier names."""
    own = past_of(repository, head, since)

    @functools.cache
    def earlier() -> list[tuple[str, str, Past]]:
        moves = moves_after(repository, since, head) if head else []
        return [(old, new, past_across_moves(repository, f"{commit}^", since)) for commit, old, new in reversed(moves)]

    def versions(path: str) -> list[Version]:
        pasts = (past(old + path.removeprefix(new)) for old, new, past in earlier() if is_within(path, new))
        return [*own(path), *itertools.chain.from_iterable(pasts)]

    return versions


def unbraked_losses(repository: Repository, head: str, since: str) -> set[str]:
    """The paths that were deleted or emptied after `since` by commits that no brake has seen."""
    unbraked = ("--invert-grep", "--basic-regexp", f"--grep=^{BRAKE_TRAILER}$")
    if not (commits := repository.git("rev-list", *unbraked, head, f"^{since}").out):
        return set()
    options = ("--stdin", "-m", "--no-commit-id", *_RAW, "--diff-filter=DM")
    words = repository.git("diff-tree", *options, stdin=commits).out.decode("utf-8", "surrogateescape").split("\0")
    made = [(path, _entry(*line.split()[1:4:2])) for line, path in zip(words[::2], words[1::2], strict=False)]
    return {path for path, new in made if not new or (new.is_file and is_blank(repository.read(new.sha)))}


def touching(repository: Repository, head: str, *paths: str, discarded: bool, indexed: bool) -> set[str]:
    """The commits that change something at or under the paths; with `discarded`, also where a merge kept none of it."""
    args = ("--literal-pathspecs", "rev-list", *["--full-history"] * discarded, head, "--")
    if not indexed:
        return set(repository.git(*args, *paths).text.split())
    path_index.refresh(repository, head)
    # Older gits use the index for a single path only. A walk that drops no side of a merge can be made for each.
    walks = [(path,) for path in paths] if discarded and len(paths) <= _MOST_WALKS else [paths]
    return {sha for each in walks for sha in path_index.run(repository, *args, *each).split()}


def changes_of(repository: Repository, commits: Sequence[str], *paths: str | None) -> dict[str, Changes]:
    """A merge changes what differs from all its parents, and its old versions are those of the first."""
    found: dict[str, Changes] = {sha: {} for sha in commits}
    wanted = "".join(f"{sha}\n" for sha in commits).encode()
    arguments = ("--literal-pathspecs", "diff-tree", "--stdin", "-c", *_RAW, "--", *filter(None, paths))
    words = iter(repository.git(*arguments, stdin=wanted).out.decode("utf-8", "surrogateescape").split("\0"))
    changes: Changes = {}
    for word in words:
        if word.startswith(":"):
            *fields, _ = word.lstrip(":").split(" ")
            sides = len(fields) // 2
            changes[next(words)] = Change(_entry(fields[0], fields[sides]), _entry(fields[sides - 1], fields[-1]))
        elif word:
            changes = found[word]
    return found


class Edit(NamedTuple):
    """How a commit differs from one of its parents at one path."""

    node: Node
    parent: str | None
    path: str
    old: Entry | None
    new: Entry | None


def edits_of(repository: Repository, nodes: Iterable[Node], *paths: str) -> list[Edit]:
    """In the order of `nodes`. A merge is compared with each of its parents."""
    pairs = [(node, parent) for node in nodes for parent in node.parents or [""]]
    wanted = "".join(f"{node.sha} {parent}".rstrip() + "\n" for node, parent in pairs).encode()
    arguments = ("--literal-pathspecs", "diff-tree", "--stdin", "--always", *_RAW, "--", *paths)
    words = iter(repository.git(*arguments, stdin=wanted).out.decode("utf-8", "surrogateescape").split("\0")[:-1])
    found, waiting = [], iter(pairs)
    for word in words:
        if not word.startswith(":"):
            node, parent = next(waiting)
        else:
            old_mode, new_mode, old, new, _ = word[1:].split(" ")
            found.append(Edit(node, parent or None, next(words), _entry(old_mode, old), _entry(new_mode, new)))
    return found


def _entry(mode: str, sha: str) -> Entry | None:
    return Entry(int(mode, 8), sha) if int(mode, 8) else None


def deleted_paths(
    repository: Repository, heads: Sequence[str], under: str | None = None, since: float | None = None
) -> set[str]:
    """Every file that some commit deleted, whether or not it has come back."""
    span = [f"--max-age={since:.0f}"] if since else []
    commits = repository.git("rev-list", "--no-merges", *span, *heads).out
    options = ("--stdin", "-r", "-z", "--no-commit-id", "--no-renames", "--name-only", "--diff-filter=D")
    out = repository.git("--literal-pathspecs", "diff-tree", *options, "--", *filter(None, [under]), stdin=commits).out
    return set(filter(None, out.decode("utf-8", "surrogateescape").split("\0")))
