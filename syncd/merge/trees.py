"""Decides what a repository holds after two sides changed it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from syncd.merge.keyed import is_keyed
from syncd.merge.matching import three_way
from syncd.merge.moves import Files, Versions, line_up
from syncd.merge.renames import RECORDS, folder_of, is_skill_file
from syncd.merge.text import is_ignore_file, is_prose, merge_text
from syncd.model import EXECUTABLE, FILE, Aside, AsideReason, Changes, Entry, ReadBlob, blob_id


@dataclass(frozen=True)
class Merged:
    edits: dict[str, Entry | None]
    """To apply on top of their tree. None deletes."""
    blobs: dict[str, bytes]
    """New content, by blob id."""
    asides: list[Aside]


def reconcile(
    ours: Changes,
    theirs: Changes,
    *,
    read: ReadBlob,
    is_memory: Callable[[str], bool],
    joining: Callable[[str], bool],
    in_history: Callable[[str, str], bool],
    occupants: Callable[[str], Iterable[str]],
) -> Merged:
    """Merges each side's differences from one base. Ours is the merging machine.

    `joining(path)` says that the path's root has no base yet, and `in_history(path, sha)` that the repository once
    held that version. `occupants(path)` are the files of their tree at, above or under a path, changed or not.
    """
    if not theirs and all(change.old is None for change in ours.values()):
        return Merged({path: change.new for path, change in ours.items() if change.new}, {}, [])
    files: Files = {path: Versions(old, [old, new]) for path, (old, new) in theirs.items()}
    for path, (old, new) in ours.items():
        file = files.setdefault(path, Versions(old, [new, old]))
        file.sides[0] = new
        if file.base and not path.startswith(RECORDS) and joining(path):
            file.base = None
    published = {path: file.sides[1] for path, file in files.items()}
    line_up(files, read, lambda path: all(each in published for each in occupants(path)))
    merger = _Merger(read, is_memory, joining, in_history)
    tree = {path: merger.merge(path, file) for path, file in files.items()}
    merger.make_way_for_folders(tree, files)
    edits = {path: entry for path, entry in tree.items() if entry != published.get(path)}
    used = {entry.sha for entry in (*edits.values(), *(aside.version for aside in merger.asides)) if entry}
    blobs = {sha: data for sha, data in merger.blobs.items() if sha in used}
    return Merged(edits, blobs, sorted(merger.asides, key=lambda aside: aside.path))


@dataclass(frozen=True)
class _Merger:
    read: ReadBlob
    is_memory: Callable[[str], bool]
    joining: Callable[[str], bool]
    in_history: Callable[[str, str], bool]
    blobs: dict[str, bytes] = field(default_factory=dict)
    asides: list[Aside] = field(default_factory=list)

    def merge(self, path: str, file: Versions) -> Entry | None:
        base, (ours, theirs) = file.base, file.sides
        known = len(self.asides)
        if base in (ours, theirs) or ours == theirs:
            entry = three_way(base, ours, theirs)
        elif ours is None or theirs is None or path.startswith(RECORDS):
            entry = theirs or ours
        elif base is None and self.joining(path):
            entry = self._join(path, ours, theirs)
        else:
            entry = self._changed_twice(path, base, ours, theirs)
        if file.other_name and theirs and len(self.asides) == known:
            self._set_aside(path, f"another machine renamed it to {file.other_name}", theirs, base)
        return entry

    def make_way_for_folders(self, tree: dict[str, Entry | None], files: Files) -> None:
        folders = {""}
        for path, entry in tree.items():
            while entry and (path := folder_of(path)) not in folders:
                folders.add(path)
        for path in folders:
            if entry := tree.get(path):
                tree[path] = None
                if not path.startswith(RECORDS):
                    self._set_aside(path, "a folder has the same name", entry, files[path].base)

    def _join(self, path: str, ours: Entry, theirs: Entry) -> Entry:
        if _content(ours) == _content(theirs) or self.in_history(path, ours.sha):
            return theirs
        mergeable = is_ignore_file(path) or is_keyed(path) or (self.is_memory(path) and is_prose(path))
        # A lock file's entry must describe the skill that stays, and that is the repository's.
        sides = (theirs, ours) if is_keyed(path) else (ours, theirs)
        if mergeable and ours.is_file and theirs.is_file and (sha := self._merge_content(path, None, *sides)):
            return Entry(theirs.mode, sha)
        self._set_aside(path, "differed from the repository when this machine joined", ours, None)
        return theirs

    def _changed_twice(self, path: str, base: Entry | None, ours: Entry, theirs: Entry) -> Entry:
        if not (ours.is_file and theirs.is_file):
            if base and _content(base) in (_content(ours), _content(theirs)):
                return theirs if _content(ours) == _content(base) else ours
            self._set_aside(path, "a link changed on two machines", theirs, base)
            return ours
        if base and not base.is_file:
            base = None
        if base:
            mode = three_way(base.mode, ours.mode, theirs.mode)
        else:
            mode = EXECUTABLE if EXECUTABLE in (ours.mode, theirs.mode) else FILE
        if ours.sha == theirs.sha or (base and base.sha in (ours.sha, theirs.sha)):
            return Entry(mode, three_way(base.sha if base else "", ours.sha, theirs.sha))
        sha = self._merge_content(path, base, ours, theirs)
        if sha is None:
            self._set_aside(path, "changed on two machines" if base else "created on two machines", theirs, base)
        elif is_skill_file(path) and self._breaks_skill(path, sha, ours, theirs):
            self._set_aside(path, "the two edits together would break the skill", theirs, base)
            sha = None
        return Entry(mode, sha or ours.sha)

    def _merge_content(self, path: str, base: Entry | None, ours: Entry, theirs: Entry) -> str | None:
        old = self.read(base.sha) if base else b""
        merged = merge_text(path, old, self.read(ours.sha), self.read(theirs.sha), memory=self.is_memory(path))
        if merged.data is None:
            return None
        if merged.ours_lost:
            self._set_aside(path, "one machine's version is not JSON of the format that its tool reads", ours, base)
        elif merged.conflict:
            self._set_aside(path, "the same line or entry changed on two machines", theirs, base)
        sha = blob_id(merged.data)
        if sha not in (ours.sha, theirs.sha):
            self.blobs[sha] = merged.data
        return sha

    def _breaks_skill(self, path: str, sha: str, ours: Entry, theirs: Entry) -> bool:
        """Every tested agent counts, since the result goes to machines whose agents are not known here."""
        from syncd.checks.loaders import LOADERS
        from syncd.checks.skill import breakage  # It loads PyYAML, which most merges never need.

        if sha not in self.blobs:
            return False
        return bool(breakage(LOADERS, self.blobs[sha], path, self.read(ours.sha), self.read(theirs.sha)))

    def _set_aside(self, path: str, detail: str, version: Entry, base: Entry | None) -> None:
        self.asides.append(Aside(path, AsideReason.CONFLICT, detail, version, base))


def _content(entry: Entry) -> tuple[bool, str]:
    return entry.is_file, entry.sha
