"""What a file, a skill or a root was called before."""

from __future__ import annotations

from collections import Counter

from syncd.model import SKILL_FILE, TREE, Changes, is_within
from syncd.store import history
from syncd.store.history import Graph, Node
from syncd.store.queries import move_in
from syncd.store.share_records import TRAILER, Shares, name_of
from syncd.store.store import Store


def earlier_names(store: Store, graph: Graph, path: str, touching: set[str] | None = None) -> dict[str, str]:
    """Each with the commit that gave it up. `touching` are the commits that change `path`, if they are known."""
    found: dict[str, str] = {}
    waiting = [(path, graph.nodes[0].sha)]
    for name, until in waiting:
        touching = touching or history.touching(store, until, name, discarded=True, indexed=True)
        # A merge only repeats the rename of one side.
        nodes = [node for node in graph.nodes if node.sha in touching and len(node.parents) == 1]
        changes = history.changes_of(store, [node.sha for node in nodes], name) if nodes else {}
        for node in nodes:
            is_new = not any(change.old for change in changes[node.sha].values())
            if is_new and (old := _name_before(store, node, name)) and old != path and old not in found:
                found[old] = node.sha
                waiting.append((old, node.parents[0]))
        touching = None
    return found


def before_move(node: Node, path: str) -> str | None:
    """If the commit moved a root. Its files may stay under the old name too, for the machines that use that."""
    old, new = move_in(node.message) or ("", "")
    return old + path.removeprefix(new) if new and is_within(path, new) else None


def _name_before(store: Store, node: Node, path: str) -> str | None:
    before, after = store.tree_of(node.parents[0]), store.tree_of(node.sha)
    if store.trees.get(before, path) or not (entry := store.trees.get(after, path)):
        return None
    if old := before_move(node, path):
        return old
    from syncd.merge.renames import find_renames

    changes: Changes = {}
    for place in _places_to_compare(store, node, path):
        changes |= store.trees.diff(before, after, place)
    came_from = {new: old for old, new in find_renames(changes, store.read).items()}
    if entry.mode != TREE:
        return came_from.get(path)
    inside = {new[len(path) :]: old for new, old in came_from.items() if is_within(new, path)}
    inside = {f"/{SKILL_FILE}": inside[f"/{SKILL_FILE}"]} if f"/{SKILL_FILE}" in inside else inside
    folders = Counter(old.removesuffix(inner) for inner, old in inside.items() if old.endswith(inner))
    left = (old for old, _ in folders.most_common() if not (there := store.trees.get(after, old)) or there.mode != TREE)
    return next(left, None)


def _places_to_compare(store: Store, node: Node, path: str) -> list[str]:
    """One `share` may move thousands of skills, and each comes only from a place that its records name."""
    shares = Shares(store, store.tree_of(node.sha))
    home = shares.home_around(path) if TRAILER in node.message else None
    return shares.homes(name_of(home)) if home else [""]
