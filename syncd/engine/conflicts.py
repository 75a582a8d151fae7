"""Lists conflicts, and settles one from any machine."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum

from syncd.checks.paths import unsafe_because
from syncd.codes import Code
from syncd.engine.effect import Confirm, changed, digest, effect_of, refuse_unsaved
from syncd.engine.history.naming import choose
from syncd.engine.prepare import cycle_for
from syncd.errors import SyncdError
from syncd.merge.editing import editable, edited
from syncd.model import FILE, Aside, AsideReason, Change, Entry, blob_id, is_within
from syncd.state.sync import State
from syncd.sync.commit import commit_edits
from syncd.sync.intake import Intake
from syncd.sync.merging import Edits
from syncd.sync.messages import for_command
from syncd.sync.redacted import path_here, taken_in
from syncd.sync.report import Saved
from syncd.sync.shared_edits import asides_after_moves
from syncd.workspace import Workspace


class Choice(StrEnum):
    KEEP = "keep"
    OTHER = "other"
    BOTH = "both"
    EDIT = "edit"


@dataclass(frozen=True)
class Conflict:
    folder: str
    aside: Aside
    machine: str
    current: Entry | None


def conflicts(workspace: Workspace, state: State) -> list[Conflict]:
    """With them, the redacted copies that no held file on this machine keeps up to date."""
    store, main, found = workspace.store, workspace.store.tree_of(state.head), []
    for folder, aside, _, machine in asides_after_moves(store, main):
        if aside.reason is AsideReason.REDACTED:
            aside = replace(aside, path=path_here(aside.path, workspace.layout, workspace.machine))
        if aside.reason is not AsideReason.BROKEN and folder not in state.redacted:
            found.append(Conflict(folder, aside, machine, store.trees.file(main, aside.path)))
    return sorted(found, key=lambda conflict: conflict.aside.path)


def resolve(
    workspace: Workspace, target: str, choice: Choice, edit: Callable[[str, bytes], bytes]
) -> tuple[list[str], Saved]:
    """Settles every conflict at or under the target, or if there is none the redacted copies. Returns their paths."""
    cycle = cycle_for(workspace)
    with workspace.locked() as state:
        cycle.sync_disk(state)
        listed = conflicts(workspace, state)
    nothing = SyncdError(Code.NO_CONFLICT, f"there is no conflict at `{target}`", "`syncd conflicts` lists them")
    under = choose(workspace, target, [conflict.aside.path for conflict in listed], nothing)
    chosen = foremost([conflict for conflict in listed if is_within(conflict.aside.path, under)])
    paths = sorted({conflict.aside.path for conflict in chosen})
    # An editor may stay open for long, so no lock is held here.
    results = {
        path: _result(workspace, [each for each in chosen if each.aside.path == path], choice, edit) for path in paths
    }
    with workspace.locked() as state:
        cycle.sync_disk(state)
        _commit(workspace, state, _edits(workspace, state, chosen, results), paths, choice)
        return paths, cycle.sync_disk(state)


def settle(workspace: Workspace, path: str, choice: Choice, text: str, seen: str, confirm: Confirm) -> Saved:
    """`resolve` for one path, with the edited text in hand. `seen` is the version that was shown, if any was."""
    cycle = cycle_for(workspace)
    with workspace.locked() as state:
        saved = cycle.sync_disk(state)
        workspace.store.save(state)
        found = [conflict for conflict in conflicts(workspace, state) if conflict.aside.path == path]
        if seen and seen != version_of(found):
            raise changed(path)
        if not (chosen := foremost(found)):
            raise SyncdError(Code.NO_CONFLICT, "there is no conflict here", "it may have been settled meanwhile", path)
        result = _result(workspace, chosen, choice, lambda path, data: _as_typed(path, data, text))
        edits = _edits(workspace, state, chosen, {path: result})
        effect = effect_of(workspace, state, edits)
        refuse_unsaved(saved, effect.files)
        confirm(replace(effect, basis=version_of(found)))
        _commit(workspace, state, edits, [path], choice)
        return cycle.sync_disk(state)


def foremost(found: list[Conflict]) -> list[Conflict]:
    """Those that are settled together. Redacted copies wait until there are no others."""
    return [conflict for conflict in found if conflict.aside.reason is not AsideReason.REDACTED] or found


def version_of(found: list[Conflict]) -> str:
    return digest(sorted((each.folder, each.aside.version, each.current) for each in found))


def options(workspace: Workspace, state: State, found: list[Conflict]) -> tuple[list[Choice], str | None]:
    """The choices that can settle the conflicts at one path, and the text that an edit starts from."""
    path, choices, text = found[0].aside.path, [Choice.KEEP], None
    if unsafe_because(path) or any(workspace.store.trees.in_the_way(workspace.store.tree_of(state.head), path)):
        return choices, None
    for choice in (Choice.OTHER, Choice.BOTH):
        with contextlib.suppress(SyncdError):
            result = _result(workspace, found, choice, lambda path, data: data)
            assert result
            text = editable(result[1]) if choice is Choice.BOTH else None
            for conflict in found:
                _check(workspace, state, conflict, [path], *result)
            choices.append(choice)
    return choices + ([] if text is None else [Choice.EDIT]), text


def _as_typed(path: str, data: bytes, text: str) -> bytes:
    if editable(data) is None:
        raise SyncdError(Code.NOT_TEXT, "it cannot be edited as plain text", "keep one version, or both", path)
    try:
        return edited(data, text)
    except UnicodeError as error:
        message = "the text has a character that this file's encoding lacks"
        line = error.object[: error.start].count("\n") + 1 if isinstance(error, UnicodeEncodeError) else None
        raise SyncdError(Code.BAD_INPUT, message, "take that character out", path, line) from None


def _edits(
    workspace: Workspace, state: State, chosen: list[Conflict], results: Mapping[str, tuple[int, bytes] | None]
) -> Edits:
    edits: Edits = dict.fromkeys(conflict.folder for conflict in chosen)
    for conflict in chosen:
        if result := results[conflict.aside.path]:
            _check(workspace, state, conflict, list(results), *result)
            edits[conflict.aside.path] = Entry(result[0], workspace.store.add("blob", result[1]))
    return edits


def _commit(workspace: Workspace, state: State, edits: Edits, paths: list[str], choice: Choice) -> None:
    names = ", ".join(path.rpartition("/")[2] for path in paths)
    commit_edits(
        workspace, state, edits, for_command(workspace, f"Resolve the conflict in {names} (--{choice})", paths)
    )


def _result(
    workspace: Workspace, found: list[Conflict], choice: Choice, edit: Callable[[str, bytes], bytes]
) -> tuple[int, bytes] | None:
    """The mode and content that one path ends up with, or None if it stays as it is."""
    read, path, current = workspace.store.read, found[0].aside.path, found[0].current
    if choice is Choice.KEEP:
        return None
    if choice is Choice.OTHER:
        if len({conflict.aside.version for conflict in found}) > 1:
            raise SyncdError(Code.AMBIGUOUS, "several versions are set aside", "use --both or --edit", path)
        return found[0].aside.version.mode, read(found[0].aside.version.sha)
    data = taken_in(read, path, current, [conflict.aside for conflict in found])
    if data is None:
        what = "valid JSON of one format" if path.endswith(".json") else "text"
        raise SyncdError(Code.CANNOT_COMBINE, f"the two versions are not both {what}", "use --keep or --other", path)
    return current.mode if current else FILE, edit(path, data) if choice is Choice.EDIT else data


def _check(workspace: Workspace, state: State, conflict: Conflict, restored: list[str], mode: int, data: bytes) -> None:
    from syncd.checks.skill import breakage, explained
    from syncd.files.readers import Readers
    from syncd.merge.keyed import breaks_json
    from syncd.merge.renames import is_skill_file
    from syncd.roots.aliases import aliases_here

    store, path = workspace.store, conflict.aside.path
    if reason := unsafe_because(path):
        raise SyncdError(Code.UNSAFE_PATH, reason, "use --keep", path)
    main = store.tree_of(state.head)
    others = (other for other in restored if other != path and (is_within(other, path) or is_within(path, other)))
    if blocker := next(itertools.chain(store.trees.in_the_way(main, path), others), None):
        raise SyncdError(
            Code.IN_THE_WAY, f"it would take the place of {blocker}", "rename that first, or use --keep", path
        )
    if store.trees.file(main, path) != conflict.current:
        raise SyncdError(
            Code.CHANGED, "the file changed meanwhile, so nothing was settled", "run the command again", path
        )
    if data == store.read(conflict.aside.version.sha) and conflict.aside.reason is not AsideReason.REDACTED:
        return
    intake = Intake(workspace, state, keep=False)
    if secret := intake.secret_in(path, data, Change(conflict.aside.version, Entry(mode, blob_id(data)))):
        raise SyncdError(**vars(secret.at(path)))
    current = [store.read(conflict.current.sha)] if conflict.current else []
    readers = Readers(workspace.layout, aliases_here(workspace))
    if is_skill_file(path) and (error := breakage(readers.of(path), data, path, *current)):
        message = f"the result would not load: {explained(error)}"
        raise SyncdError(Code.BROKEN_SKILL, message, "use --edit, --keep or --other", path, error.line)
    sides = (store.read(entry.sha) for entry in (conflict.current, conflict.aside.version) if entry)
    if breaks_json(path, data, *sides):
        message = "the result would not be valid JSON, or would have a key twice"
        raise SyncdError(Code.CANNOT_COMBINE, message, "use --edit, --keep or --other", path)
