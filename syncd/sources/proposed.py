"""Merges a skill in which the source has had versions of the user's, as after `propose`, and has gone on from them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from syncd.merge.matching import Hunk, differences, kept_lines
from syncd.model import FILE, Changes, Entry
from syncd.store.commits import versions_in_history
from syncd.store.store import Store
from syncd.store.trees import Objects, folder
from syncd.sync.vendoring import Carried, carry


def common_versions(
    store: Store, place: str, edits: Changes, was_published: Callable[[str, str], bool]
) -> Iterator[tuple[str, Entry]]:
    """Newest first, the versions of the edited files that both the user and the source have had."""
    files = {f"{place}/{inner}": (inner, old, new) for inner, (old, new) in edits.items() if new}
    had = [(path, new.sha) for path, (_, _, new) in files.items()]
    if files and (head := store.peek().head):
        had += versions_in_history(store, head, list(files), "--diff-filter=d")
    for path, sha in had:
        if path in files and was_published(files[path][0], sha):
            inner, old, new = files[path]
            # A new file starts plain, so it is executable if either has made it so.
            yield inner, Entry(old.mode if old else FILE if new.is_file else new.mode, sha)


def carry_from(
    objects: Objects, mine: Entry, old: Entry | None, new: Entry, place: str, common: Iterable[tuple[str, Entry]]
) -> Carried:
    """A `common` version is a file's base if the user still has that edit, and the source has changed or moved it.

    It is none if the source has merely dropped a part of it again, since no review would show that go.
    """
    trees, plain = objects.trees, carry(objects, mine, old, new, place)
    if not old or not (common := list(common)):
        return plain

    def lines(*files: Entry | None) -> list[str]:
        return [line for each in files if each for line in objects.read(each.sha).decode("latin-1").split("\n")]

    clashed = {each.path.removeprefix(f"{place}/") for each in plain.clashes}
    gone, come = (Counter(lines(*(change[side] for change in plain.update.values()))) for side in (0, 1))
    published = {"", *(come - gone)}

    def is_base(inner: str, version: Entry) -> bool:
        before, ours, theirs = (lines(trees.file(each.sha, inner)) for each in (old, mine, new))
        then = lines(version)
        added, removed = {*then} - {*before}, {*before} - {*then}
        is_moved = bool(added) and added <= published and removed.isdisjoint(theirs)
        is_changed = inner in clashed and bool(theirs) and _changes_all(before, then, theirs)
        return (is_moved or is_changed) and _has_all(before, then, ours)

    bases = {inner: version for inner, version in reversed(common) if is_base(inner, version)}
    if not bases:
        return plain
    return carry(objects, mine, folder(trees.edit(old.sha, bases)), new, place)._replace(update=plain.update)


def _has_all(before: list[str], edited: list[str], now: list[str]) -> bool:
    """Whether `now` has each line that the edit wrote, and none that it took out."""
    still, back = ({*kept_lines(each, now).values()} for each in (edited, before))
    hunks = differences(before, edited)
    return edited == now or (
        bool(hunks)
        and all(line in still for each in hunks for line in range(each.new_start, each.new_end))
        and not any(line in back for each in hunks for line in range(each.start, each.end))
    )


def _changes_all(before: list[str], edited: list[str], new: list[str]) -> bool:
    """Whether `new` differs from `before` at each place where `edited` does."""

    def replaces(their: Hunk, own: Hunk) -> bool:
        if own.start < own.end:
            return their.start < own.end and own.start < their.end
        return their.start <= own.start <= their.end and their.new_end - their.new_start > their.end - their.start

    theirs = differences(before, new)
    return all(any(replaces(each, own) for each in theirs) for own in differences(before, edited))
