"""A cycle's visits to the targets other than the remote. Each is an errand, on that target's own thread."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from msgspec import Struct

from syncd.codes import Code
from syncd.destinations.base import Destination
from syncd.errors import SyncdError
from syncd.model import Outcome
from syncd.sync.lanes import Errand, Lanes
from syncd.sync.late_summaries import unsaved_summaries
from syncd.sync.proof import Target
from syncd.sync.targets import Remote

_HEAD_START = 1
"""The seconds for which the other targets wait for what the remote may bring."""


class Visit(Struct, frozen=True):
    commit: str
    outcome: Outcome
    unsaved_summaries: str | None = None


Errands = dict[Target, Errand[Visit]]


def has_timed_out(outcome: Outcome | None) -> bool:
    return outcome is not None and outcome.error is not None and outcome.error.code == Code.TIMEOUT


class Visits(Struct):
    lanes: Lanes
    hand_over: Callable[[Target, Destination, str, Mapping[Target, Outcome]], Outcome]
    recall: Callable[[Target, str | None], Outcome | None]
    learn: Callable[[Target, Outcome], None]
    deep: bool
    _early: dict[Target, Errand[Visit | None]] = {}

    def send_early(self, remote: Remote, targets: Sequence[Target]) -> None:
        """Should the remote be slow, the others get `main` as it stands, on the same terms as if it had timed out."""
        deadline = remote.workspace.deadline_of(remote.address)
        earlier: dict[Target, Outcome] = {remote: Outcome(remote.name, error=deadline.expired().problem)}

        def go_ahead(target: Target) -> Visit | None:
            workspace = target.workspace
            workspace.refresh()  # the commit may be newer than the removal of this destination
            head, is_wanted = workspace.store.peek().head, target.address in (None, *workspace.destinations)
            is_due = is_wanted and target.may_go_early
            return self._visit(target, head, earlier, is_early=True) if head and is_due else None

        after = 0 if deadline.was_silent else _HEAD_START
        self._early = {each: self.lanes.send(Errand(each, go_ahead, after=after), self.deep) for each in targets}

    def send(self, targets: Sequence[Target], commit: str, earlier: Mapping[Target, Outcome]) -> Errands:
        """An early visit stands if it proved this very commit, or timed out."""

        def follow_up(target: Target) -> Visit:
            visit = self._early[target].returned if target in self._early else None
            if visit and (has_timed_out(visit.outcome) or (visit.commit == commit and visit.outcome.holds_snapshot)):
                return visit
            return self._visit(target, commit, earlier, is_early=False)

        return {each: self.lanes.send(Errand(each, follow_up, shows=len(targets) == 1), self.deep) for each in targets}

    def _visit(self, target: Target, commit: str, earlier: Mapping[Target, Outcome], *, is_early: bool) -> Visit:
        """That an early visit was turned away says little, since the remote may yet bring news."""
        recalled = None

        def hand_over(destination: Destination) -> Outcome:
            return self.hand_over(target, destination, target.still_current(commit), earlier)

        def serve() -> Outcome:
            nonlocal recalled
            recalled = self.recall(target, commit)
            return recalled or target.visit(hand_over)

        visit = _visit(target, commit, serve)
        if visit.outcome is not recalled and (not is_early or has_timed_out(visit.outcome) or not visit.outcome.error):
            self.learn(target, visit.outcome)
        return visit


def drill(snapshot: str, target: Target) -> Visit:
    """It sends nothing."""

    def prove(destination: Destination) -> Outcome:
        return target.prove(destination, target.require_expected(target.still_current(snapshot)), deep=True)

    return _visit(target, snapshot, lambda: target.visit(prove))


def _visit(target: Target, commit: str, serve: Callable[[], Outcome]) -> Visit:
    try:
        outcome = serve()
        unsaved = unsaved_summaries(target.workspace, target.address) if outcome.holds_snapshot else None
    except (SyncdError, OSError) as error:
        return Visit(commit, target.failed(error))
    return Visit(commit, outcome, unsaved)
