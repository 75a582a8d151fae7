"""Gathers what a cycle learnt into a report."""

from __future__ import annotations

from collections.abc import Iterator

from syncd.checks.verdict import decide
from syncd.model import AsideReason, Outcome, Problem, Report
from syncd.roots.elsewhere import waiting_notes
from syncd.store import records
from syncd.sync.save import Saved
from syncd.workspace import Workspace

NOTHING = Problem(
    "",
    "nothing-to-back-up",
    "there is nothing to back up",
    "add a folder with `syncd add PATH`, or set MEMORY_DIR or SKILL_DIR",
)


def build_report(workspace: Workspace, saved: Saved, outcomes: list[Outcome]) -> Report:
    problems = list(dict.fromkeys(workspace.problems + saved.problems + ([] if saved.has_files else [NOTHING])))
    tree = workspace.store.tree_of(saved.commit)
    notes = [*workspace.notes, *saved.notes, *conflict_notes(workspace, tree), *waiting_notes(workspace, tree)]
    return Report(
        decide(has_files=saved.has_files, problems=problems, destinations=outcomes),
        saved.commit,
        saved.files,
        saved.bytes,
        [placed.root for placed in workspace.layout.roots],
        outcomes,
        problems,
        list(dict.fromkeys(notes)),
    )


def conflict_notes(workspace: Workspace, tree: str | None) -> Iterator[Problem]:
    for stored in records.asides(workspace.store, tree):
        aside = stored.aside
        if aside.reason is not AsideReason.BROKEN:
            remedy = f"see `syncd conflicts`, then `syncd resolve {aside.path}` with --keep, --other or --both"
            yield Problem(aside.path, "conflict", f"{aside.detail}; both versions are stored", remedy)
        elif stored.machine_id != workspace.machine.id:
            message = f"{stored.machine_name} has an edit that breaks it; this is the last good version"
            yield Problem(aside.path, "broken-elsewhere", message, "mend it on that machine")
