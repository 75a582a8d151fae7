"""The lines that matched once, and are gone."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from typing import NamedTuple

from syncd.engine.history.renames import earlier_names
from syncd.engine.history.timeline import Timeline, is_record
from syncd.engine.tracing.hits import Hit, Lines, matching
from syncd.engine.tracing.patterns import Pattern
from syncd.model import Entry, is_within
from syncd.store import records
from syncd.store.history import Edit, Node, edits_of
from syncd.store.store import Store


def read_history(store: Store, head: str, under: str | None) -> tuple[Timeline, list[str], list[Edit]]:
    """Also gives the names that the target has had. A commit that was written again is read as it first was."""
    timeline = Timeline(store, head)
    first, places = timeline.original, [under, *earlier_names(store, timeline.graph, under)] if under else []
    nodes = (Node(first(sha), [*map(first, parents)], time, text) for sha, parents, time, text in timeline.graph.nodes)
    return timeline, places, edits_of(store, nodes, *places, *([records.ASIDE] if places else []))


class Past(NamedTuple):
    store: Store
    head: str
    pattern: Pattern
    matches: dict[str, Lines]
    timeline: Timeline
    places: list[str]
    edits: list[Edit]
    sees: Callable[[str], bool] | None = None

    def gone(self, live: Sequence[Hit], unsaved: dict[str, Entry | None]) -> Iterator[Hit]:
        """Each line once for each file that lost it, the latest loss first. `unsaved` has what `main` still holds."""
        edits = self.edits
        own = [edit for edit in edits if not is_record(edit.path) and self._is_seen(edit.path)]
        aside = [edit for edit in edits if edit.new and is_within(edit.path, records.ASIDE) and _is_version(edit)]
        unsaved = {path: entry for path, entry in unsaved.items() if self._is_wanted(path)}
        self._read(own + aside, unsaved.values())
        told = {(hit.path, hit.text.strip()) for hit in live}
        for hit in (*self._unsaved(unsaved), *self._removed(own), *self._set_aside(aside)):
            if (key := (hit.path, hit.text.strip())) not in told:
                told.add(key)
                yield hit

    def losers(self, texts: Set[str]) -> set[str]:
        """The files that have lost one of these lines, be it only to another file."""
        own = [edit for edit in self.edits if not is_record(edit.path)]
        self._read(own)

        def held(version: Entry | None) -> set[str]:
            return {text.strip() for text in self._lines(version).values() if text.strip() in texts}

        return {edit.path for edit in own if held(edit.old) - held(edit.new)}

    def _is_wanted(self, path: str) -> bool:
        is_named = not self.places or any(is_within(path, each) for each in self.places)
        return is_named and not is_record(path) and self._is_seen(path)

    def _is_seen(self, path: str) -> bool:
        return not self.sees or self.sees(path)

    def _read(self, edits: Iterable[Edit], more: Iterable[Entry | None] = ()) -> None:
        """A file's versions come together, which lets git build each from the one before."""
        by_path = sorted(edits, key=lambda edit: edit.path)
        versions = [*(entry for edit in by_path for entry in (edit.new, edit.old)), *more]
        shas = [*dict.fromkeys(each.sha for each in versions if each and each.is_file and each.sha not in self.matches)]
        for sha, data in zip(shas, self.store.read_many(shas), strict=True):
            self.matches[sha] = matching(self.pattern, data)

    def _lines(self, version: Entry | None) -> Lines:
        return self.matches[version.sha] if version and version.is_file else {}

    def _unsaved(self, saved: dict[str, Entry | None]) -> Iterator[Hit]:
        for path, version in saved.items():
            yield from (Hit(path, number, text, self.head, path) for number, text in self._lines(version).items())

    def _removed(self, edits: Sequence[Edit]) -> Iterator[Hit]:
        """A line that went to another file in the same commit is not gone. A merge repeats what one side removed."""
        lost, gained = [], set()
        for edit in edits:
            old, new = self._lines(edit.old), self._lines(edit.new)
            if old != new:
                before, after = ({text.strip() for text in each.values()} for each in (old, new))
                gained |= {(edit.node.sha, edit.parent, text) for text in after - before}
                lost += [(edit, number, text) for number, text in old.items() if text.strip() not in after]
        settled = set()
        for edit, number, text in sorted(lost, key=lambda each: len(each[0].node.parents)):
            if (key := (edit.path, text.strip())) not in settled and (edit.node.sha, edit.parent, key[1]) not in gained:
                yield Hit(edit.path, number, text, edit.parent, edit.path, self._cause(edit))
            settled.add(key)

    def _set_aside(self, edits: Sequence[Edit]) -> Iterator[Hit]:
        """A version that lost a conflict may never have been at its own path."""
        for edit in (each for each in edits if self._lines(each.new)):
            for stored in records.asides(self.store, self.store.tree_of(edit.node.sha)):
                if is_within(edit.path, stored.folder) and self._is_wanted(path := stored.aside.path):
                    for number, text in self._lines(edit.new).items():
                        yield Hit(path, number, text, edit.node.sha, edit.path, self._cause(edit))

    def _cause(self, edit: Edit) -> tuple[Node, Node | None]:
        return edit.node, self.timeline.task_of(edit.node)


def _is_version(edit: Edit) -> bool:
    return edit.path.endswith("/version")
