"""Reads a repository of which any file may be missing or cut, as in a cloud drive that has yet to upload it all."""

from __future__ import annotations

import shutil
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from syncd.store import audit
from syncd.store.commits import parse_commit
from syncd.store.repository import Repository


class Arrived:
    """Lets an empty scratch repository, the view, read each object file that matches its checksum."""

    def __init__(self, source: Path, view: Repository, main: str | None) -> None:
        self.view, objects = view, source / "objects"
        files = {name for name, _ in audit.object_files(objects)} if objects.is_dir() else set()
        sound = {name for name in files if _is_readable(objects, name)}
        lone = {name for name in sound if name.startswith("pack/") and _partner(name) not in sound}
        if files and sound == files and not lone:
            view.borrow_from(source)
        else:
            _copy(objects, sound - lone, view)
        self.has_main = main is not None and self._is_whole(main)
        """Whether git alone would find all that `main` needs."""
        _copy(objects, packs := [name for name in lone if name.endswith(".pack")], view)
        for name in packs:
            view.git("index-pack", str(view.path / "objects" / name))
        listing = view.git(
            "cat-file", "--batch-all-objects", "--unordered", "--batch-check=%(objectname) %(objecttype)"
        )
        kinds = dict(line.split() for line in listing.text.splitlines())
        # A killed repack leaves an index without its pack too, but of objects that another pack has.
        self.awaited = {Path(name).stem: _listed(objects / name, view) - kinds.keys() for name in lone - {*packs}}
        """By pack: the objects that only its index tells of."""
        self.legible = {Path(name).stem for name in sound if name.startswith("pack/")}
        """The packs of which at least one file is sound."""
        self.has_spoilt_files = sound != files
        self.lacks_files = self.has_spoilt_files or any(self.awaited.values())
        shas = [sha for sha, kind in kinds.items() if kind == "commit"]
        self.commits = {sha: parse_commit(view, sha, raw) for sha, raw in zip(shas, view.stream(shas), strict=True)}
        self._parents = {sha: commit.parents for sha, commit in self.commits.items()}
        self.children: dict[str, list[str]] = {}
        for sha, parents in self._parents.items():
            for parent in parents:
                self.children.setdefault(parent, []).append(sha)
        self.unbroken = self.commits.keys() - self.from_on(self.children.keys() - self.commits.keys())
        """The commits whose ancestors are all here, though their files may not be."""
        self.whole = self._find_whole(self.up_to([main]) if main and self.has_main else set())
        """Those that have every file of their history."""

    def up_to(self, commits: Iterable[str]) -> set[str]:
        """These and their ancestors, as far as they can be followed."""
        return _closure(commits, self._parents)

    def from_on(self, commits: Iterable[str]) -> set[str]:
        return _closure(commits, self.children)

    def tips(self, commits: Collection[str]) -> set[str]:
        """Those that none of the others comes after."""
        return set(commits) - self.up_to(parent for sha in commits for parent in self._parents[sha])

    def _is_whole(self, commit: str) -> bool:
        return self.view.run("rev-list", "--objects", "--quiet", commit).code == 0

    def _find_whole(self, whole: set[str]) -> set[str]:
        """By halving: all before a whole commit are whole, and none after a broken one is."""
        unknown = sorted(self.unbroken - whole, key=lambda sha: self.commits[sha].time)
        while unknown:
            if self._is_whole(middle := unknown[len(unknown) // 2]):
                whole |= (known := self.up_to([middle]))
            else:
                known = self.from_on([middle])
            unknown = [sha for sha in unknown if sha not in known]
        return whole


def _is_readable(objects: Path, name: str) -> bool:
    try:
        return audit.is_sound(objects / name, name, past_cache=False)
    except PermissionError:
        raise
    except OSError:  # a cloud drive may list a file that it cannot deliver
        return False


def _listed(index: Path, view: Repository) -> set[str]:
    return {line.split()[1] for line in view.git("show-index", stdin=index.read_bytes()).text.splitlines()}


def _partner(name: str) -> str:
    stem, _, suffix = name.rpartition(".")
    return stem + (".idx" if suffix == "pack" else ".pack")


def _copy(objects: Path, names: Iterable[str], view: Repository) -> None:
    for name in names:
        (target := view.path / "objects" / name).parent.mkdir(exist_ok=True)
        with open(objects / name, "rb") as reader, open(target, "xb") as writer:
            shutil.copyfileobj(reader, writer, 1 << 20)


def _closure(start: Iterable[str], links: Mapping[str, Sequence[str]]) -> set[str]:
    found, waiting = set[str](), list(start)
    while waiting:
        if (sha := waiting.pop()) not in found:
            found.add(sha)
            waiting += links.get(sha, ())
    return found
