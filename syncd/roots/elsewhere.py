"""Gives a place on this machine to roots that other machines brought. Only known folders get one unasked."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from syncd.codes import Code
from syncd.config.names import clashing_root, name_fault
from syncd.hosts.agent_memory import memory_named
from syncd.hosts.homes import homes, roots_of, sibling_label
from syncd.hosts.imports import imported_root
from syncd.hosts.presets import BY_NAME, IMPORTED, IN_PROJECT, USER_PRESETS, usual_home
from syncd.model import Problem, Root, Scope, is_within, parents
from syncd.roots.ledgers import ledger_parts
from syncd.roots.manage import covering_root, lost_roots, removed_names
from syncd.roots.project_ids import Register, project_id_of
from syncd.roots.renamed import is_superseded, renamed_notes, successors
from syncd.store import records
from syncd.store.alias_records import replaced_roots
from syncd.store.records import RootRecord
from syncd.system import shell, system
from syncd.workspace import Workspace

_MOST_NAMED = 3


def repository_roots(workspace: Workspace, tree: str | None) -> list[RootRecord]:
    """A preset root is known by its name, whatever its record says and even if it has none."""
    found = {record.path: record for record in records.roots(workspace.store, tree)}
    top = workspace.store.trees.listing(tree)
    for name, preset in USER_PRESETS.items():
        if name.partition("/")[0] in top and workspace.store.trees.get(tree, name) and not _is_taken(name, found):
            record = found.get(name) or RootRecord(name, name, preset.kind, "")
            found[name] = record._replace(name=name, kind=preset.kind, place="", preset=name, machine=None)
    return sorted(found.values(), key=lambda record: record.path)


def _is_taken(name: str, recorded: Mapping[str, RootRecord]) -> bool:
    """Whether it lies inside or around a root that got its name before syncd knew this folder."""
    others = (path for path in recorded if is_within(name, path) or is_within(path, name))
    return any(path != name and not name_fault(path) for path in others)


def tell_profiles_apart(workspace: Workspace, tree: str | None) -> None:
    """On a new machine a variable may name a profile before its home exists. Only the repository can tell."""
    places, found = workspace.places, {}
    in_use = {*workspace.config.homes, *(root.name.partition("/")[0] for root in workspace.config.roots)}
    for home in workspace.homes:
        if home.is_first and not home.agent.inside and home.label not in in_use:
            usual = home._replace(path=usual_home(home.agent, places.env, places.home))
            if (label := sibling_label(usual, home.path, places)) and workspace.store.trees.get(tree, label):
                found[home.label] = usual.path
                message = f"it is the backup's profile {label}, so {home.label} means {places.tilde(usual.path)}"
                workspace.note_once(Problem(places.tilde(home.path), Code.ROOT_MOVED, message))
    if found:
        workspace.change_config(lambda config: replace(config, homes=found | dict(config.homes)))


def known_place(workspace: Workspace, record: RootRecord) -> Root | None:
    """Where this machine's agents look for a root. The repository has no say in it."""
    if record.name.startswith("projects/") or name_fault(record.name):
        return None
    known = homes(workspace.places, workspace.config.homes, wanted=record.name)
    for home in (home for home in known if home.is_shared and record.name.startswith(f"{home.label}/")):
        if root := next((root for root in roots_of(home) if root.name == record.name), None):
            return root
        root = memory_named(home, record.name, workspace.places.home)
        if not root and record.preset == IMPORTED:
            root = imported_root(home, home.path / record.name.removeprefix(f"{home.label}/"))
        if root:
            return replace(root, scope=Scope.SHARED) if record.path == record.name else root
    return None


def is_by_request(record: RootRecord) -> bool:
    """Task summaries and deliverables belong to a backup folder, and have no place of their own on a machine."""
    if record.name.startswith("artifacts"):
        return not record.place and re.fullmatch(r"artifacts(-\d+)?/[^/]+", record.name) is not None
    return re.fullmatch(r"task-summaries-[0-9a-f]{8}", record.name) is not None


def project_notes(workspace: Workspace, tree: str | None, waiting: list[RootRecord]) -> Iterator[Problem]:
    """For the roots of projects that have no place here. Of ledgers, `status` tells."""
    waiting = [record for record in waiting if not ledger_parts(record.name)]
    here = {project.id for project in workspace.config.projects if os.path.isdir(project.path)} if waiting else set()
    absent = sorted({project_id_of(record.name) or "" for record in waiting} - here)
    remedy = "it is placed when an agent or `syncd backup` runs in a checkout, or by `syncd add --project DIR`"
    if len(absent) > _MOST_NAMED:
        message = f"the memory of {len(absent):,} projects waits for them (`syncd status -v` lists them)"
        yield Problem("projects", Code.PROJECT_WAITS, message, remedy)
    elif absent:
        register = Register(workspace, tree)
        for project_id in absent:
            message = f"its memory waits until {register.label(project_id)} is on this machine"
            yield Problem(f"projects/{project_id}", Code.PROJECT_WAITS, message, remedy)
    for record in waiting:
        if project_id_of(record.name) in here:
            remedy = f"to choose one, run `syncd restore --map {shell.quote(record.name + '=PATH')}`"
            if record.preset == "project/gemini-memory":
                remedy = "start Gemini in the project once"
            elif preset := IN_PROJECT.get(record.name.split("/", 2)[2]):
                tops = (each.path for each in workspace.config.projects if each.id == project_id_of(record.name))
                remedy = _how_to_join(workspace, record, next(tops) / preset.path) or remedy
            yield Problem(
                record.path, Code.PROJECT_WAITS, "the project is here, but this root has no place yet", remedy
            )


def placeable(workspace: Workspace, tree: str | None) -> list[Root]:
    """The known folders that the repository holds and that this machine has yet to make roots of."""
    config, lost, new = workspace.config, lost_roots(workspace), []
    for record in _elsewhere(workspace, tree) if config.discover else ():
        if (root := known_place(workspace, record)) and not workspace.skips(root.path):
            others = [*config.roots, *(each for each in lost if each.path != root.path)]
            if not clashing_root(root.name, others) and not covering_root(workspace, root.path):
                new.append(root)
    return new


def waiting_notes(workspace: Workspace, tree: str | None) -> Iterator[Problem]:
    """What the repository holds and this machine does not."""
    roots = repository_roots(workspace, tree)
    removed, waiting = removed_names(workspace), list[RootRecord]()
    here = (record for record in roots if record.path in workspace.layout.by_prefix)
    new_names = [each for record in here for each in successors(record, roots)]
    for record in _elsewhere(workspace, tree, roots):
        is_old_name = any(each.path in workspace.layout.by_prefix for each in successors(record, roots))
        if record.name in removed or is_by_request(record) or is_old_name or record in new_names:
            continue
        if project_id_of(record.name):
            waiting.append(record)
            continue
        remedy = f"to have it here, run `syncd restore --map {shell.quote(record.name + '=PATH')}`"
        if root := known_place(workspace, record):
            remedy = _how_to_join(workspace, record, root.path) or remedy
        yield Problem(
            record.path, Code.ROOT_ELSEWHERE, "this root is in the repository and not on this machine", remedy
        )
    yield from project_notes(workspace, tree, waiting)
    yield from stray_notes(workspace, tree, roots)
    yield from renamed_notes(workspace, roots)


def _how_to_join(workspace: Workspace, record: RootRecord, place: Path) -> str | None:
    """If its place is a root already, such as one that was added by hand before syncd knew that folder."""
    if not (other := workspace.layout.by_real.get(system.real_path(place))):
        return None
    command = f"syncd add {shell.quote(workspace.places.tilde(place))} --name {shell.quote(record.name)}"
    return f"its place here is the root {other.root.name}; `{command}` joins the two"


def stray_notes(workspace: Workspace, tree: str | None, roots: list[RootRecord]) -> Iterator[Problem]:
    """What lies beside an agent's roots in the repository, where its settings and credentials would be."""
    trees, paths = workspace.store.trees, {record.path for record in roots}
    above = {parent for path in (*paths, *USER_PRESETS) for parent in parents(path)}
    top = trees.listing(tree)
    for folder in (name for name in sorted(BY_NAME) if name.partition("/")[0] in top and name not in paths):
        for name in trees.children(trees.get(tree, folder)):
            if (path := f"{folder}/{name}") not in paths and path not in above:
                yield Problem(path, Code.NOT_ALLOWED, "not written: it is outside the agent's allow-list")


def _elsewhere(workspace: Workspace, tree: str | None, roots: list[RootRecord] | None = None) -> list[RootRecord]:
    roots = repository_roots(workspace, tree) if roots is None else roots
    here = {*workspace.layout.by_prefix, *(alias.prefix for alias, _ in workspace.layout.aliases)}
    here |= replaced_roots(workspace.store, tree)
    not_taken = workspace.left_out_of(tree).takes_nothing_of
    absent = (each for each in roots if each.path == each.name and each.path not in here and not not_taken(each.path))
    return [record for record in absent if not is_superseded(record, roots, workspace.machine.folder)]
