"""Scans the roots and applies the checks: what has changed on this disk, and what of it may be committed."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from syncd.errors import SyncdError
from syncd.files.focus import focus_on
from syncd.files.layout import Placed, folders_above
from syncd.files.scan import Found, Scanner
from syncd.files.statcache import StatCache
from syncd.model import Aside, Change, Changes, Problem, Role
from syncd.state.sync import State
from syncd.sync.brake import Brake, expire
from syncd.sync.intake import Intake, Release
from syncd.workspace import Workspace

NO_RELEASE = Release()
_LARGEST_FOCUS = 2000
_IN_A_BACKUP_FOLDER = {"syncd", "task-summaries", ".gitignore", ".DS_Store"}


@dataclass
class Survey:
    found: Found
    is_whole: bool
    broken: list[Aside]
    renames: dict[str, str] = field(default_factory=dict)


def survey(
    workspace: Workspace,
    state: State,
    focus: Collection[str] | None = None,
    *,
    keep: bool,
    rehash: bool = False,
    release: Release = NO_RELEASE,
) -> Survey:
    """Looks at the repository paths in `focus` and at all that is unsettled; with None, at everything."""
    store, layout = workspace.store, workspace.layout
    main = store.tree_of(state.head)
    paths = None if focus is None or len(focus) > _LARGEST_FOCUS else {*focus, *state.unsettled}
    workspace.forget_rules()
    workspace.progress.step("Reading files")
    intake = Intake(workspace, state, release, keep=keep)
    with contextlib.closing(StatCache(workspace.places.data / "stat-cache")) as cache:
        found = Scanner(
            layout,
            store.trees,
            state.base,
            cache,
            workspace.rules,
            intake.admit,
            lambda path: store.trees.get(main, path) is not None,
            state.accepted_links,
            workspace.config.max_file_size,
            workspace.progress,
            rehash,
        ).scan(None if paths is None else focus_on(paths))
    intake.keep_last_good(found.changes)
    found.problems += intake.problems
    result = Survey(found, paths is None, intake.broken)
    brake = Brake(store.trees, state, release)
    _judge_deletions(workspace, brake, result)
    for placed in found.missing:
        _judge_missing(workspace, state, placed, found, release)
    _hold_displacing(workspace, state, found)
    state.secrets = intake.secrets
    state.unsettled = sorted({problem.path for problem in (*found.problems, *found.notes)})
    found.notes += intake.notes
    found.notes += _hidden_by_folders(workspace)
    for root, other in layout.aliases:
        found.notes.append(Problem(root.name, "same-folder", f"it is the same folder as {other.root.name}"))
    return result


def _hidden_by_folders(workspace: Workspace) -> Iterator[Problem]:
    """A backup folder inside a root is left out whole, with whatever else the user keeps in it."""
    for address in workspace.destinations:
        real = os.path.realpath(address.location) if address.role is Role.FOLDER else ""
        if real and not workspace.layout.by_real.keys().isdisjoint(folders_above(os.path.dirname(real))):
            with contextlib.suppress(OSError):  # its own check reports a folder that cannot be read
                if others := sorted(set(os.listdir(real)) - _IN_A_BACKUP_FOLDER):
                    message = f"it is a backup folder, so nothing in it is saved, such as {others[0]}"
                    yield Problem(real, "in-backup-folder", message, "keep your own files elsewhere")


def _judge_deletions(workspace: Workspace, brake: Brake, result: Survey) -> None:
    found, state = result.found, brake.state
    expire(state)
    deleted = [path for path, change in found.changes.items() if not change.new]
    if deleted and len(deleted) < len(found.changes):
        result.renames = renames_in(workspace, found.changes)
    unseen = {problem.path for problem in found.problems} | {placed.prefix for placed in found.missing}
    roots = {placed.prefix for path in deleted if (placed := workspace.layout.owner(path))}
    for prefix in sorted((roots | state.held_out.keys()) - unseen):
        placed = workspace.layout.by_prefix.get(prefix)
        if placed and (problem := brake.outgoing(placed, found.changes, result.renames)):
            found.problems.append(problem)
    for path in deleted:  # a root with a problem of its own was not wholly seen, and is no ground for a deletion
        if (placed := workspace.layout.owner(path)) and placed.prefix in unseen:
            del found.changes[path]


def renames_in(workspace: Workspace, changes: Changes) -> dict[str, str]:
    from syncd.merge.renames import find_renames

    def read(sha: str) -> bytes:
        # A scan that only looks has stored nothing, and so knows exact renames alone.
        with contextlib.suppress(SyncdError):
            return workspace.store.read(sha)
        return b""

    return find_renames(changes, read)


def _judge_missing(workspace: Workspace, state: State, placed: Placed, found: Found, release: Release) -> None:
    trees, root = workspace.store.trees, placed.root
    saved = trees.get(state.base, placed.prefix)
    finished = placed.preset.disposable and root.project is not None and root.project.is_dir()
    if finished or release.target == placed.prefix:
        found.changes.update({path: Change(entry, None) for path, entry in trees.walk(saved, placed.prefix)})
        state.held_out.pop(placed.prefix, None)
        return
    restorable = trees.get(workspace.store.tree_of(state.head), placed.prefix)
    # With no base nothing was lost. A known folder is made when it is needed, and so is a file whose folder is there.
    arriving = root.preset or (restorable and restorable.is_file and root.path.parent.is_dir())
    if saved or not arriving or (root.project and not root.project.is_dir() and restorable):
        remedy = (
            "`syncd restore` puts it back; " * bool(restorable) + f"`syncd remove {root.name}` stops looking after it"
        )
        message = f"{workspace.places.tilde(root.path)} is missing; nothing was deleted from the backup"
        found.problems.append(Problem(placed.prefix, "root-missing", message, remedy))


def _hold_displacing(workspace: Workspace, state: State, found: Found) -> None:
    """A file that has taken a folder's name, or the reverse, waits for as long as the deletion does."""
    for path in [path for path, change in found.changes.items() if change.old is None and state.base]:
        if any(other not in found.changes for other in workspace.store.trees.in_the_way(state.base, path)):
            del found.changes[path]
            message = "not saved: it takes the place of files whose deletion is held"
            found.problems.append(Problem(path, "in-the-way", message, "settle that hold, or rename this"))
