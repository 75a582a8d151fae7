"""Tells of commits that people have made in a vault, as on a host's pages, and sets them aside on request."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from syncd.codes import Code
from syncd.destinations.base import Destination
from syncd.destinations.opening import Guarded
from syncd.destinations.vault.keyring import is_encrypted
from syncd.errors import SyncdError
from syncd.model import Problem
from syncd.sync.proof import Target
from syncd.workspace import Workspace


def edit_notes(workspace: Workspace, targets: Iterable[Target]) -> Iterator[Problem]:
    """As each was last read."""
    if is_encrypted(workspace.places):
        from syncd.destinations.vault.accepted import Accepted

        for target in targets:
            if target.address:
                yield from Accepted(workspace.files, workspace.folder_for(target.address)).edit_notes(target.name)


def set_edits_aside(target: Target, destination: Destination, commit: str) -> None:
    """For a target that holds `commit`. It takes a forced push, so it is never done unasked."""
    workspace = target.workspace
    if not (isinstance(destination, Guarded) and destination.vault and any(edit_notes(workspace, [target]))):
        return
    try:
        if branch := destination.vault.set_edits_aside():
            message = f"the edits made outside syncd are now on its branch {branch}, still not encrypted"
            remedy = "delete that branch when you no longer need them"
            workspace.notes.append(Problem(target.name, Code.REPAIRED, message, remedy))
    except SyncdError as error:
        message = f"the edits made outside syncd stay on `main`, because {error.problem.message}"
        remedy = "syncing goes on; to move them, allow a forced push to `main` and run `syncd sync --republish` again"
        workspace.problems.append(Problem(target.name, Code.VAULT_EDITED, message, remedy))
    target.confirm(destination, commit)
