"""Writes a history anew without some files, for `move --without`."""

from __future__ import annotations

import functools
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from syncd.destinations.moves import Purge
from syncd.engine.history.naming import choose
from syncd.errors import SyncdError
from syncd.model import TREE, Entry, Problem, blob_id, is_within
from syncd.store import commits, records
from syncd.store.store import Store
from syncd.sync.messages import for_command
from syncd.workspace import Workspace

_SHA = re.compile(rb"\b[0-9a-f]{40}\b")
_NAMES_IN_MANY_ROOTS = ("MEMORY.md", "SKILL.md")


class Rewritten(NamedTuple):
    head: str
    earliest: list[str]
    """The commits that changed although their parents did not."""


def resolve(workspace: Workspace, head: str, targets: Sequence[str]) -> list[str]:
    options = ("--format=", "--name-only", "-z", "--no-renames", "--root", "-m")
    listed = workspace.store.git("log", *options, head).out.decode("utf-8", "surrogateescape").split("\0")
    paths = {path for path in listed if path and not is_within(path, ".syncd")}
    remedy = "give a path that `syncd log` shows"
    return [
        choose(workspace, target, paths, SyncdError("no-such-target", f"`{target}` is not in the history", remedy))
        for target in targets
    ]


def without(workspace: Workspace, head: str, paths: Sequence[str], *, keep_current: bool) -> str:
    """The head of a history in which no commit holds `paths`, except, with `keep_current`, the last."""
    store = workspace.store
    current = {path: store.trees.get(store.tree_of(head), path) for path in paths}
    rewritten = _rewrite(store, head, paths)
    _refuse_copies(workspace, head, rewritten.head, current)
    seen = workspace.known_of(remote).seen if (remote := workspace.config.remote) else None
    edits = Purge.of(paths, rewritten.earliest, seen).edit(store) | (current if keep_current else {})
    tree = store.trees.edit(store.tree_of(rewritten.head), edits)
    message = for_command(workspace, "Drop files from the history")
    return commits.write_commit(store, tree, [rewritten.head], message, workspace.machine.name)


def _rewrite(store: Store, head: str, paths: Sequence[str]) -> Rewritten:
    @functools.cache
    def asides_of(folder: Entry | None) -> list[str]:
        tree = store.trees.edit(None, {records.ASIDE: folder})
        found = records.asides(store, tree)
        return [each.folder for each in found if any(is_within(each.aside.path, path) for path in paths)]

    shas = store.git("rev-list", "--reverse", "--topo-order", head).text.split()
    renamed: dict[bytes, bytes] = {}
    held: dict[str, dict[str, Entry]] = {}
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
        if held[sha] not in ([held[parent] for parent in parents] or [{}]):
            message = _scrubbed(message)
        tree = store.trees.edit(tree, dict.fromkeys(held[sha])) or store.add("tree", b"")
        # Ids in messages are those of a task's range, which must go on naming the same commits.
        rest = _SHA.sub(lambda match: renamed.get(match[0], match[0]), b"\n".join([*lines, b"", message]))
        renamed[sha.encode()] = store.add("commit", b"tree %s\n%s" % (tree.encode(), rest)).encode()
    return Rewritten(renamed.get(head.encode(), head.encode()).decode(), earliest)


def _scrubbed(message: bytes) -> bytes:
    """A message made from a diff quotes the file."""
    trailers = [line for line in message.rstrip().rpartition(b"\n\n")[2].split(b"\n") if line.startswith(b"Syncd-")]
    return b"\n".join([b"Change files, some of which were later dropped\n", *trailers, b""])


def _refuse_copies(workspace: Workspace, old: str, new: str, current: dict[str, Entry | None]) -> None:
    """A file that was renamed or copied would leak again under its other name."""
    store = workspace.store
    versions = commits.versions_in_history(store, old, list(current))
    dropped = {sha: path for path, sha in versions if sha != blob_id(b"")}
    for line in store.git("rev-list", "--objects", new).text.splitlines():
        sha, _, other = line.partition(" ")
        if sha not in dropped:
            continue
        message = f"a version of {dropped[sha]} is also stored as {other}"
        remedy = f"add `--without {other}` to drop it too"
        # Skills share licences and the like, and dropping one skill must not take them from the others.
        if dropped[sha] in current or not store.trees.get(store.tree_of(new), other):
            raise SyncdError("copy-remains", f"{message}, so nothing was moved", remedy)
        workspace.notes.append(Problem(other, "copy-remains", message, "move again without it if that matters"))


def ignore_patterns(workspace: Workspace, head: str, paths: Sequence[str]) -> dict[str, str]:
    """For each path that is still on this disk, the pattern that keeps the next save from sending it again."""
    trees, tree, patterns = workspace.store.trees, workspace.store.tree_of(head), {}
    for path in paths:
        entry = trees.get(tree, path)
        roots = [
            each for each in workspace.layout.roots if is_within(path, each.prefix) or is_within(each.prefix, path)
        ]
        if not entry or not roots:
            continue
        inner = path[len(roots[0].prefix) + 1 :]
        if inner and not workspace.rules(roots[0]).covers(inner, is_folder=entry.mode == TREE):
            continue
        # A pattern in the config holds in every root, and must not take another file out of the backup.
        twins = [each for each in workspace.layout.roots if trees.get(tree, f"{each.prefix}/{inner}")]
        if not inner or inner in _NAMES_IN_MANY_ROOTS or len(twins) > 1:
            remedy = "delete it, or list it in a .syncdignore; if it has been cleaned, move with --keep-current"
            raise SyncdError("still-here", "it is still on this machine, and would be sent again", remedy, path)
        patterns[path] = "/" + re.sub(r"[\\*?\[\] ]", r"\\\g<0>", inner)
    return patterns


def ignore(workspace: Workspace, patterns: dict[str, str]) -> None:
    new = [pattern for pattern in patterns.values() if pattern not in workspace.config.ignore]
    workspace.change_config(lambda config: replace(config, ignore=(*config.ignore, *new)))
    for path, pattern in patterns.items():
        remedy = f"to save it again, take {pattern} out of `ignore` in the config"
        workspace.notes.append(Problem(path, "now-ignored", "it stays on this machine, and is not backed up", remedy))
