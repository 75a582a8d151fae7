"""Gathers what a cycle learnt into a report."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from syncd.checks.verdict import decide
from syncd.codes import Code
from syncd.destinations.exposure import MAKE_PRIVATE, can_be_public
from syncd.destinations.host_notes import default_branch_notes
from syncd.destinations.vault.keyring import is_encrypted
from syncd.files.observation import Observation
from syncd.model import Address, AsideReason, Findings, Outcome, Problem, Report
from syncd.roots.elsewhere import waiting_notes
from syncd.state.sync import State
from syncd.sync.forgotten import returned_notes
from syncd.sync.holds import Hold
from syncd.sync.plan import Plan
from syncd.sync.proof import Target
from syncd.sync.redacted import waiting_copy
from syncd.sync.shared_edits import asides_after_moves
from syncd.sync.source_notes import source_notes
from syncd.sync.vault_edits import edit_notes
from syncd.system import shell
from syncd.workspace import Workspace

NOTHING = Problem(
    "",
    Code.NOTHING_TO_BACK_UP,
    "there is nothing to back up",
    "add a folder with `syncd add PATH`, or set MEMORY_DIR or SKILL_DIR",
)
_WAITS = (Code.DATABASE_IN_USE, Code.BEHIND_LINK)


@dataclass
class Saved(Findings):
    """What the local half of a cycle came to."""

    commit: str | None = None
    has_files: bool = False
    files: int = 0
    """Like `bytes` and `followed`, it covers all roots only if `is_whole`."""
    bytes: int = 0
    followed: dict[str, str] = field(default_factory=dict)
    is_whole: bool = False
    committed: bool = False
    """Whether changes to the user's files made a commit."""
    applied: set[str] = field(default_factory=set)
    holds: list[Hold] = field(default_factory=list)

    def take(self, seen: Observation, plan: Plan) -> None:
        """Each pass meets every problem that still stands, so those of the pass before are dropped."""
        self.files, self.bytes, self.is_whole = seen.files, seen.bytes, seen.is_whole
        self.followed |= seen.followed
        self.problems, self.holds = list(plan.findings.problems), plan.holds
        self.notes += plan.findings.notes


def has_files(workspace: Workspace, state: State) -> bool:
    trees = workspace.store.trees
    return any(trees.get(state.base, placed.prefix) for placed in workspace.layout.roots) or bool(state.redacted)


def build_report(workspace: Workspace, saved: Saved, outcomes: Mapping[Target, Outcome]) -> Report:
    """Gives the verdict, for a backup, a drill, the daemon and `status` alike."""
    problems = workspace.problems + saved.problems + ([] if saved.has_files else [NOTHING])
    problems += [outcome.error for target, outcome in outcomes.items() if target.is_backstop and outcome.error]
    destinations = [outcome for target, outcome in outcomes.items() if not target.is_backstop]
    tree = workspace.store.tree_of(saved.commit)
    notes = [
        *saved.notes,
        *conflict_notes(workspace, tree),
        *returned_notes(workspace, tree),
        *waiting_notes(workspace, tree),
    ]
    refused = {outcome.name for outcome in destinations if outcome.error and outcome.error.code == Code.PUBLIC_REMOTE}
    notes += [note for note in public_notes(workspace) if note.path not in refused]
    notes += edit_notes(workspace, outcomes)
    notes += [*host_notes(workspace), *source_notes(workspace, tree)]
    # A note from an earlier pass may be about a change that has become a deletion since.
    named = {(problem.path, problem.code) for problem in problems}
    notes = [note for note in notes if note.code not in _WAITS or (note.path, note.code) not in named]
    return Report(
        decide(has_files=saved.has_files, problems=problems, destinations=destinations),
        saved.commit,
        saved.files,
        saved.bytes,
        [placed.root for placed in workspace.layout.roots],
        destinations,
        list(dict.fromkeys(problems)),
        list(dict.fromkeys(workspace.notes + notes)),
    )


def plain_on_network(workspace: Workspace, addresses: Iterable[Address]) -> list[Address]:
    found = list(filter(can_be_public, addresses))
    return [] if not found or workspace.config.encryption or is_encrypted(workspace.places) else found


def public_notes(workspace: Workspace) -> Iterator[Problem]:
    for address in plain_on_network(workspace, workspace.destinations):
        if workspace.known_of(address).exposure.read().readable:
            message = "anyone can read it with no login, and it is not encrypted"
            yield Problem(address.name, Code.PUBLIC_REMOTE, message, f"unless that is meant, {MAKE_PRIVATE}")


def host_notes(workspace: Workspace) -> Iterator[Problem]:
    for address in workspace.destinations:
        yield from default_branch_notes(address.name, workspace.folder_for(address))


def conflict_notes(workspace: Workspace, tree: str | None) -> Iterator[Problem]:
    for stored in asides_after_moves(workspace.store, tree):
        aside = stored.aside
        if aside.reason is AsideReason.REDACTED:
            if stored.folder not in workspace.store.peek().redacted:  # else the held file's problem tells of it
                yield waiting_copy(stored, workspace.layout, workspace.machine)
        elif aside.reason is not AsideReason.BROKEN:
            command = f"syncd resolve {shell.quote(aside.path)}"
            remedy = (
                f"if they were lost by accident run `{command} --both`; if they were meant to go, `{command} --keep`"
                if aside.reason is AsideReason.STALE_REWRITE
                else f"see `syncd conflicts`, then `{command}` with --keep, --other or --both"
            )
            yield Problem(aside.path, Code.CONFLICT, f"{aside.detail}; both versions are stored", remedy)
        elif stored.machine_id != workspace.machine.id:
            message = f"{stored.machine_name} has an edit that breaks it; this is the last good version"
            remedy = f"mend it on that machine; if that is gone, run `syncd accept {shell.quote(aside.path)}`"
            yield Problem(aside.path, Code.BROKEN_ELSEWHERE, message, remedy)
