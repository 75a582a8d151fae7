"""The names that a shell can complete."""

from __future__ import annotations

from collections.abc import Iterator

from syncd.model import SKILL_FILE
from syncd.workspace import Workspace


def targets(workspace: Workspace, typed: str) -> Iterator[str]:
    """Skills and roots by name, then one more part of a repository path at a time."""
    from syncd.store.queries import paths_in

    head = workspace.store.peek().head
    paths = paths_in(workspace.store, head) if head else []
    yield from (placed.root.name for placed in workspace.layout.roots)
    yield from (path.split("/")[-2] for path in paths if path.endswith("/" + SKILL_FILE))
    if "/" in typed:
        yield from (typed + path[len(typed) :].partition("/")[0] for path in paths if path.startswith(typed))


def roots(workspace: Workspace) -> Iterator[str]:
    return (root.name for root in workspace.config.roots)


def machines(workspace: Workspace) -> Iterator[str]:
    from syncd.sync.machines import other_machines

    return (machine.name for machine in other_machines(workspace))
