"""Replaces a damaged store. The new one is whole before it takes the place of the old, which is kept."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from syncd import locks
from syncd.codes import Code
from syncd.engine.backup import backup
from syncd.engine.doctor import store_damage
from syncd.engine.restoring.incomplete import read_own_copy
from syncd.errors import SyncdError, problem_of
from syncd.model import Address, Problem, Role
from syncd.places import Places
from syncd.progress import Progress
from syncd.roots.given import Given
from syncd.roots.summaries_file import take_summaries
from syncd.state.sync import State
from syncd.store import stand_ins
from syncd.store.commits import descends
from syncd.store.mending import Mender, is_whole, newest_after
from syncd.store.records import without_artifacts
from syncd.store.salvage import (
    copy_readable,
    copy_whole,
    readable_refs,
    salvage_state,
    spare_store,
    stored_ids,
    swap_stores,
)
from syncd.store.source_records import SOURCES
from syncd.store.store import EARLIER, Store
from syncd.sync import proof
from syncd.sync.default_folder import EXPORTS
from syncd.sync.rebuilt_base import live_files, rebuild_base
from syncd.sync.targets import targets_of
from syncd.workspace import Workspace


def rebuild_store(places: Places, progress: Progress) -> list[Problem]:
    """Returns notes on what was done."""
    with Workspace(places, progress) as workspace, locks.hold(places.data / "rebuild.lock", wait=0):
        if not store_damage(workspace):
            return [
                Problem(proof.STORE, Code.NOT_REBUILT, "it is not damaged, so it was left as it is", "nothing to do")
            ]
        old, notes = workspace.store, list[Problem]()
        with spare_store(old, "store.salvage") as workspace.store, spare_store(old, "store.rebuilding") as new:
            take_summaries(workspace)
            heads = _fetch(workspace, [salvage_state(old).head, *_kept(old)], notes)
            # From here on no command and no daemon can touch the store.
            with old.using_git(alone=True), locks.hold(places.data / "store.lock"):
                outcome = _fill(workspace, old, new, heads)
                aside = swap_stores(old, new)
    sources = [address.name for address in heads] + ["what was still readable"] * bool(aside) + ["the live files"]
    remedy = (
        f"the damaged store is kept as {places.tilde(aside)}; delete it when you like" if aside else "nothing to do"
    )
    notes.append(Problem(proof.STORE, Code.REBUILT, f"rebuilt from {', '.join(sources)}; {outcome}", remedy))
    with Workspace(places, progress) as workspace:
        backup(workspace, Given(), deep=True)
    return notes


def _kept(old: Store) -> list[str]:
    """The commits with versions that the remote refused. A mirror or a backup folder may have taken them."""
    return [sha for name, sha in readable_refs(old).items() if name.startswith(stand_ins.KEPT)]


def _fetch(workspace: Workspace, wanted: list[str | None], notes: list[Problem]) -> dict[Address, str]:
    """Comes before any salvage, since a destination skips the fetch of a head that the store seems to have."""
    heads: dict[Address, str] = {}
    for address in filter(None, (target.address for target in targets_of(workspace))):
        if heads and _has_all(workspace, wanted):
            break
        checks = workspace.known_of(address).checks.read()
        if address.role is not Role.REMOTE and checks.outdated and checks.outdated == checks.commit:
            continue  # it has yet to get the history that a rejoin adopted
        workspace.progress.step(f"Fetching from {address.name}")
        try:
            if head := _newest_whole(workspace, address, wanted):
                heads[address] = without_artifacts(workspace.store, head)
        except (SyncdError, OSError) as error:
            cause = problem_of(error)
            if cause.code == Code.DISK_FULL:
                raise
            notes.append(Problem(address.name, cause.code, f"not used for the rebuild: {cause.message}", cause.remedy))
    return heads


def _has_all(workspace: Workspace, wanted: list[str | None]) -> bool:
    return all(sha and is_whole(workspace.store, sha) for sha in wanted)


def _newest_whole(workspace: Workspace, address: Address, wanted: list[str | None]) -> str | None:
    """A copy in a backup folder may be incomplete, and the backup that follows would write it anew without its past."""

    def fetch(source: Address) -> str | None:
        with proof.visiting(workspace, source) as destination:
            head = destination.fetch()
        return head if head and is_whole(workspace.store, head) else None

    def whole_part() -> str | None:
        with contextlib.suppress(SyncdError, OSError):
            return read_own_copy(workspace, address, fetch) if address.role is Role.FOLDER else None
        return None

    try:
        head = fetch(address)
    except SyncdError as error:
        if error.code == Code.TIMEOUT or not (head := whole_part()):
            raise
        return head
    part = None if head and _has_all(workspace, wanted) else whole_part()
    return part if part and not (head and descends(workspace.store, head, part)) else head


def _fill(workspace: Workspace, old: Store, new: Store, heads: dict[Address, str]) -> str:
    """Works in the workspace's store, and hands `new` only what is whole. Says how much of the history survived."""
    store, state = workspace.store, salvage_state(old)
    workspace.progress.step("Salvaging")
    copy_readable(old, store)
    live = live_files(workspace, state)
    present = stored_ids(store)
    refs = {name: sha for name, sha in readable_refs(old).items() if sha in present}
    abandoned = [sha for name, sha in refs.items() if name.startswith(EARLIER)]
    anchor, was = _anchor(workspace, abandoned), state.head
    tip = was if was in present else newest_after(store, anchor, [*heads.values(), *abandoned], workspace.machine)
    mender = Mender(store, present, anchor)
    head = mender.mend(tip) if tip else anchor
    is_ours = head is not None
    if not head and not any(address.role is Role.REMOTE for address in heads):  # the remote is joined by the cycle
        head = next(iter(heads.values()), None)
    rebuild_base(workspace, state, head, live, present, head_was_here=is_ours)
    state.head, state.leaving = head, None
    state.arrivals = {path: shas for path, shas in state.arrivals.items() if present.issuperset(shas)}
    state.deletions = [deletion for deletion in state.deletions if is_whole(store, deletion.base)]
    state.former = {prefix: kept for prefix, kept in state.former.items() if head == was and is_whole(store, kept[1])}
    state.last_base = state.last_base if head == was and is_whole(store, state.last_base or "") else None
    state.was_lost |= is_ours and not state.machine
    state.machine = state.machine or workspace.machine.id
    refs = {name: sha for name, sha in refs.items() if is_whole(store, sha)}
    copy_whole(store, new, [*refs.values(), *heads.values(), *(sha for sha in _needed_by(state) if store.has(sha))])
    for name, sha in refs.items():
        new.set_ref(sha, name)
    if head != was:  # a default folder may now have what `main` lacks
        new.remove_refs(EXPORTS)
    new.save(state)
    if was and head == was and set(_kept(old)) <= set(refs.values()):
        return "the whole history is back"
    if store.trees.get(store.tree_of(head), SOURCES):
        lost = "an update of followed skills that was among them counts as your edit until you run `syncd update`"
        return f"versions that only the damaged store held may be missing from the history, and {lost}"
    if head or heads:
        return "versions that only the damaged store held may be missing from the history"
    return "the history starts anew"


def _needed_by(state: State) -> Iterator[str]:
    yield from filter(None, (state.head, state.base, state.last_base))
    yield from (deletion.base for deletion in state.deletions)
    yield from (base for _, base in state.former.values())
    yield from (sha for shas in state.arrivals.values() for sha in shas)
    yield from (each.seen.sha for each in state.displaced)
    for step in state.intent.steps if state.intent else ():
        yield from (entry.sha for entry in (step.old, step.new) if entry)


def _proved_by(target: proof.Target) -> str | None:
    """A mirror may hold a stand-in that was never in `main`."""
    commit, store = target.checks.read().commit, target.workspace.store
    is_mirror = target.address and target.address.role is Role.MIRROR
    return None if is_mirror and commit and store.has(commit) and stand_ins.read(store, commit).stands_for else commit


def _anchor(workspace: Workspace, abandoned: list[str]) -> str | None:
    """The latest whole commit that is known, from outside the store, to have been part of this machine's `main`."""
    store, remote, anchor = workspace.store, workspace.config.remote, None
    known = [workspace.known_of(remote).seen] if remote else []
    known += [_proved_by(target) for target in targets_of(workspace)]
    for number, proved in enumerate(known):
        commit = without_artifacts(store, proved) if proved and is_whole(store, proved) else None
        if commit and (anchor is None or descends(store, commit, anchor)):
            # What a rejoin left behind may hold a purged secret, and must not find its way back to the remote.
            is_seen = remote is not None and number == 0
            if is_seen or not any(descends(store, earlier, commit) for earlier in abandoned):
                anchor = commit
    return anchor
