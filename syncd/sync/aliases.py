"""Keeps this disk's aliases and their records in step. `State.aliases` is their base: only a change is passed on."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path

from syncd.codes import Code
from syncd.errors import os_problem
from syncd.files import links
from syncd.model import Problem, Root
from syncd.roots.aliases import all_aliases_here, comes_with_project, local_target, place_named, suits
from syncd.roots.project_ids import project_id_of
from syncd.state.sync import AliasOrigin, SeenAlias, State
from syncd.store.alias_records import Alias, aliases_in, replaced_roots
from syncd.store.history import past_of
from syncd.system import NoLinks, shell, system
from syncd.workspace import Workspace


def changed_aliases(workspace: Workspace, state: State, tree: str | None) -> dict[Alias, bool]:
    """The records that `main` is to gain (True) or lose. It moves their base, so they go into the next commit."""
    recorded, changes = aliases_in(workspace.store, tree), dict[Alias, bool]()
    here = {known.name: (known, target) for known, target in all_aliases_here(workspace)}
    for name, seen in list(state.aliases.items()):
        if seen.origin is AliasOrigin.NOT_MADE and name not in here:
            continue
        if name in here and here[name][1] == seen.target and seen.origin is not AliasOrigin.NOT_MADE:
            continue
        if name in here or _was_removed(workspace, seen):
            del state.aliases[name]
            if seen.origin in (AliasOrigin.USER, AliasOrigin.SYNCD):
                changes |= {alias: False for alias in recorded if alias.name == name}
    for name, (known, target) in here.items():
        alias, is_new = Alias(name, target), name not in state.aliases
        if is_new:
            origin = AliasOrigin.APART if comes_with_project(workspace, known) else AliasOrigin.USER
            state.aliases[name] = SeenAlias(str(known.path), target, origin)
        if state.aliases[name].origin is AliasOrigin.APART:
            continue
        if is_new or alias in recorded or not _was_withdrawn(workspace, state, alias):
            changes[alias] = True
            is_told = any(each[:2] == alias[:2] and each.replaces for each in recorded)
            if name in state.given_up and not is_told and (old := workspace.store.trees.get(tree, name)):
                changes[Alias(name, target, old.sha)] = True
        elif state.aliases[name].origin is AliasOrigin.USER:
            state.aliases[name] = state.aliases[name]._replace(origin=AliasOrigin.APART)
            message = "another machine removed this alias; your link stays, and a restore will not remake it"
            remedy = "to have it saved again, remove the link, run `syncd sync`, and make it anew"
            workspace.note_once(Problem(name, Code.ALIAS_REMOVED, message, remedy))
    return {alias: is_wanted for alias, is_wanted in changes.items() if is_wanted != (alias in recorded)}


def _was_removed(workspace: Workspace, seen: SeenAlias) -> bool:
    """False while it may only be out of sight, or lost together with a root."""
    place, target = Path(seen.place), local_target(workspace.config.roots, seen.target)
    if not target:
        return False
    if os.path.lexists(place):
        return os.path.exists(place) and system.real_path(place) != system.real_path(target)
    if os.path.lexists(place.parent):
        is_in_sight = os.access(place.parent, os.X_OK)
    else:
        has_lost_root = any(place.parent in root.path.parents for root in workspace.config.roots)
        is_in_sight = os.access(place.parent.parent, os.X_OK) and not has_lost_root
    return is_in_sight and os.path.exists(target)


def _was_withdrawn(workspace: Workspace, state: State, alias: Alias) -> bool:
    """For one that `main` lacks. A history that was replaced may never have had it."""
    return bool(past_of(workspace.store, state.head)(alias.path))


def forget_lost_aliases(state: State) -> None:
    """For a restore, which then makes them, or says again why it cannot."""
    kept = {name: seen for name, seen in state.aliases.items() if seen.origin is not AliasOrigin.NOT_MADE}
    state.aliases = {name: seen for name, seen in kept.items() if os.path.lexists(seen.place)}


def remove_withdrawn_aliases(workspace: Workspace, state: State) -> None:
    """Only links that syncd made. It comes before roots are placed, since one may need the link's place."""
    made = {name: seen for name, seen in state.aliases.items() if seen.origin is AliasOrigin.SYNCD}
    recorded = aliases_in(workspace.store, workspace.store.tree_of(state.head)) if made else []
    for name, seen in made.items():
        alias, roots = Alias(name, seen.target), workspace.config.roots
        # Its root may only have been renamed on another machine.
        is_kept = any(
            each.name == name and (each == alias or not local_target(roots, each.target)) for each in recorded
        )
        if not is_kept and (target := local_target(roots, seen.target)) and _was_withdrawn(workspace, state, alias):
            try:
                links.remove_alias(Path(seen.place), target)
            except OSError as error:
                workspace.note_once(os_problem(error, name, Code.UNWRITABLE))
            else:
                del state.aliases[name]


def remake_aliases(workspace: Workspace, state: State, *, restoring: bool) -> list[Problem]:
    """After the writes, so that no link leads nowhere. Why one is not made is said once, and by each restore."""
    remove_withdrawn_aliases(workspace, state)  # one may lead to a root that has only now been placed
    store, problems = workspace.store, []
    tree = store.tree_of(state.head)
    told = {name for name, seen in state.aliases.items() if seen.origin is AliasOrigin.NOT_MADE}
    for name in told:
        del state.aliases[name]
    wanted = [alias for alias in aliases_in(store, tree) if alias.name not in (*state.aliases, *state.copies)]
    notes = {}
    for alias in wanted:
        known, target = place_named(workspace, alias.name), local_target(workspace.config.roots, alias.target)
        if alias.name in (*state.aliases, *state.copies) or not _is_due(workspace, tree, alias, known, target):
            continue
        if note := _obstacle(workspace, tree, alias, known, target):
            notes[alias.name] = note
        elif not (workspace.config.discover or restoring):
            notes[alias.name] = not_made(alias, "`discover` is off", "`syncd restore` makes it")
        elif known and target:
            if known in workspace.config.roots:
                _drop_root(workspace, known)
            try:
                links.make_alias(known.path, target)
            except NoLinks:
                _add_copy(workspace, state, known)
            except OSError as error:
                problems.append(os_problem(error, alias.name, Code.UNWRITABLE))
            else:
                state.aliases[alias.name] = SeenAlias(str(known.path), alias.target, AliasOrigin.SYNCD)
    for name in notes.keys() - state.aliases.keys():
        state.aliases[name] = SeenAlias("", "", AliasOrigin.NOT_MADE)
        if name not in told:
            workspace.note_once(notes[name])
    return problems


def _add_copy(workspace: Workspace, state: State, root: Root) -> None:
    """It is a root, so that it is written and watched. `main` holds nothing under its name."""
    state.copies[root.name] = 0
    workspace.store.save(state)
    workspace.change_config(lambda config: replace(config, roots=(*config.roots, root)))


def _drop_root(workspace: Workspace, root: Root) -> None:
    """For an empty folder that was discovered before its alias arrived."""
    workspace.change_config(lambda config: replace(config, roots=tuple(each for each in config.roots if each != root)))


def _is_due(workspace: Workspace, tree: str | None, alias: Alias, known: Root | None, target: Path | None) -> bool:
    """Not if the user leaves it out, its project is not here, it leads there already, or it would lead nowhere."""
    if workspace.skips(known.path) if known else project_id_of(alias.name):
        return False
    if workspace.left_out.refuses(alias.name) or workspace.left_out.takes_nothing_of(alias.target):
        return False
    if known and target and system.real_path(known.path) == system.real_path(target):
        return False
    return bool(target and os.path.exists(target)) or workspace.store.trees.get(tree, alias.target) is not None


def _obstacle(
    workspace: Workspace, tree: str | None, alias: Alias, known: Root | None, target: Path | None
) -> Problem | None:
    if not known:
        return not_made(alias, "this machine knows no such place", "set the variable that names that agent's home")
    if not target or not os.path.exists(target):
        return not_made(alias, "that is not on this machine", "it is made once that is here")
    if not suits(workspace, known, target):
        return not_made(alias, f"{known.path} may not lead there", "if you want it, make the link yourself")
    command = shell.link(target, known.path, to_folder=os.path.isdir(target))
    remedy = f"to join the two, move its files to {target}, remove it, and run `{command}`"
    is_in_use = any(
        placed.root.path == known.path and (placed.root != known or workspace.store.trees.get(tree, placed.prefix))
        for placed in workspace.layout.roots
    )
    if is_in_use or not links.is_vacant(known.path):
        return not_made(
            alias, f"{workspace.places.tilde(known.path)} is something else here, and was left alone", remedy
        )
    if workspace.store.trees.get(tree, alias.name) and alias.name not in replaced_roots(workspace.store, tree):
        return not_made(alias, "the backup has other files under this name", f"run `syncd restore`; {remedy}")
    return None


def not_made(alias: Alias, why: str, remedy: str) -> Problem:
    return Problem(alias.name, Code.ALIAS_NOT_MADE, f"not made an alias of {alias.target}: {why}", remedy)
