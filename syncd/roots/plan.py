"""A list of changes to the roots, worked out without making any."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from syncd.codes import Code
from syncd.config.names import clashing_root, name_fault
from syncd.errors import SyncdError
from syncd.files.contents import read_or_none
from syncd.files.layout import prefix_of
from syncd.model import Problem, Root, Scope
from syncd.roots.manage import as_before_loss, check_place, covering_root, ignored_note
from syncd.roots.project_ids import project_id_of
from syncd.system import system
from syncd.workspace import Workspace


class RootChange(NamedTuple):
    """An addition has no `old`. Letting go of a root, which deletes nothing, has no `new`."""

    old: Root | None
    new: Root | None
    carries: bool = False
    """What the repository holds under the old name goes to the new one."""
    others_follow: bool = True
    """Whether other machines make the same change by themselves. If not, they may go on using the old name."""
    abandons: bool = False
    """The old folder stays behind, so its last edits are saved first."""


def is_there(path: Path) -> bool:
    """A folder that cannot be read is there: it must become a problem, not go unnoticed."""
    try:
        os.stat(path)
    except OSError as error:
        return isinstance(error, PermissionError)
    return True


class RootPlan:
    """`by_name` and `by_path` hold the roots as they will be."""

    def __init__(self, workspace: Workspace, tree: str | None, base: str | None, *, adds: bool) -> None:
        self.workspace, self.tree, self._base, self.adds = workspace, tree, base, adds
        self.changes: list[RootChange] = []
        self.notes: list[Problem] = []
        """About the changes, and so true only once they are made."""
        self.warnings: list[Problem] = []
        """True whether or not the changes are made."""
        self.by_name = {root.name: root for root in workspace.config.roots}
        self.by_path = {root.path: root for root in workspace.config.roots}
        self._released = set[Path]()
        self._reals: set[str] = set()

    @property
    def added(self) -> list[Root]:
        return [change.new for change in self.changes if change.new and not change.old]

    def in_repository(self, root: Root) -> bool:
        return self.workspace.store.trees.get(self.tree, prefix_of(root, self.workspace.machine)) is not None

    def in_base(self, root: Root) -> bool:
        return self.workspace.store.trees.get(self._base, prefix_of(root, self.workspace.machine)) is not None

    def has_saved_text(self, root: Root) -> bool:
        """Whether a file in the root's folder has most of the lines that were saved from that place."""
        store, prefix = self.workspace.store, prefix_of(root, self.workspace.machine)
        for path, entry in store.trees.walk(store.trees.get(self._base or self.tree, prefix), prefix):
            local = str(root.path) + path.removeprefix(prefix)
            if entry.is_file and (here := read_or_none(local, self.workspace.config.max_file_size)):
                saved = set(store.read(entry.sha).splitlines()) - {b""}
                if len(saved.intersection(here.splitlines())) * 2 > len(saved):
                    return True
        return False

    def change(self, old: Root | None, new: Root | None, *, carries: bool = False, abandons: bool = False) -> None:
        if old:
            del self.by_name[old.name]
            self.by_path.pop(old.path, None)
            self._released.add(old.path)
        if new:
            self.by_name[new.name] = self.by_path[new.path] = new
            self._reals.add(system.real_path(new.path))
        self.changes.append(RootChange(old, new, carries, abandons=abandons))

    def is_free(self, name: str) -> bool:
        return not name_fault(name) and not clashing_root(name, self.by_name.values())

    def spare(self, root: Root) -> Root:
        """The same folder under a name that holds nothing yet, for this machine alone."""
        tidy = "".join(char if char.isprintable() else "-" for char in root.name)
        for stem in (tidy, tidy.replace("/", "-")[:60]):
            for number in range(2, 5000):
                spare = replace(root, name=f"{stem}-{number}", scope=Scope.MACHINE)
                if self.is_free(spare.name) and not self.in_repository(spare):
                    return spare
        raise SyncdError(Code.BAD_NAME, "no name is free for it", "add it with `syncd add --name`", str(root.path))

    @property
    def uncovered(self) -> list[Root]:
        """The roots that it adds or moves, in places that exist."""
        covered = {root.path for root in self.workspace.config.roots}
        return [root for root in self.by_name.values() if root.path not in covered and is_there(root.path)]

    def can_take(self, path: Path) -> bool:
        return self.adds and self.is_vacant(path)

    def is_vacant(self, path: Path) -> bool:
        if path in self.by_path or self.workspace.skips(path) or system.real_path(path) in self._reals:
            return False
        try:
            check_place(self.workspace, path, must_exist=False)
        except SyncdError:
            return False
        covering = covering_root(self.workspace, path)
        return covering is None or covering.root.path in self._released

    def offer(self, root: Root) -> None:
        """Takes a folder that exists, or gives a place to a root that the repository holds."""
        if root.path in self.by_path:
            return
        exists = is_there(root.path)
        waits = root.scope is Scope.SHARED and root.name not in self.by_name and self.in_repository(root)
        waits = waits and not self.workspace.left_out_of(self.tree).takes_nothing_of(root.name)
        if not (exists or waits) or not self.can_take(root.path):
            return
        if not waits and (note := ignored_note(self.workspace, root.path)):
            self.warnings.append(note)
            return
        before = as_before_loss(self.workspace, root.path, root)
        if before and project_id_of(before.name) in (None, project_id_of(root.name)) and self.is_free(before.name):
            root = before
        if self.is_free(root.name):
            self.change(None, root)
        elif exists:
            self.change(None, self.spare(root))
