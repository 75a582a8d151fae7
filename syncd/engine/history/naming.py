"""Turns what a user names, a local path, a repository path or a skill, into a repository path."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable

from syncd.codes import Code
from syncd.errors import SyncdError
from syncd.model import LINK, SKILL_FILE, parents
from syncd.store import queries, stand_ins
from syncd.store.history import deleted_paths
from syncd.store.share_records import Shares
from syncd.sync.shared_edits import after_move
from syncd.system import system
from syncd.text import nfc
from syncd.workspace import Workspace

_MOST_LISTED = 20
_LATELY_SECONDS = 7 * 86400


def _as_stored(target: str) -> str:
    return nfc(target).replace(os.sep, "/").rstrip("/")


def by_place(workspace: Workspace, target: str) -> list[str]:
    """The repository paths that a target means if it is read as a local path or as a path from a root's name."""
    if not target:
        return []
    local, layout = workspace.places.expand(target), workspace.layout
    spelt = (
        nfc(f"{placed.prefix}/{local.relative_to(top).as_posix()}".removesuffix("/."))
        for placed in sorted(layout.roots, key=lambda placed: -len(placed.real))
        for top in (placed.root.path, placed.real)
        if local.is_relative_to(top)
    )
    found = [next(spelt, None), layout.repository_path(system.real_path(local))]
    name = _as_stored(target).lstrip("/")
    found += [
        placed.prefix + name[len(placed.root.name) :]
        for placed in layout.roots
        if f"{name}/".startswith(placed.root.name + "/")
    ]
    return [path for path in found if path]


def _exact(workspace: Workspace, target: str) -> list[str]:
    return [_as_stored(target), *by_place(workspace, target)]


def choose(workspace: Workspace, target: str, paths: Iterable[str], missing: SyncdError) -> str:
    """The one path, among `paths` and the folders above them, that the target means."""
    if found := _match(workspace, target, set(paths)):
        return found
    raise missing


def _match(workspace: Workspace, target: str, paths: set[str], shares: Shares | None = None) -> str | None:
    known = set(paths)
    for folder in {path.rpartition("/")[0] for path in paths} - {""}:
        known.update((folder, *parents(folder)))
    name = _as_stored(target)
    if exact := next((path for path in (name, *by_place(workspace, target)) if path in known), None):
        return exact
    matches = sorted(path for path in known if path.endswith("/" + name) and not path.startswith(".syncd/"))
    matches = [path for path in matches if f"{path}/{SKILL_FILE}" in paths] or matches
    matches = sorted({after_move(shares, path) for path in matches}) if shares else matches
    if len(matches) > 1:
        listed = ", ".join(matches[:_MOST_LISTED]) + ", …" * (len(matches) > _MOST_LISTED)
        raise SyncdError(Code.AMBIGUOUS, f"`{target}` could mean {listed}", "give one of these in full")
    return matches[0] if matches else None


def find(workspace: Workspace, head: str, target: str, also: Iterable[str] = (), *, wary: bool = False) -> str:
    """A path in the snapshot, in `also`, or failing those anywhere in history.

    With `wary`, a name does not silently mean a live asset while a namesake was deleted lately.
    """
    store = workspace.store
    paths = {*queries.paths_in(store, head), *(also := set(also))}
    shares = Shares(store, store.tree_of(head))
    found = _match(workspace, target, paths, shares)
    if found and wary and found not in _exact(workspace, target):
        lately = deleted_paths(store, [head], since=time.time() - _LATELY_SECONDS)
        found = _match(workspace, target, paths | lately, shares)
    if not found:
        kept = stand_ins.kept_heads(store).values()
        paths |= deleted_paths(store, [head, *kept]).union(*(queries.paths_in(store, tip) for tip in kept))
        found = _match(workspace, target, paths, shares)
    if not found:
        raise _unknown(workspace, target, paths)
    if (
        shares.home_around(found)
        and found in _exact(workspace, target)
        and (f"{found}/{SKILL_FILE}" in also or (found in also and not shares.link_at(found)))
    ):
        return found  # it was real, though a move may have taken it since
    is_taken_away = shares.link_at(found) and not store.trees.get(shares.tree, found)  # a link, or a folder after it
    found = found if is_taken_away else after_move(shares, found)
    entry, placed = store.trees.get(store.tree_of(head), found), workspace.layout.owner(found)
    if entry and entry.mode == LINK and placed:  # whoever names an installer's link means the skill behind it
        behind = workspace.layout.repository_path(system.real_path(placed.local(found)))
        return behind if behind and store.trees.get(store.tree_of(head), behind) else found
    return found


def _unknown(workspace: Workspace, target: str, paths: set[str]) -> SyncdError:
    import difflib

    message = f"nothing called `{target}` was ever saved"
    if target and os.path.lexists(workspace.places.expand(target)):
        inside = by_place(workspace, target)
        remedy = "`syncd status` says whether it is held or unsaved" if inside else "it is in no root; see `syncd add`"
        return SyncdError(Code.UNKNOWN_TARGET, message, remedy)
    names = {name.lower(): name for path in paths if not path.startswith(".syncd/") for name in path.split("/")}
    close = difflib.get_close_matches(_as_stored(target).rpartition("/")[2].lower(), names, 3, 0.7)
    remedy = f"did you mean {' or '.join(names[name] for name in close)}?"
    return SyncdError(
        Code.UNKNOWN_TARGET, message, remedy if close else "give a skill's name, or a path from `syncd log`"
    )
