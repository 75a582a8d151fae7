"""The summaries in a backup folder on another disk, which may not have answered when the roots were saved."""

from __future__ import annotations

from syncd.codes import Code
from syncd.model import Address, Problem, is_within
from syncd.progress import Progress
from syncd.roots.summaries_file import is_passed_over, root_in, take_summaries
from syncd.sync.observe import locate_roots, observe
from syncd.workspace import Workspace


def unsaved_summaries(workspace: Workspace, address: Address | None, briefly: float = 0) -> str | None:
    """Their path in the repository, if they differ from the base. It takes no lock, so a dead disk holds none."""
    if not address or not is_passed_over(workspace, address):
        return None
    with workspace.fork(Progress()) as reader:
        reader.awake[address.location] = True
        return reader.watched(address, lambda: _unsaved(reader, address), briefly)


def still_unsaved(path: str) -> Problem:
    return Problem(path, Code.UNSAVED, "changed since the snapshot", "run `syncd backup`")


def _unsaved(workspace: Workspace, address: Address) -> str | None:
    take_summaries(workspace)
    root, state = root_in(workspace, address), workspace.store.peek()
    if not (prefix := next((each.prefix for each in workspace.layout.roots if each.root == root), None)):
        return None
    locate_roots(workspace, state)
    seen = observe(workspace, state, [prefix], keep=False).seen
    paths = (*seen.changes, *(problem.path for problem in seen.faults))
    return prefix if any(is_within(path, prefix) for path in paths) else None
