"""The cycle, which every command and the daemon share.

save     observe the roots, plan, apply: commit what changed here, and write what `main` has that the disk lacks
deliver  take in what the remote has and save again; then to each target, side by side: send the snapshot, prove it
verdict  OK only if nothing is left unsaved and every target gave proof
"""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Collection, Mapping
from functools import partial

from msgspec import Struct, field

from syncd.codes import Code
from syncd.destinations.base import Destination, FileRefused, Overtaken
from syncd.errors import SyncdError
from syncd.files.observation import Observation
from syncd.model import Address, Outcome, Problem, Report
from syncd.roots.summaries_file import is_passed_over, knock_again, take_summaries
from syncd.state.kinds import LastVerdict
from syncd.state.sync import State
from syncd.store import records
from syncd.store.commits import descends
from syncd.sync import alerts, machines
from syncd.sync.aliases import forget_lost_aliases, remake_aliases
from syncd.sync.commit import commit_edits, commit_plan
from syncd.sync.histories import merge_head
from syncd.sync.holds import NO_RELEASE, Release
from syncd.sync.housekeeping import tidy_store
from syncd.sync.lanes import Errand, Lanes, side_by_side
from syncd.sync.late_summaries import still_unsaved
from syncd.sync.late_writes import merge_late_writes
from syncd.sync.messages import Narrator
from syncd.sync.moving import MovingWriter
from syncd.sync.observe import locate_roots, observe, plan_for
from syncd.sync.plan import Plan
from syncd.sync.plugins import record_plugins
from syncd.sync.projects import adopt_roots, follow_projects
from syncd.sync.proof import STORE, Delivery, Target
from syncd.sync.report import Saved, build_report, has_files
from syncd.sync.rewrites import Sides, refuse_open_conflicts, rejoin, unsent_files
from syncd.sync.sharing import keep_up
from syncd.sync.targets import Recovery, Remote, targets_of
from syncd.sync.vault_edits import set_edits_aside
from syncd.sync.visits import Errands, Visit, Visits, drill
from syncd.sync.writing import Written, recover
from syncd.workspace import Workspace

_PASSES = 5
_PUSHES = 12


def _back_off(attempt: int) -> None:
    import random

    time.sleep(random.uniform(0, min(0.05 * 2**attempt, 1)))


class Cycle(Struct):
    workspace: Workspace
    narrator: Narrator
    deep: bool = False
    """Whether every file is read again, and every target drilled."""
    drills: bool = True
    """Whether a target is drilled when that is due."""
    recovery: Recovery | None = None
    recall: Callable[[Target, str | None], Outcome | None] = lambda target, commit: None
    """An outcome that still stands for a target and a commit, which spares a visit."""
    learn: Callable[[Target, Outcome], None] = lambda target, outcome: None
    """Is told what came of a visit. Like `recall`, it is called on that target's thread."""
    saved: Saved = field(default_factory=Saved)
    outcomes: dict[Target, Outcome] = {}
    arrived: bool = False
    pushed: bool = False
    _last_verdict: LastVerdict | None = None
    """As this cycle found it or left it. Any other comes from one that overlaps it."""

    def __post_init__(self) -> None:
        self._last_verdict = self.workspace.files.verdicts.read().last

    def run(self, focus: Collection[str] | None = None) -> Report:
        """Looks at the repository paths in `focus`; with None, at everything."""
        self.save(focus, rehash=focus is None and self.is_drilling())
        return self.deliver()

    def is_drilling(self) -> bool:
        """Whether any target gets a drill. If so, the live files are hashed again too."""
        return any(map(self._is_deep, targets_of(self.workspace)))

    def save(self, focus: Collection[str] | None = None, *, rehash: bool = False) -> Saved:
        """One lock covers it all, so the daemon cannot come between a task's changes and its summary."""
        with self.workspace.locked() as state:
            others = self.narrator.begin(state, focus)
            notes = record_plugins(self.workspace, state)  # first, so that the task's commit is the latest
            notes += self.sync_disk(state, others).notes if others else []
            saved = self.sync_disk(state, focus, rehash=rehash, is_task=True)
            saved.notes = list(dict.fromkeys(notes + saved.notes))
            if saved.has_files and not saved.committed and (message := self.narrator.afterword(state)):
                commit_edits(self.workspace, state, {}, message)
                saved.commit, saved.committed = state.head, True
        return saved

    def sync_disk(
        self,
        state: State,
        focus: Collection[str] | None = None,
        *,
        rehash: bool = False,
        release: Release = NO_RELEASE,
        is_task: bool = False,
    ) -> Saved:
        """Makes the disk and `main` agree, under the lock. Whatever it writes, it reads back in a further pass."""
        workspace, saved = self.workspace, Saved()
        records.check_format(workspace.store, workspace.store.tree_of(state.head))
        locate_roots(workspace, state)
        recover(workspace, state)
        follow_projects(workspace, state)
        if release.restoring:
            forget_lost_aliases(state)
        for _ in range(_PASSES):
            stranded = merge_late_writes(workspace, state, self.narrator)
            locate_roots(workspace, state)
            observed = observe(workspace, state, focus, keep=True, rehash=rehash, release=release)
            plan = plan_for(workspace, state, observed, release)
            written = self._apply(state, observed.seen, plan, saved, is_task=is_task and not saved.committed)
            saved.problems += stranded
            saved.notes += observed.remarks
            has_shared = keep_up(workspace, state, plan, saved.notes)
            if not (written.applied or written.surprises or written.unlinked or has_shared):
                break
            focus, rehash = None if focus is None else written.applied, False
        remedy = "run the command again"
        saved.problems += [
            Problem(path, Code.BUSY, "not written: it keeps changing", remedy) for path in written.surprises
        ]
        copies = set(state.copies)
        saved.problems += remake_aliases(workspace, state, restoring=release.restoring)
        if not copies.issuperset(state.copies):  # each is a new root
            self.saved = saved
            self._sync_again(state, focus)
            self.saved.committed |= saved.committed
            return self.saved
        saved.commit, saved.has_files = state.head, has_files(workspace, state)
        self.saved = saved
        return saved

    def _apply(self, state: State, seen: Observation, plan: Plan, saved: Saved, *, is_task: bool) -> Written:
        """The commit comes first, so that nothing is overwritten that is not in the store."""
        message = self.narrator.message(state, plan.saves, plan.renames, is_task=is_task) if plan.saves else None
        saved.committed |= commit_plan(self.workspace, state, plan, message, seen.broken)
        written = MovingWriter(self.workspace, state, seen.followed).write(plan.writes)
        saved.take(seen, plan)
        saved.add(written)
        saved.notes += plan.remarks
        saved.applied.update(written.applied)
        return written

    def deliver(self) -> Report:
        """Takes the snapshot to every target, and gives the verdict."""
        with Lanes() as lanes:
            self.serve(lanes, lambda errands: lanes.wait(errands.values()))
            report, telling = self.conclude(lanes)
            lanes.wait(telling)
        return report

    def serve(self, lanes: Lanes, wait: Callable[[Errands], bool]) -> bool:
        """Says whether `wait` saw it through. That may leave an errand running, if it fills in its outcome."""
        with contextlib.suppress(SyncdError, OSError):  # the proof that follows says whether anything is wrong
            tidy_store(self.workspace)
        while wait(errands := self._send(lanes)):
            visits = {target: errand.returned for target, errand in errands.items() if errand.returned}
            self.outcomes |= {target: visit.outcome for target, visit in visits.items()}
            if self._was_replaced(self.saved.commit):
                knock_again(self.workspace)
                with self.workspace.locked() as state:
                    self._sync_again(state, None)
            elif not self._save_summaries(visits):
                return True
        return False

    def _was_replaced(self, snapshot: str | None) -> bool:
        """Whether another command has taken it out of `main`. The visits then prove a history that may lack an edit."""
        store = self.workspace.store
        return snapshot is not None and not descends(store, store.peek().head or snapshot, snapshot)

    def _send(self, lanes: Lanes) -> Errands:
        """The remote is served on this thread, since it brings changes for the roots."""
        targets, visits, self.outcomes = targets_of(self.workspace), self._visits(lanes), {}
        if isinstance(remote := targets[0], Remote):
            if not self.recovery:
                visits.send_early(remote, targets[1:])
            if outcome := self.recall(remote, self.saved.commit) or self._visit_remote(remote):
                self.outcomes[remote] = outcome
        others = [target for target in targets if not isinstance(target, Remote)]
        return visits.send(others, self.saved.commit, dict(self.outcomes)) if self.saved.commit else {}

    def send_early(self, lanes: Lanes) -> None:
        """For another thread, with a commit that has come while the remote keeps this one."""
        remote, *others = targets_of(self.workspace)
        if isinstance(remote, Remote):
            self._visits(lanes).send_early(remote, others)

    def _visits(self, lanes: Lanes) -> Visits:
        return Visits(lanes, self._hand_over, self.recall, self.learn, self.deep)

    def _visit_remote(self, remote: Remote) -> Outcome | None:
        """None while there is no snapshot to hold."""

        def serve(destination: Destination) -> Outcome | None:
            self._exchange(remote, destination)
            return self._hand_over(remote, destination, self.saved.commit, {}) if self.saved.commit else None

        try:
            outcome = remote.visit(serve)
        except (SyncdError, OSError) as error:
            outcome = remote.failed(error)
        if outcome:
            self.learn(remote, outcome)
        return outcome

    def _hand_over(
        self, target: Target, destination: Destination, commit: str, earlier: Mapping[Target, Outcome]
    ) -> Outcome:
        narrator = self.narrator.working_in(target.workspace)
        outcome = target.deliver(destination, Delivery(commit, self._is_deep(target), narrator, earlier, self.pushed))
        if self.recovery is Recovery.REPUBLISH:
            set_edits_aside(target, destination, commit)
        if target.address:
            target.workspace.known_of(target.address).held.update(commit=commit)
        return outcome

    def _save_summaries(self, visits: Mapping[Target, Visit]) -> bool:
        """Those of folders that were too slow for the save. Says whether there is a new snapshot to deliver."""
        workspace, before = self.workspace, self.saved.commit
        due = [
            (target, target.address)
            for target, visit in visits.items()
            if target.address and visit.outcome.holds_snapshot and (visit.unsaved_summaries or self.narrator.entry)
        ]
        if any(is_passed_over(workspace, address) for _, address in due):
            knock_again(workspace)
            for target, address in due:
                if is_passed_over(workspace, address):
                    self._wake(target, address)
            paths = [visit.unsaved_summaries for visit in visits.values() if visit.unsaved_summaries]
            take_summaries(workspace)
            with workspace.locked() as state:
                self.narrator.add_entry()
                self._sync_again(state, None if self.saved.is_whole else paths)
        return self.saved.commit != before

    def _wake(self, target: Target, address: Address) -> None:
        try:
            self.workspace.deadline_of(address).require_answer()
            self.workspace.awake[address.location] = True
        except SyncdError as error:
            self.outcomes[target] = target.failed(error)
            self.learn(target, self.outcomes[target])

    def conclude(self, lanes: Lanes) -> tuple[Report, list[Errand[None]]]:
        """The verdict, and the errands that leave it at the destinations."""
        workspace = self.workspace
        report = build_report(workspace, self.saved, self.outcomes)
        last = self._last_verdict = machines.record(workspace, report, self._last_verdict)
        alerts.after_cycle(workspace, report)
        told = [each for each, outcome in self.outcomes.items() if outcome.holds_snapshot]
        told = [each for each in told if machines.has_news(each, last)]
        return report, [lanes.send(Errand(each, partial(machines.publish, last=last)), "status") for each in told]

    def _is_deep(self, target: Target) -> bool:
        return self.deep or (self.drills and target.is_drill_due())

    def _exchange(self, remote: Remote, destination: Destination) -> None:
        """Afterwards the remote's head is the snapshot, or comes after it."""
        races = 0
        while self.pull(remote, destination) != self.saved.commit and self.saved.commit:
            try:
                remote.push(destination, self.saved.commit)
            except FileRefused as refusal:
                knock_again(self.workspace)
                remote.get_past(destination, refusal)  # it raises unless `main` has fewer refused versions now
            except Overtaken:
                _back_off(races)
                if (races := races + 1) == _PUSHES:
                    raise
            else:
                self.pushed = True
                break
        machines.remember(self.workspace, remote.address, destination)

    def pull(self, remote: Remote, destination: Destination) -> str | None:
        """Fetches, merges, and brings the disk up to date. Returns the remote's head."""
        workspace, began = self.workspace, time.time()
        head, is_unrelated = remote.fetch(destination, self.recovery)
        knock_again(workspace)
        with workspace.locked() as state:
            # A rewritten history has copies of this machine's own commits.
            renewed = not self.recovery and machines.part_from_twin(workspace, state.head, head)
            moved = head is not None and self._take(state, head, self.recovery if is_unrelated else None)
            remote.saw(head)  # at once, or a purge of what was just taken in could go unnoticed
            if adopt_roots(workspace, state) or moved or state.head != self.saved.commit:
                self._sync_again(state, None if self.saved.is_whole or renewed else ())
                self.arrived |= moved
        workspace.known_of(remote.address).pulled.write(began)
        return head

    def _sync_again(self, state: State, focus: Collection[str] | None) -> None:
        earlier = self.saved
        saved = self.sync_disk(state, focus)
        saved.notes = list(dict.fromkeys(earlier.notes + saved.notes))
        saved.applied |= earlier.applied

    def _take(self, state: State, head: str, recovery: Recovery | None) -> bool:
        """Says whether `main` moved."""
        if recovery is Recovery.REJOIN:
            refuse_open_conflicts(self.workspace, state, head)
            sides = Sides(self.workspace.store, state.head, head, self.workspace.last_seen)
            return rejoin(self.workspace, state, head, unsent_files(self.workspace, sides.pushed, sides.saved, head))
        return merge_head(self.workspace, state, head, pushed=self.workspace.last_seen if recovery else None)

    def verify(self, unsaved: Saved) -> Report:
        """The cycle without its writes: `unsaved` says what a save would do, and each target must hold the rest."""
        assert unsaved.commit
        for target, visit in side_by_side(targets_of(self.workspace), partial(drill, unsaved.commit)).items():
            self.outcomes[target] = visit.outcome
            if (path := visit.unsaved_summaries) and target.address and is_passed_over(self.workspace, target.address):
                unsaved.problems.append(still_unsaved(path))
        if self._was_replaced(unsaved.commit):
            unsaved.problems.append(Problem(STORE, Code.BUSY, "its history was just replaced", "run the command again"))
        return build_report(self.workspace, unsaved, self.outcomes)
