"""Keeps the agents' instruction files in `main` equal to the shared one.

Each stays a real file and a root of its own, so it is scanned, merged and written like any other. Its record names the
version that it last had in common with the shared file, which is the base of whatever has been written in it since.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from syncd.checks.brake import is_blank
from syncd.hosts.installed import INSTRUCTION_FILES
from syncd.model import FILE, AsideReason, Change, Entry, Machine
from syncd.store import records
from syncd.store.share_records import IN_STEP, INSTRUCTIONS, Shares, put_version
from syncd.store.store import Store
from syncd.store.trees import Objects
from syncd.sync.merging import Edits, Merging

_IMPORT = re.compile(r"\s*@(\S+)\s*")


def united(objects: Objects, current: Entry | None, other: Entry, files: Iterable[str]) -> Entry | None:
    """None if either is not text. A line that only imports one of `files` would now load every rule twice."""
    from syncd.merge.union import unite

    ends = tuple(f"/{INSTRUCTION_FILES[name]}" for name in files)

    def is_import(line: str) -> bool:
        return bool((found := _IMPORT.fullmatch(line)) and found[1].endswith(ends))

    data = unite(objects.read(current.sha) if current else b"", objects.read(other.sha), is_import)
    return None if data is None else Entry(FILE, objects.add("blob", data))


def in_step(store: Store, tree: str | None, machine: Machine) -> str | None:
    """A deleted file stays out, and an emptied one is filled again. Neither takes a rule from the rest."""
    trees, shares = store.trees, Shares(store, tree)
    if not (shared := shares.instructions) or shared.file not in INSTRUCTION_FILES:
        return tree
    if not (hub := trees.file(tree, shared.file)) or not hub.is_file:
        return trees.edit(tree, {INSTRUCTIONS: None, IN_STEP: None})
    recorded = {name: sha for name, sha in shares.in_step.items() if name in INSTRUCTION_FILES and name != shared.file}
    recorded = {name: sha for name, sha in recorded.items() if name.partition("/")[0] not in shared.without}
    files = {name: entry for name in recorded if (entry := trees.file(tree, name)) and entry.is_file}
    is_emptied = any(entry.sha != hub.sha for entry in files.values()) and is_blank(store.read(hub.sha))
    for name, entry in list(files.items()):
        base = "" if is_emptied else recorded[name]
        if entry.sha in (base, hub.sha) or is_blank(store.read(entry.sha)):
            continue
        if re.fullmatch("[0-9a-f]{40}", base) and store.has(base):
            old, new = Entry(hub.mode, base), Entry(hub.mode, entry.sha)
            theirs = {shared.file: Change(old, hub)} if hub != old else {}
            merging = Merging(store, tree, lambda path: (), lambda path: True, machine)
            tree = trees.edit(tree, merging.onto({shared.file: Change(old, new)}, theirs, lambda path: False))
        elif union := united(store, hub, entry, (shared.file, *recorded)):
            tree = trees.edit(tree, {shared.file: Entry(hub.mode, union.sha)})
        else:
            del files[name]
        hub = trees.file(tree, shared.file) or hub
    edits: Edits = {name: Entry(entry.mode, hub.sha) for name, entry in files.items() if entry.sha != hub.sha}
    for name, before in recorded.items():
        if (version := hub.sha if name in files else "") != before:
            edits[f"{IN_STEP}/{name}"] = put_version(store, version)
    edits |= dict.fromkeys(_repeated_conflicts(store, tree, (shared.file, *files)))
    return trees.edit(tree, edits)


def _repeated_conflicts(store: Store, tree: str | None, files: tuple[str, ...]) -> Iterator[str]:
    """Two machines' edits of one line clash in every file. The first of them tells of it."""
    found = [each for each in records.asides(store, tree) if each.aside.path in files]
    told = set()
    for stored in sorted(found, key=lambda each: files.index(each.aside.path)):
        if stored.aside.reason is AsideReason.CONFLICT:
            versions = (stored.aside.version.sha, stored.aside.base and stored.aside.base.sha)
            yield from [stored.folder] if versions in told else []
            told.add(versions)
