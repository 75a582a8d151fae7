"""Goes on after the remote's history was rewritten, when no commit says what the two sides had in common."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cached_property

from syncd.codes import Code
from syncd.errors import SyncdError
from syncd.files.whereabouts import whereabouts
from syncd.model import FILE, SKILL_FILE, AsideReason, Changes, Entry, Problem, blob_id, is_within, parents
from syncd.state.sync import State
from syncd.store import commits, records
from syncd.store.history import has_had, past_of
from syncd.store.share_records import Shares
from syncd.store.source_records import SOURCES
from syncd.store.store import EARLIER, Store
from syncd.sync.ancestry import staying_deleted, times_made
from syncd.sync.base import Base
from syncd.sync.commit import commit_edits
from syncd.sync.default_folder import EXPORTS
from syncd.sync.merging import Edits
from syncd.sync.messages import for_command
from syncd.system import shell
from syncd.workspace import Workspace

_END_IT = "run `syncd restore` or `syncd accept` first"


class Sides:
    """Two histories, compared by the versions of their files. `pushed` is the last commit that both had, if known."""

    def __init__(self, store: Store, ours: str | None, theirs: str, pushed: str | None) -> None:
        self._store, self._ours, self._theirs = store, ours, theirs
        if not (ours and pushed and store.has(pushed) and commits.descends(store, ours, pushed)):
            pushed = None
        self.saved, self.pushed = store.tree_of(ours), store.tree_of(pushed)
        self._our_past, self._their_past, self._pushed_past = (past_of(store, each) for each in (ours, theirs, pushed))

    def we_had(self, path: str, entry: Entry) -> bool:
        return has_had(self._our_past(path), entry.sha)

    def they_had(self, path: str, entry: Entry) -> bool:
        return has_had(self._their_past(path), entry.sha)

    def they_took(self, path: str, entry: Entry) -> bool:
        """Whether they had it as often as we did, so that ours is no return to an earlier version."""
        return times_made(self._their_past(path), entry) >= max(times_made(self._our_past(path), entry), 1)

    @cached_property
    def _fork(self) -> str | None:
        return self._store.tree_of(self._ours and commits.merge_base(self._store, self._ours, self._theirs))

    def shared(self, path: str, there: Entry) -> Entry | None:
        """The version that was last pushed, if their side has gone on from it. Else the one that it was reset to."""
        last = self._store.trees.file(self.pushed, path)
        if not last or last == there:
            return last
        made = times_made(self._their_past(path), last)
        if made < max(times_made(self._pushed_past(path), last), 1) and self.we_had(path, there):
            has_gone_back = times_made(self._their_past(path), there) > times_made(self._our_past(path), there)
            return (has_gone_back and self._store.trees.file(self._fork, path)) or there
        return last if made else None

    def sources(self, workspace: Workspace) -> Edits:
        """Files that were never pushed stay, and so must the records that say which version of a source they are."""
        trees, theirs, edits = self._store.trees, self._store.tree_of(self._theirs), Edits()
        names = {name for tree in (self.saved, self.pushed) for name in trees.children(trees.get(tree, SOURCES))}
        for name in sorted(names):
            place = f"{SOURCES}/{name}"
            here, there, last = (trees.get(tree, place) for tree in (self.saved, theirs, self.pushed))
            if here == there:
                continue
            if there == last:
                edits[place] = here
            elif here != last or there in (None, trees.get(self._fork, place)):
                message = "the new history records it otherwise, so what this machine took from it counts as your edit"
                workspace.note_once(Problem(name, Code.NOT_FOLLOWED, message, "run `syncd update` before you edit"))
        return edits

    def their_deletions(self, apart: Changes, unsaved: Iterable[str]) -> dict[str, Entry]:
        """The unedited files that their side has deleted. `apart` leads from our files to theirs."""
        gone = {path: here for path, (here, there) in apart.items() if here and not there}
        unedited = [path for path, here in gone.items() if self.they_had(path, here) and self._is_meant(path)]
        return {path: gone[path] for path in staying_deleted(unedited, [*gone, *unsaved], gone.__contains__)}

    def _is_meant(self, path: str) -> bool:
        """Whether a file's absence there is the last word: not an earlier deletion's, nor older than our file."""
        trees = self._store.trees
        if not trees.get(self.saved, path):
            return True
        pasts = (self._our_past(path), self._their_past(path))
        ours, theirs = (sum(not each.entry and not each.is_merge for each in past) for past in pasts)
        return theirs > ours and not (self.pushed and not trees.get(self.pushed, path))

    def bases(self, apart: Changes) -> dict[str, Entry]:
        """For their files: the shared version, or theirs where ours has been edited since it was that."""
        bases = {}
        for path, (here, there) in apart.items():
            if not there:
                continue
            if shared := self.shared(path, there):
                bases[path] = shared
            elif here and self.we_had(path, there) and not self.they_had(path, here):
                bases[path] = there
        return bases


def refuse_open_conflicts(workspace: Workspace, state: State, head: str) -> None:
    """They are not carried over, since the version that is set aside may be what was purged."""
    store, theirs = workspace.store, past_of(workspace.store, head)
    for each in records.asides(store, store.tree_of(state.head)):
        is_made_again = each.aside.reason is AsideReason.BROKEN or each.folder in state.redacted
        if not is_made_again and not theirs(f"{each.folder}/record.json"):
            message = f"{each.aside.path} has a conflict that only the history which would be left behind knows of"
            raise SyncdError(
                Code.UNSAVED, message, f"see `syncd conflicts`, and run `syncd resolve {shell.quote(each.aside.path)}`"
            )


def unsent_files(
    workspace: Workspace,
    pushed: str | None,
    saved: str | None,
    head: str,
    is_purged: Callable[[str], bool] = lambda _: False,
) -> Edits:
    """What changed between two trees in roots that have gone since, so that no disk can give it to a new history.

    None is merged, and none goes into a root that the new history lacks: either could bring back what was purged.
    Those are named instead.
    """
    trees, theirs, unsent = workspace.store.trees, workspace.store.tree_of(head), Edits()
    dropped = {each.path for each in records.roots(workspace.store, pushed) if not trees.get(theirs, each.path)}
    for path, (old, new) in trees.diff(pushed, saved).items() if pushed else ():
        if not new or workspace.layout.owner(path) or is_purged(path):
            continue
        there, is_record = trees.get(theirs, path), is_within(path, ".syncd")
        fits = there == old and dropped.isdisjoint((path, *parents(path)))
        if fits and (not is_record or is_within(path, records.ROOTS)):
            unsent[path] = new
        elif there != new and not is_record:
            message = "its root has gone, and an edit that was never pushed is only in the history that is left behind"
            remedy = f"`git --git-dir {shell.quote(workspace.places.store)} show {new.sha}` prints that version"
            workspace.problems.append(Problem(path, Code.UNSAVED, message, remedy))
    return unsent


def rejoin(
    workspace: Workspace, state: State, head: str, unsent: Edits, bases: Edits | None = None, pushed: str | None = None
) -> bool:
    """Adopts a rewritten history, and sets the base so that every live file counts as what it is to that history.

    `unsent` is committed on top of it, and `bases` and `pushed` are for a caller that knows more than the remote's
    last head.
    Like `merge_head`, it says whether `main` moved.
    """
    store, old = workspace.store, state.head
    tree = store.tree_of(head)
    records.check_format(store, tree)
    prefixes = list(workspace.layout.by_prefix)
    base = Base(store.trees, state)
    differing = {path: each for path, each in base.differences(tree, prefixes).items() if not state.is_copied(path)}
    sides = Sides(store, old, head, pushed or workspace.last_seen)
    only_ours = [path for path, (here, _) in differing.items() if here and not sides.they_had(path, here)]
    _refuse_while_held(workspace, state, only_ours)
    edits = Edits()
    for path, (here, there) in differing.items():
        if not here:
            # A deletion that was never pushed becomes one again.
            was_pushed = there == store.trees.file(sides.pushed, path)
            edits |= {path: there} if was_pushed and not store.trees.get(sides.saved, path) else {}
            continue
        is_behind = there is not None and sides.they_had(path, here)
        is_ahead = there is not None and sides.we_had(path, there)
        if there and here == store.trees.file(sides.saved, path) and (shared := sides.shared(path, there)):
            edits[path] = shared
        elif is_behind and is_ahead:
            # One side went back to an earlier version and nothing says which, so both are kept. With no base at
            # all, a root of one file would be joined anew, which takes that version for an outdated one.
            empty = Entry(here.mode, store.add("blob", b""))
            edits[path] = there if here == empty else empty
        else:
            edits[path] = there if is_ahead else here if is_behind else None
    deleted = sides.their_deletions(differing, state.unsettled)
    edits |= deleted | (bases or {})
    # A skill that was deleted here and edited there comes back whole.
    absent = {path for path, (here, _) in differing.items() if not here}
    back = {path.rpartition("/")[0] for path in absent if path.endswith(f"/{SKILL_FILE}") and not edits.get(path)}
    base.move({path: entry for path, entry in edits.items() if path not in absent or back.isdisjoint(parents(path))})
    base.keep_only(prefixes)
    for known in workspace.files.every_destination():
        if commit := known.checks.read().commit:
            known.checks.update(outdated=commit)
    if old:
        store.set_ref(old, EARLIER + old)
    state.head, state.unbraked, state.deletions = head, list(deleted), []
    state.arrivals = {
        path: shas
        for path, shas in state.arrivals.items()
        if all(sides.they_had(path, Entry(FILE, sha)) for sha in shas if sha != blob_id(b""))
    }
    store.remove_refs(EXPORTS)  # or a default folder's history would go on from what was purged
    state.leaving, state.former = old, {}  # the base of a removed root names versions that `main` may now lack
    workspace.note_once(*_ended_sharing(Shares(store, sides.saved), Shares(store, tree)))
    unsent = unsent | sides.sources(workspace)
    if unsent:
        commit_edits(workspace, state, unsent, for_command(workspace, "Bring along what was never pushed"))
    else:
        store.save(state)
    return True


def _ended_sharing(ours: Shares, theirs: Shares) -> list[Problem]:
    has_skills = any(ours.audience(name) - theirs.audience(name) for name in ours.names)
    if not (has_skills or ours.for_all - theirs.for_all or (ours.instructions and not theirs.instructions)):
        return []
    message = "the new history does not record all that was shared; the files stay, and are not kept in step"
    return [Problem("sharing", Code.NOT_SHARED, message, "run `syncd share` again")]


def _refuse_while_held(workspace: Workspace, state: State, only_ours: list[str]) -> None:
    """A version that is saved and not on the disk would be left behind with the old history."""
    if doubted := sorted(state.doubts.keys() & state.unsettled):
        message = f"{doubted[0]} has a hold, and only the history that would be left behind tells old copies from edits"
        raise SyncdError(Code.UNSAVED, message, _END_IT)
    held = {*state.held_out, *state.waiting, *state.git_removed, *state.git_busy}
    held.update(placed.prefix for placed in workspace.layout.roots if not whereabouts(placed, None).exists)
    for path in only_ours:
        if not held.isdisjoint((path, *parents(path))):
            message = f"{path} has a hold, and only the history that would be left behind has its saved version"
            raise SyncdError(Code.UNSAVED, message, _END_IT)
