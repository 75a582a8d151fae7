"""Decides what one pass commits, writes and holds. It is pure: it touches no disk, and changes nothing that it gets."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterator, Mapping

from msgspec import Struct

from syncd.checks.brake import has_shrunk
from syncd.checks.conflicted_copies import conflicted_copy_notes
from syncd.codes import Code
from syncd.files.observation import Observation
from syncd.model import FILE, Aside, AsideReason, Change, Changes, Entry, Findings, Problem, is_within, parents
from syncd.state.sync import State
from syncd.store import records
from syncd.store.history import has_had
from syncd.store.share_records import Shares
from syncd.sync import absences, copy_steps, doubt, git_holds, redacted, sidecars
from syncd.sync.brake import brake_incoming, brake_outgoing
from syncd.sync.copies import Copies
from syncd.sync.holds import Hold, as_on_disk
from syncd.sync.losses import emptied
from syncd.sync.merging import Edits, Merging, set_aside
from syncd.sync.planning import Planning, Situation
from syncd.system import shell


class Plan(Struct, frozen=True):
    saves: Changes
    """The changes on this disk that go into `main`."""
    renames: Mapping[str, str]
    tree: str | None
    """What `main` is to hold."""
    objects: Mapping[str, tuple[str, bytes]]
    """The trees and merged files that the store still lacks."""
    state: State
    """As it is once `tree` is committed, with the base moved to match."""
    writes: Changes
    """What then differs between the disk and `main`, and may be written."""
    holds: list[Hold]
    findings: Findings
    remarks: list[Problem]
    """Notes that are true only once the plan is applied."""
    written: Mapping[str, int]
    """When the changed memory files were written. It goes into the commit, and has decided nothing."""


def make_plan(seen: Observation, state: State, situation: Situation) -> Plan:
    """`seen` must cover each root in doubt, each unsettled path, and each in which `main` differs from the base."""
    work = Planning(seen, state, situation)
    folded = sidecars.fold(work)
    copies = copy_steps.see_copies(work)
    absences.name_passed_over(work)
    absences.name_left_behind(work)
    absences.set_aside_begun_anew(work)
    git_holds.keep_removed(work)
    absences.keep_unseen(work)
    is_joining = _find_bases(work)
    _find_renames(work)
    git_holds.hold_brought_back(work)
    _hold_losses(work)
    git_holds.set_aside_reverted(work)
    work.remarks += _shrunk(work)
    work.remarks += conflicted_copy_notes(path for path, (old, new) in work.changes.items() if new and not old)
    edited = [path for path in work.state.unbraked if path in work.changes and work.changes[path].new]
    work.rebase(emptied(work.draft, work.main, edited))
    work.rebase(dict.fromkeys(_locks_begun_anew(work)))
    tree = _merge(work, is_joining, copies)
    kept = copy_steps.saved_over_links(work, copies, state.base, tree)
    tree = work.trees.edit(tree, set_aside(work.draft, kept, situation.machine))
    tree = work.trees.edit(tree, redacted.update_copies(work, tree))
    wanted = copies.on_disk(tree)
    writes = sidecars.without_sidecars(work.draft, wanted, work.base.differences(wanted, work.layout.by_prefix))
    tree = sidecars.unfold(work, tree, folded)
    replaced = brake_incoming(work, writes)
    tree = work.trees.edit(tree, set_aside(work.draft, replaced, situation.machine))
    absences.keep_unsaved_skills(work, writes)
    absences.keep_ignore_files(work, writes)
    if blocked := work.untouchable:
        writes = {path: change for path, change in writes.items() if blocked.isdisjoint((path, *parents(path)))}
    work.remarks += copy_steps.gone_with_targets(work, copies, wanted, writes)
    _conclude(work)
    told = (work.holds, work.findings, work.remarks)
    return Plan(work.changes, work.renames, tree, work.draft.objects, work.state, writes, *told, seen.written)


def _find_bases(work: Planning) -> Callable[[str], bool]:
    """Returns a test for the paths that are left with no base, and so join by union."""
    fresh = {placed.prefix for placed in work.layout.roots if not work.base.has(placed.prefix)}
    fresh.update(work.state.joining)

    def is_new(path: str) -> bool:
        placed = work.layout.owner(path)
        is_bundled = placed and placed.preset.bundled  # a skill that was left out while nobody had changed it
        is_added = path not in work.seen.changes or work.seen.changes[path].old is None
        return is_added and (bool(is_bundled) or not fresh.isdisjoint((path, *parents(path))))

    based = doubt.join_roots(work)
    for placed in work.doubted():
        doubt.weigh_doubt(work, placed, work.state.doubts[placed.prefix])
    return lambda path: path not in based and is_new(path)


def _find_renames(work: Planning) -> None:
    deleted = sum(not change.new for change in work.changes.values())
    if 0 < deleted < len(work.changes):
        from syncd.merge.renames import find_renames

        work.renames = find_renames(work.changes, work.draft.read)
        for old, new in work.renames.items():
            was, now = work.changes[old].old, work.changes[new].new
            if new in work.seen.modeless and was and was.is_file and now:
                work.changes[new] = Change(None, Entry(was.mode, now.sha))


def _hold_losses(work: Planning) -> None:
    brake_outgoing(work)
    absences.hold_half_renames(work)
    doubt.end_doubts(work)
    for missing in work.seen.missing:
        absences.judge_missing(work, missing)
    if work.release.restoring:
        absences.put_back_losses(work)
    absences.hold_displacing(work)
    work.renames = {old: new for old, new in work.renames.items() if old in work.changes and new in work.changes}


def _merge(work: Planning, is_joining: Callable[[str], bool], copies: Copies) -> str | None:
    """Merges the disk's changes onto `main`, and moves the base with them."""
    situation, prefixes, main = work.situation, work.layout.by_prefix, copies.links.tree
    broken = _broken_edits(work)
    if not work.changes:
        return work.trees.edit(main, broken)
    ours, theirs = work.changes, work.base.differences(main, prefixes)
    carried = copies.edits_in(ours)
    if copies.paths:
        ours = {path: change for path, change in ours.items() if path not in carried}
        theirs = {path: change for path, change in theirs.items() if not copies.around(path)}
    merging = Merging(work.draft, main, situation.past, work.layout.is_memory, situation.machine)
    edits = merging.onto(ours, theirs, is_joining)
    asides = [*(aside for aside in work.asides if aside.path in work.changes), *_stale_rewrites(work)]
    asides = [dataclasses.replace(aside, path=copies.saved_as(aside.path)) for aside in asides]
    edits |= broken | set_aside(work.draft, asides, situation.machine)  # in place: it may hold every file
    tree = work.trees.edit(main, edits)
    if theirs or copies.paths:
        work.base.move(as_on_disk(work.changes))
    else:
        work.base.catch_up(tree, prefixes)
    tree = copies.carry(carried, merging._replace(tree=tree), work.state.base, work.seen.moved_onto)
    wanted = copies.on_disk(tree) if carried else None
    for path, (_, new) in carried.items():
        if not new and work.trees.file(wanted, path):  # it comes back
            del work.changes[path]
    return tree


def _broken_edits(work: Planning) -> Edits:
    """Every scan meets all of this machine's broken edits, so a record that it did not meet is settled."""
    wanted = {(aside.path, aside.version): aside for aside in work.seen.broken}
    edits, machine = Edits(), work.situation.machine
    for stored in records.asides(work.draft, work.main):
        if stored.aside.reason is not AsideReason.BROKEN:
            continue
        is_ours = stored.machine_id == machine.id
        is_seen = not (placed := work.layout.owner(stored.aside.path)) or work.is_seen(placed)
        if is_ours and is_seen and not wanted.pop((stored.aside.path, stored.aside.version), None):
            edits[stored.folder] = None
        elif not is_ours and work.release.names_skill_of(stored.aside.path):
            edits[stored.folder] = None  # a machine that still has that edit records it again
    return edits | set_aside(work.draft, wanted.values(), machine)


def _locks_begun_anew(work: Planning) -> Iterator[str]:
    """An installer takes a broken lock file for an empty one. What its next write lacks is no uninstall."""
    machine = work.situation.machine
    for path in work.changes.keys() & work.state.unsettled:
        from syncd.merge.keyed import is_begun_anew, is_lock

        old, new = work.changes[path]
        if old and new and is_lock(path) and not work.release.covers(path):
            own = (each.aside for each in records.asides(work.draft, work.main) if each.machine_id == machine.id)
            was_broken = any(each.path == path and each.reason is AsideReason.BROKEN for each in own)
            if was_broken and is_begun_anew(path, work.draft.read(old.sha), work.draft.read(new.sha)):
                yield path


def _stale_rewrites(work: Planning) -> Iterator[Aside]:
    """Whoever writes a file from a copy that was read before lines arrived drops them without knowing."""
    read = work.draft.read
    for path in work.state.arrivals.keys() & work.changes.keys():
        from syncd.merge.stale import drops_arrivals

        *earlier, last = work.state.arrivals.pop(path)
        old, new = work.changes[path]
        if old and new and old.sha == last:
            outdated = (sha for sha in earlier if drops_arrivals(read(sha), read(last), read(new.sha), path))
            if stale := next(outdated, None):
                source = "agent" if path in Shares(work.draft, work.main).instruction_files else "machine"
                detail = f"a rewrite dropped lines that had just arrived from another {source}"
                is_purged = read(stale) and not has_had(work.situation.past(path), stale)
                yield Aside(path, AsideReason.STALE_REWRITE, detail, old, None if is_purged else Entry(FILE, stale))


def _shrunk(work: Planning) -> Iterator[Problem]:
    for path, (old, new) in work.changes.items():
        if old and new and work.layout.is_memory(path):
            before, after = (len(work.draft.read(entry.sha)) for entry in (old, new))
            if has_shrunk(before, after):
                message = f"saved, but it shrank from {before:,} to {after:,} bytes"
                yield Problem(
                    path,
                    Code.MEMORY_SHRANK,
                    message,
                    f"if that was not meant, run `syncd rollback {shell.quote(path)}`",
                )


def _conclude(work: Planning) -> None:
    """Whatever has a finding or was given up is looked at again by every scan, so that every scan can tell."""
    findings, state = work.findings, work.state
    findings.problems += [hold.problem for hold in work.holds]
    held = (path for hold in work.holds for path in (*hold.assets, *hold.changes) if not is_within(path, hold.path))
    state.unsettled = sorted({*(each.path for each in (*findings.problems, *findings.notes)), *state.given_up, *held})
    state.secrets = dict(work.seen.secrets)
    findings.notes += git_holds.notes(work)
    absences.name_aliases(work)
