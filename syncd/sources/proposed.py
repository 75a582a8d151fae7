"""Merges a skill in which the source has had versions of the user's, as after `propose`, and has gone on from them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from syncd.model import Entry
from syncd.store.trees import Objects, folder
from syncd.sync.vendoring import Carried, carry


def carry_from(
    objects: Objects, mine: Entry, old: Entry | None, new: Entry, place: str, common: Mapping[str, Entry]
) -> Carried:
    """`common` has for a file a version that both have had since `old`.

    That is its base if it would clash otherwise, or if both still have that edit, which the source may have moved.
    An edit that the source has merely dropped again stays, since no review would show it go.
    """
    trees, plain = objects.trees, carry(objects, mine, old, new, place)
    if not old or not common:
        return plain
    clashed = {each.path.removeprefix(f"{place}/") for each in plain.clashes}
    published = _lines(objects, (change.new for change in plain.update.values()))

    def is_base(inner: str, version: Entry) -> bool:
        files = [trees.file(each.sha, inner) for each in (old, mine, new)]
        if inner in clashed and all(files[1:]):
            return True
        then, before, ours, theirs = (_lines(objects, [each]) for each in (version, *files))
        return then - before != set() and then - before <= ours & published and theirs.isdisjoint(before - then)

    bases = {inner: version for inner, version in common.items() if is_base(inner, version)}
    return carry(objects, mine, folder(trees.edit(old.sha, bases)), new, place)._replace(update=plain.update)


def _lines(objects: Objects, files: Iterable[Entry | None]) -> set[bytes]:
    return {line for each in files if each for line in objects.read(each.sha).splitlines()}
