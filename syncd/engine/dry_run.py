"""`sync --dry-run`: the steps of a sync, on a throwaway copy of the data folder, less the writes and the push."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from syncd.codes import Code
from syncd.destinations.identity import Identities
from syncd.destinations.opening import open_destination
from syncd.engine import news
from syncd.errors import SyncdError
from syncd.model import Address, Outcome, Problem, Report, Verdict
from syncd.roots.discover import undiscovered
from syncd.roots.elsewhere import placeable
from syncd.roots.given import Given
from syncd.roots.manage import covering_root
from syncd.roots.projects import name_unsaved_project, plan_projects, projects_around
from syncd.state.folder import StateFolder
from syncd.store import records
from syncd.store.commits import merge_base
from syncd.store.rehearsal import copy_of_data
from syncd.store.store import Store
from syncd.sync.commit import commit_plan
from syncd.sync.histories import merge_head
from syncd.sync.messages import for_command
from syncd.sync.observe import locate_roots, observe, plan_for
from syncd.sync.proof import holding
from syncd.sync.report import Saved, build_report, conflict_notes, has_files
from syncd.sync.targets import Remote
from syncd.sync.unsaved import placed_writes
from syncd.workspace import Workspace

_ONLY_A_PREVIEW = Problem("", Code.DRY_RUN, "nothing was saved, sent or written, and no backup was checked")


class _Rehearsal(Workspace):
    """This machine with its own roots and config, whose store and state files are those in another folder."""

    def __init__(self, real: Workspace, data: Path) -> None:
        self._data = data
        super().__init__(real.places, real.progress, create=False)
        self.files = StateFolder(data)

    def _open_store(self) -> None:
        super()._open_store()
        self.store = Store(self._data / self.store.path.name, self.places.env, self._tell_of_loss)

    def refresh(self) -> None:
        super().refresh()
        self.identities = Identities(replace(self.places, data=self._data), self.disks)


def dry_run(real: Workspace, address: Address, given: Given, cwd: Path | None) -> Report:
    with (
        holding(real, address) as context,
        copy_of_data(real.store, context.folder) as data,
        _Rehearsal(real, data) as workspace,
    ):
        start, remote = workspace.store.peek(), Remote(workspace, address)
        before = start.head
        _add_roots(workspace, cwd)
        remarks, outcomes = list[Problem](), list[Outcome]()
        saved, held = _pass(workspace, remarks), workspace.last_seen
        already = {*saved.problems, *saved.notes, *conflict_notes(workspace, workspace.store.tree_of(before))}
        try:
            head = _fetch(remote)
            with workspace.locked() as state:
                if head:
                    merge_head(workspace, state, head)
        except (SyncdError, OSError) as error:
            outcomes.append(remote.failed(error))
        else:
            held = head and before and merge_base(workspace.store, head, before)
            _add_roots(workspace, cwd)
            saved = _pass(workspace, remarks)
        found = news.news_of(workspace, start, saved.commit, saved.applied)
        sent = news.unsent(workspace.store, held, before, found.saved)
        report = build_report(workspace, saved, {})
        coming = {*saved.problems, *saved.notes, *conflict_notes(workspace, workspace.store.tree_of(saved.commit))}
        coming = coming - already | set(remarks)
        notes = _as_forecast([*report.notes, *dict.fromkeys(remarks)], coming) + _unknown(workspace, given)
    return replace(
        report,
        verdict=Verdict.FAIL if outcomes or not saved.has_files else Verdict.PARTIAL if report.problems else Verdict.OK,
        commit=None,
        destinations=outcomes,
        problems=_as_forecast(report.problems, coming),
        notes=[*notes, _ONLY_A_PREVIEW],
        news=replace(found, sent=sent, new_roots=[root.name for root in workspace.extra_roots], dry_run=True),
    )


def _add_roots(workspace: Workspace, cwd: Path | None) -> None:
    """Those that a sync would put into the config."""
    state = workspace.store.peek()
    plan = plan_projects(workspace, state)
    plan.everywhere(projects_around(plan, cwd) if cwd and plan.adds else ())
    if cwd:
        name_unsaved_project(workspace, cwd)
    fresh = [change.new for change in plan.changes if change.new and not change.old]
    for root in (*fresh, *undiscovered(workspace), *placeable(workspace, workspace.store.tree_of(state.head))):
        if all(root.name != each.root.name and root.path != each.root.path for each in workspace.layout.roots):
            workspace.extra_roots.append(root)
            workspace.refresh()


def _pass(workspace: Workspace, remarks: list[Problem]) -> Saved:
    """One pass of the cycle as far as its commit. What it would write is only given a place."""
    with workspace.locked() as state:
        records.check_format(workspace.store, workspace.store.tree_of(state.head))
        locate_roots(workspace, state)
        observed = observe(workspace, state, keep=True)
        plan = plan_for(workspace, state, observed)
        commit_plan(workspace, state, plan, for_command(workspace, "Rehearse a sync"), observed.seen.broken)
        saved = Saved(commit=state.head, has_files=has_files(workspace, state) or bool(plan.writes))
    saved.take(observed.seen, plan)
    written = placed_writes(workspace, observed, plan.writes)
    saved.add(written)
    remarks += [*observed.remarks, *plan.remarks]
    saved.applied.update(written.applied)
    return saved


def _fetch(remote: Remote) -> str | None:
    workspace, address = remote.workspace, remote.address
    workspace.deadline_of(address).require_answer()
    destination = open_destination(workspace.context_for(address), workspace.places, workspace.config, keeps_keys=False)
    return workspace.watched(address, lambda: remote.fetch(destination, None)[0])


def _as_forecast(findings: list[Problem], coming: set[Problem]) -> list[Problem]:
    """The remedy of what has not happened yet would not work."""
    return [replace(e, message=f"after a sync: {e.message}", remedy="") if e in coming else e for e in findings]


def _unknown(workspace: Workspace, given: Given) -> list[Problem]:
    paths = (path for path in (given.memory, *given.skills) if path and not covering_root(workspace, path))
    return [Problem(workspace.places.tilde(path), Code.UNSAVED, "a sync would add it as a root") for path in paths]
