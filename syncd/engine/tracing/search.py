"""`search`: the lines that hold a text now, and those that once did."""

from __future__ import annotations

from syncd.engine.tracing.hits import Hit, Lines, hits_now
from syncd.engine.tracing.patterns import Pattern
from syncd.engine.tracing.present import Present, path_of
from syncd.model import Problem
from syncd.store.store import in_background
from syncd.workspace import Workspace


def search(
    workspace: Workspace, pattern: Pattern, target: str | None, *, history: bool
) -> tuple[list[Hit], list[Problem]]:
    store, head = workspace.store, workspace.require_history().head
    assert head
    under = path_of(workspace, target)
    if not history:
        return hits_now(workspace, present := Present(workspace, under), head, under, pattern, {}), present.notes
    from syncd.engine.tracing.past import Past, read_history

    with in_background(store, lambda beside: read_history(beside, head, under)) as reading:
        present, matches, main = Present(workspace, under), dict[str, Lines](), store.tree_of(head)
        hits = hits_now(workspace, present, head, under, pattern, matches)
        workspace.progress.step("Reading history")
        past = Past(store, head, pattern, matches, *reading.result())
    unsaved = {path: change.old for path, change in present.objects.trees.diff(main, present.tree).items()}
    unsaved |= {path: store.trees.file(main, path) for path in present.broken}
    return [*hits, *past.gone(hits, unsaved)], present.notes
