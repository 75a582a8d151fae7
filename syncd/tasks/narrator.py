"""Hands the cycle its commit messages: a task's summary, one that lies in a file, or one made from the changes."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from syncd.model import Changes
from syncd.roots.summaries_file import append_summary
from syncd.state.sync import State
from syncd.tasks import file_summaries, open_tasks
from syncd.workspace import Workspace

if TYPE_CHECKING:  # a backup with no change must not pay for these
    from syncd.summaries.message import Summary


class TaskNarrator(Struct):
    workspace: Workspace
    summary: Summary | None = None
    task: open_tasks.Task | None = None
    folders: Sequence[Path] = ()
    """They say which project the task was in."""
    entry: str | None = None
    """What goes into each backup folder's SUMMARIES.md."""

    def add_entry(self) -> None:
        if self.entry:
            append_summary(self.workspace, self.entry)

    def working_in(self, workspace: Workspace) -> TaskNarrator:
        return replace(self, workspace=workspace)

    def begin(self, state: State, focus: Collection[str] | None) -> Collection[str]:
        workspace, summary = self.workspace, self.summary
        tellers = [] if summary or not workspace.config.projects else list(file_summaries.on_disk(workspace, focus))
        if not (summary or tellers):
            return ()
        from syncd.tasks.claims import claim_for_file, claim_for_task

        self.add_entry()
        if summary:
            self.summary = claim = claim_for_task(workspace, summary, self.task, self.folders)
        else:
            self.summary = claim = claim_for_file(workspace, tellers, self.folders)
        return claim.foreign

    def message(self, state: State, changes: Changes, renames: Mapping[str, str], *, is_task: bool = False) -> str:
        from syncd.tasks.wording import for_changes

        return for_changes(self.workspace, state, changes, renames, self.summary if is_task else None)

    def afterword(self, state: State) -> str | None:
        if not self.summary:
            return None
        from syncd.tasks.wording import for_summary_alone

        return for_summary_alone(self.workspace, state, self.summary)
