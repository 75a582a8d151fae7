"""Ends a hold: `accept` lets the change through, and `restore` without a source puts back what was deleted."""

from __future__ import annotations

import copy
import os
from collections.abc import Callable, Iterator
from dataclasses import replace

from syncd import durable
from syncd.engine.history.naming import choose
from syncd.errors import SyncdError
from syncd.model import TREE, Problem, is_within, parents
from syncd.state.sync import State
from syncd.sync.commit import Edits, commit_edits
from syncd.sync.intake import Release
from syncd.sync.messages import for_command
from syncd.sync.observe import survey
from syncd.sync.save import Saved, settle
from syncd.sync.writing import recover
from syncd.text import count
from syncd.workspace import Workspace

DELETIONS = ("deletions-held", "incoming-deletions-held")
_BY_ALL = (*DELETIONS, "broken-skill")
HOLDS = (*_BY_ALL, "secret", "outside-link", "root-missing")


def accept(workspace: Workspace, target: str | None, confirm_secret: Callable[[Problem], bool]) -> list[Problem]:
    """With no target, all deletions and broken skills. Returns the holds that were released."""
    with workspace.locked() as state:
        holds = [problem for problem in settle(workspace, state).problems if problem.code in HOLDS]
        assets = [asset for table in (state.held_out, state.held_in) for held in table.values() for asset in held]
    if target is None:
        release, chosen = Release(everything=True), [hold for hold in holds if hold.code in _BY_ALL]
    else:
        nothing = SyncdError("no-hold", f"nothing is held at `{target}`", "`syncd status` lists the holds")
        path = choose(workspace, target, [*assets, *(hold.path for hold in holds)], nothing)
        chosen = [hold for hold in holds if hold.path == path or (hold.code in _BY_ALL and is_within(hold.path, path))]
        if not chosen and any(is_within(asset, path) for asset in assets):
            chosen = [Problem(path, DELETIONS[0], "its deletion was held")]
        if not chosen:
            inside = ", ".join(hold.path for hold in holds if is_within(hold.path, path))
            raise SyncdError(
                "no-hold", "a secret, a link or a missing root is accepted by its own path", f"name one of {inside}"
            )
        secret = next((hold for hold in chosen if hold.code == "secret"), None)
        if secret and not confirm_secret(secret):
            raise SyncdError(
                "secret", "only a person at a terminal can allow a secret", "remove it from the file", path, secret.line
            )
        release = Release(path, secrets=secret is not None)
    with workspace.locked() as state:
        if any(hold.code == "outside-link" for hold in chosen):
            outside = survey(workspace, replace(state), [release.target or ""], keep=False).found.outside
            state.accepted_links |= {link: real for link, real in outside.items() if link == release.target}
        settle(workspace, state, release=release)
        for hold in chosen:
            if hold.code == "root-missing":
                _forget_root(workspace, hold.path)
    return chosen


def _forget_root(workspace: Workspace, prefix: str) -> None:
    """A known folder may stay, empty, until it appears again. Any other would be reported missing for ever."""
    if not (root := workspace.layout.by_prefix[prefix].root).preset:
        workspace.change_config(
            lambda config: replace(config, roots=tuple(each for each in config.roots if each != root))
        )


def put_back(workspace: Workspace) -> Saved:
    """Brings back missing roots and unsaved deletions, with all that held roots lost within the brake's window."""
    store = workspace.store
    with workspace.locked() as state:
        problems = settle_without_deleting(workspace, state).problems
        missing = {problem.path for problem in problems if problem.code == "root-missing"}
        roots = missing | state.held_out.keys() | state.held_in.keys()
        main = store.tree_of(state.head)
        lost = [(each.asset, each.base) for each in state.deletions if each.root in roots]
        lost += [(asset, state.base or "") for assets in state.held_in.values() for asset in assets]
        edits: Edits = {
            path: entry
            for asset, tree in lost
            for path, entry in store.trees.walk(store.trees.get(tree, asset), asset)
            if not store.trees.get(main, path) and not any(store.trees.in_the_way(main, path))
        }
        for prefix in missing:
            _make_room(workspace, state, prefix)
        _forget_absent(workspace, state, missing)
        state.deletions = [each for each in state.deletions if each.root not in roots]
        if edits:
            assets = {asset for asset, _ in lost}
            commit_edits(
                workspace,
                state,
                edits,
                for_command(workspace, f"Restore {count(len(assets), 'deleted asset')}", assets),
            )
        saved = settle(workspace, state)
        saved.notes += _still_deleted(workspace, state)
        return saved


def settle_without_deleting(workspace: Workspace, state: State) -> Saved:
    """A restore must not send out the very loss that it was run to mend, though that is too small for the brake."""
    recover(workspace, state)
    if state.base:
        seen = survey(workspace, copy.deepcopy(state), keep=True)
        changes, absent = seen.found.changes, Edits()
        for path in (path for path, change in changes.items() if not change.new and path not in seen.renames):
            placed = workspace.layout.owner(path)
            is_replaced = not changes.keys().isdisjoint(parents(path))
            if placed and not (placed.preset.disposable or is_replaced or os.path.lexists(placed.local(path))):
                absent[path] = None
        state.base = workspace.store.trees.edit(state.base, absent)
    return settle(workspace, state)


def _still_deleted(workspace: Workspace, state: State) -> Iterator[Problem]:
    main = workspace.store.tree_of(state.head)
    for asset in sorted({each.asset for each in state.deletions if not workspace.store.trees.get(main, each.asset)}):
        message = "not put back: its deletion has been saved"
        yield Problem(asset, "deleted", message, f"`syncd rollback {asset}` brings it back")


def _make_room(workspace: Workspace, state: State, prefix: str) -> None:
    store, placed = workspace.store, workspace.layout.by_prefix[prefix]
    entry, project = store.trees.get(store.tree_of(state.head), prefix), placed.root.project
    if entry and not (project and not project.is_dir()):
        real = workspace.places.expand(placed.real)
        durable.make_folder(real if entry.mode == TREE else real.parent)


def _forget_absent(workspace: Workspace, state: State, missing: set[str]) -> None:
    """What the base no longer lists is not deleted here but yet to arrive."""
    trees, absent = workspace.store.trees, Edits()
    for asset in (*missing, *(asset for assets in state.held_out.values() for asset in assets)):
        placed = workspace.layout.owner(asset)
        for path, _ in trees.walk(trees.get(state.base, asset), asset):
            if placed and not os.path.lexists(placed.local(path)):
                absent[path] = None
    state.base, state.held_out = trees.edit(state.base, absent), {}
