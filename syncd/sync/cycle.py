"""One cycle, which every command and the daemon share: save, exchange, copy, prove, verdict."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from syncd.destinations.base import Destination, Overtaken
from syncd.errors import SyncdError
from syncd.model import Address, Outcome, Problem, Report, Role
from syncd.store.commits import descends
from syncd.sync import machines as statuses
from syncd.sync import targets as proof
from syncd.sync.exchange import Exchange, Recovery, guard_foreign
from syncd.sync.report import build_report
from syncd.sync.save import Saved
from syncd.workspace import Workspace

# A remote that is stopped for one of these reasons may have been purged, and its mirrors with it.
_STOPS_MIRRORS = ("history-rewritten", "newer-format", "moved")


def route(workspace: Workspace) -> Sequence[Address | None]:
    """The remote comes first, so that the others get what it brings. None stands for the store."""
    return sorted(workspace.destinations, key=lambda address: address.role is not Role.REMOTE) or [None]


def is_drilling(workspace: Workspace) -> bool:
    """A drill also rehashes the live files, so the scan must know."""
    return any(proof.drill_is_due(workspace, address) for address in route(workspace))


@dataclass
class Delivery:
    """Takes a saved snapshot to every destination."""

    workspace: Workspace
    saved: Saved
    deep: bool = False
    recovery: Recovery | None = None
    drills: bool = True
    """False where the history has just been read from the remote anyway."""
    snapshot_for: Callable[[Address, str], str] = lambda address, commit: commit
    """The commit that a backup folder gets, where that is not `main` itself."""
    outcomes: dict[Address | None, Outcome] = field(default_factory=dict)
    arrived: bool = False
    pushed: bool = False

    def run(self) -> Report:
        for address in route(self.workspace):
            self.visit(address)
        return self.conclude()

    def visit(self, address: Address | None) -> None:
        if address and address.role is Role.REMOTE:
            self.to_remote(address)
        elif address:
            self.to_copy(address)
        elif self.saved.commit:
            self.outcomes[None] = proof.prove_store(self.workspace, self.saved.commit, deep=self._is_deep(None))

    def _is_deep(self, address: Address | None) -> bool:
        return self.deep or (self.drills and proof.drill_is_due(self.workspace, address))

    def conclude(self) -> Report:
        report = build_report(self.workspace, self.saved, list(self.outcomes.values()))
        statuses.record(self.workspace, report)
        remote = self.workspace.config.remote
        if remote and remote in self.outcomes and self.outcomes[remote].holds_snapshot:
            statuses.publish(self.workspace, remote, report)
        return report

    def to_remote(self, address: Address) -> None:
        workspace = self.workspace
        try:
            with proof.visiting(workspace, address) as remote:
                exchange = Exchange(workspace, address, remote, self.saved, self.recovery)
                try:
                    exchange.run()
                finally:
                    self.saved, self.arrived, self.pushed = exchange.saved, exchange.arrived, exchange.pushed
                statuses.remember(workspace, address, remote)
                if commit := self.saved.commit:
                    deep, asked = self._is_deep(address), not exchange.pushed
                    self.outcomes[address] = proof.prove(workspace, address, remote, commit, deep=deep, asked=asked)
        except (SyncdError, OSError) as error:
            self.outcomes[address] = proof.failed(workspace, address, error)

    def to_copy(self, address: Address) -> None:
        workspace = self.workspace
        if not self.saved.commit:
            return
        try:
            with proof.visiting(workspace, address) as destination:
                if address.role is Role.MIRROR:
                    self._to_mirror(address, destination, self.saved.commit)
                else:
                    self._to_folder(address, destination, self.snapshot_for(address, self.saved.commit))
        except (SyncdError, OSError) as error:
            self.outcomes[address] = proof.failed(workspace, address, error)

    def _to_mirror(self, address: Address, mirror: Destination, commit: str) -> None:
        workspace = self.workspace
        remote = self.outcomes.get(workspace.config.remote)
        if remote and remote.error and remote.error.code in _STOPS_MIRRORS:
            raise SyncdError("remote-stopped", "nothing is pushed to it while the remote is stopped", "mend the remote")
        head = mirror.fetch()
        if not (head and descends(workspace.store, head, commit)):
            guard_foreign(workspace, address, head)
            workspace.progress.step(f"Pushing to {address.name}")
            with contextlib.suppress(Overtaken):  # if by another machine that has our commit too, the proof passes
                mirror.push(commit)
        try:
            self.outcomes[address] = proof.prove(
                workspace, address, mirror, commit, deep=self._is_deep(address), asked=head == commit
            )
        except SyncdError as error:
            if error.code != "not-held":
                raise
            remedy = (
                "this mends itself once every machine reaches the remote; if not, put an empty repository in its place"
            )
            raise SyncdError("mirror-diverged", "the mirror has commits that `main` lacks", remedy) from None

    def _to_folder(self, address: Address, folder: Destination, commit: str) -> None:
        try:
            if not address.export_of:
                _guard_later_work(self.workspace, address, folder.fetch())
            folder.push(commit)
            self.outcomes[address] = proof.prove(self.workspace, address, folder, commit, deep=self._is_deep(address))
        except SyncdError as error:
            if error.code not in ("damaged", "not-held") or not folder.repair(commit):
                raise
            self.outcomes[address] = proof.prove(self.workspace, address, folder, commit, deep=True)
            message = f"its copy was written anew, because {error.problem.message}"
            self.saved.notes.append(Problem(address.name, "repaired", message, "check that disk"))


def _guard_later_work(workspace: Workspace, address: Address, head: str | None) -> None:
    """A data folder that was put back from a disk image, or cloned with its id, must not displace a later backup."""
    if head is None or head == proof.checks_of(workspace, address).read().commit:
        return
    from syncd.sync.artifacts import without_artifacts

    if not workspace.store.git("for-each-ref", "--contains", without_artifacts(workspace.store, head)).text:
        message = "it holds a backup under this machine's id that this machine lacks, so nothing was written"
        raise SyncdError("folder-ahead", message, f"run `syncd restore {address.location}`, which merges the two")
