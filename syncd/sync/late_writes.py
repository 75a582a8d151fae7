"""Merges what was written to a file after syncd had replaced it."""

from __future__ import annotations

import contextlib

from syncd.codes import Code
from syncd.errors import os_problem
from syncd.files import apply, displaced, reading
from syncd.model import FILE, Aside, AsideReason, Change, Displaced, Entry, Problem, blob_id
from syncd.state.sync import State
from syncd.store.share_records import Shares
from syncd.sync.commit import commit_edits, merging_onto
from syncd.sync.copy_finding import links_of_main
from syncd.sync.intake import Intake
from syncd.sync.merging import set_aside
from syncd.sync.messages import Narrator
from syncd.sync.shared_edits import edit_after_move
from syncd.workspace import Workspace


def merge_late_writes(workspace: Workspace, state: State, narrator: Narrator) -> list[Problem]:
    """A displaced file is deleted only once all that it holds is in the store."""
    problems = []
    for each in list(state.displaced):
        local = displaced.location(each, workspace.places.displaced)
        try:
            if local is None or displaced.is_finished(each, local):
                with contextlib.suppress(PermissionError):
                    if local:
                        apply.discard(local)
                    state.displaced.remove(each)
                continue
            is_open = reading.has_writer(local)
            data = displaced.late_write(each, local, workspace.config.max_file_size)
        except OSError as error:
            problems.append(_stranded(each, local or each.temp, f"cannot be read: {os_problem(error).message}"))
            continue
        if data is None or data == (before := workspace.store.read(each.seen.sha)):
            continue
        if is_open and before.startswith(data):
            continue  # half of a rewrite, with nothing new in it yet
        if cause := _merge(workspace, state, narrator, each, data, trusted=not displaced.looks_damaged(before, data)):
            problems.append(_stranded(each, local, cause))
    return problems


def _merge(
    workspace: Workspace, state: State, narrator: Narrator, each: Displaced, data: bytes, *, trusted: bool
) -> str | None:
    store, path = workspace.store, each.path
    if state.is_copied(path):
        path = links_of_main(workspace, state).source(path) or path
    path = edit_after_move(Shares(store, store.tree_of(state.head)), path)
    late = Entry(each.seen.mode if each.seen.is_file else FILE, blob_id(data))
    ours, intake = {path: Change(each.seen, late)}, Intake(workspace, state, keep=True)
    if secret := intake.secret_in(path, data, ours[path]):
        return secret.message
    store.add("blob", data, late.sha)
    main = store.tree_of(state.head)
    current = store.trees.file(main, path)
    if not trusted or any(store.trees.in_the_way(main, path)) or intake.admit(path, data, ours[path]):
        aside = Aside(path, AsideReason.CONFLICT, "written while it was replaced", late, each.seen)
        edits = set_aside(store, [aside], workspace.machine)
    else:
        theirs = {path: Change(each.seen, current)} if current != each.seen else {}
        edits = merging_onto(workspace, state.head).onto(ours, theirs, lambda path: False)
    state.displaced[state.displaced.index(each)] = each._replace(seen=late)
    if edits:
        commit_edits(workspace, state, edits, narrator.message(state, ours, {}))
    store.save(state)
    return None


def _stranded(each: Displaced, local: str, cause: str) -> Problem:
    message = f"a version that was written while syncd replaced the file {cause}"
    return Problem(each.path, Code.LATE_WRITE, message, f"take what you need from {local}, then delete that file")
