"""Reads the history that a restore starts from: a remote's, or the copies in a backup folder."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path

from syncd.destinations.folder import mirrors_in
from syncd.destinations.opening import open_destination
from syncd.destinations.plain import location_of
from syncd.engine import proof
from syncd.engine.workspace import Workspace
from syncd.errors import SyncdError, problem_of
from syncd.model import Address, Machine, Problem, Role
from syncd.places import Places
from syncd.store import records
from syncd.store.commits import read_commit
from syncd.text import slug


def source_address(text: str, places: Places) -> Address:
    location = location_of(text, places)
    if os.path.isabs(location) and (mirrors := mirrors_in(Path(location))):
        return Address("folder", str(mirrors[0].parent.parent), Role.FOLDER)
    return Address("origin", location, Role.REMOTE)


def fetch_heads(workspace: Workspace, address: Address, from_machine: str | None) -> list[str]:
    """Brings the source's history into the store. A backup folder has a head for each machine; the newest is first."""
    workspace.progress.step(f"Fetching from {address.name}")
    with workspace.locked():
        pass
    if address.role is Role.FOLDER:
        heads = _folder_heads(workspace, address, from_machine)
    else:
        with proof.visiting(workspace, address) as remote:
            heads = list(filter(None, [remote.fetch()]))
    trees = [workspace.store.tree_of(head) for head in heads]
    if not any(workspace.store.trees.get(tree, ".syncd") for tree in trees):
        raise SyncdError("not-a-backup", "it holds no syncd backup", "check the address", address.location)
    for tree in trees:
        records.check_format(workspace.store, tree)
    return sorted(heads, key=lambda head: -read_commit(workspace.store, head).time)


def _folder_heads(workspace: Workspace, address: Address, from_machine: str | None) -> list[str]:
    names = [mirror.name.removesuffix(".git") for mirror in mirrors_in(Path(address.location))]
    if from_machine:
        names = [
            name for name in names if from_machine == name or name.rpartition("-")[0] == slug(from_machine)
        ] or names
    heads, failures = [], []
    for name in names:
        context = replace(workspace.context_for(address), machine=Machine(name, name, name))
        try:
            with workspace.store.using_git():
                heads.append(open_destination(context, workspace.places, workspace.config).fetch())
        except (SyncdError, OSError) as error:
            cause = problem_of(error)
            failures.append(Problem(f"{address.location}/syncd/{name}.git", cause.code, cause.message, cause.remedy))
    if failures and not any(heads):
        raise SyncdError(**vars(failures[0]))
    workspace.problems += failures
    return list(dict.fromkeys(filter(None, heads)))
