"""A restore is not whole while some notes are only in a redacted copy. This says so, and leads to them."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from syncd.checks.paths import unsafe_because
from syncd.codes import Code
from syncd.engine.restoring.copy_out import left_alone, write_out
from syncd.model import FILE, Change, Entry, Findings, Problem, Root, is_within
from syncd.store import records
from syncd.sync.redacted import taken_in, waiting_copy
from syncd.system import shell
from syncd.workspace import Workspace

_SUFFIX = ".redacted"


def with_copies(
    workspace: Workspace,
    tree: str | None,
    places: Mapping[str, Root],
    problems: list[Problem],
    notes: list[Problem],
    *,
    only_own: bool = False,
    write: bool = False,
) -> tuple[list[Problem], list[Problem]]:
    """Each copy's note becomes a problem, but in another machine's own roots. `write` puts it beside its file."""
    result = Findings(list(problems), list(notes))
    copies = list(records.redacted(workspace.store, tree))
    for stored in copies:
        path, note = stored.aside.path, waiting_copy(stored, workspace.layout, workspace.machine)
        prefix = max((each for each in places if is_within(path, each)), key=len, default=None)
        is_owed = prefix or not path.startswith("machines/")  # a project that waits is owed its notes too
        is_owed = is_owed and workspace.left_out_of(tree).takes(path)
        if not is_owed or (only_own and stored.machine_id != workspace.machine.id):
            continue
        if prefix and write and not unsafe_because(path):
            result.notes = [each for each in result.notes if each != note]
            of_file = [each for each in copies if each.aside.path == path]
            if stored == of_file[0]:
                result.problems += _write_beside(workspace, tree, of_file, prefix, places[prefix], note)
        elif note in result.notes:
            result.notes.remove(note)
            result.problems.append(note)
    return result.problems, result.notes


def _write_beside(
    workspace: Workspace, tree: str | None, copies: list[records.StoredAside], prefix: str, root: Root, note: Problem
) -> list[Problem]:
    """With --to nothing is joined, so there is no `resolve` afterwards."""
    store, path = workspace.store, copies[0].aside.path
    file = Path(f"{root.path}{path.removeprefix(prefix)}")
    beside = Path(f"{file}{_SUFFIX}")
    merged = taken_in(store.read, path, store.trees.file(tree, path), [each.aside for each in copies])
    entry = copies[0].aside.version if merged is None else Entry(FILE, store.add("blob", merged))
    store.flush()
    if path == prefix:
        prefix, root = prefix + _SUFFIX, replace(root, path=beside)
    # No preset, whose list of names would leave this one out.
    copied = write_out(workspace, {prefix: replace(root, preset=None)}, {path + _SUFFIX: Change(None, entry)})
    failures = copied.problems + [left_alone(each, "restore into an empty folder") for each in copied.differing]
    if failures or not os.path.lexists(beside):
        return [note, *failures]
    command = shell.move(beside, file)
    remedy = f"{beside} is that copy" if merged is None else f"`{command}` takes them in, merged with what is current"
    return [Problem(path, Code.REDACTED, note.message, remedy)]
