"""Finds the version in history that a file stems from, where no base says so. It touches no disk."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from syncd.model import Aside, AsideReason, Entry, ReadBlob
from syncd.store.history import Past
from syncd.store.trees import Objects

_MOST_VERSIONS = 2000
_MOST_BYTES = 64_000_000


class Kin(NamedTuple):
    """The version that is nearest to a file."""

    version: Entry
    is_kept_whole: bool
    """Whether the file has every line of it."""


def nearest(read: ReadBlob, here: Entry, versions: Iterable[Entry | None]) -> Kin | None:
    """None if no version is related to the file. Of versions that are equally near, the first wins."""
    files = list({each.sha: each for each in versions if each and each.is_file == here.is_file}.values())
    if exact := next((each for each in files if each.sha == here.sha), None):
        return Kin(exact, True)
    if not files or not here.is_file:
        return None
    data = read(here.sha)
    lines = set(map(_key, data.split(b"\n"))) - {b""}
    most = max(10, min(_MOST_VERSIONS, _MOST_BYTES // (len(data) + 1)))
    best, score = None, (0, 0)
    for version in files[:: len(files) // most + 1]:
        theirs = set(map(_key, read(version.sha).split(b"\n"))) - {b""}
        shared = len(lines & theirs)
        is_related = shared * 2 > len(theirs) or shared == len(lines)
        if is_related and (shared, shared - len(theirs)) > score:
            best, score = Kin(version, shared == len(theirs)), (shared, shared - len(theirs))
    return best


def _key(line: bytes) -> bytes:
    return line.removeprefix(b"\xef\xbb\xbf").strip()


@dataclass
class Joined:
    """What history says of the files that a joining machine brings."""

    bases: dict[str, Entry] = field(default_factory=dict)
    asides: list[Aside] = field(default_factory=list)
    outdated: list[str] = field(default_factory=list)
    """Unedited copies of files that have been deleted."""
    unbraked: list[str] = field(default_factory=list)
    """Those of them whose deletion no brake has seen."""


def find_bases(
    objects: Objects,
    files: Mapping[str, Entry],
    main: str | None,
    past: Past,
    *,
    is_memory: Callable[[str], bool],
    machine_id: str | None,
    root_of: Callable[[str], str | None],
) -> Joined:
    """Gives each file a base from which a merge keeps what it adds, and does not bring back what `main` has deleted.

    A file that was last changed by the machine `machine_id` has been on its disk since, so any difference is an edit.
    """
    joined = Joined()
    for path, here in files.items():
        there = objects.trees.file(main, path)
        if (there and there.sha == here.sha) or not (versions := past(path)):
            continue
        makers = [each for each in versions if each.entry == there and not each.is_merge]
        is_own = machine_id is not None and any(each.machine_id == machine_id for each in makers)
        if there is None:
            if not is_own and any(each.entry and each.entry.sha == here.sha for each in versions):
                joined.bases[path] = here
                joined.outdated.append(path)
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
        elif kin and (base := _base_from(objects, path, kin, here, there, is_memory=is_memory(path))):
            joined.bases[path] = base
    return joined


def displaced_by(path: str, saved: Entry, kin: Kin | None) -> Aside:
    """Keeps a saved version in sight when a file that may not stem from it takes its place."""
    is_older = kin is not None and kin.version.sha != saved.sha
    what = "an older version" if is_older else "a file"
    detail = f"replaced by {what} that may be an edit, or may be an old copy"
    return Aside(path, AsideReason.CONFLICT, detail, saved, kin.version if kin and is_older else None)


def _base_from(objects: Objects, path: str, kin: Kin, here: Entry, there: Entry, *, is_memory: bool) -> Entry | None:
    """The lines that the file shares with its kin. One that it lacks may never have reached it, and is no deletion."""
    from syncd.merge.text import is_prose, merge_text

    if kin.version.sha == here.sha:
        return here
    ours, left = objects.read(here.sha), Counter(map(_key, objects.read(kin.version.sha).split(b"\n")))
    is_notes = is_memory and is_prose(path, ours)
    if b"\0" in ours or not there.is_file or not (is_notes or kin.is_kept_whole):
        return None
    shared = []
    for line in ours.splitlines(keepends=True):
        left[key := _key(line)] -= 1
        shared += [line] if left[key] >= 0 else []
    base = b"".join(shared)
    # A clash would make the joining machine's version the current one.
    if not is_notes and merge_text(path, base, ours, objects.read(there.sha), memory=False).data is None:
        return None
    return Entry(here.mode, objects.add("blob", base))
