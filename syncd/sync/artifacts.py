"""A task's deliverables. They lie in a commit on top of a backup folder's snapshot, and never in `main`."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from syncd.checks.names import redact_name
from syncd.codes import Code
from syncd.errors import SyncdError
from syncd.files.ignore import Rules
from syncd.files.layout import Layout, Placed
from syncd.files.observation import NoOpinion, Observation, Reason
from syncd.files.scan import Scanner
from syncd.files.statcache import StatCache
from syncd.hosts.left_out import Tracked
from syncd.model import Address, Change, Entry, Findings, Kind, Problem, Root, blob_id
from syncd.roots.manage import check_place
from syncd.store import commits, records, stand_ins
from syncd.store.store import Store
from syncd.sync.default_folder import ARTIFACT_FILES, ref_for
from syncd.sync.intake import Intake
from syncd.sync.messages import for_command
from syncd.system import system
from syncd.text import count, slug
from syncd.workspace import Workspace

TOP = "artifacts"


@dataclass
class Added(Findings):
    files: int = 0
    bytes: int = 0


def add_artifacts(workspace: Workspace, folders: Sequence[Address], paths: Sequence[Path]) -> Added:
    """Adds the files to what each folder has been given so far. Nothing is ever taken away."""
    store, total = workspace.store, Added()
    for address in folders:
        total, ref = Added(), ref_for(workspace, address, ARTIFACT_FILES)
        with workspace.locked() as state:
            last = store.ref(ref)
            tree = store.tree_of(last)
            for path in dict.fromkeys(paths):
                try:
                    check_place(workspace, path)
                except SyncdError as error:
                    total.problems.append(error.problem)
                    continue
                name, intake = _name(workspace, address, path, tree), Intake(workspace, state, keep=True)
                found = _scan(workspace, Placed(Root(name, path), f"{TOP}/{name}", system.real_path(path)), intake)
                edits = {each.removeprefix(f"{TOP}/"): change.new for each, change in found.changes.items()}
                tree = store.trees.edit(tree, edits)
                total.problems += [_reworded(problem) for problem in found.faults]
                bare = (each for each, why in found.no_opinion.items() if why.reason is Reason.BARE_REPOSITORY)
                workspace.note_once(*(found.no_opinion[each].at(each) for each in bare))
                total.files, total.bytes = total.files + found.files, total.bytes + found.bytes
            if tree != store.tree_of(last):
                store.set_ref(commits.write_commit(store, tree, [], "Artifacts\n", workspace.machine.name), ref)
    return total


def _name(workspace: Workspace, address: Address, path: Path, tree: str | None) -> str:
    """Every project has its `dist`, so a name that another path has taken, or may have, gets a tag."""
    file, key = workspace.known_of(address).artifacts, system.real_path(path)
    tag = blob_id(os.fsencode(key))[:8]
    owners = file.read().owners
    name = ".".join(map(slug, redact_name(path.name).strip(".").rsplit(".", 1)))
    if owners.setdefault(name.casefold(), "" if workspace.store.trees.get(tree, name) else tag) != tag:
        return f"{tag}-{name}"
    file.update(owners=owners)
    return name


def _scan(workspace: Workspace, placed: Placed, intake: Intake) -> Observation:
    def admit(path: str, data: bytes, change: Change) -> NoOpinion | None:
        assert change.new
        if secret := intake.secret_in(path, data, change):
            return secret
        workspace.store.add("blob", data, change.new.sha)
        return None

    config, rules = workspace.config, Rules(placed, workspace.config.ignore, Tracked(workspace.places.env))
    layout = Layout([placed], workspace.layout.off_limits, private=workspace.layout.private)
    with contextlib.closing(StatCache(Path(":memory:"))) as cache:
        return Scanner(
            layout,
            workspace.store.trees,
            None,
            cache,
            lambda placed: rules,
            admit,
            None,
            {},
            config.max_file_size,
            workspace.progress,
        ).scan(None)


def _reworded(problem: Problem) -> Problem:
    is_link = problem.code == Code.OUTSIDE_LINK
    return replace(problem, remedy="give its target to --artifacts, and remove the link") if is_link else problem


def take_back(workspace: Workspace, address: Address, head: str) -> None:
    """A folder may hold artifacts that the store lacks: it was rebuilt or put back, or the disk had another path."""
    store, ref = workspace.store, ref_for(workspace, address, ARTIFACT_FILES)
    last = store.ref(ref_for(workspace, address, TOP))
    if (last and commits.descends(store, last, head)) or records.without_artifacts(store, head) == head:
        return
    with workspace.locked():
        sent = _files_in(store, last) if last and commits.descends(store, head, last) else None
        added = store.trees.diff(sent, store.tree_of(store.ref(ref)))
        tree = store.trees.edit(_files_in(store, head), {path: new for path, (_, new) in added.items() if new})
        store.set_ref(commits.write_commit(store, tree, [], "Artifacts\n", workspace.machine.name), ref)
        store.set_ref(head, ref_for(workspace, address, TOP))


def _files_in(store: Store, commit: str) -> str | None:
    held = store.trees.get(store.tree_of(commit), _top(store, records.without_artifacts(store, commit)))
    return held.sha if held else None


def with_artifacts(workspace: Workspace, address: Address, snapshot: str) -> str:
    """The folder's commit: the snapshot and all its artifacts. It descends from the last if the snapshot does."""
    store, ref = workspace.store, ref_for(workspace, address, TOP)
    if not store.ref(ref_for(workspace, address, ARTIFACT_FILES)):
        return snapshot
    with workspace.locked():
        last, tree = store.ref(ref), _tree(workspace, address, snapshot)
        if last and store.tree_of(last) == tree:
            return last
        added = list(store.trees.diff(store.tree_of(last), tree, _top(store, snapshot)))
        subject = f"Add {count(len(added), 'artifact')}" if added else "Carry the artifacts forward"
        # After a purge, the last one leads to what was dropped.
        follows = last and stand_ins.includes(store, snapshot, records.without_artifacts(store, last))
        parents = [snapshot, last] if last and follows else [snapshot]
        made = commits.write_commit(
            store, tree, parents, for_command(workspace, subject, added), workspace.machine.name
        )
        store.set_ref(made, ref)
        return made


def delivered(workspace: Workspace, address: Address, snapshot: str) -> str | None:
    """Like `with_artifacts`, but None when no backup has made that commit yet."""
    if not workspace.store.ref(ref_for(workspace, address, ARTIFACT_FILES)):
        return snapshot
    last = workspace.store.ref(ref_for(workspace, address, TOP))
    return last if last and workspace.store.tree_of(last) == _tree(workspace, address, snapshot) else None


def _top(store: Store, snapshot: str) -> str:
    """The user may have a root of the same name."""
    taken = store.trees.listing(store.tree_of(snapshot))
    return next(name for name in (TOP, *(f"{TOP}-{n + 2}" for n in range(len(taken)))) if name not in taken)


def _tree(workspace: Workspace, address: Address, snapshot: str) -> str | None:
    store, top = workspace.store, _top(workspace.store, snapshot)
    files = store.tree_of(store.ref(ref_for(workspace, address, ARTIFACT_FILES)))
    edits: dict[str, Entry | None] = {records.ARTIFACTS: records.put(store, {"snapshot": snapshot})}
    for name in store.trees.listing(files):
        path = f"{top}/{name}"
        edits[path] = store.trees.get(files, name)
        edits[records.root_record_path(path)] = records.put(store, _record(path))
    return store.trees.edit(store.tree_of(snapshot), edits)


def _record(path: str) -> dict[str, str]:
    return {"path": path, "name": path, "kind": Kind.FILES, "scope": "shared", "place": ""}
