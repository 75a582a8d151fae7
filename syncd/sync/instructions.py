"""Keeps the agents' instruction files in `main` equal to the shared one.

Each stays a real file and a root of its own, so it is scanned, merged and written like any other. Its record names the
version that it last had in common with the shared file, which is the base of whatever has been written in it since.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence

from syncd.checks.brake import is_blank
from syncd.hosts.installed import INSTRUCTION_FILES
from syncd.model import FILE, Aside, AsideReason, Change, Entry, Machine
from syncd.store import commits, records
from syncd.store.history import has_had, past_of
from syncd.store.share_records import IN_STEP, Shares, agent_of, put_version
from syncd.store.store import Store
from syncd.store.trees import Objects
from syncd.sync.merging import Edits, Merging, set_aside

_HOME = r"(?:~|\.\.|\.\./\.\.|/root|(?:\w:)?/(?:home|Users)/[^/]+)"


def _naming(files: Iterable[str]) -> str:
    """A pattern for what follows the `@` in an import of one of these."""
    return f"{_HOME}/({'|'.join(re.escape(INSTRUCTION_FILES.get(name, name)) for name in files)})"


def imports_in(data: bytes, files: Iterable[str]) -> set[str]:
    """Each of `files` that a text imports, in a sentence too, and each line that does nothing else."""
    from syncd.hosts.imports import names_in_text
    from syncd.merge.encoding import readable

    text, pattern = readable(data) or "", _naming(files)
    found = [each for name in names_in_text(text) if (each := re.fullmatch(rf"{pattern}\W*", name))]
    return {each[1] for each in found} | {f"@{each[0]}" for each in found}.intersection(text.splitlines())


def _is_cut(old: bytes, new: bytes) -> bool:
    """Whether half the rules are gone for mere headings, or for an import, which may lead back to this very text."""
    from syncd.hosts.imports import names_in_text
    from syncd.merge.encoding import readable
    from syncd.merge.union import rules_in

    before, after = ({line for line in rules_in(each) if not line.startswith("#")} for each in (old, new))
    is_shell = names_in_text(readable(new) or "") or not after
    return bool(before and is_shell) and len(before & after) * 2 <= len(before)


def united(objects: Objects, current: Entry | None, other: Entry, files: Iterable[str]) -> Entry | None:
    """None if either is not text. A line that only imports one of `files` would now load every rule twice."""
    from syncd.merge.union import unite

    is_import = re.compile(rf"\s*@{_naming(files)}\s*").fullmatch
    data = unite(objects.read(current.sha) if current else b"", objects.read(other.sha), is_import)
    return None if data is None else Entry(FILE, objects.add("blob", data))


def in_step(store: Store, tree: str | None, parents: Sequence[str], machine: Machine) -> str | None:
    """For a tree that is to be committed. A deleted file stays out, and an emptied one is filled again."""
    trees, shares = store.trees, Shares(store, tree)
    if not (shared := shares.instructions) or shared.file not in INSTRUCTION_FILES:
        return tree
    members = (shares.instruction_files & INSTRUCTION_FILES.keys()) - {shared.file}
    recorded = {name: sha for name, sha in shares.in_step.items() if name in members}
    files = {name: entry for name in recorded if (entry := trees.file(tree, name)) and entry.is_file}
    sha = ""
    if (hub := trees.file(tree, shared.file)) and hub.is_file:
        text = _Text(
            store, tree, parents, machine, shared.file, hub, {name: shares.own_text(name) for name in recorded}
        )
        files = {name: entry for name, entry in files.items() if text.take(name, entry, recorded[name])}
        tree, sha = text.tree, text.hub.sha
    edits: Edits = {name: Entry(entry.mode, sha) for name, entry in files.items() if sha and entry.sha != sha}
    for name, before in shares.in_step.items():
        if agent_of(name) in shared.without:  # another machine's edit has brought its record back
            edits[f"{IN_STEP}/{name}"] = None
        elif name in recorded and (version := sha if name in files else "") != before:
            edits[f"{IN_STEP}/{name}"] = put_version(store, version, shares.own_text(name))
    return trees.edit(tree, edits)


class _Text:
    """The shared file, as it takes in what was written in the others."""

    def __init__(
        self,
        store: Store,
        tree: str | None,
        parents: Sequence[str],
        machine: Machine,
        file: str,
        hub: Entry,
        own: Mapping[str, Entry | None],
    ) -> None:
        """`own` has each of the others, with what it said before it joined."""
        self.tree, self.hub, self._first, self._own = tree, hub, hub, own
        self._store, self._parents, self._machine, self._file = store, parents, machine, file

    def take(self, name: str, entry: Entry, base: str) -> bool:
        """Says whether the shared file now has all that this one adds."""
        store = self._store
        if len(self._parents) > 1 and self._was_in_step(name):
            # Two edits of one line clash in every file, and the shared one tells of it.
            self._edit({each.folder: None for each in self._new_asides(name)})
            return True
        if entry.sha == self._first.sha or is_blank(store.read(entry.sha)):
            return True
        if is_blank(store.read(self._first.sha)) or self._had_left(name, lately=True):
            return self._unite(name, entry)
        is_sure = self._is_sure(name, base)
        if is_sure and (self._imports(self._first.sha) | self._imports(entry.sha)) - self._imports(base):
            return self._unite(name, entry)  # whoever imports another of the files means to keep its rules
        if entry.sha == base:
            return True
        if not is_sure:
            return self._is_outdated(entry) or self._unite(name, entry)
        old, new = Entry(self.hub.mode, base), Entry(self.hub.mode, entry.sha)
        theirs = {self._file: Change(old, self.hub)} if self.hub != old else {}
        self._keep_if_doubted(name, old, new)
        merging = Merging(store, self.tree, lambda path: (), lambda path: True, self._machine)
        self._edit(merging.onto({self._file: Change(old, new)}, theirs, lambda path: False))
        return True

    def _unite(self, name: str, entry: Entry) -> bool:
        """A text that is in no commit is set aside if the union has no place for one of its lines."""
        from syncd.merge.union import rules_in

        store, files = self._store, (self._file, *self._own)
        if not (union := united(store, self.hub, entry, files)):
            return False
        self._edit({self._file: Entry(self.hub.mode, union.sha)})
        is_new = len(self._parents) == 1 and store.trees.file(store.tree_of(self._parents[0]), name) != entry
        written = united(store, None, entry, files) if is_new else None  # without the imports that are dropped
        if written and rules_in(store.read(written.sha)) - rules_in(store.read(union.sha)):
            aside = Aside(name, AsideReason.CONFLICT, "the shared text had no place for some of its lines", written)
            self._edit(set_aside(store, [aside], self._machine))
        return True

    def _imports(self, sha: str) -> set[str]:
        return imports_in(self._store.read(sha), (self._file, *self._own))

    def _had_left(self, name: str, *, lately: bool) -> bool:
        """On one side of a merge; `lately` since the sides parted. What it lacks is then no deletion for the others."""
        store, record = self._store, f"{IN_STEP}/{name}"
        lacking = [each for each in self._parents if not store.trees.get(store.tree_of(each), record)]
        if len(self._parents) < 2 or not lacking:
            return False
        return bool(
            past_of(store, lacking[0], commits.merge_base(store, *self._parents[:2]) if lately else None)(record)
        )

    def _keep_if_doubted(self, name: str, old: Entry, new: Entry) -> None:
        """An edit counts. But the file's former own text, or one cut down to an import, takes no rule in silence."""
        before, after = (set(self._store.read(each.sha).splitlines()) for each in (old, new))
        own = self._own[name]
        if before <= after or self._new_asides(name):
            return
        is_put_back = own and own.sha == new.sha and not self._is_outdated(new)
        is_cut = _is_cut(self._store.read(old.sha), self._store.read(new.sha))
        if is_put_back or is_cut or self._had_left(name, lately=False) or self._stood_beside(name, old, new):
            detail = f"a rewrite of {name} dropped rules that every agent had"
            aside = Aside(self._file, AsideReason.STALE_REWRITE, detail, self.hub)
            self._edit(set_aside(self._store, [aside], self._machine))

    def _stood_beside(self, name: str, old: Entry, new: Entry) -> bool:
        """Whether another file had a dropped rule, on a side of a merge that did not keep this one in step."""
        from syncd.merge.union import rules_in

        store = self._store
        dropped = rules_in(store.read(old.sha)) - rules_in(store.read(new.sha))
        sides = (tree for tree in map(store.tree_of, self._parents) if not store.trees.get(tree, f"{IN_STEP}/{name}"))
        files = (store.trees.file(tree, each) for tree in sides for each in (self._file, *self._own) if each != name)
        return any(dropped & rules_in(store.read(entry.sha)) for entry in files if entry)

    def _new_asides(self, name: str) -> list[records.StoredAside]:
        store, earlier = self._store, list(map(self._store.tree_of, self._parents))
        found = (each for each in records.asides(store, self.tree) if each.aside.path == name)
        return [each for each in found if not any(store.trees.get(tree, each.folder) for tree in earlier)]

    def _edit(self, edits: Edits) -> None:
        self.tree = self._store.trees.edit(self.tree, edits)
        self.hub = edits.get(self._file) or self.hub

    def _was_in_step(self, name: str) -> bool:
        """On each side of a merge. The shared file's own merge then says it all."""
        trees = self._store.trees
        sides = [
            (trees.file(tree, name), trees.file(tree, self._file)) for tree in map(self._store.tree_of, self._parents)
        ]
        return all(not own or (hub and own.sha == hub.sha) for own, hub in sides)

    def _is_sure(self, name: str, base: str) -> bool:
        """Not if the base was set aside, as when an agent is installed anew: what the file lacks is no deletion."""
        if not re.fullmatch("[0-9a-f]{40}", base) or not self._store.has(base):
            return False
        asides = (each.aside for each in self._new_asides(name))
        return all((each.reason, each.version.sha) != (AsideReason.CONFLICT, base) for each in asides)

    def _is_outdated(self, entry: Entry) -> bool:
        """An earlier version of the shared file adds only what has been deleted since."""
        return any(has_had(past_of(self._store, each)(self._file), entry.sha) for each in self._parents)
