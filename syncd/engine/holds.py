"""Ends a hold: `accept` lets the change through, and `restore` without a source puts back what was deleted."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace

from syncd.codes import Code
from syncd.engine.history.naming import by_place, choose
from syncd.engine.prepare import cycle_for
from syncd.errors import SyncdError
from syncd.files.contents import make_room
from syncd.model import Change, Problem, is_within, parents
from syncd.state.sync import State
from syncd.store.history import Past, past_of
from syncd.sync.base import Base
from syncd.sync.commit import commit_edits
from syncd.sync.forgotten import keep_returned
from syncd.sync.holds import Hold, HoldKind, Release
from syncd.sync.losses import begun_anew, is_blank
from syncd.sync.merging import Edits, set_aside
from syncd.sync.messages import for_command
from syncd.sync.observe import observe
from syncd.sync.refusals import delete_refused
from syncd.sync.report import Saved, conflict_notes
from syncd.system import shell
from syncd.text import count
from syncd.workspace import Workspace

DELETIONS = (HoldKind.DELETIONS, HoldKind.INCOMING)
_BY_ALL = (*DELETIONS, HoldKind.OLD_COPY, Code.BROKEN_SKILL, Code.DROPPED)
HOLDS = (*_BY_ALL, Code.SECRET, Code.OUTSIDE_LINK, HoldKind.ROOT_MISSING)
_RESTORING = Release(restoring=True)


def accept(workspace: Workspace, target: str | None, confirm_secret: Callable[[Problem], bool]) -> list[Problem]:
    """Returns the holds that were released.

    With no target it is all but secrets, links, missing roots, and what a config has lost other than roots.
    """
    if target and (given_up := workspace.give_up(target)):
        return given_up
    cycle = cycle_for(workspace)
    with workspace.locked() as state:
        saved = cycle.sync_disk(state)
        named = {target, *by_place(workspace, target)} if target else set()
        is_held = any(each.path in named and each.code in HOLDS for each in saved.problems)
        if named and not is_held and (kept := keep_returned(workspace, state, named)):
            return kept  # and no more: whoever follows that note's remedy does not mean to let a deletion through
    held = [problem for problem in saved.problems if problem.code in HOLDS]
    notes = conflict_notes(workspace, workspace.store.tree_of(state.head))
    held += [note for note in notes if note.code is Code.BROKEN_ELSEWHERE]
    by_git = state.git_removed + state.git_busy
    held += [Problem(path, Code.TRACKED_ELSEWHERE, "its deletion was held") for path in by_git]
    if target and all(each.path != target for each in held) and (deleted := delete_refused(workspace, target)):
        return [deleted]
    if target is None:
        release, chosen = Release(everything=True), [each for each in held if each.code in _BY_ALL]
    else:
        path, chosen = _named(workspace, target, held, saved.holds)
        secret = next((each for each in chosen if each.code == Code.SECRET), None)
        if secret and not confirm_secret(secret):
            raise SyncdError(
                Code.SECRET,
                "only a person at a terminal can allow a secret",
                "remove it from the file",
                path,
                secret.line,
            )
        release = Release(secret=path) if secret else Release(path)
    with workspace.locked() as state:
        if release.secret:
            _refuse_broken(workspace, state, release.secret)
        if any(each.code == Code.OUTSIDE_LINK for each in chosen):
            outside = observe(workspace, state, [release.target or ""], keep=False).seen.outside
            state.accepted_links |= {link: real for link, real in outside.items() if link == release.target}
        cycle.sync_disk(state, release=release)
        for each in chosen:
            if each.code is Code.ROOT_MISSING:
                _forget_root(workspace, each.path)
    return chosen if target else chosen + workspace.give_up(None)


def _named(workspace: Workspace, target: str, held: list[Problem], holds: list[Hold]) -> tuple[str, list[Problem]]:
    """The path that the user means, and what is held there."""
    assets = {asset: hold for hold in holds if hold.kind in _BY_ALL for asset in hold.assets}
    nothing = SyncdError(Code.NO_HOLD, f"nothing is held at `{target}`", "`syncd status` lists the holds")
    path = choose(workspace, target, [*assets, *(each.path for each in held)], nothing)
    by_folder = (*_BY_ALL, Code.TRACKED_ELSEWHERE)
    chosen = [each for each in held if each.path == path or (each.code in by_folder and is_within(each.path, path))]
    chosen += [each for each in held if each.code is Code.BROKEN_ELSEWHERE and each.path.rpartition("/")[0] == path]
    if not chosen and (kinds := [hold.kind for asset, hold in assets.items() if is_within(asset, path)]):
        what = "deletion" if kinds[0] in DELETIONS else "older version"
        chosen = [Problem(path, Code(kinds[0]), f"its {what} was held")]
    if not chosen:
        inside = ", ".join(each.path for each in held if is_within(each.path, path))
        message = "a secret, a link, a missing root or another machine's edit is accepted by its own path"
        raise SyncdError(Code.NO_HOLD, message, f"name one of {inside}")
    return path, chosen


def _refuse_broken(workspace: Workspace, state: State, path: str) -> None:
    """A secret is allowed for one pass, so the file must have nothing else against it."""
    for aside in observe(workspace, state, [path], keep=False, release=Release(secret=path)).seen.broken:
        if aside.path == path:
            message = f"the secret is not allowed yet, because this edit also breaks the skill: {aside.detail}"
            raise SyncdError(Code.BROKEN_SKILL, message, "mend that, and accept it again", path)


def _forget_root(workspace: Workspace, prefix: str) -> None:
    """A known folder may stay, empty, until it appears again. Any other would be reported missing for ever."""
    if not (root := workspace.layout.by_prefix[prefix].root).preset:
        workspace.change_config(
            lambda config: replace(config, roots=tuple(each for each in config.roots if each != root))
        )


def save_edits(workspace: Workspace) -> set[str]:
    """Saves no loss, since a restore follows. Returns the roots whose incoming deletions are held."""
    with workspace.locked() as state:
        if state.head:
            cycle_for(workspace).sync_disk(state, release=_RESTORING)
        return set(state.held_in)


def put_back(workspace: Workspace, held_in: Collection[str] | None = None) -> Saved:
    """Brings back missing roots and unsaved losses, with all that held roots lost within the brake's window.

    `held_in` limits the roots whose incoming deletions are undone, for a caller that has just merged in more.
    """
    cycle = cycle_for(workspace)
    with workspace.locked() as state:
        before = cycle.sync_disk(state, release=_RESTORING)
        held_in = state.held_in.keys() & (state.held_in if held_in is None else held_in)
        holds = [hold for hold in before.holds if hold.kind is not HoldKind.INCOMING or hold.path in held_in]
        away = {hold.path for hold in holds if hold.kind is HoldKind.ROOT_MISSING and not hold.undo}
        # A folder that is gone or was replaced lost its files at one stroke, and the deletions before that were meant.
        roots = (state.held_out.keys() | held_in) - state.doubts.keys() - away
        edits, assets = lost_from_main(workspace, state, holds, roots)
        incoming = [path for path in state.unbraked if not held_in.isdisjoint(parents(path))]
        for hold in holds:
            if hold.kind is HoldKind.ROOT_MISSING:
                make_root(workspace, state, hold.path)
            Base(workspace.store.trees, state).move(hold.undo)
        state.deletions = [each for each in state.deletions if each.root not in roots]
        if edits:
            subject = f"Restore {count(len(assets), 'deleted asset')}"
            commit_edits(workspace, state, edits, for_command(workspace, subject, assets))
        saved = cycle.sync_disk(state)
        saved.notes = [*before.notes, *saved.notes, *_still_deleted(workspace, state, incoming)]
        saved.applied |= before.applied
        return saved


def lost_from_main(workspace: Workspace, state: State, holds: list[Hold], roots: set[str]) -> tuple[Edits, set[str]]:
    """The edits that bring back what `main` has lost of the roots with a hold, and the assets that they concern."""
    store, main = workspace.store, workspace.store.tree_of(state.head)
    lost = [(each.asset, each.base) for each in state.deletions if each.root in roots]
    incoming = [hold for hold in holds if hold.kind is HoldKind.INCOMING]
    lost += [(asset, state.base or "") for hold in incoming for asset in hold.assets]

    def is_vacant(path: str) -> bool:
        if (there := store.trees.get(main, path)) and there.is_file:
            return is_blank(store, there)
        return not there and not any(store.trees.in_the_way(main, path))

    files = dict(each for asset, tree in lost for each in store.trees.walk(store.trees.get(tree, asset), asset))
    # This disk may have been behind, and another machine would take its old version for an edit.
    past = past_of(store, state.head)
    for path in (path for hold in incoming for path in _lost_with(hold, state, past)):
        versions = (each.entry for each in past(path) if each.entry)
        if last := next((each for each in versions if not is_blank(store, each)), None):
            files[path] = last
    edits: Edits = {p: entry for p, entry in files.items() if entry != store.trees.get(main, p) and is_vacant(p)}
    taken = {path: Change(entry, store.trees.file(main, path)) for path, entry in files.items()}
    edits |= set_aside(store, begun_anew(store, taken, files.keys() - edits.keys()), workspace.machine)
    return edits, {asset for asset, _ in lost}


def _lost_with(hold: Hold, state: State, past: Past) -> list[str]:
    """What is held, and what the same commits took before it had reached this disk."""

    def taken_by(path: str) -> str | None:
        return next((each.commit for each in past(path) if not each.is_merge), None)

    commits = set(map(taken_by, hold.changes))
    return [*hold.changes, *(p for p in state.unbraked if is_within(p, hold.path) and taken_by(p) in commits)]


def _still_deleted(workspace: Workspace, state: State, incoming: list[str]) -> Iterator[Problem]:
    main = workspace.store.tree_of(state.head)
    lost = {*incoming, *(each.asset for each in state.deletions)}
    for asset in sorted(asset for asset in lost if not workspace.store.trees.get(main, asset)):
        message = "not put back: its deletion has been saved"
        yield Problem(asset, Code.DELETED, message, f"`syncd rollback {shell.quote(asset)}` brings it back")


def make_root(workspace: Workspace, state: State, prefix: str) -> None:
    store, placed = workspace.store, workspace.layout.by_prefix[prefix]
    entry, project = store.trees.get(store.tree_of(state.head), prefix), placed.root.project
    if entry and not (project and not project.is_dir()):
        make_room(placed.real, entry)
