"""Writes a history anew without some files, for `move --without`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from syncd.codes import Code
from syncd.destinations.moves import Purge
from syncd.engine.history.naming import choose
from syncd.errors import SyncdError
from syncd.model import TREE, AsideReason, Entry, Problem, blob_id, is_within, parents
from syncd.store import ages, commits, queries, records
from syncd.store.rewriting import keep_old_names, paths_set_aside, rewrite_without
from syncd.store.source_records import SOURCES
from syncd.sync.ages import ages_of
from syncd.sync.messages import for_command
from syncd.sync.unsaved import preview
from syncd.system import shell
from syncd.workspace import Workspace

_NAMES_IN_MANY_ROOTS = ("MEMORY.md", "SKILL.md")


def resolve(workspace: Workspace, head: str, targets: Sequence[str]) -> list[str]:
    paths = {
        path
        for path in queries.paths_ever(workspace.store, head)
        if is_within(path, SOURCES) or not is_within(path, ".syncd")
    }
    remedy = "give a path that `syncd log` shows"
    return [
        choose(workspace, target, paths, SyncdError(Code.NO_SUCH_TARGET, f"`{target}` is not in the history", remedy))
        for target in targets
    ]


def refuse_unclean(workspace: Workspace, before: str | None, targets: Sequence[str]) -> None:
    """What --keep-current keeps must be what the user saw on the disk. `before` is `main` before the last pull."""
    store, head = workspace.store, workspace.require_history().head
    assert head
    paths, tree = resolve(workspace, head, targets), store.tree_of(head)
    known = {each.folder for each in records.asides(store, store.tree_of(before))}
    pulled = [*store.trees.diff(store.tree_of(before), tree)]
    pulled += [each.aside.path for each in records.asides(store, tree) if each.folder not in known]
    for path in pulled:
        if any(is_within(path, each) for each in paths):
            remedy = "check that it is still clean, see `syncd conflicts`, and move again"
            raise SyncdError(Code.COPY_REMAINS, "another machine has changed it, so nothing was moved", remedy, path)
    state = store.peek()
    for each in records.asides(store, tree):
        is_open = each.aside.reason is not AsideReason.BROKEN and each.folder not in state.redacted
        if is_open and any(is_within(each.aside.path, path) for path in paths):
            message = "it has a conflict, and the version that is set aside would be dropped, so nothing was moved"
            remedy = f"see `syncd conflicts`, run `syncd resolve {shell.quote(each.aside.path)}`, and move again"
            raise SyncdError(Code.UNSAVED, message, remedy, each.aside.path)
    seen = preview(workspace, state)[0].seen
    unsure = {*seen.changes, *seen.no_opinion, *(each.placed.prefix for each in seen.missing)}
    for path, entry in (each for top in paths for each in store.trees.walk(store.trees.get(tree, top), top)):
        is_saved = entry == store.trees.file(state.base, path) or state.is_copied(path)
        is_here = is_saved and unsure.isdisjoint((path, *parents(path)))
        if workspace.layout.owner(path) and not is_here:
            message = "its saved version is not the one on the disk, so nothing was moved"
            remedy = "save the change first: see `syncd status`, and stop ignoring it if it is ignored"
            raise SyncdError(Code.COPY_REMAINS, message, remedy, path)


def without(workspace: Workspace, head: str, paths: Sequence[str], *, keep_current: bool) -> str:
    """The head of a history in which no commit holds `paths`, except, with `keep_current`, the last."""
    store = workspace.store
    current = {path: store.trees.get(store.tree_of(head), path) for path in paths}
    rewritten = rewrite_without(store, head, paths)
    _refuse_copies(workspace, head, rewritten.head, current)
    kept = _clean(workspace, head, current) if keep_current else {}
    edits = Purge.of(paths, rewritten.earliest, workspace.last_seen, head).edit(store) | kept
    tree = keep_old_names(store, store.tree_of(head), store.trees.edit(store.tree_of(rewritten.head), edits))
    written = ages_of(store, head, workspace.layout, store.trees.diff(store.tree_of(rewritten.head), tree))
    message = for_command(workspace, "Drop files from the history") + ages.trailer(written)
    return commits.write_commit(store, tree, [rewritten.head], message, workspace.machine.name)


def _clean(workspace: Workspace, head: str, current: dict[str, Entry | None]) -> dict[str, Entry | None]:
    """The present versions, less the copies of a dropped one that no root here has, as under an earlier name."""
    store, kept = workspace.store, dict[str, Entry | None]()
    for top, entry in current.items():
        kept |= store.trees.walk(entry, top)
    versions = commits.versions_in_history(store, head, list(current))
    past = {sha: path for path, sha in versions if (now := kept.get(path)) and now.sha != sha and sha != blob_id(b"")}
    for path, entry in list(kept.items()):
        if entry and entry.sha in past:
            if workspace.layout.owner(path):
                message = f"it is an earlier version of {past[entry.sha]}, so nothing was moved"
                raise SyncdError(Code.COPY_REMAINS, message, "clean or delete it too, and move again", path)
            del kept[path]
    return kept


def _refuse_copies(workspace: Workspace, old: str, new: str, current: dict[str, Entry | None]) -> None:
    """A file that was renamed or copied would leak again under its other name."""
    store = workspace.store
    versions = commits.versions_in_history(store, old, list(current))
    dropped = {sha: path for path, sha in versions if sha != blob_id(b"")}
    copies = [(dropped[sha], other) for sha, other in queries.objects_with_paths(store, new) if sha in dropped]
    paths = {path for path, _ in versions}
    copies += [(path, other) for other, path in queries.renames(store, old) if path in paths and other not in paths]
    owners = paths_set_aside(store, old) if any(is_within(other, records.ASIDE) for _, other in copies) else {}
    for path, stored in dict.fromkeys(copies):
        if (other := owners.get(stored.rpartition("/")[0], stored)) in paths:
            continue
        message = f"a version of {path} is also stored as {other}"
        remedy = f"add `--without {other}` to drop it too"
        # Skills share licences and the like, and dropping one skill must not take them from the others.
        if path in current or not store.trees.get(store.tree_of(new), other):
            raise SyncdError(Code.COPY_REMAINS, f"{message}, so nothing was moved", remedy)
        workspace.notes.append(Problem(other, Code.COPY_REMAINS, message, "move again without it if that matters"))


def ignore_patterns(workspace: Workspace, head: str, paths: Sequence[str]) -> dict[str, str]:
    """For each path that is still on this disk, the pattern that keeps the next save from sending it again."""
    trees, tree, patterns = workspace.store.trees, workspace.store.tree_of(head), {}
    for path in paths:
        entry = trees.get(tree, path)
        roots = [
            each for each in workspace.layout.roots if is_within(path, each.prefix) or is_within(each.prefix, path)
        ]
        if not entry or not roots:
            continue
        inner = path[len(roots[0].prefix) + 1 :]
        pattern = "/" + re.sub(r"[\\*?\[\] ]", r"\\\g<0>", inner)
        if inner and not workspace.rules(roots[0]).covers(inner, is_folder=entry.mode == TREE):
            if pattern in workspace.config.ignore:  # a move that was stopped has not said so yet
                patterns[path] = pattern
            continue
        # A pattern in the config holds in every root, and must not take another file out of the backup.
        twins = [each for each in workspace.layout.roots if trees.get(tree, f"{each.prefix}/{inner}")]
        if not inner or inner in _NAMES_IN_MANY_ROOTS or len(twins) > 1:
            remedy = "delete it, or list it in a .syncdignore; if it has been cleaned, move with --keep-current"
            raise SyncdError(Code.STILL_HERE, "it is still on this machine, and would be sent again", remedy, path)
        patterns[path] = pattern
    return patterns


def ignore(workspace: Workspace, patterns: dict[str, str]) -> None:
    new = [pattern for pattern in patterns.values() if pattern not in workspace.config.ignore]
    workspace.change_config(lambda config: replace(config, ignore=(*config.ignore, *new)))
    for path, pattern in patterns.items():
        remedy = f"to save it again, take {pattern} out of `ignore` in the config"
        message = f"it stays on this machine, and is not backed up; nor is a later file at {pattern} in any root"
        workspace.notes.append(Problem(path, Code.NOW_IGNORED, message, remedy))
