"""Tells by their marks whether a project's folder has moved or been replaced, and whether its git folder has."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from syncd import locks
from syncd.hosts.agent_files import stamp
from syncd.hosts.checkouts import checkout_at
from syncd.marks import mark_of
from syncd.model import Mark, Root
from syncd.state.sightings import GitMarks, Sightings
from syncd.workspace import Workspace

T = TypeVar("T")


class FolderMarks:
    """`folders` and `ledgers` are as they will be once `save` has run."""

    def __init__(self, workspace: Workspace, stored: Sightings) -> None:
        self._workspace, self._stored = workspace, stored
        self.folders = self._valid_folders(stored)
        self.ledgers = dict(stored.ledgers)
        for root in () if stored.is_marked else workspace.config.roots:
            if root.preset == "project/ledger" and root.name not in self.ledgers and _is_as_sighted(root, stored):
                self.see_ledger(root)

    @cached_property
    def _home_births(self) -> list[int]:
        places = self._workspace.places
        return [mark.born if (mark := mark_of(str(each))) else 0 for each in (places.home, places.data)]

    def _valid_folders(self, stored: Sightings) -> dict[str, Mark]:
        """In a home that was copied or restored every folder is new, which says nothing about any one of them."""
        return dict(stored.folders) if stored.folders and stored.home_births == self._home_births else {}

    def is_replaced(self, folder: Path) -> bool:
        """False where that is not certain. A mount point has one mark with its disk and another without."""
        before, now = self.folders.get(str(folder)), mark_of(str(folder))
        return bool(before and now and now.born and before.is_replaced_by(now)) and not os.path.ismount(folder)

    def has_moved(self, old: Path, new: Path) -> bool:
        return str(old) in self.folders and self.folders[str(old)] == mark_of(str(new))

    def see(self, folder: Path) -> None:
        """Without a birth time a mark is not kept: such a disk may renumber its inodes at each mount."""
        mark = mark_of(str(folder))
        if mark != self.folders.get(str(folder)):
            self.folders.pop(str(folder), None)
            if mark and mark.born and not os.path.ismount(folder):
                self.folders[str(folder)] = mark

    def see_ledger(self, root: Root) -> None:
        if root.project and (marks := _git_marks(root.project)):
            self.ledgers[root.name] = marks

    def is_same_work_tree(self, ledger: Root) -> bool:
        """Whether it is known to be the work tree that the ledger was in."""
        before, now = self.ledgers.get(ledger.name), ledger.project and _git_marks(ledger.project)
        return bool(before and now and not before.own.is_replaced_by(now.own))

    def is_same_repository(self, ledger: Root, main: Path) -> bool:
        before, now = self.ledgers.get(ledger.name), _git_marks(main)
        return bool(before and now and not before.common.is_replaced_by(now.common))

    def keep_only(self, folders: Collection[str], ledgers: Collection[str]) -> None:
        self.folders = {path: mark for path, mark in self.folders.items() if path in folders}
        self.ledgers = {name: marks for name, marks in self.ledgers.items() if name in ledgers}

    def save(self) -> None:
        """Keeps what another process has stored meanwhile."""
        folders, file = self._valid_folders(self._stored), self._workspace.files.projects
        if (self.folders, self.ledgers) != (folders, self._stored.ledgers):
            with locks.hold(self._workspace.places.data / "projects.lock"):
                now = file.read()
                file.update(
                    home_births=self._home_births,
                    folders=_merged(folders, self.folders, self._valid_folders(now)),
                    ledgers=_merged(self._stored.ledgers, self.ledgers, now.ledgers),
                )


def _merged(base: Mapping[str, T], ours: Mapping[str, T], theirs: Mapping[str, T]) -> dict[str, T]:
    kept = {key: value for key, value in theirs.items() if key in ours or key not in base}
    return kept | {key: value for key, value in ours.items() if value != base.get(key)}


def _is_as_sighted(ledger: Root, stored: Sightings) -> bool:
    """Stands in for a mark. A new clone has another git config, and a new work tree has no folder of plans."""
    checkout = checkout_at(ledger.project) if ledger.project else None
    seen = stored.seen.get(str(checkout.main if checkout else ledger.project))
    if not seen or (checkout and seen.stamps[:1] != [stamp(checkout.common / "config")]):
        return False
    return bool(checkout and checkout.git_dir == checkout.common) or os.path.isdir(ledger.path.parent)


def _git_marks(top: Path) -> GitMarks | None:
    """A project without git has its own folder stand in."""
    checkout = checkout_at(top)
    own, common = map(_git_mark, (checkout.git_dir, checkout.common) if checkout else (top, top))
    return GitMarks(own, common) if own and common else None


def _git_mark(folder: Path) -> Mark | None:
    """Where a disk keeps no birth time, that of a file which git writes only once tells a reused inode."""
    mark = mark_of(str(folder))
    for path in (folder / "commondir", folder / "description") if mark and not mark.born else ():
        if mark and os.path.isfile(path):
            return mark._replace(born=path.stat().st_mtime_ns)
    return mark
