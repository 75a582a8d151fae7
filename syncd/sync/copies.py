"""Copies that stand in for links where none can be made.

`main` keeps the link, and the base has what the copy holds. So the copy follows its target as any file follows `main`,
and an edit of it is merged into the target from the version that it was made on.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping

from msgspec import Struct
from msgspec.structs import replace

from syncd.files.layout import Layout
from syncd.files.links import target_of
from syncd.model import LINK, TREE, Change, Changes, Entry, parents
from syncd.store.share_records import LINKS
from syncd.store.trees import Trees
from syncd.sync.merging import Merging

_MOST_HOPS = 40


class Links(Struct, frozen=True):
    """Follows the links of one tree."""

    trees: Trees
    tree: str | None
    layout: Layout
    aliases: Mapping[str, str] = {}
    """The targets of those that count as links here, by name."""

    def is_link(self, path: str) -> bool:
        entry = self.trees.get(self.tree, path)
        return entry.mode == LINK if entry else path in self.aliases

    def source(self, path: str) -> str | None:
        """Where a path leads in the end, if that is in a root here or is saved from one elsewhere."""
        for _ in range(_MOST_HOPS):
            if not (link := next(filter(self.is_link, (path, *parents(path))), None)):
                is_saved = not path.startswith(".syncd/") and self.trees.get(self.tree, path)
                return path if is_saved or self.layout.owner(path) else None
            entry = self.trees.get(self.tree, link)
            if not (target := target_of(link, self.trees.link_text(entry)) if entry else self.aliases[link]):
                return None
            path = target + path[len(link) :]
        return None

    def entry_behind(self, path: str) -> Entry | None:
        return self.trees.get(self.tree, source) if (source := self.source(path)) else None

    def leads_to_folder(self, path: str) -> bool:
        return (entry := self.entry_behind(path)) is not None and entry.mode == TREE

    def is_given(self, path: str) -> bool:
        """Whether it is a shared skill's link."""
        return self.trees.file(self.tree, f"{LINKS}/{path}") is not None

    def is_passed_over(self, path: str) -> bool:
        """Whether it is a shared skill's link in the folder of an agent that may not follow it."""
        placed = self.layout.owner(path)
        return bool(placed and placed.preset.ignores_links and self.is_given(path))

    def in_the_way(self, path: str) -> Iterator[str]:
        return self.trees.in_the_way(self.tree, path)

    def copy_of(self, link: str) -> Iterator[tuple[str, Entry]]:
        """Links to folders inside it are left out, since they may lead in a circle."""
        for path, entry in self.trees.walk(self.entry_behind(link), link):
            if (file := self.entry_behind(path) if entry.mode == LINK else entry) and file.is_file:
                yield path, file


class Copies(Struct, frozen=True):
    links: Links
    """Those of `main`."""
    paths: Collection[str]

    def around(self, path: str) -> str | None:
        return next((each for each in (path, *parents(path)) if each in self.paths), None) if self.paths else None

    def edits_in(self, changes: Changes) -> Changes:
        """The changes that are not saved under their own names. A folder where a file was copied is no copy."""
        links, inside = self.links, filter(self.around, changes if self.paths else ())
        sources = {path: links.source(path) for path in inside}
        return {
            path: changes[path]
            for path, source in sources.items()
            if not changes[path].new or (source and not any(links.in_the_way(source)))
        }

    def on_disk(self, tree: str | None) -> str | None:
        """A tree as this disk is to hold it."""
        links = replace(self.links, tree=tree)
        paths = list(filter(links.is_link, self.paths))
        files = {path: entry for link in paths for path, entry in links.copy_of(link)}
        return links.trees.edit(links.trees.edit(tree, dict.fromkeys(paths)), files)

    def saved_as(self, path: str) -> str:
        """A file in a copy has the history and the conflicts of its target."""
        return (self.links.source(path) if self.around(path) else None) or path

    def carry(self, edits: Changes, merging: Merging, base: str | None, moved_onto: Collection[str]) -> str | None:
        """Merges edits of copies into their targets in `merging.tree`. `base` has them already.

        A copy that is deleted takes its link along. One that only loses files gets them again, since removing a
        folder begins just so, and must not empty its target. One onto which its target was moved is saved as content.
        """
        trees, tree = merging.objects.trees, merging.tree
        now = replace(self.links, tree=tree)
        standing = [link for link in moved_onto if now.is_link(link) and trees.get(base, link)]
        bereft = {link for link in standing if self.links.entry_behind(link) and not now.entry_behind(link)}
        tree = trees.edit(tree, {link: trees.get(base, link) for link in bereft})
        lost: dict[str, Changes] = {}
        for path, (old, new) in sorted(edits.items()):
            link, source = self.around(path), self.links.source(path)
            if not link or link in bereft:
                continue
            if new and source:
                joining = () if old else (source,)
                current = trees.file(tree, source)
                theirs = {source: Change(old, current)} if current != old or any(trees.in_the_way(tree, source)) else {}
                if not current:  # an edit keeps all of a skill that was deleted
                    if link not in lost:
                        lost[link] = self._lost_by_target(link, base, edits, merging.tree)
                    theirs |= {each: change for each, change in lost[link].items() if not trees.get(tree, each)}
                onto = merging._replace(tree=tree).onto
                tree = trees.edit(tree, onto({source: Change(old, new)}, theirs, joining.__contains__))
            elif not trees.get(base, link) and now.is_link(link):
                tree = trees.edit(tree, {link: None})
        return tree

    def _lost_by_target(self, link: str, base: str | None, edits: Changes, tree: str | None) -> Changes:
        """The unedited files of a copy that its target no longer has, as deletions there."""
        trees = self.links.trees
        kept = (
            (self.links.source(path), entry)
            for path, entry in trees.walk(trees.get(base, link), link)
            if path not in edits
        )
        return {source: Change(entry, None) for source, entry in kept if source and not trees.get(tree, source)}
