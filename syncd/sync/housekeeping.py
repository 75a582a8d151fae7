"""Sweeps and repacks the store, without ever holding up a commit."""

from __future__ import annotations

import contextlib

from syncd.locks import Busy
from syncd.store import path_index, upkeep
from syncd.workspace import Workspace


def tidy_store(workspace: Workspace, *, fully: bool = False) -> bool:
    """Gives way if git is at work elsewhere, and then returns False."""
    store = workspace.store
    with contextlib.suppress(Busy), store.using_git(alone=True, wait=0):
        with store.locked():
            upkeep.sweep_repository(store)
        if fully or upkeep.is_untidy(store):
            workspace.progress.step("Repacking")
            upkeep.repack(store, fully=fully)
            if head := store.ref():
                path_index.refresh(store, head)
        return True
    return False
