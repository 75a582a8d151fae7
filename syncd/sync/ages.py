"""Memory keeps its age, since agents judge by it whether a note is stale."""

from __future__ import annotations

from syncd.files.layout import Layout
from syncd.model import Change, Changes
from syncd.store import ages
from syncd.store.store import Store
from syncd.sync.plan import Plan


def ages_of(store: Store, head: str | None, layout: Layout, changes: Changes) -> dict[str, int]:
    """When the new version of each memory file was written, going by a history that has it."""
    files = {path: new for path, (_, new) in changes.items() if new and new.is_file and layout.is_memory(path)}
    if not head or not files:
        return {}
    roots = {placed.prefix if (placed := layout.owner(path)) else path for path in files}
    return ages.written_at(store, head, files, roots)


def saved_ages(store: Store, head: str | None, layout: Layout, plan: Plan) -> dict[str, int]:
    """Of the memory files that a plan changes in `main`. One that is merged is as old as its newer side."""
    main, times, merged = store.tree_of(head), {}, Changes()
    for path, written in plan.written.items():
        if path in plan.saves and ages.is_aged(written):
            old, new = store.trees.file(main, path), store.trees.file(plan.tree, path)
            if new != old:
                times[path] = written
                if new != plan.saves[path].new:
                    merged[path] = Change(None, old)
    theirs = ages_of(store, head, layout, merged)
    return {
        path: max(when, theirs.get(path, 0)) for path, when in times.items() if path in theirs or path not in merged
    }
