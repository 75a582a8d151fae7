"""Database sidecars that an older release has stored. A database and those count as one file, with its log applied.

They stay in `main` until the database changes. That release deletes from its disk what `main` has lost, even the log
of a database that is open, so merely reading the pair must make no commit.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from msgspec import Struct

from syncd.codes import Code
from syncd.files.databases import LOGS, SIDECARS, NoSnapshot, database_of, is_sidecar, replay
from syncd.model import Aside, AsideReason, Changes, Entry, Problem
from syncd.store.history import Past
from syncd.store.trees import Objects
from syncd.sync.planning import Planning


class Stored(Struct, frozen=True):
    """A database and its sidecars, as a tree has them."""

    path: str
    database: Entry | None
    sidecars: Mapping[str, Entry]

    @property
    def ids(self) -> list[str]:
        return [each.sha for each in (self.database, *self.sidecars.values()) if each]

    def replayed(self, objects: Objects) -> Entry | None:
        """The database as SQLite would read it beside these sidecars."""
        entries = {suffix: entry for suffix in LOGS if (entry := self.sidecars.get(self.path + suffix))}
        logs = {suffix: log for suffix, entry in entries.items() if any((log := objects.read(entry.sha))[:8])}
        if not self.database or not logs:
            return self.database
        return Entry(self.database.mode, objects.add("blob", replay(objects.read(self.database.sha), logs)))

    def belongs_together(self, objects: Objects, past: Past) -> bool:
        """Whether the logs were stored beside this very version. On any other, a log may undo commits."""
        for path, entry in self.sidecars.items():
            commits = [each.commit for each in past(path) if each.entry == entry and not each.is_merge]
            trees = (objects.read(commit).split(maxsplit=2)[1].decode() for commit in commits)
            beside = (objects.trees.file(tree, self.path) for tree in trees)
            if path.endswith(LOGS) and commits and self.database not in beside:
                return False
        return True

    def as_one(self, objects: Objects, past: Past) -> tuple[Entry | None, list[Problem]]:
        """With a log that cannot be applied, it is the bare database and a problem."""
        try:
            whole = self.replayed(objects)
            if whole == self.database or self.belongs_together(objects, past):
                return whole, []
            cause = "it belongs to another version"
        except NoSnapshot as error:
            cause = str(error.strerror)
        message = f"it may lack commits: an older syncd stored its log, which cannot be applied ({cause})"
        remedy = "close its program where that syncd runs, and back up there; any change to the database drops the log"
        return self.database, [Problem(self.path, Code.DATABASE_LOG, message, remedy)]


Folded = list[tuple[Stored, Entry | None, list[Problem]]]


def stored_in(objects: Objects, tree: str | None, paths: Iterable[str]) -> list[Stored]:
    """The databases of those of `paths` that are sidecars in this tree."""

    def head(path: str) -> bytes | None:
        entry = objects.trees.file(tree, path)
        return objects.read(entry.sha) if entry and entry.is_file else None

    found = []
    for database in sorted({database_of(path) for path in paths if path.endswith(SIDECARS)}):
        names = [database + suffix for suffix in SIDECARS if is_sidecar(database + suffix, head)]
        if sidecars := {name: entry for name in names if (entry := objects.trees.file(tree, name))}:
            found.append(Stored(database, objects.trees.file(tree, database), sidecars))
    return found


def fold(work: Planning) -> Folded:
    """Has the plan see each database as one file, in the base and in `main`."""
    met = (*work.changes, *work.seen.no_opinion, *work.base.differences(work.main, work.layout.by_prefix))
    paths = [path for path in met if path.endswith(SIDECARS)]
    work.changes = without_sidecars(work.draft, work.state.base, work.changes)
    for stored in stored_in(work.draft, work.state.base, paths):
        _fold_base(work, stored)
    folded: Folded = []
    known, work.state.replayed = work.state.replayed, {}
    for stored in stored_in(work.draft, work.main, paths):
        whole, problems = work.base.file(stored.path), list[Problem]()
        if whole and stored.database and known.get(stored.path) == [whole.sha, *stored.ids]:
            whole = Entry(stored.database.mode, whole.sha)
        else:
            whole, problems = stored.as_one(work.draft, work.situation.past)
        if whole and not problems:
            work.state.replayed[stored.path] = [whole.sha, *stored.ids]
        work.main = work.trees.edit(work.main, dict.fromkeys(stored.sidecars) | ({stored.path: whole} if whole else {}))
        folded.append((stored, whole, problems))
    return folded


def _fold_base(work: Planning, stored: Stored) -> None:
    """What a saved log adds to the file on this disk is no edit made here."""
    work.base.move(dict.fromkeys(stored.sidecars))
    if not stored.database or stored.path not in work.changes:
        return
    whole, problems = stored.as_one(work.draft, work.situation.past)
    if not problems:
        work.rebase({stored.path: whole})
    elif not stored.belongs_together(work.draft, work.situation.past):
        detail = "the log of another version lay beside it"
        work.asides.append(Aside(stored.path, AsideReason.CONFLICT, detail, stored.database, None))


def unfold(work: Planning, tree: str | None, folded: Folded) -> str | None:
    """Puts back as it was stored each database that the plan leaves alone. The others lose their sidecars."""
    for stored, whole, problems in folded:
        if work.trees.file(tree, stored.path) == whole:
            tree = work.trees.edit(tree, {**stored.sidecars, **({stored.path: stored.database} if whole else {})})
            work.findings.problems += problems
    return tree


def without_sidecars(objects: Objects, tree: str | None, changes: Changes) -> Changes:
    """Goes by what is stored, since neither a sidecar nor its database need be on this disk."""

    def head(path: str) -> bytes | None:
        entry = changes[path].new or changes[path].old if path in changes else objects.trees.file(tree, path)
        return objects.read(entry.sha) if entry and entry.is_file else None

    found = {path for path in changes if path.endswith(SIDECARS) and is_sidecar(path, head)}
    return {path: change for path, change in changes.items() if path not in found} if found else changes
