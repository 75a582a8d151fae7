"""Finds the version in history that a file stems from, where no base says so. It touches no disk."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct

from syncd.model import SKILL_FILE, Aside, AsideReason, Entry, ReadBlob, parents
from syncd.store.history import Past, Version, has_had
from syncd.store.trees import Objects

_MOST_VERSIONS = 2000
_MOST_BYTES = 64_000_000


class Kin(NamedTuple):
    """The version that is nearest to a file."""

    version: Entry
    kept: float
    """The share of its lines that the file has."""


def nearest(read: ReadBlob, here: Entry, versions: Iterable[Entry | None]) -> Kin | None:
    """None if no version is related to the file. Of versions that are equally near, the first wins."""
    files = list({each.sha: each for each in versions if each and each.is_file == here.is_file}.values())
    if exact := next((each for each in files if each.sha == here.sha), None):
        return Kin(exact, 1)
    if not files or not here.is_file:
        return None
    lines = lines_of(data := read(here.sha))
    most = max(10, min(_MOST_VERSIONS, _MOST_BYTES // (len(data) + 1)))
    best, score = None, (0, 0)
    for version in files[:: len(files) // most + 1]:
        theirs = lines_of(read(version.sha))
        shared = len(lines & theirs)
        is_related = shared * 2 > len(theirs) or 0 < shared == len(lines)
        if is_related and (shared, shared - len(theirs)) > score:
            best, score = Kin(version, shared / len(theirs)), (shared, shared - len(theirs))
    return best


def share_kept(read: ReadBlob, old: Entry, new: Entry) -> float:
    kin = nearest(read, new, [old])
    return kin.kept if kin else 0


def lines_of(data: bytes) -> set[bytes]:
    return set(map(_key, data.splitlines())) - {b""}


def times_made(versions: Sequence[Version], entry: Entry) -> int:
    """How often a file has come to be this version. A merge counts only if it was the first to make its own."""
    first = {each.entry: each for each in versions}
    made = (each.entry for each in versions if not each.is_merge or each is first[each.entry])
    return sum(each == entry for each, _ in itertools.groupby(made))


def _key(line: bytes) -> bytes:
    return line.removeprefix(b"\xef\xbb\xbf").strip()


class Joined(Struct):
    """What history says of the files that a joining machine brings."""

    bases: dict[str, Entry] = {}
    asides: list[Aside] = []
    outdated: dict[str, str] = {}
    """Unedited copies of files that have been deleted, each with the asset that went."""
    unbraked: list[str] = []
    """Those of them whose deletion no brake has seen."""


def find_bases(
    objects: Objects,
    files: Mapping[str, Entry],
    main: str | None,
    past: Past,
    *,
    is_memory: Callable[[str], bool],
    machine_id: str | None,
    unsaved: Iterable[str],
    root_of: Callable[[str], str | None],
) -> Joined:
    """Gives each file a base from which a merge keeps what it adds, and does not bring back what `main` has deleted.

    A file that was last changed by the machine `machine_id` has been on its disk since, so any difference is an edit.
    So is each path that the joining machine has and that is `unsaved`.
    """
    joined, edited = Joined(), {*files, *unsaved}
    for path, here in files.items():
        there = objects.trees.file(main, path)
        if there and there.sha == here.sha:
            edited.discard(path)
            continue
        if not (versions := past(path)):
            continue
        makers = [each for each in versions if each.entry == there and not each.is_merge]
        is_own = machine_id is not None and any(each.machine_id == machine_id for each in makers)
        if there is None:
            if not is_own and has_had(versions, here.sha):
                joined.bases[path] = here
                joined.outdated[path] = path
                # A root that is gone as a whole may only have been renamed, so the brake gets a say there too.
                is_braked = makers and all(each.is_braked for each in makers)
                if not is_braked or not objects.trees.get(main, root_of(path) or path):
                    joined.unbraked.append(path)
            continue
        kin = nearest(objects.read, here, [there, *(each.entry for each in versions)])
        if is_own:
            joined.bases[path] = there
            if not kin or kin.version.sha != there.sha:
                joined.asides.append(displaced_by(path, there, kin))
        elif kin and (base := base_from(objects, path, kin, here, there, is_memory=is_memory(path))):
            joined.bases[path] = base
            if base == here:
                edited.discard(path)
    stays = staying_deleted(joined.outdated, edited, lambda path: not objects.trees.file(main, path))
    for path in joined.outdated.keys() - stays.keys():
        del joined.bases[path]
    joined.outdated, joined.unbraked = stays, [path for path in joined.unbraked if path in stays]
    return joined


def staying_deleted(unedited: Collection[str], files: Iterable[str], is_gone: Callable[[str], bool]) -> dict[str, str]:
    """Those unedited copies of deleted files that are to go, each with its asset. An edit keeps all of its skill."""
    files = {*files, *unedited} if unedited else ()
    gone = {path.rpartition("/")[0] for path in files if path.endswith("/" + SKILL_FILE) and is_gone(path)}
    assets = {path: next((up for up in parents(path) if up in gone), path) for path in files}
    edited = {assets[path] for path in assets.keys() - unedited}
    return {path: assets[path] for path in unedited if assets[path] not in edited}


def displaced_by(path: str, saved: Entry, kin: Kin | None) -> Aside:
    """Keeps a saved version in sight when a file that may not stem from it takes its place."""
    is_older = kin is not None and kin.version.sha != saved.sha
    what = "an older version" if is_older else "a file"
    detail = f"replaced by {what} that may be an edit, or may be an old copy"
    return Aside(path, AsideReason.CONFLICT, detail, saved, kin.version if kin and is_older else None)


def base_from(objects: Objects, path: str, kin: Kin, here: Entry, there: Entry, *, is_memory: bool) -> Entry | None:
    """Its kin, less the lines that it lacks: they may never have reached it, and so are no deletion."""
    from syncd.merge.keyed import is_lock, shared_part
    from syncd.merge.text import is_prose, merge_text

    if kin.version.sha == here.sha:
        return here
    ours, base = objects.read(here.sha), objects.read(kin.version.sha)
    if b"\0" in ours or not there.is_file:
        return None
    if not (is_memory and is_prose(path, ours)):
        start = shared_part(path, base, ours) if is_lock(path) else base if kin.kept == 1 else None
        # A clash would make the joining machine's version the current one.
        if start is None or merge_text(path, start, ours, objects.read(there.sha), memory=False).conflict:
            return None
        return Entry(here.mode, kin.version.sha if start == base else objects.add("blob", start))
    left, shared = Counter(map(_key, ours.splitlines())), []
    for line in base.splitlines(keepends=True):
        left[key := _key(line)] -= 1
        shared += [line] if left[key] >= 0 else []
    return Entry(here.mode, objects.add("blob", b"".join(shared)))
