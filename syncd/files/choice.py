"""Which parts of a snapshot a machine takes, given the `only` and `except` of its config. It touches no disk."""

from __future__ import annotations

import fnmatch
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Set

from msgspec import Struct
from msgspec.structs import replace

from syncd.config import Choice
from syncd.files.layout import Placed
from syncd.files.links import target_of
from syncd.model import IGNORE_FILE, LINK, SKILL_FILE, TREE, Entry, Kind, parents, with_parents
from syncd.store import records
from syncd.store.alias_records import aliases_in
from syncd.store.share_records import Shares, name_of
from syncd.store.trees import Objects


def _among(path: str, folders: Set[str]) -> bool:
    return bool(folders) and not folders.isdisjoint((path, *parents(path)))


def _plain(name: str) -> str:
    return name.rstrip("/").casefold()


class LeftOut(Struct, frozen=True):
    """All of it is in repository paths."""

    wanted: Set[str] | None = None
    """None stands for everything."""
    refused: Set[str] = frozenset()
    own: Set[str] = frozenset()
    """Taken whatever the patterns say."""
    around_taken: Set[str] = frozenset()
    paths: Set[str] = frozenset()
    """The largest parts of the snapshot that are left out. A folder of skills is never one, so that it can grow."""

    def refuses(self, path: str) -> bool:
        return _among(path, self.refused) and not _among(path, self.own)

    def takes(self, path: str) -> bool:
        is_wanted = self.wanted is None or _among(path, self.wanted) or _among(path, self.own)
        return is_wanted and not self.refuses(path)

    def takes_nothing_of(self, path: str) -> bool:
        return not self.takes(path) and path not in self.around_taken

    def holds(self, path: str) -> bool:
        return _among(path, self.paths)


class Parts:
    """The roots, projects and skills of one tree, by the names that a pattern may match."""

    def __init__(self, objects: Objects, tree: str | None, here: Iterable[Placed], gone: Collection[str] = ()) -> None:
        """`gone` are parts that the tree may have lost while they were left out, and that are still on this disk."""
        self._objects, self._trees, self._tree, self._gone = objects, objects.trees, tree, gone
        self.names: dict[str, set[str]] = defaultdict(set)
        self.skills = set[str]()
        self._links: dict[str, str] = {}
        self.roots = {each.path: (each.name, each.kind) for each in records.roots(objects, tree)}
        self.roots |= {each.prefix: (each.root.name, each.root.kind) for each in here}
        for path, (name, _) in self.roots.items():
            self._name_root(name, path)
            self._look_into(path)
        for alias in aliases_in(objects, tree):
            self._name_root(alias.name, alias.name)
            self._links[alias.name] = alias.target
        shares = Shares(objects, tree)
        for name in shares.moved:  # an agent that reads the library itself is left with no link
            self._links |= {place: move.to for place, move in shares.moves(name).items() if not move.returned}
        while linked := {link for link, target in self._links.items() if target in self.skills} - self.skills:
            self.skills |= linked
        for path in (*self.skills, *(path for path in gone if path not in self.roots)):
            self.names[name_of(path)].add(path)
            self.names[path].add(path)

    def _name_root(self, name: str, path: str) -> None:
        names = {name, *parents(name)}
        if project := re.match(r"projects/([^/]+)/", name):
            stored = self._trees.children(self._trees.get(self._tree, f"{records.PROJECTS}/{project[1]}")).values()
            identities = [str(records.load(self._objects, each).get("identity", "")) for each in stored]
            names |= {project[1], *identities, *(re.split("[/#]", each)[-1] for each in identities)}
        for each in filter(None, names):
            self.names[each].add(path)

    def _look_into(self, root: str) -> None:
        for path, entry in self._trees.files(self._trees.get(self._tree, root), root).items():
            if name_of(path) == SKILL_FILE and path != root:
                self.skills.add(path.rpartition("/")[0])
            if entry.mode == LINK and (target := target_of(path, self._trees.link_text(entry))):
                self._links[path] = target

    def matching(self, patterns: Iterable[str], *, globs: bool = True) -> set[str]:
        """A pattern with no `/` matches only names with none, or `*-dev` would be tried on whole paths."""
        found = set[str]()
        for pattern in map(_plain, patterns):
            matches = re.compile(fnmatch.translate(pattern)).match
            for name, paths in self.names.items():
                is_alike = globs and ("/" in pattern) == ("/" in name)
                if pattern == _plain(name) or (is_alike and matches(_plain(name))):
                    found |= paths
        return found

    def left_out(self, choice: Choice, own: Collection[str] = ()) -> LeftOut:
        """What is this machine's `own` stays, unless `except` gives its very name."""
        wanted, refused = self.matching(choice.only), self.matching(choice.except_)
        kept = set(own) - self.matching(choice.except_, globs=False)
        result = LeftOut(wanted if choice.only else None, refused, kept)
        before = -1
        while before < len(wanted) + len(refused):  # no link is taken without what it leads to
            before = len(wanted) + len(refused)
            for link, target in self._links.items():
                if result.refuses(target):
                    refused.add(link)
                elif result.takes(link) and not result.takes(target):
                    wanted.add(next(filter(self.skills.__contains__, (target, *parents(target))), target))
        result = replace(result, around_taken=with_parents(filter(result.takes, (*wanted, *kept))))
        mixed = result.around_taken | {up for path in refused if not result.takes(path) for up in parents(path)}
        paths = {path for path in self._gone if not self._trees.get(self._tree, path) and not result.takes(path)}
        for root, (_, kind) in self.roots.items():
            if entry := self._trees.get(self._tree, root):
                paths.update(self._not_taken(result, mixed, root, entry, of_skills=kind is Kind.SKILLS))
        return replace(result, paths=paths)

    def _not_taken(
        self, result: LeftOut, mixed: Set[str], path: str, entry: Entry, *, of_skills: bool
    ) -> Iterator[str]:
        is_split = of_skills and path not in self.skills
        if result.takes_nothing_of(path) and not (is_split and entry.mode == TREE):
            yield path
        elif path in mixed or not result.takes(path):
            for name, child in self._trees.children(entry).items():
                # Its patterns keep things from being saved, also in the part that is taken.
                if name != IGNORE_FILE or result.takes_nothing_of(path):
                    yield from self._not_taken(result, mixed, f"{path}/{name}", child, of_skills=is_split)
