"""Keeps the skills of `--local` sources out of every destination.

They lie in a folder that no scan enters, with a store of their own that has no destination. Agents get links into it,
and a scan passes over whatever leads there. So no list has to survive for them to stay private.
"""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from syncd import durable, locks
from syncd.codes import Code
from syncd.errors import SyncdError, os_problem
from syncd.files.links import is_vacant, make_alias
from syncd.files.skill_folders import skills_in
from syncd.hosts.checkouts import names_in
from syncd.hosts.presets import PRESETS
from syncd.model import Exact, Problem
from syncd.places import Places
from syncd.roots.library import Library, local_root
from syncd.store.queries import commit_named
from syncd.store.repository import Repository
from syncd.system import system
from syncd.text import count, nfc
from syncd.workspace import Workspace

_is_commit_id = re.compile("[0-9a-fA-F]{7,40}").fullmatch


def open_local(workspace: Workspace, *, create: bool = True) -> Workspace:
    """Nothing there leaves the machine, so no secret is held."""
    places, root = workspace.places, local_root(workspace.places)
    if create:
        durable.make_folder(root.path)
        if not os.path.lexists(ignore := places.local_folder / ".gitignore"):
            durable.write(ignore, b"*\n", 0o666)
    local = Workspace(places.local, workspace.progress, create=create, name=workspace.machine.name)
    wanted = {
        "discover": False,
        "roots": (root,),
        "allow_secrets": ("*",),
        "max_file_size": workspace.config.max_file_size,
    }
    if create and local.config != replace(local.config, **wanted):  # type: ignore[arg-type]
        local.change_config(lambda config: replace(config, **wanted))  # type: ignore[arg-type]
    return local


def require_aware_daemon(workspace: Workspace) -> None:
    """One that has run since before an upgrade would follow the links, and send the skills."""
    if locks.is_held(workspace.places.daemon_lock) and not workspace.files.daemon.read().spares_local:
        message = "an older syncd is running in the background, and would back up these skills"
        raise SyncdError(Code.ALREADY_RUNNING, message, "restart it with `syncd service install`, or stop it")


def names(places: Places) -> list[str]:
    return sorted(nfc(inner) for inner, file in skills_in(local_root(places).path) if file and "/" not in inner)


def has_history_of(workspace: Workspace, target: str) -> bool:
    """The name of one of the backup's roots outranks that of a local skill."""
    places, root = workspace.places, local_root(workspace.places)
    first = nfc(target).replace(os.sep, "/").partition("/")[0]
    is_root = any(placed.prefix.partition("/")[0] == first for placed in workspace.layout.roots)
    if (first == root.name and not is_root) or _is_local_commit(workspace, target):
        return True
    if isinstance(target, Exact):
        return False
    is_named = first in names(places) and not is_root
    return is_named or workspace.layout.is_kept_local(system.real_path(places.expand(target)))


def _is_local_commit(workspace: Workspace, target: str) -> bool:
    if not _is_commit_id(target) or commit_named(workspace.store, target):
        return False
    return bool(commit_named(Repository(workspace.places.local.store, workspace.places.env), target))


def give_links(workspace: Workspace) -> list[Problem]:
    """To the library, and to each agent that does not read it. Links to skills that have gone are removed."""
    library, places, notes = Library(workspace, adds=False), workspace.places, list[Problem]()
    top, wanted = Path(system.real_path(local_root(places).path)), names(places)
    own = [agent.own for agent in library.agents if agent.own and agent.is_first and not library.is_read_by(agent)]
    for root in dict.fromkeys([library.root, *own]):
        shown = places.tilde(root.path)
        if PRESETS[root.preset or ""].ignores_links:
            message = "its agent may not follow links, so it lacks the skills of local sources"
            notes += [Problem(shown, Code.LOCAL_SOURCE, message)] if wanted else []
            continue
        for name in sorted({*wanted, *names_in(root.path)}):
            place = root.path / name
            leads_there = system.is_link(place) and Path(system.real_path(place)) == top / name
            try:
                if leads_there and not os.path.exists(place):
                    system.remove(place)
                elif name in wanted and not leads_there and is_vacant(place):
                    make_alias(place, top / name)
                elif name in wanted and not leads_there:
                    message, remedy = "no link is made: something else is there", "move that, and run `syncd update`"
                    notes.append(Problem(f"{shown}/{name}", Code.IN_THE_WAY, message, remedy))
            except OSError as error:
                notes.append(os_problem(error, f"{shown}/{name}", Code.UNWRITABLE))
    return notes


def notes(places: Places) -> Iterator[Problem]:
    with contextlib.suppress(OSError):
        if found := names(places):
            listed = ", ".join(found[:5]) + (", …" if found[5:] else "")
            message = f"not backed up, by choice: {count(len(found), 'skill')} followed with --local ({listed})"
            yield Problem(places.tilde(local_root(places).path), Code.LOCAL_SOURCE, message)
