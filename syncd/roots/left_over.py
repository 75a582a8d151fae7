"""An agent names its memory folder after the project's path, so a project that moves leaves a copy behind."""

from __future__ import annotations

from pathlib import Path

from syncd.files.contents import holds_only
from syncd.state.sync import State
from syncd.workspace import Workspace


def is_left_over(workspace: Workspace, state: State, place: Path) -> bool:
    """Whether a root has left this folder, and every file in it is still as it was saved under that root's name."""
    saved = state.abandoned.get(str(place))
    return saved is not None and holds_only(str(place), saved, workspace.config.max_file_size)
