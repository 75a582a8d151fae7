"""Goes on after a host has refused versions of files: names those that stand in the way, or leaves them behind."""

from __future__ import annotations

import shlex
from collections.abc import Collection, Iterator
from functools import partial

from syncd.codes import Code
from syncd.destinations.base import FileRefused
from syncd.errors import SyncdError
from syncd.files.layout import folders_above
from syncd.files.observation import Reason
from syncd.model import Address, Aside, AsideReason, Change, Entry, Problem, Role, is_within, parents
from syncd.state.sync import State
from syncd.store import records, stand_ins
from syncd.store.commits import descends, merge_base
from syncd.store.rewriting import LeftOut, Merge, keep_old_names, leave_out
from syncd.store.store import Store
from syncd.sync.base import Base
from syncd.sync.commit import commit_tree, merging_onto
from syncd.sync.merging import set_aside
from syncd.sync.messages import RESOLVES, for_command
from syncd.sync.observe import observe
from syncd.text import count
from syncd.workspace import Workspace

_MOST_NAMED = 5
_DROPPED = "changed on two machines, and a host refuses what they were merged into"


def clear_main(workspace: Workspace, remote: Address, sent: str | None, refusal: FileRefused) -> None:
    """Writes the commits that the remote lacks again, without the refused versions. `sent` is the remote's head.

    It raises unless `main` then has fewer of them. The old commits get their ref before the state moves `main`, so a
    crash leaves one whole history or the other.
    """
    store = workspace.store
    with workspace.locked() as state:
        old, tree = state.head, store.tree_of(state.head)
        assert old
        standing = refused_in(workspace, old, refusal)
        # To take back a version that the remote has would delete it on other machines.
        unsent = {path for path, _ in refusal.versions}.difference(refused_in(workspace, sent, refusal))
        withheld = _no_longer_saved(workspace, state, unsent)
        if blocking := sorted(set(standing) - withheld):
            raise in_the_way(workspace, remote, old, blocking, refusal)
        if path := next((each for each in standing if _is_settled_off_disk(store, state, old, sent, each)), None):
            remedy = (
                f"what `syncd resolve` made of {path} is not on this disk; stop ignoring it or add its root, "
                "run `syncd sync`, and then change, delete or ignore it"
            )
            raise SyncdError(Code(refusal.code), refusal.problem.message, remedy)
        merge = partial(_merged, workspace, tree)
        new = leave_out(store, old, refusal.versions, [sent] if sent else [], withheld=withheld, merge=merge)
        if not new.holders:
            raise refusal
        _refuse_shared(workspace, remote, new, sent, refusal)
        holders = new.holders | _left_out_earlier(store, withheld)
        store.set_ref(old, stand_ins.KEPT + new.head)
        state.head, state.leaving = new.head, old
        base, kept = Base(store.trees, state), keep_old_names(store, tree, store.tree_of(new.head))
        disputed = records.displaced(store, old, sent) & withheld
        for path, entry in holders:
            # It may have displaced what is current again, and then does not stem from that.
            if path in disputed and entry != store.trees.file(kept, path):
                base.withdraw({path: Change(entry, None)})
        if standing:
            base.withdraw(store.trees.diff(tree, kept))
        for (path, entry), commit in holders.items():
            # Its disk may be behind a merge, which has lost this machine's side now.
            if path in withheld and entry != store.trees.file(kept, path):
                fork = store.tree_of(sent and merge_base(store, commit, sent))
                base.withdraw({path: Change(entry, store.trees.file(fork, path))})
        if standing:
            sides = [each for path in standing for each in _dropped_sides(store, new.head, path, merge)]
            kept = store.trees.edit(kept, set_aside(store, sides, workspace.machine))
            message = for_command(workspace, f"Leave out {count(len(standing), 'file')} that a host refuses", standing)
            commit_tree(workspace, state, kept, [new.head], message)
    for path, commit in {path: commit for (path, _), commit in new.holders.items()}.items():
        message = f"{remote.name} refuses a version of it, which was left out there and stays in this machine's history"
        command = f"syncd show --at {commit[:12]} {'-- ' if path.startswith('-') else ''}{shlex.quote(path)}"
        workspace.note_once(Problem(path, Code.HISTORY_KEPT_HERE, message, f"`{command}` prints it"))


def _is_settled_off_disk(store: Store, state: State, head: str, sent: str | None, path: str) -> bool:
    """Whether the file stems from a result of `resolve` that never reached the disk, and so has no other copy."""

    def file(commit: str) -> Entry | None:
        return store.trees.file(store.tree_of(commit), path)

    held = {store.trees.file(tree, path) for tree in (state.base, *(tree for _, tree in state.former.values()))}
    work, todo = {each.sha: each.parents for each in stand_ins.work_under_way(store, head, sent)}, [head]
    while todo:
        if (sides := work.pop(commit := todo.pop(), None)) and file(commit) not in held:
            if len(sides) > 1 or file(sides[0]) == file(commit):
                todo += sides
            elif f"\n\n{RESOLVES}".encode() in store.read(commit):
                return True
    return False


def _merged(
    workspace: Workspace, tree: str | None, path: str, base: Entry | None, theirs: Entry | None, ours: Entry | None
) -> Entry | None:
    """None if the two conflict. `tree` describes the roots."""
    kinds = {record.path: record.kind for record in records.roots(workspace.store, tree)}
    merging = merging_onto(workspace, None, kinds)._replace(tree=workspace.store.trees.edit(None, {path: theirs}))
    edits = merging.onto({path: Change(base, ours)}, {path: Change(base, theirs)}, lambda _: False)
    return None if edits.keys() - {path} else edits.get(path, theirs)


def _dropped_sides(store: Store, head: str, path: str, merge: Merge) -> Iterator[Aside]:
    """The versions that stand-ins for merges have dropped, and that only left-out versions have built on since.

    Another machine may hold one of them, and would lose it.
    """

    def file(commit: str | None) -> Entry | None:
        return store.trees.file(store.tree_of(commit), path)

    def versions(commit: str) -> set[Entry | None]:
        asides = (each.aside for each in records.asides(store, store.tree_of(commit)))
        return {file(commit), *(each.version for each in asides if each.path == path)}

    originals, todo = stand_ins.originals(store), [head]
    while todo:
        commit = todo.pop()
        if (old := originals.pop(commit, None)) and versions(old) - versions(commit):
            todo += (sides := stand_ins.read(store, commit).parents)
            if len(sides) > 1:
                base, first, second = map(file, (merge_base(store, *sides), *sides[:2]))
                if merge(path, base, first, second) != file(commit):
                    dropped = filter(None, {first, second} - {base, file(commit)})
                    yield from (Aside(path, AsideReason.CONFLICT, _DROPPED, each, base) for each in dropped)


def _left_out_earlier(store: Store, paths: Collection[str]) -> dict[tuple[str, Entry], str]:
    """The versions of these files that this machine has left out before, each with an old commit that has it."""
    found = {}
    for new, old in stand_ins.originals(store).items() if paths else ():
        for path in paths:
            was, now = (store.trees.file(store.tree_of(each), path) for each in (old, new))
            if was and was != now:
                found[path, was] = old
    return found


def refused_in(workspace: Workspace, commit: str | None, refusal: FileRefused) -> list[str]:
    """The paths at which a commit has a refused version."""
    trees, tree = workspace.store.trees, workspace.store.tree_of(commit)
    return sorted(path for path, blob in refusal.versions if (entry := trees.file(tree, path)) and entry.sha == blob)


def _no_longer_saved(workspace: Workspace, state: State, paths: Collection[str]) -> set[str]:
    """Those that the user has taken out of the backup. No change on the disk would ever take them out of `main`."""
    if not paths or workspace.dropped:  # a root that the config has lost was not given up
        return set()
    owners = {path: workspace.layout.owner(path) for path in paths if not is_within(path, ".syncd")}
    seen = observe(workspace, state, [path for path in owners if owners[path]], keep=False).seen
    skipped = workspace.layout.skipped
    passed_over = {*state.given_up, *(path for path, why in seen.no_opinion.items() if why.reason is Reason.LEFT_OUT)}
    passed_over.update(link for link, real in seen.outside.items() if not skipped.isdisjoint(folders_above(real)))
    return {path for path, placed in owners.items() if not placed or not passed_over.isdisjoint((path, *parents(path)))}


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
    options = " ".join(f"--without {shlex.quote(path)}" for path in paths[:_MOST_NAMED]) or "--without FILE"
    remedy = (
        f"other machines may have that history; lift the host's rule, or run `syncd move EMPTY_REPOSITORY {options}`, "
        "with --keep-current for a file that you have cleaned"
    )
    return SyncdError(Code(refusal.code), refusal.problem.message, remedy)


def in_the_way(
    workspace: Workspace, address: Address, snapshot: str, paths: list[str], refusal: FileRefused
) -> SyncdError:
    """Says what takes each of these paths out of the snapshot."""
    asides = {each.folder: each for each in records.asides(workspace.store, workspace.store.tree_of(snapshot))}
    state, steps = workspace.store.peek(), []
    for path in paths[:_MOST_NAMED]:
        stored, placed = asides.get(path.rpartition("/")[0]), workspace.layout.owner(path)
        if stored and stored.aside.reason is AsideReason.BROKEN:
            steps.append(f"mend {stored.aside.path} on {stored.machine_name}, whose broken edit is set aside")
        elif stored and stored.folder in state.redacted:
            steps.append(f"remove every secret from {stored.aside.path}, whose redacted copy is set aside")
        elif stored:
            steps.append(f"settle its conflict with `syncd resolve {shlex.quote(stored.aside.path)}`")
        elif path in (*state.git_removed, *state.git_busy):
            steps.append(f"save its deletion with `syncd accept {shlex.quote(path)}`")
        elif address.role is Role.REMOTE:
            steps.append(f"change, delete or ignore {path}")
        elif placed and workspace.rules(placed).covers(placed.inner(path)):
            steps.append(f"change or delete {path}")
        else:
            steps.append(f"change or delete {path} on a machine that saves it")
    more = f", and likewise for {len(paths) - _MOST_NAMED:,} more" if len(paths) > _MOST_NAMED else ""
    remedy = f"{refusal.problem.remedy}; pushes go on once you {' and '.join(dict.fromkeys(steps))}{more}"
    return SyncdError(Code(refusal.code), refusal.problem.message, remedy)
