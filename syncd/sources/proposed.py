"""Merges a skill in which the source has had versions of the user's, as after `propose`, and has gone on from them."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Mapping

from syncd.model import Changes, Entry
from syncd.store.commits import versions_in_history
from syncd.store.source_records import TRAILER
from syncd.store.store import Store
from syncd.store.trees import Objects, folder
from syncd.sync.vendoring import Carried, carry


def common_versions(
    store: Store, place: str, edits: Changes, was_published: Callable[[str, str], bool]
) -> dict[str, Entry]:
    """For each edited file, the newest version that it goes on from and that the source has had too."""
    drafts = {f"{place}/{inner}": [new.sha] for inner, (_, new) in edits.items() if new}
    if drafts and (head := store.peek().head):
        log = functools.partial(versions_in_history, store, head, list(drafts), "--no-merges", "--diff-filter=d")
        typed, going_on = log("--invert-grep", "--basic-regexp", f"--grep=^{TRAILER.strip()}$"), set(drafts)
        # A file does not go on from what it was before an update or a rollback wrote it, or before it was unedited.
        for path, sha in (each for each in log() if each[0] in going_on):
            unedited = edits[path.removeprefix(f"{place}/")].old
            is_draft = (path, sha) in typed and not (unedited and unedited.sha == sha)
            drafts[path].append(sha) if is_draft else going_on.remove(path)
    return {
        inner: Entry((old or new).mode, sha)
        for inner, (old, new) in edits.items()
        if new
        for sha in reversed(drafts[f"{place}/{inner}"])
        if was_published(inner, sha)
    }


def carry_from(
    objects: Objects, mine: Entry, old: Entry | None, new: Entry, place: str, common: Mapping[str, Entry]
) -> Carried:
    """A `common` version is a file's base if the source has changed that edit, or has moved it.

    It is none if the source has merely dropped a part of it again, since no review would show that go.
    """
    trees, plain = objects.trees, carry(objects, mine, old, new, place)
    if not old or not common:
        return plain

    def lines(files: Iterable[Entry | None]) -> list[str]:
        return [line for each in files if each for line in objects.read(each.sha).decode("latin-1").split("\n")]

    clashed = {each.path.removeprefix(f"{place}/") for each in plain.clashes}
    published = set(lines(change.new for change in plain.update.values()))

    def is_base(inner: str, version: Entry) -> bool:
        before, ours, theirs = (lines([trees.file(each.sha, inner)]) for each in (old, mine, new))
        then = lines([version])
        added, removed = {*then} - {*before}, {*before} - {*then}
        is_moved = bool(added) and added <= published.intersection(ours) and removed.isdisjoint(theirs)
        return is_moved or (inner in clashed and bool(theirs) and _changes_all(before, then, theirs))

    bases = {inner: version for inner, version in common.items() if is_base(inner, version)}
    return carry(objects, mine, folder(trees.edit(old.sha, bases)), new, place)._replace(update=plain.update)


def _changes_all(before: list[str], edited: list[str], new: list[str]) -> bool:
    """Whether `new` differs from `before` at each place where `edited` does."""
    from syncd.merge.matching import differences

    theirs = differences(before, new)
    return all(
        any(each.start <= own.end and own.start <= each.end for each in theirs) for own in differences(before, edited)
    )
