"""`search`: the lines that hold a text now, and those that once did."""

from __future__ import annotations

import itertools

from syncd.engine.tracing.hits import Hit, Lines, hits_now
from syncd.engine.tracing.patterns import Pattern
from syncd.engine.tracing.present import Present, path_of
from syncd.model import Problem, is_within
from syncd.store.store import in_background
from syncd.workspace import Workspace


def search(
    workspace: Workspace,
    pattern: Pattern,
    target: str | None,
    *,
    history: bool,
    memory_only: bool = False,
    limit: int | None = None,
) -> tuple[list[Hit], list[Problem]]:
    store, head = workspace.store, workspace.require_history().head
    assert head
    under = path_of(workspace, target)
    only = _memory_under(workspace, head, under) if memory_only else None
    if not history:
        present = Present(workspace, under, only)
        return list(itertools.islice(hits_now(workspace, present, head, under, pattern, {}), limit)), present.notes
    from syncd.engine.tracing.past import Past, read_history

    with in_background(store, lambda beside: read_history(beside, head, under)) as reading:
        present, matches, main = Present(workspace, under, only), dict[str, Lines](), store.tree_of(head)
        hits = list(hits_now(workspace, present, head, under, pattern, matches))
        workspace.progress.step("Reading history")
        past = Past(store, head, pattern, matches, *reading.result(), sees=workspace.sees)
    unsaved = {path: change.old for path, change in present.objects.trees.diff(main, present.tree).items()}
    unsaved |= {path: store.trees.file(main, path) for path in present.broken}
    wanted = None if only is None else set(only)
    gone = (hit for hit in past.gone(hits, unsaved) if wanted is None or hit.path in wanted)
    return [*hits, *gone][:limit], present.notes


def _memory_under(workspace: Workspace, head: str, under: str | None) -> list[str]:
    from syncd.engine.tracing.memory_files import memory_in

    return [path for path in memory_in(workspace, head) if is_within(path, under or path)]
