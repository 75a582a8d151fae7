"""A mirror's own line of history, for when it cannot simply be given `main`.

It may hold commits that have been written again since, or refuse a version that the remote has taken. Either way its
head becomes a stand-in with the snapshot's very tree, and any machine goes on from that.
"""

from __future__ import annotations

from syncd.codes import Code
from syncd.destinations.base import Destination, FileRefused
from syncd.model import Address, Problem
from syncd.store import stand_ins
from syncd.store.commits import descends
from syncd.store.store import Store
from syncd.workspace import Workspace


def holder(store: Store, head: str, snapshot: str) -> str | None:
    """The commit up to a mirror's head that is the snapshot, or a whole copy of it."""
    if stand_ins.is_copy_of(store, head, snapshot):
        return head
    if descends(store, head, snapshot):
        return snapshot
    if _place_in(store, snapshot, head):  # it is behind, which spares reading all of its line
        return None
    found = stand_ins.stand_in(store, head, snapshot)
    return found if found and stand_ins.is_copy_of(store, found, snapshot) else None


def push(workspace: Workspace, address: Address, mirror: Destination, head: str | None, snapshot: str) -> str:
    """Returns the commit that the mirror has taken for the snapshot."""
    store, versions, left_out = workspace.store, set[tuple[str, str]](), list[str]()
    commit = _next_commit(store, head, snapshot, versions)
    while True:
        try:
            mirror.push(commit)
            break
        except FileRefused as refusal:
            from syncd.sync.refusals import check_snapshot

            with workspace.locked() as state:
                check_snapshot(workspace, state, address, snapshot, refusal)
            if refusal.versions <= versions:
                raise
            versions |= refusal.versions
            left_out = sorted({path for path, _ in versions})
            commit = _next_commit(store, mirror.fetch(), snapshot, versions)  # a part may have gone out
    for path in left_out:
        message = f"{address.name} refuses an earlier version of it, which was left out of the history there"
        workspace.note_once(Problem(path, Code.HISTORY_KEPT_HERE, message, "`syncd log` still shows it"))
    return commit


def _place_in(store: Store, snapshot: str, head: str) -> str | None:
    """The commit up to the snapshot that has the same work as a mirror's head. None if the mirror has other work."""
    names = stand_ins.read(store, head).names[::-1]
    found = next((sha for sha in names if descends(store, snapshot, sha)), None)
    return found or next(filter(None, (stand_ins.stand_in(store, snapshot, sha) for sha in names)), None)


def _next_commit(store: Store, head: str | None, snapshot: str, versions: set[tuple[str, str]]) -> str:
    """A mirror that has other work is offered the snapshot as it is, and does not take it."""
    place = _place_in(store, snapshot, head) if head else None
    if (head and not place) or (head == place and not versions):
        return snapshot
    from syncd.store.rewriting import join_lines, leave_out

    sent = [head] if head else []
    if head and place in stand_ins.read(store, head).stands_for:
        sent.append(place)  # the mirror has that, or else refuses something in it
    # While the mirror has all of `main` behind its head, this changes nothing. So it is joined to `main` itself,
    # which is all that release 5ccf9f5 takes for proof.
    commit = leave_out(store, snapshot, versions, sent, head).head
    return join_lines(store, head, commit) if head and not descends(store, commit, head) else commit
