"""Fetches the heads of a source, plain or encrypted, and merges them."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from syncd.codes import Code
from syncd.destinations.folder import copies_in
from syncd.destinations.moves import refuse_unpurged, unmet_purges
from syncd.destinations.opening import Guarded, is_vault_mirror
from syncd.engine.restoring.incomplete import read_copies, read_remote
from syncd.engine.restoring.reading import Reading, folder_heads, head_of
from syncd.engine.setup import holding
from syncd.errors import SyncdError
from syncd.model import Address, Problem, Role
from syncd.store import records, stand_ins
from syncd.store.commits import merge_base, read_commit
from syncd.store.queries import maker_of
from syncd.sync.default_folder import EXPORTS
from syncd.sync.histories import merge_head
from syncd.sync.holds import some
from syncd.sync.machines import part_from_twin, unique_name
from syncd.text import slug
from syncd.workspace import Workspace


def fetch_heads(workspace: Workspace, address: Address, reading: Reading) -> list[str]:
    """Brings the source's history into the store. A backup folder has a head for each machine; the newest is first."""
    workspace.progress.step(f"Fetching from {address.name}")
    with workspace.locked():
        pass
    if address.role is Role.FOLDER:
        heads = _of_folder(workspace, address, reading)
    else:
        heads = read_remote(workspace, address, lambda source: _of_remote(workspace, source, reading))
    if not reading.expects_vault:  # a vault's are checked before its keys are kept
        reading.check(workspace, heads)
    return sorted(heads, key=lambda head: -read_commit(workspace.store, head).time)


def _of_remote(workspace: Workspace, address: Address, reading: Reading) -> list[str]:
    if reading.expects_vault:
        from syncd.engine.restoring.vault_sources import vault_heads

        heads = vault_heads(workspace, address, [], reading)
    else:
        with holding(workspace, address) as context:
            heads = head_of(workspace, Guarded(context), reading)
    _require_backups(workspace, address, heads)
    for head in heads:
        refuse_unpurged(workspace.store, head)
    return heads


def _of_folder(workspace: Workspace, address: Address, reading: Reading) -> list[str]:
    copies = [copy.stem for copy in copies_in(Path(address.location))]
    vaults, plain = list(filter(is_vault_mirror, copies)), [name for name in copies if not is_vault_mirror(name)]

    def read(source: Address, names: list[str]) -> list[str]:
        if vaults or reading.expects_vault:
            from syncd.engine.restoring.vault_sources import vault_heads

            heads = vault_heads(workspace, source, sorted({*names, *plain}), reading)
        else:
            heads = folder_heads(workspace, source, names, Guarded, reading)
        _require_backups(workspace, source, heads)
        return _without_purged(workspace, heads)

    return read_copies(workspace, address, vaults or _of_machine(plain, reading.from_machine), read, reading.heads)


def _require_backups(workspace: Workspace, address: Address, heads: list[str]) -> None:
    trees = [workspace.store.tree_of(head) for head in heads]
    if not any(workspace.store.trees.get(tree, ".syncd") for tree in trees):
        raise SyncdError(Code.NOT_A_BACKUP, "it holds no syncd backup", "check the address", address.location)
    for tree in trees:
        records.check_format(workspace.store, tree)


def merge_heads(workspace: Workspace, heads: list[str]) -> str:
    """The newest comes first. A machine that lost its data folder has left an unrelated, older copy beside its own."""
    with workspace.locked() as state:
        for index, head in enumerate(heads):
            if workspace.store.is_on_a_ref(head, EXPORTS):
                continue  # this machine's default folder, which has only what `main` had
            if state.head and stand_ins.includes(workspace.store, state.head, head):
                continue  # to merge commits that were written again since would bring back what a host refuses
            part_from_twin(workspace, before := state.head, head)
            if merge_head(workspace, state, head, is_older=index > 0):
                _tell_of_earlier_copy(workspace, heads[:index], head, (before, state.head))
    assert state.head
    return state.head


def _without_purged(workspace: Workspace, heads: list[str]) -> list[str]:
    """A machine that has yet to follow a purge still has the dropped files in its copy."""
    store = workspace.store
    snapshots = {head: records.without_artifacts(store, head) for head in heads}
    everyone = [*filter(None, [store.peek().head]), *snapshots.values()]

    def is_stale(commit: str) -> bool:
        return store.is_left_behind(commit) or any(any(unmet_purges(store, each, commit)) for each in everyone)

    if (kept := [head for head in heads if not is_stale(snapshots[head])]) != heads:
        message = "a copy was not read: it has a history that was purged or given up since"
        remedy = "sync its machine and back up there, or write it out with `--from-machine NAME --to DIR`"
        error = SyncdError(Code.HISTORY_REWRITTEN, message, remedy, "folder")
        if not kept:
            raise error
        workspace.problems.append(error.problem)
    return kept


def _tell_of_earlier_copy(workspace: Workspace, newer: list[str], older: str, merge: Iterable[str | None]) -> None:
    """What only a machine's earlier copy has may have been lost with its data folder, or deleted on purpose."""
    store, name = workspace.store, maker_of(workspace.store, older)[0]
    namesakes = (each for each in newer if maker_of(store, each)[0] == name and not merge_base(store, each, older))
    if own := next(namesakes, None):
        before, after = map(store.tree_of, merge)
        if paths := [path for path in store.trees.diff(before, after) if not path.startswith((".syncd/", "machines/"))]:
            message = f"an earlier copy of this name was merged in, which may undo deletions in {some(paths)}"
            remedy = f"`--from-machine {unique_name(*maker_of(store, own))}` restores its latest backup alone"
            workspace.notes.append(Problem(name, Code.OLD_COPY, message, remedy))


def _of_machine(copies: list[str], machine: str | None) -> list[str]:
    return [
        name for name in copies if machine and (machine == name or name.rpartition("-")[0] == slug(machine))
    ] or copies
