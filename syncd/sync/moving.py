"""Lets a skill leave its folder for the library, or the library for its folder, only once it is in the new place."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Container, Iterable, Mapping, Sequence
from itertools import product
from pathlib import Path

from syncd.codes import Code
from syncd.errors import SyncdError
from syncd.files import swapping
from syncd.files.leftovers import Folder, can_move_whole, carry, is_real_folder, leftovers, only_in
from syncd.files.placement import Placement
from syncd.files.skill_folders import read_only_part
from syncd.model import LINK, SKILL_FILE, Change, Changes, Entry, Problem, parents, with_parents
from syncd.roots.aliases import behind_alias
from syncd.store.share_records import Shares, name_of
from syncd.sync.base import Base
from syncd.sync.holds import as_on_disk
from syncd.sync.shared_edits import new_places
from syncd.sync.writing import Writer
from syncd.system import shell, system

Moves = Mapping[str, Sequence[str]]
"""The folders that are emptied because their skill has moved, each with its new places."""


class MovingWriter(Writer):
    def write_all(self, changes: Changes) -> None:
        main = self.workspace.store.tree_of(self.state.head)
        if not (shares := Shares(self.workspace.store, main)):
            super().write_all(changes)
            return
        self._write_in_order(main, self._leaving(shares, changes), changes)
        for path in (path for path, (old, _) in changes.items() if not old and name_of(path) == SKILL_FILE):
            if (move := shares.move_at(place := path.rpartition("/")[0])) and move.returned:
                self._name_left_behind(shares, place)

    def _write_in_order(self, main: str | None, moves: Moves, changes: Changes) -> None:
        if not moves:
            super().write_all(changes)
            return
        groups = _by_folder(changes, {*moves, *(each for new in moves.values() for each in new)})
        self._carry_arrivals(moves, groups)
        homes = [new[0] for new in moves.values()]
        super().write_all({home: link for home in homes if (link := groups.get(home, {}).pop(home, None))})
        self._rename_whole(moves, groups)
        super().write_all(_joined(each for place, each in groups.items() if place not in moves))
        self.workspace.forget_rules()  # a skill may have brought an ignore file
        super().write_all(
            _joined(groups[each] for each in moves if self._can_leave(main, each, moves[each], groups[each]))
        )

    def _carry_arrivals(self, moves: Moves, groups: dict[str, Changes]) -> None:
        """An agent may have read a file in its old place, and write it in the new one."""
        arrivals, carried = self.state.arrivals, dict[str, list[str]]()
        for place, targets in moves.items():
            for path, target in product(groups.get(place, {}), targets):
                there = target + path[len(place) :]
                if (change := groups.get(target, {}).get(there)) and not change.old:
                    arrivals.pop(there, None)  # from when it was last there; an edit may have ended that since
                    if path in arrivals:
                        carried[there] = list(arrivals[path])
        arrivals |= carried

    def _leaving(self, shares: Shares, changes: Changes) -> Moves:
        emptied = {up for path, change in changes.items() if not change.new for up in parents(path)}
        # An older release empties the folder and leaves what is never saved, which is then in the link's way.
        linked = (path for path, (old, new) in changes.items() if not old and new and new.mode == LINK)
        found = {
            place: [each for each in new_places(shares, place) if self._is_awaited(shares, place, each)]
            for place in sorted({*emptied, *filter(shares.move_at, linked)})
            if not (self.state.is_copied(place) and shares.trees.get(shares.tree, place))  # that stays, as a copy
        }
        return {place: new for place, new in found.items() if new}

    def _is_awaited(self, shares: Shares, old: str, new: str) -> bool:
        """A skill does not wait for an agent's folder that this machine lacks, unless that leads back to the skill."""
        is_here = self._folder(new) and not self.workspace.left_out.holds(new)
        return bool(is_here or not shares.move_at(new)) or behind_alias(self.workspace, new) == old

    def _name_left_behind(self, shares: Shares, place: str) -> None:
        """What is never saved can be in only one of the folders that a skill has once it is unshared."""
        here, trees = self._folder(place), shares.trees
        for other in filter(None, map(self._folder, filter(shares.is_skill, shares.homes(name_of(place))))):
            saved = with_parents(trees.files(trees.get(shares.tree, other.path), other.path))
            with contextlib.suppress(OSError):
                if here and (lacking := only_in(other, here, saved)):
                    message = f"it lacks {', '.join(lacking[:5])}, which is never saved, and is in {other.path}"
                    self.result.notes.append(Problem(place, Code.MOVED, message, "copy what the skill needs"))

    def _folder(self, path: str) -> Folder | None:
        placed = self.workspace.layout.owner(path)
        return Folder(placed, self.workspace.rules(placed), path) if placed else None

    def _rename_whole(self, moves: Moves, groups: dict[str, Changes]) -> None:
        """Moves a folder itself where that makes all its changes, so that its permissions and open files go along.

        It needs no record of intent: after a crash the scan finds a rename, which `main` has already. What is done
        leaves `groups`.
        """
        workspace, base = self.workspace, Base(self.workspace.store.trees, self.state)
        targets, followed = Placement(workspace.layout, workspace.rules, self.followed), with_parents(self.followed)
        done, folders = dict[str, Entry | None](), set[str]()
        for place, (target, *others) in moves.items():
            if others or place in followed or base.has(target) or self.state.is_copied(place):
                continue
            old = groups[place]
            with contextlib.suppress(SyncdError, OSError):  # written one by one, the files meet it again and name it
                if ends := self._renamed(targets, place, target, old, groups.get(target, {})):
                    folders.update(map(os.path.dirname, ends))
                    done |= {path: None for path in old if path != place} | as_on_disk(groups.pop(target))
                    groups[place] = {place: old[place]} if place in old else {}
        if done:
            system.flush_all((), folders | targets.made)
            base.move(done)
            workspace.store.save(self.state)
            self.result.applied += done

    def _renamed(self, targets: Placement, place: str, target: str, going: Changes, coming: Changes) -> list[str]:
        """Returns the two local paths, if it did."""
        old, new, skill_file = self._folder(place), self._folder(target), f"{place}/{SKILL_FILE}"
        files = {path: entry for path, (entry, _) in going.items() if entry}
        moved = {target + path[len(place) :]: Change(None, entry) for path, entry in files.items()}
        if not (
            old and new and skill_file in files and moved == coming and all(each.is_file for each in files.values())
        ):
            return []
        is_wanted = all(targets.is_wanted(new.placed, path, change) for path, change in moved.items())
        if not is_wanted or not all(map(old.covers, files)) or not can_move_whole(old, new, with_parents(going)):
            return []
        here = os.path.dirname(targets.locate(old.placed, skill_file, going[skill_file]))
        there = targets.locate(new.placed, target, Change(None, files[skill_file]))
        swapping.rename_new(here, there)
        return [here, there]

    def _can_leave(self, main: str | None, place: str, new: Sequence[str], changes: Changes) -> bool:
        """A folder goes whole or not at all. What is never saved in it goes ahead."""
        old, home = self._folder(place), self._folder(new[0])
        try:
            if not old or not old.covers(place, is_folder=True):
                return True
            saved = list(filter(old.covers, changes))  # one that is ignored here may have an edit, and goes along
            for target in new:
                self._require_arrival(main, place, target, saved)
            if not home or not os.path.isfile(os.path.join(home.local, SKILL_FILE)):  # the base keeps a held deletion
                raise SyncdError(
                    Code.NOT_APPLIED, f"it has moved, and stays until {new[0]} is back", "run `syncd restore`"
                )
            if not is_real_folder(old.local):
                return True
            if blocked := read_only_part(old.local):
                message = f"it stays, though it has moved to {new[0]}, because {blocked} is read-only"
                raise SyncdError(Code.UNWRITABLE, message, "make that writable")
            items = list(leftovers(old, with_parents(saved)))
            if any(not item.is_left_out and not item.is_folder for item in items):
                is_emptied = any(not change.new for change in changes.values())
                self.result.surprises += [place] if is_emptied else []
                return not is_emptied  # the link alone then meets the folder, and names it
            strays = carry(old, home, items)
        except (SyncdError, OSError) as error:
            self.result.failed(place, error)
            return False
        tilde = self.workspace.places.tilde
        message = f"it was never saved, and has come along from {place}; its own name is taken there, or is not ignored"
        self.result.notes += [Problem(tilde(Path(each)), Code.MOVED, message, "take what you need") for each in strays]
        return True

    def _require_arrival(self, main: str | None, place: str, target: str, saved: list[str]) -> None:
        trees, base = self.workspace.store.trees, self.state.base
        counterparts = (target + path[len(place) :] for path in (f"{place}/{SKILL_FILE}", *saved) if path != place)
        if absent := next(
            (each for each in counterparts if trees.file(main, each) and not trees.file(base, each)), None
        ):
            remedy = "mend what is in that file's way, or the pattern that ignores it"
            if behind_alias(self.workspace, target):
                remedy = f"{target.rpartition('/')[0]} is a link to the library: remove that, and run `syncd restore`"
            elif not self.workspace.layout.owner(target):
                remedy = f"`syncd restore --map {shell.quote(target.rpartition('/')[0] + '=PATH')}` places it"
            raise SyncdError(Code.NOT_APPLIED, f"it has moved, and stays until {absent} is here", remedy)


def _by_folder(changes: Changes, folders: Container[str]) -> dict[str, Changes]:
    """Those outside all of the folders come under the empty name."""
    groups: dict[str, Changes] = {}
    for path, change in changes.items():
        groups.setdefault(next(filter(folders.__contains__, (path, *parents(path))), ""), {})[path] = change
    return groups


def _joined(groups: Iterable[Changes]) -> Changes:
    return {path: change for each in groups for path, change in each.items()}
