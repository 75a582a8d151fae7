"""Chooses the message of a commit."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping

from syncd.engine.workspace import Workspace
from syncd.model import SKILL_FILE, Changes
from syncd.store.state import State
from syncd.summaries.assets import asset_of
from syncd.summaries.message import Source, Summary, compose


def for_changes(
    workspace: Workspace, state: State, changes: Changes, renames: Mapping[str, str], summary: Summary | None
) -> str:
    """Called before the base and `main` have moved."""
    from syncd.summaries.diff import describe

    store, layout = workspace.store, workspace.layout
    asset = asset_finder(workspace, state.base, changes)
    if summary is None:
        subject = describe(changes, store.read, asset=asset, is_memory=layout.is_memory, renames=renames)
        roots = (placed.prefix for path in changes if (placed := layout.owner(path)))
        is_import = not any(store.trees.get(state.base, prefix) for prefix in roots)
        summary = Summary(subject, Source("import" if is_import else "diff"))
    return compose(summary, sorted(set(map(asset, changes))), workspace.machine)


def for_command(workspace: Workspace, subject: str, assets: Iterable[str] = (), source: str = "command") -> str:
    """For a commit that syncd makes for reasons of its own."""
    return compose(Summary(subject, Source(source)), sorted(assets), workspace.machine)


def asset_finder(workspace: Workspace, tree: str | None, changes: Changes) -> Callable[[str], str]:
    def is_skill(folder: str) -> bool:
        path = f"{folder}/{SKILL_FILE}"
        return path in changes or workspace.store.trees.get(tree, path) is not None

    return lambda path: asset_of(path, is_skill)
