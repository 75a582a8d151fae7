"""Restores the newest whole backup of a source that a cloud drive has only partly uploaded, and says so."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from syncd.codes import Code
from syncd.destinations.folder import copies_in, is_copy
from syncd.destinations.incomplete import COPY_REMEDY, WAIT, WholePart, examine_copy, examine_remote, new_packs
from syncd.destinations.path_remote import repository_at
from syncd.destinations.vault import keyring
from syncd.destinations.vault.accepted import folder_of
from syncd.destinations.whole_parts import WithWholeParts
from syncd.errors import SyncdError, problem_of
from syncd.model import Address, Problem
from syncd.store.commits import descends, read_commit
from syncd.store.repository import Repository, scratch
from syncd.workspace import Workspace

_REMOTE_REMEDY = f"{WAIT}; if not, `syncd move` on a machine that has it all fills a new remote"
_UNREADABLE = (Code.DAMAGED, Code.GIT_FAILED, Code.NOT_FOUND, Code.NOT_A_BACKUP, Code.OVERTAKEN)


class _Parts(contextlib.ExitStack):
    """The whole parts that were found, which last until the exit."""

    def __init__(self, workspace: Workspace, address: Address) -> None:
        super().__init__()
        self._workspace, self._address = workspace, address
        self._views: dict[str, Path] = {}
        self.found: dict[str, WholePart] = {}

    def examine(self, name: str, path: Path, how: Callable[[Path, Repository], WholePart | None]) -> None:
        store = self._workspace.store
        self.enter_context(store.using_git())  # or the view could be swept away
        view = self.enter_context(scratch(store.path, store.env))
        if part := self._workspace.watched(self._address, lambda: how(path, view)):
            self.found[name] = part
            view.set_ref(part.head)
            self._views[name] = view.path

    @property
    def address(self) -> Address:
        return WithWholeParts(**vars(self._address), parts=self._views) if self._views else self._address

    def problem(self, name: str, path: str, head: str, remedy: str = COPY_REMEDY) -> Problem:
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(read_commit(self._workspace.store, head).time))
        if self.found[name].lacks_newer:
            cause = "a newer backup in it is incomplete"
        else:
            cause = "it is incomplete, so a newer backup may be missing"
        return Problem(path, Code.COPY_INCOMPLETE, f"{cause}; the newest whole one is {head[:7]}, of {when}", remedy)


def read_copies(
    workspace: Workspace,
    address: Address,
    copies: list[str],
    read: Callable[[Address, list[str]], list[str]],
    heads_read: Mapping[str, str],
) -> list[str]:
    """`read` gives the heads of some copies in a backup folder, and notes each in `heads_read`."""
    paths = {name: os.path.join(address.location, "syncd", f"{name}.git") for name in copies}
    unread: dict[str, Problem] = {}
    with _Parts(workspace, address) as parts:
        for name, path in paths.items():
            try:
                parts.examine(name, Path(path), examine_copy)
            except (SyncdError, OSError) as error:
                unread[name] = replace(problem_of(error), path=path)
                if unread[name].code == Code.TIMEOUT:
                    raise
        problems = list(unread.values())
        if problems and len(problems) == len(copies):
            raise SyncdError(**vars(problems[0]))
        try:
            heads = read(parts.address, [name for name in copies if name not in unread])
        except SyncdError as error:
            if error.code == Code.NO_SUCH_MACHINE and problems:  # a vault names its machine only inside
                raise SyncdError(**vars(problems[0])) from None
            if error.code == Code.WRONG_PASSPHRASE and parts.found:
                remedy = f"the folder is incomplete, so it may still take an earlier passphrase; {WAIT}"
                raise SyncdError(**vars(replace(error.problem, remedy=remedy))) from None
            raise
        used = [name for name in parts.found if heads_read.get(name) in heads]
        workspace.problems += problems + [parts.problem(name, paths[name], heads_read[name]) for name in used]
    return heads


def read_own_copy(workspace: Workspace, address: Address, read: Callable[[Address], str | None]) -> str | None:
    """What `read` gives for the whole part of this machine's copy in a backup folder.

    None if nothing is amiss, or if it may hold later backups: once fetched, they would no longer stop a write there.
    """
    keys, machine, folder = keyring.find(workspace.places), workspace.machine, workspace.folder_for(address)
    name = keys.mirror_of(machine.id) if keys else machine.folder
    proved = workspace.files.of_destination(folder_of(folder) if keys else folder).files.read()
    with _Parts(workspace, address) as parts:
        for path in copies_in(Path(address.location)):
            if path.stem == name and not new_packs(path, proved):
                parts.examine(name, path, examine_copy)
        return read(parts.address) if parts.found else None


def read_remote(workspace: Workspace, address: Address, read: Callable[[Address], list[str]]) -> list[str]:
    """A remote is examined only if git cannot read it, since in a sound one other machines may be at work."""
    location = address.location
    if is_copy(location):
        with _Parts(workspace, address) as parts:
            parts.examine("", Path(location), examine_copy)
            heads = read(parts.address)
            workspace.problems += [parts.problem("", location, head) for head in heads if parts.found]
        return heads
    try:
        return read(address)
    except SyncdError as error:
        if error.code not in _UNREADABLE or not os.path.isabs(location):
            raise
        failure = error
    with _Parts(workspace, address) as parts:
        if path := repository_at(location, workspace.store.env):
            parts.examine("", path, examine_remote)
        if parts.address is address:
            raise failure
        try:
            (head,) = read(parts.address)
        except SyncdError as error:
            raise (failure if error.code == Code.HISTORY_REWRITTEN else error) from None
        if (seen := workspace.known_of(address).seen) and not descends(workspace.store, head, seen):
            raise failure  # this machine has a later backup than that
        workspace.problems.append(parts.problem("", location, head, _REMOTE_REMEDY))
    return [head]
