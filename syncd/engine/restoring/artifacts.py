"""Tells of the artifacts in a backup folder, which a restore gives no place on this machine."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from syncd.codes import Code
from syncd.model import Address, Problem
from syncd.store.records import without_artifacts
from syncd.sync.artifacts import TOP
from syncd.system import shell
from syncd.text import count
from syncd.workspace import Workspace


def artifact_notes(workspace: Workspace, address: Address, heads: Iterable[str]) -> Iterator[Problem]:
    store = workspace.store
    added = (store.trees.diff(store.tree_of(without_artifacts(store, head)), store.tree_of(head)) for head in heads)
    if paths := {path for each in added for path in each if path.startswith(TOP)}:
        only = [word for top in sorted({path.partition("/")[0] for path in paths}) for word in ("--only", top)]
        command = shell.join("syncd", "restore", address.location, "--to", "DIR", *only)
        message = f"not restored: the folder also holds {count(len(paths), 'file')} saved with --artifacts"
        yield Problem(TOP, Code.ARTIFACTS, message, f"`{command}` writes them out")
