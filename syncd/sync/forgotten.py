"""Remembers what `forget` took out, by digests and never by its text, and says when any of it is back."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import NamedTuple

from syncd.codes import Code
from syncd.model import FILE, Entry, Problem, is_within, parents
from syncd.state.returns import Returns
from syncd.state.sync import State
from syncd.store import records
from syncd.store.commits import read_commit
from syncd.store.store import Store
from syncd.store.trees import Objects, folder
from syncd.sync.commit import commit_edits
from syncd.sync.merging import Edits
from syncd.sync.messages import for_command
from syncd.system import shell
from syncd.workspace import Workspace

FORGOTTEN = ".syncd/forgotten"
_QUOTED = 60
_LONGEST_OPENING = 20


class _Return(NamedTuple):
    path: str
    line: int
    text: str
    records: list[str]


def records_for(objects: Objects, digests: Iterable[str], places: Iterable[str]) -> Edits:
    """Each of `places` is a path under which the entries are unwanted, and an empty one means everywhere."""
    empty = Entry(FILE, objects.add("blob", b""))
    return {_record(place, digest): empty for place in places for digest in digests}


def _record(place: str, digest: str) -> str:
    return "/".join(filter(None, (FORGOTTEN, place, digest)))


def watch_before(store: Store, commit: str) -> Edits:
    """The edits that take back what a commit did to these records, since an entry that is rolled back is wanted."""
    made = read_commit(store, commit)
    changes = store.trees.diff(store.tree_of(next(iter(made.parents), None)), made.tree, FORGOTTEN)
    return {path: change.old for path, change in changes.items()}


def memory_test(workspace: Workspace, objects: Objects, tree: str | None) -> Callable[[str], bool]:
    """For prose in memory, also in the roots that are not on this machine."""
    from syncd.merge.text import is_prose

    kinds = {record.path: record.kind for record in records.roots(objects, tree)}
    return lambda path: not is_within(path, ".syncd") and is_prose(path) and workspace.layout.is_memory(path, kinds)


def returned_notes(workspace: Workspace, tree: str | None) -> Iterator[Problem]:
    """One for each file. The entry stays, since someone may have written it on purpose."""
    for path, each in {each.path: each for each in reversed(_returns(workspace, tree))}.items():
        opening = each.text.strip().partition("\n")[0].lstrip("-*+ \t")[:_QUOTED].rstrip()
        name = shell.quote(path)
        remedy = f"`syncd forget {shell.quote(opening)} {name}` removes it again; `syncd accept {name}` keeps it"
        yield Problem(path, Code.FORGOTTEN_RETURNED, "a forgotten entry is back", remedy, each.line)


def keep_returned(workspace: Workspace, state: State, paths: Collection[str]) -> list[Problem]:
    """Ends the watch for the entries that are back in one of these files."""
    found = [each for each in _returns(workspace, workspace.store.tree_of(state.head)) if each.path in paths]
    if not found:
        return []
    message = for_command(workspace, "Keep what came back after it was forgotten", [found[0].path])
    commit_edits(workspace, state, {record: None for each in found for record in each.records}, message)
    return [Problem(found[0].path, Code.FORGOTTEN_RETURNED, "a forgotten entry is back")]


def _returns(workspace: Workspace, tree: str | None) -> list[_Return]:
    store, cache = workspace.store, workspace.files.returns
    if not tree or not (forgotten := store.trees.get(tree, FORGOTTEN)):
        return []
    last = cache.read()
    if last.tree and store.has(last.tree) and store.trees.get(last.tree, FORGOTTEN) == forgotten:
        paths = {*last.paths, *store.trees.diff(last.tree, tree)}
        files = {path: entry for path in paths if (entry := store.trees.file(tree, path))}
    else:
        files = store.trees.files(folder(tree), "")
    found = list(_among(workspace, tree, files, store.trees.files(forgotten, FORGOTTEN))) if files else []
    if (now := Returns(tree, sorted({each.path for each in found}))) != last:
        with contextlib.suppress(OSError):
            cache.write(now)
    return found


def _among(workspace: Workspace, tree: str, files: dict[str, Entry], known: Collection[str]) -> Iterator[_Return]:
    from syncd.merge.entries import Page

    is_memory = memory_test(workspace, workspace.store, tree)
    paths = sorted(path for path, entry in files.items() if entry.is_file and is_memory(path))
    for path, data in zip(paths, workspace.store.read_many([files[path].sha for path in paths]), strict=True):
        page, places = Page(path, data), ["", path, *parents(path)]
        for entry in (each for each in page.entries if not each.reach):
            # It may have come back with more below it.
            ends = {*range(entry.start + 1, entry.end)[:_LONGEST_OPENING], entry.end}
            digests = [page.digest(entry._replace(end=end)) for end in ends]
            if named := [record for place in places for each in digests if (record := _record(place, each)) in known]:
                yield _Return(path, entry.start + 1, page.text(entry), named)
