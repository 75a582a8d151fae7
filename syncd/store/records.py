"""syncd's own files in the repository, under `.syncd/`. See docs/format.md."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from syncd.codes import Code
from syncd.errors import SyncdError
from syncd.model import FILE, TREE, Aside, AsideReason, Entry, Kind, Machine, blob_id, is_within
from syncd.store.commits import EMPTY_TREE, read_commit
from syncd.store.repository import Repository
from syncd.store.store import Store
from syncd.store.trees import Objects, Trees

FORMAT = 1
FORMAT_PATH = ".syncd/format"
ROOTS = ".syncd/roots"
PROJECTS = ".syncd/projects"
ASIDE = ".syncd/aside"
ARTIFACTS = ".syncd/artifacts.json"


class RootRecord(NamedTuple):
    """All of it comes from another machine, so none of it is trusted."""

    path: str
    name: str
    kind: Kind
    place: str
    """`~/...`, or relative to the root's project; empty for a place outside both."""
    preset: str | None = None
    machine: str | None = None
    """For a root of scope machine, the name of that machine."""
    renamed: str | None = None
    """The path of the root that this one became."""
    renamed_at: str | None = None
    """The id of the tree or blob that it held then."""
    is_edited_since: bool = False


class StoredAside(NamedTuple):
    folder: str
    aside: Aside
    machine_id: str
    machine_name: str


def put(store: Objects, values: dict[str, Any]) -> Entry:
    text = json.dumps(values, indent=2, sort_keys=True, ensure_ascii=False) + "\n"
    return Entry(FILE, store.add("blob", text.encode("utf-8", "backslashreplace")))


def load(store: Objects, entry: Entry | None) -> dict[str, Any]:
    """A record that is not a JSON object reads as empty."""
    if entry and entry.is_file:
        with contextlib.suppress(ValueError, RecursionError):
            if isinstance(values := json.loads(store.read(entry.sha)), dict):
                return values
    return {}


def format_entry(store: Objects) -> Entry:
    return Entry(FILE, store.add("blob", b"%d\n" % FORMAT))


def check_format(store: Repository, tree: str | None) -> None:
    entry = Trees(store).get(tree, FORMAT_PATH)
    if entry is None or entry.sha == blob_id(b"%d\n" % FORMAT):
        return
    version = store.read(entry.sha).strip() if entry.is_file else b""
    if not version.isdigit() or len(version) > 9 or int(version) > FORMAT:
        shown = version[:20].decode("utf-8", "replace")
        message = f"the repository has format {shown!r}, and this syncd reads up to {FORMAT}"
        raise SyncdError(Code.NEWER_FORMAT, message, "upgrade syncd")


def root_record_path(root_path: str) -> str:
    return f"{ROOTS}/{blob_id(root_path.encode('utf-8', 'surrogateescape'))[:16]}.json"


def has_root_record(store: Objects, tree: str | None, root_path: str) -> bool:
    """False also for one that is damaged."""
    values = load(store, store.trees.get(tree, root_record_path(root_path)))
    path, name = values.get("path"), values.get("name")
    return isinstance(name, str) and bool(name) and path == root_path


def damaged_root_records(store: Objects, tree: str | None) -> list[str]:
    """A record's file is named after its root's path, so a changed path shows too."""
    found = []
    for name, entry in store.trees.children(store.trees.get(tree, ROOTS)).items():
        path, record = load(store, entry).get("path"), f"{ROOTS}/{name}"
        if not (isinstance(path, str) and root_record_path(path) == record and has_root_record(store, tree, path)):
            found.append(record)
    return found


def roots(store: Objects, tree: str | None, *, empty: bool = False) -> list[RootRecord]:
    """The roots that have a record and hold something; with `empty`, all that have a record."""
    found = []
    for entry in store.trees.children(store.trees.get(tree, ROOTS)).values():
        text = {key: value for key, value in load(store, entry).items() if isinstance(value, str)}
        if text.get("path") and text.get("name") and ((held := held_at(store, tree, text["path"])) or empty):
            kind = Kind(text["kind"]) if text.get("kind") in list(Kind) else Kind.FILES
            record = RootRecord(
                text["path"], text["name"], kind, text.get("place", ""), text.get("preset"), text.get("machine")
            )
            if renamed := text.get("renamed"):
                sha = text.get("renamed_at")
                record = record._replace(renamed=renamed, renamed_at=sha, is_edited_since=not held or held.sha != sha)
            found.append(record)
    return sorted(found, key=lambda record: record.path)


def put_aside(store: Objects, aside: Aside, machine: Machine) -> dict[str, Entry | None]:
    """The edits that set a version aside. Its content is stored as a plain file, whatever its mode."""
    versions = {"version": aside.version, "base": aside.base}
    record = put(
        store,
        {
            "path": aside.path,
            "reason": aside.reason,
            "detail": aside.detail,
            "machine": machine.name,
            "machine_id": machine.id,
            **{key: entry and {"mode": f"{entry.mode:o}", "blob": entry.sha} for key, entry in versions.items()},
        },
    )
    files = {"record.json": record} | {key: Entry(FILE, entry.sha) for key, entry in versions.items() if entry}
    return {f"{ASIDE}/{record.sha[:16]}/{name}": entry for name, entry in files.items()}


def asides(store: Objects, tree: str | None) -> Iterator[StoredAside]:
    for name, entry in store.trees.children(store.trees.get(tree, ASIDE)).items():
        files = store.trees.children(entry) if entry.mode == TREE else {}
        values = load(store, files.get("record.json"))
        with contextlib.suppress(KeyError, TypeError, ValueError):  # one of a kind that a later release adds
            version, base = (
                Entry(int(values[key]["mode"], 8), files[key].sha) if values[key] else None
                for key in ("version", "base")
            )
            if version:
                aside = Aside(str(values["path"]), AsideReason(values["reason"]), str(values["detail"]), version, base)
                yield StoredAside(f"{ASIDE}/{name}", aside, str(values["machine_id"]), str(values["machine"]))


def redacted(store: Objects, tree: str | None) -> Iterator[StoredAside]:
    return (each for each in asides(store, tree) if each.aside.reason is AsideReason.REDACTED)


def held_at(store: Objects, tree: str | None, path: str) -> Entry | None:
    """What a root or a project holds. One that has only a redacted copy so far counts as a file or an empty folder."""
    if entry := store.trees.get(tree, path):
        return entry
    copy = next((each.aside for each in redacted(store, tree) if is_within(each.aside.path, path)), None)
    if copy is None:
        return None
    return copy.version if copy.path == path else Entry(TREE, EMPTY_TREE)


def without_artifacts(store: Store, head: str) -> str:
    """The snapshot under a backup folder's head. Joining the head itself would send the artifacts to the remote."""
    commit = read_commit(store, head)
    snapshot = load(store, store.trees.get(commit.tree, ARTIFACTS)).get("snapshot")
    return commit.parents[0] if commit.parents and snapshot == commit.parents[0] else head
