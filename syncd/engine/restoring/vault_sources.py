"""Reads an encrypted source for `restore`. Its keys become this machine's only once its history has checked out."""

from __future__ import annotations

import os

from syncd.codes import Code
from syncd.destinations.base import Context
from syncd.destinations.opening import Guarded, is_vault_mirror
from syncd.destinations.vault import wrappings
from syncd.destinations.vault.accepted import Accepted
from syncd.destinations.vault.destination import Vault
from syncd.destinations.vault.errors import NotEncrypted
from syncd.destinations.vault.keyring import Keyring
from syncd.engine import keys
from syncd.engine.restoring.reading import Reading, copy_problem, folder_heads, head_of
from syncd.engine.setup import holding
from syncd.errors import SyncdError
from syncd.model import Address, Problem, Role
from syncd.store.queries import machines_in
from syncd.sync.machines import unique_name
from syncd.text import slug
from syncd.workspace import Workspace


def vault_heads(workspace: Workspace, address: Address, copies: list[str], reading: Reading) -> list[str]:
    if reading.joining:
        keys.refuse_plain_remote(workspace, other_than=address)
    try:
        if address.role is Role.FOLDER:
            return _from_folder(workspace, address, copies, reading)
        return _from_remote(workspace, address, reading)
    except NotEncrypted:
        if reading.keys or not reading.passphrases.is_given:
            raise
        message = "a passphrase was given, but it is not encrypted, so it may have been swapped for plaintext"
        remedy = "if it never was encrypted, unset SYNCD_PASSPHRASE and SYNCD_PASSPHRASE_FILE"
        raise SyncdError(Code.NOT_ENCRYPTED, message, remedy, address.location) from None


def _from_remote(workspace: Workspace, address: Address, reading: Reading) -> list[str]:
    if not (data := keys.wrappings_in(workspace, address, must_exist=True)):
        return []
    keys.refuse_swap(workspace, address, data)
    found = keys.keyring_for([data], [reading.keys], reading.passphrases)
    with holding(workspace, address) as context:
        heads = head_of(workspace, Guarded(context, Vault(context, found)), reading)
        workspace.notes += Accepted(context.files, context.folder).edit_notes(address.name)
    reading.check(workspace, heads)
    if reading.joining:
        keys.install(workspace, found)
    return heads


def _from_folder(workspace: Workspace, address: Address, copies: list[str], reading: Reading) -> list[str]:
    """Machines that were set up apart have a vault each, though they share the folder."""
    if not any(map(is_vault_mirror, copies)):
        raise NotEncrypted()
    files, failures = {}, []
    for name in copies:
        if not is_vault_mirror(name):  # anyone who can write to the folder could have put it there
            message = "not read, because it is in plaintext beside encrypted copies"
            remedy = "if it is yours, name it as the source to restore it, and delete it when it is not needed"
            workspace.notes.append(
                Problem(os.path.join(address.location, "syncd", f"{name}.git"), Code.PLAINTEXT_COPY, message, remedy)
            )
            continue
        try:
            if data := keys.wrappings_in(workspace, address, name):
                wrappings.parse(data)
                files[name] = data
        except (SyncdError, OSError) as error:
            failures.append(copy_problem(address, name, error))
    if failures and not files:
        raise SyncdError(**vars(failures[0]))
    workspace.problems += failures
    if not files:
        return []
    found = [keys.keyring_for(list(files.values()), [reading.keys], reading.passphrases)]

    def open_copy(context: Context) -> Vault:
        name = context.machine.folder
        if not any(keys.opens(each, files[name]) for each in found):
            found.append(keys.keyring_for([files[name]], [reading.keys], reading.passphrases))
        return Vault(context, next(each for each in found if keys.opens(each, files[name])), mirror=name)

    heads = folder_heads(workspace, address, list(files), open_copy, reading)
    if reading.from_machine and (own := files.keys() & _copies_of(workspace, heads, reading.from_machine, found)):
        heads = folder_heads(workspace, address, sorted(own), open_copy, reading)
    reading.check(workspace, heads)
    if reading.joining:
        keys.install(workspace, _to_keep(reading.keys, found))
    return heads


def _copies_of(workspace: Workspace, heads: list[str], machine: str, found: list[Keyring]) -> set[str]:
    """A copy's name says nothing, but the commits in it pair each machine's name with its id."""
    known = machines_in(workspace.store, heads)
    ids = [each for name, each in known if slug(machine) == slug(name) or machine == unique_name(name, each)]
    return {keyring.mirror_of(identity) for keyring in found for identity in ids}


def _to_keep(held: Keyring | None, found: list[Keyring]) -> Keyring:
    """A machine stays with its own vault, at the latest epoch met."""
    if not held:
        return found[0]
    return next((each for each in found if each.masters[:-1][: held.epoch + 1] == held.masters), held)
