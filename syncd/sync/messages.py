"""How the cycle gets its commit messages."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Protocol

from syncd.model import SKILL_FILE, Changes
from syncd.state.sync import State
from syncd.summaries.assets import asset_of
from syncd.workspace import Workspace


class Narrator(Protocol):
    """Words the commits of the user's changes. Each call is made under the store's lock, before `main` moves."""

    entry: str | None
    """What goes into each backup folder's SUMMARIES.md."""

    def add_entry(self) -> None:
        """Adds it to each that is at hand and lacks it. `begin` does so too."""

    def working_in(self, workspace: Workspace) -> Narrator:
        """The same, for another thread."""

    def begin(self, state: State, focus: Collection[str] | None) -> Collection[str]:
        """The roots that have no part in the task at hand, and so get a commit of their own first."""

    def message(self, state: State, changes: Changes, renames: Mapping[str, str], *, is_task: bool = False) -> str:
        """`is_task` marks the one commit that may carry the task's summary."""

    def afterword(self, state: State) -> str | None:
        """The message of an empty commit, for a summary whose changes were committed before it came."""


def for_command(workspace: Workspace, subject: str, assets: Iterable[str] = (), source: str = "command") -> str:
    """For a commit that syncd makes for reasons of its own."""
    from syncd.summaries.message import Source, Summary, compose  # a backup with no change never needs it

    return compose(Summary(subject, Source(source)), sorted(assets), workspace.machine)


def asset_finder(workspace: Workspace, tree: str | None, changes: Changes) -> Callable[[str], str]:
    def is_skill(folder: str) -> bool:
        path = f"{folder}/{SKILL_FILE}"
        return path in changes or workspace.store.trees.get(tree, path) is not None

    return lambda path: asset_of(path, is_skill)
