"""Goes on after a host has refused versions of files: names those that stand in the way, or leaves them behind."""

from __future__ import annotations

from syncd.codes import Code
from syncd.destinations.base import FileRefused
from syncd.errors import SyncdError
from syncd.files.observation import Reason
from syncd.model import Address, AsideReason, Problem, is_within, parents
from syncd.state.kinds import Refused
from syncd.state.sync import State
from syncd.store import records, stand_ins
from syncd.store.commits import descends
from syncd.store.rewriting import LeftOut, keep_old_names, leave_out
from syncd.store.source_records import SOURCES
from syncd.sync.base import Base
from syncd.sync.commit import commit_tree
from syncd.sync.messages import for_command
from syncd.sync.observe import observe
from syncd.system import shell
from syncd.workspace import Workspace

_MOST_NAMED = 5


def clear_main(workspace: Workspace, remote: Address, sent: str | None, refusal: FileRefused) -> None:
    """Writes the commits that the remote lacks again, without the refused versions. `sent` is the remote's head.

    Only history changes, never the snapshot: while that has one of them, it raises. The old commits get their ref
    before the state moves `main`, so a crash leaves one whole history or the other.
    """
    store = workspace.store
    with workspace.locked() as state:
        old = state.head
        assert old
        check_snapshot(workspace, state, remote, old, refusal)
        new = leave_out(store, old, refusal.versions, [sent] if sent else [])
        if not new.holders:
            raise refusal
        _refuse_shared(workspace, remote, new, sent, refusal)
        store.set_ref(old, stand_ins.KEPT + new.head)
        state.head, state.leaving = new.head, old
    for path, commit in {path: commit for (path, _), commit in new.holders.items()}.items():
        message = f"{remote.name} refuses a version of it, which was left out there and stays in this machine's history"
        command = f"syncd show --at {commit[:12]} {_argument(path)}"
        workspace.note_once(Problem(path, Code.HISTORY_KEPT_HERE, message, f"`{command}` prints it"))


def _argument(path: str) -> str:
    return f"{'-- ' if path.startswith('-') else ''}{shell.quote(path)}"


def _refuse_shared(workspace: Workspace, remote: Address, new: LeftOut, sent: str | None, refusal: FileRefused) -> None:
    """Other machines have what an earlier remote held, or this one before it was emptied."""
    store, own = workspace.store, workspace.known_of(remote)

    def is_at_remote(commit: str) -> bool:
        return any(sent and stand_ins.includes(store, sent, sha) for sha in stand_ins.read(store, commit).names)

    for known in workspace.files.every_destination():
        if all(each[0] == workspace.machine.id for each in known.statuses.read().machines):
            continue
        # An earlier remote may be a mirror now, and nobody merges from that.
        proven = known.checks.read().commit if known.folder == own.folder else None
        for commit in new.changed & {known.seen, proven}:
            theirs = (each for each in new.holders.values() if descends(store, commit, each))
            # If the remote has stand-ins for those, the other machines go on from them.
            if not all(map(is_at_remote, theirs)):
                raise needs_purge(refusal)


def needs_purge(refusal: FileRefused) -> SyncdError:
    """For versions in a history that other machines may have, which is written again only at the user's word."""
    paths = sorted({path for path, _ in refusal.versions if not is_within(path, ".syncd")})
    options = " ".join(f"--without {shell.quote(path)}" for path in paths[:_MOST_NAMED]) or "--without FILE"
    remedy = (
        f"other machines may have that history; lift the host's rule, or run `syncd move EMPTY_REPOSITORY {options}`, "
        "with --keep-current for a file that you have cleaned"
    )
    return SyncdError(Code(refusal.code), refusal.problem.message, remedy)


def check_snapshot(workspace: Workspace, state: State, address: Address, snapshot: str, refusal: FileRefused) -> None:
    """Raises if it has refused versions, and says what takes each of them out."""
    store, tree = workspace.store, workspace.store.tree_of(snapshot)
    found = ((path, blob, store.trees.file(tree, path)) for path, blob in sorted(refusal.versions))
    if not (versions := {path: blob for path, blob, entry in found if entry and entry.sha == blob}):
        return
    known = workspace.known_of(address)
    known.refused.write(Refused(versions, known.checks.read().confirmed))
    asides = {each.folder: each for each in records.asides(store, tree)}
    steps = []
    for path in list(versions)[:_MOST_NAMED]:
        stored, accept = asides.get(path.rpartition("/")[0]), f"`syncd accept {_argument(path)}`"
        if stored and stored.aside.reason is AsideReason.BROKEN:
            steps.append(f"mend {stored.aside.path} on {stored.machine_name}, whose broken edit is set aside")
        elif stored and stored.folder in state.redacted:
            steps.append(f"remove every secret from {stored.aside.path}, whose redacted copy is set aside")
        elif stored:
            steps.append(f"settle its conflict with `syncd resolve {_argument(stored.aside.path)}`")
        elif is_within(path, SOURCES):
            steps.append(f"stop following its source with `syncd unfollow {_argument(path.split('/')[2])} --keep`")
        elif path in (*state.git_removed, *state.git_busy):
            steps.append(f"save its deletion with {accept}")
        elif _is_out_of_reach(workspace, state, path):
            steps.append(
                f"change or delete {path} on a machine that saves it (this one does not), "
                f"or delete it from the backup and from other machines with {accept}"
            )
        else:
            steps.append(f"change or delete {path}")
    more = f", and likewise for {len(versions) - _MOST_NAMED:,} more" if len(versions) > _MOST_NAMED else ""
    remedy = f"{refusal.problem.remedy}; pushes go on once you {' and '.join(dict.fromkeys(steps))}{more}"
    raise SyncdError(Code(refusal.code), refusal.problem.message, remedy) from None


def delete_refused(workspace: Workspace, path: str) -> Problem | None:
    """Saves the deletion of a file that blocks a destination and is not saved here. This disk keeps it."""
    store, known = workspace.store, map(workspace.known_of, workspace.destinations)
    noted = ((each.refused.read(), each.checks.read()) for each in known)
    blobs = {refused.versions.get(path) for refused, checks in noted if refused.confirmed == checks.confirmed}
    with workspace.locked() as state:
        tree = store.tree_of(state.head)
        entry = store.trees.file(tree, path)
        if not (state.head and entry and entry.sha in blobs and _is_out_of_reach(workspace, state, path)):
            return None
        Base(store.trees, state).let_go(path)
        tree = keep_old_names(store, tree, store.trees.edit(tree, {path: None}))
        message = for_command(workspace, f"Delete {path.rpartition('/')[2]}, which a host refuses", [path])
        commit_tree(workspace, state, tree, [state.head], message)
    return Problem(path, Code.FILE_REFUSED, "it was deleted from the backup")


def _is_out_of_reach(workspace: Workspace, state: State, path: str) -> bool:
    """Whether it is a user's file that no change on this disk would take out of `main`."""
    if not (placed := workspace.layout.owner(path)):
        return not is_within(path, ".syncd")
    if not workspace.rules(placed).covers(placed.inner(path)):
        return True
    unseen = observe(workspace, state, [path], keep=False).seen.no_opinion
    reasons = (unseen[each].reason for each in (path, *parents(path)) if each in unseen)
    # Any other fault is mended on this disk, and the file is then saved.
    return any(reason is Reason.OUTSIDE_LINK or not reason.is_fault for reason in reasons)
