"""Gives a place on this machine to roots that other machines brought. Only known folders get one unasked."""

from __future__ import annotations

from collections.abc import Iterator

from syncd.config.names import clashing_root
from syncd.engine.roots import add_roots, covering_root
from syncd.engine.workspace import Workspace
from syncd.hosts.homes import homes, roots_of
from syncd.hosts.presets import AGENTS, USER_PRESETS
from syncd.model import Problem, Root, parents
from syncd.store import records
from syncd.store.records import RootRecord
from syncd.store.state import State

_AGENT_FOLDERS = sorted(agent.name for agent in AGENTS)


def repository_roots(workspace: Workspace, tree: str | None) -> list[RootRecord]:
    """A preset root is known by its name, whatever its record says and even if it has none."""
    found = {record.path: record for record in records.roots(workspace.store, tree)}
    top = workspace.store.trees.listing(tree)
    for name, preset in USER_PRESETS.items():
        if name.partition("/")[0] in top and workspace.store.trees.get(tree, name):
            found[name] = RootRecord(name, name, preset.kind, "", name)
    return sorted(found.values(), key=lambda record: record.path)


def known_place(workspace: Workspace, record: RootRecord) -> Root | None:
    """Where this machine's agents look for a root. The repository has no say in it."""
    if record.name not in USER_PRESETS:
        return None
    first_homes = (home for home in homes(workspace.places, workspace.config.homes) if home.is_first)
    return next(root for home in first_homes for root in roots_of(home) if root.name == record.name)


def adopt_roots(workspace: Workspace, state: State) -> bool:
    """Under the lock. Says whether there are new roots, which the next `settle` fills."""
    config, new = workspace.config, []
    for record in _elsewhere(workspace, workspace.store.tree_of(state.head)) if config.discover else ():
        root = known_place(workspace, record)
        taken = root is None or root.path in config.skip or clashing_root(root.name, config.roots)
        if root and not taken and not covering_root(workspace, root.path):
            new.append(root)
    add_roots(workspace, new)
    workspace.align(state)
    return bool(new)


def waiting_notes(workspace: Workspace, tree: str | None) -> Iterator[Problem]:
    """What the repository holds and this machine does not."""
    roots = repository_roots(workspace, tree)
    for record in _elsewhere(workspace, tree, roots):
        remedy = f"to have it here, run `syncd restore --map {record.name}=PATH`"
        yield Problem(record.path, "root-elsewhere", "this root is in the repository and not on this machine", remedy)
    trees, paths = workspace.store.trees, {record.path for record in roots}
    above = {parent for path in (*paths, *USER_PRESETS) for parent in parents(path)}
    for folder in _AGENT_FOLDERS:
        for name in trees.children(trees.get(tree, folder)):
            if (path := f"{folder}/{name}") not in paths and path not in above:
                yield Problem(path, "not-allowed", "not written: it is outside the agent's allow-list")


def _elsewhere(workspace: Workspace, tree: str | None, roots: list[RootRecord] | None = None) -> list[RootRecord]:
    roots = repository_roots(workspace, tree) if roots is None else roots
    return [record for record in roots if record.path == record.name and record.path not in workspace.layout.by_prefix]
