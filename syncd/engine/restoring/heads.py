"""Fetches the heads of a source, plain or encrypted."""

from __future__ import annotations

from pathlib import Path

from syncd.codes import Code
from syncd.destinations.folder import mirrors_in
from syncd.destinations.opening import Guarded, is_vault_mirror
from syncd.engine.restoring.reading import Reading, folder_heads, head_of
from syncd.engine.setup import holding
from syncd.errors import SyncdError
from syncd.model import Address, Role
from syncd.store import records
from syncd.store.commits import read_commit
from syncd.text import slug
from syncd.workspace import Workspace


def fetch_heads(workspace: Workspace, address: Address, reading: Reading) -> list[str]:
    """Brings the source's history into the store. A backup folder has a head for each machine; the newest is first."""
    workspace.progress.step(f"Fetching from {address.name}")
    with workspace.locked():
        pass
    copies = [mirror.stem for mirror in mirrors_in(Path(address.location))] if address.role is Role.FOLDER else []
    if reading.expects_vault or any(map(is_vault_mirror, copies)):
        from syncd.engine.restoring.vault_sources import vault_heads

        heads = vault_heads(workspace, address, copies, reading)
    elif copies:
        heads = folder_heads(workspace, address, _of_machine(copies, reading.from_machine), Guarded, reading)
    else:
        with holding(workspace, address) as context:
            heads = head_of(workspace, Guarded(context), reading)
    trees = [workspace.store.tree_of(head) for head in heads]
    if not any(workspace.store.trees.get(tree, ".syncd") for tree in trees):
        raise SyncdError(Code.NOT_A_BACKUP, "it holds no syncd backup", "check the address", address.location)
    for tree in trees:
        records.check_format(workspace.store, tree)
    return sorted(heads, key=lambda head: -read_commit(workspace.store, head).time)


def _of_machine(copies: list[str], machine: str | None) -> list[str]:
    return [
        name for name in copies if machine and (machine == name or name.rpartition("-")[0] == slug(machine))
    ] or copies
