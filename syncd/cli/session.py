"""Opens the workspace for a command. The engine is imported here, so that `--help` never pays for it."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from syncd.cli import output
from syncd.cli.progress import progress_for
from syncd.places import Places
from syncd.text import hide_passwords, visible

if TYPE_CHECKING:
    from syncd.progress import Progress
    from syncd.workspace import Workspace


def open_workspace(as_json: bool = False, *, create: bool = True, machine: str | None = None) -> Workspace:
    from syncd.workspace import Workspace

    return Workspace(Places.find(), progress_for(as_json), create=create, name=machine)


def ask(progress: Progress, question: str) -> bool:
    """No, without a terminal."""
    progress.close()
    return output.at_terminal() and click.confirm(visible(hide_passwords(question)), err=True)
