"""Reads the history that a restore starts from: a remote's, or the copies in a backup folder."""

from __future__ import annotations

import itertools
import os
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from syncd.codes import Code
from syncd.destinations.base import Context, Destination
from syncd.destinations.folder import copies_in, is_copy
from syncd.destinations.incomplete import WAIT
from syncd.destinations.moves import Moved
from syncd.destinations.opening import is_vault_mirror
from syncd.destinations.plain import location_of
from syncd.destinations.vault.keyring import Keyring
from syncd.engine.passphrases import Passphrases
from syncd.engine.setup import holding
from syncd.errors import SyncdError, problem_of
from syncd.model import BACKUP_MARKER, Address, Machine, Problem, Role, Verdict
from syncd.places import Places
from syncd.store.queries import machines_in
from syncd.sync.machines import MachineStatus, statuses_at, unique_name
from syncd.system import shell
from syncd.text import age, count, slug
from syncd.workspace import Workspace


def source_address(text: str, places: Places, *, joining: bool) -> Address:
    location = location_of(text, places)
    if joining and is_copy(location):
        location = os.path.dirname(location)  # one machine's copy in a backup folder must not become a remote
    if os.path.isabs(location) and (copies := copies_in(Path(location))):
        return Address("folder", str(copies[0].parent.parent), Role.FOLDER)
    if os.path.isabs(location) and any(Path(location, each, BACKUP_MARKER).exists() for each in ("", "syncd")):
        raise SyncdError(Code.COPY_INCOMPLETE, "it is a backup folder, but has no machine's copy", WAIT, location)
    return Address("origin", location, Role.REMOTE)


@dataclass(frozen=True)
class Reading:
    """How a source is to be read."""

    passphrases: Passphrases
    from_machine: str | None = None
    joining: bool = False
    expects_vault: bool = False
    keys: Keyring | None = None
    """Those that this machine holds already."""
    heads: dict[str, str] = field(default_factory=dict)
    """Filled with the head of each copy in a backup folder, as it is read."""
    check: Callable[[Workspace, list[str]], None] = lambda workspace, heads: None
    """May turn the heads down, while nothing on this machine has changed."""


def head_of(workspace: Workspace, remote: Destination, reading: Reading) -> list[str]:
    """A remote that has moved can still be read, but not joined."""
    try:
        head = remote.fetch()
    except Moved as error:
        if reading.joining or not error.last:
            remedy = f"run `syncd restore {shell.quote(error.location)}`; with --to, this one can still be read"
            raise SyncdError(Code.MOVED, f"it has moved to {error.location}", remedy) from None
        head = error.last
    tell_of_unsaved(workspace, statuses_at(remote), reading.from_machine)
    return [head] if head else []


def tell_of_unsaved(workspace: Workspace, statuses: Iterable[MachineStatus], machine: str | None) -> None:
    """Notes each other machine, or the one named, whose last verdict says that the backup lacks some of its files."""
    for each in statuses:
        is_named = machine in (None, each.name, unique_name(each.name, each.id))
        # With no problem of its own, it was only another destination that failed.
        if is_named and each.id != workspace.machine.id and each.verdict is not Verdict.OK and each.problems != 0:
            what = f"{each.verdict}, with {count(each.problems, 'problem')}" if each.problems else each.verdict
            message = f"it had unsaved files: its last verdict, {age(time.time() - each.time)}, was {what}"
            remedy = "if you still have that machine, `syncd status` there names them; do not wipe it yet"
            workspace.notes.append(Problem(each.name, Code.HAD_UNSAVED, message, remedy))


def folder_heads(
    workspace: Workspace,
    address: Address,
    copies: list[str],
    open_copy: Callable[[Context], Destination],
    reading: Reading,
) -> list[str]:
    """One copy that cannot be read is a problem, and stops none of the others."""
    heads, failures, statuses = [], [], list[MachineStatus]()
    for name in copies:
        try:
            with holding(workspace, address) as context:
                copy = open_copy(context._replace(machine=Machine(name, name, name)))
                if head := copy.fetch():
                    heads.append(head)
                    reading.heads[name] = head
                statuses += statuses_at(copy)
        except (SyncdError, OSError) as error:
            failures.append(copy_problem(address, name, error))
    if failures and not heads:
        raise SyncdError(**vars(failures[0]))
    workspace.problems += failures
    found = list(dict.fromkeys(heads))
    tell_of_unsaved(workspace, statuses, reading.from_machine)
    if found and reading.from_machine:
        known = machines_in(workspace.store, found) | {(each.name, each.id) for each in statuses}
        _require_machine(reading.from_machine, {*copies, *itertools.starmap(unique_name, known)})
    return found


def _require_machine(machine: str, names: set[str]) -> None:
    if machine not in names and all(slug(machine) != name.rpartition("-")[0] for name in names):
        remedy = f"give one of {', '.join(sorted(name for name in names if not is_vault_mirror(name)))}"
        raise SyncdError(Code.NO_SUCH_MACHINE, f"no machine is called `{machine}`", remedy)


def copy_problem(address: Address, name: str, error: SyncdError | OSError) -> Problem:
    return replace(problem_of(error), path=os.path.join(address.location, "syncd", f"{name}.git"))
