"""Lets a skill leave its folder for the library, or the library for its folder, only once it is in the new place."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from syncd.codes import Code
from syncd.errors import SyncdError
from syncd.files.leftovers import Folder, carry, leftovers
from syncd.files.skill_folders import read_only_part
from syncd.model import SKILL_FILE, Changes, Problem, parents
from syncd.store.share_records import Shares, name_of
from syncd.system import shell, system
from syncd.workspace import Workspace


def leaving(workspace: Workspace, main: str | None, changes: Changes) -> dict[str, list[str]]:
    """The folders that these writes empty because their skill has moved, each with its new places."""
    trees = workspace.store.trees
    shares, found = Shares(workspace.store, main), {}
    emptied = {up for path, change in changes.items() if not change.new for up in parents(path)} if shares else ()
    for place in emptied:
        moves = shares.moves(name_of(place))
        if place in moves and not moves[place].returned:
            new = [moves[place].to]
        else:
            returned = (each for each, move in moves.items() if move.returned and move.to == place)
            new = list(filter(workspace.layout.owner, returned))
        new = [each for each in new if trees.file(main, f"{each}/{SKILL_FILE}")]
        if new and not trees.file(main, f"{place}/{SKILL_FILE}"):
            found[place] = new
    return found


def folder_around(path: str, folders: Mapping[str, object]) -> str | None:
    return next(filter(folders.__contains__, (path, *parents(path))), None) if folders else None


def make_ready(
    workspace: Workspace, main: str | None, base: str | None, place: str, new: Sequence[str], changes: Changes
) -> list[Problem] | None:
    """Raises unless the folder can go whole. Returns notes, or None if it holds a file that has yet to be saved."""
    trees, layout = workspace.store.trees, workspace.layout
    for target in new:
        counterparts = (target + path[len(place) :] for path in (*changes, f"{place}/{SKILL_FILE}") if path != place)
        if any(trees.file(main, path) and not trees.file(base, path) for path in counterparts):
            remedy = "mend what keeps it from being written there, or delete this folder"
            if not layout.owner(target):
                remedy = f"`syncd restore --map {shell.quote(target.rpartition('/')[0] + '=PATH')}` places it"
            raise SyncdError(Code.NOT_APPLIED, f"it stays, because it has moved to {target}, which is not here", remedy)
    source, home = layout.owner(place), layout.owner(new[0])
    assert source and home
    old = Folder(source, workspace.rules(source), place)
    if system.is_link(old.local) or not os.path.isdir(old.local):
        return []
    if blocked := read_only_part(old.local):
        message = f"it stays, though it has moved to {new[0]}, because {blocked} is read-only"
        raise SyncdError(Code.UNWRITABLE, message, "make that writable")
    items = list(leftovers(old, {up for path in changes for up in (path, *parents(path))}))
    if any(not item.is_left_out and not item.is_folder for item in items):
        return None
    strays = carry(old, Folder(home, workspace.rules(home), new[0]), items)
    message = f"it was never saved, and has come along from {place}; under its own name it would clash or be saved"
    return [Problem(workspace.places.tilde(Path(each)), Code.MOVED, message, "take what you need") for each in strays]
