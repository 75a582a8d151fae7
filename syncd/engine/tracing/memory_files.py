"""The saved files that are memory or instructions, also in the roots that are not on this machine."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from syncd.engine.history import filters
from syncd.merge.encoding import decode
from syncd.model import SKILL_FILE, Entry, is_within, parents
from syncd.store import queries, records
from syncd.store.records import RootRecord
from syncd.workspace import Workspace


class Memory(NamedTuple):
    path: str
    name: str
    group: str
    size: int


def memory_in(workspace: Workspace, head: str) -> dict[str, Entry]:
    """By path. Some may be binary. Of a skill, only its own memory counts."""
    store, layout, tree = workspace.store, workspace.layout, workspace.store.tree_of(head)
    roots = records.roots(store, tree)
    kinds = {root.path: root.kind for root in roots}
    left = [root.path for root in roots if root.renamed and not root.is_edited_since and not layout.owner(root.path)]
    paths = queries.known_paths_in(store, head)
    paths = [path for path in paths if not path.startswith(".syncd/")]
    skills = {path.removesuffix("/" + SKILL_FILE) for path in paths if path.endswith("/" + SKILL_FILE)}

    def is_memory(path: str) -> bool:
        if not path.endswith("/MEMORY.md") and not skills.isdisjoint(parents(path)):
            return False
        return layout.is_memory(path, kinds) and not any(is_within(path, each) for each in left)

    entries = ((path, store.trees.get(tree, path)) for path in sorted(filter(is_memory, paths)))
    return {path: entry for path, entry in entries if entry and entry.is_file}


def listed(workspace: Workspace, head: str) -> Iterator[Memory]:
    store, files = workspace.store, memory_in(workspace, head)
    roots = {root.path: root for root in records.roots(store, store.tree_of(head))}
    projects = filters.told_apart(filters.projects(workspace, head))
    for path, data in zip(files, store.read_many([entry.sha for entry in files.values()]), strict=True):
        if decode(data) is not None:
            root = next(filter(None, map(roots.get, (path, *parents(path)))), None)
            name = path[len(root.path) + 1 :] if root else path
            group = projects.get(filters.project_folder(path) or "") or _group(root, path)
            yield Memory(path, name or path.rpartition("/")[2], group, len(data))


def _group(root: RootRecord | None, path: str) -> str:
    """A root that is one file goes with the others of its agent."""
    if root is None:
        return path.partition("/")[0]
    name = root.name.rpartition("/")[0] or root.name if root.path == path else root.name
    return f"{name} on {root.machine}" if root.machine else name
