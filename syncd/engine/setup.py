"""`init`, and the list of destinations."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from dataclasses import replace

from syncd import locks
from syncd.codes import Code
from syncd.config.read import with_roles
from syncd.destinations.folder import make_backup_folder
from syncd.destinations.identity import same_location
from syncd.destinations.plain import create_if_absent, is_unmounted, location_of
from syncd.destinations.vault import keyring
from syncd.engine import exposure
from syncd.engine.destination_status import cloud_notes
from syncd.engine.exposure import Confirm as Confirm
from syncd.errors import SyncdError
from syncd.model import Address, Problem, Role
from syncd.places import Places
from syncd.roots.given import Given, take_backup_root
from syncd.state.folder import remember_contents
from syncd.store.repository import MAIN
from syncd.sync import proof
from syncd.sync.proof import holding as holding
from syncd.sync.targets import guard_foreign
from syncd.system import folded, shell
from syncd.workspace import Workspace

_WRONG_MODE = (Code.ENCRYPTED, Code.NOT_ENCRYPTED, Code.OTHER_VAULT, Code.MOVED)


@contextlib.contextmanager
def leaving_nothing(places: Places) -> Iterator[None]:
    """On a machine that is not set up, a failure that comes before anything is saved takes the data folder with it."""
    undo = remember_contents(places.data)
    was_set_up = places.store.exists() or places.config.exists() or keyring.is_encrypted(places)
    try:
        yield
    except (SyncdError, KeyboardInterrupt):
        in_use = places.config.exists() or keyring.is_encrypted(places) or (places.store / MAIN).exists()
        with contextlib.suppress(OSError):
            if not (was_set_up or in_use or locks.is_held(places.daemon_lock)):
                undo()
        raise


def check_machine_name(name: str | None) -> None:
    if name is not None and not (name.strip() and name.isprintable()):
        raise SyncdError(Code.BAD_NAME, "a machine's name must be one line of text", "choose another with --machine")


def name_machine(workspace: Workspace, name: str | None) -> None:
    check_machine_name(name)
    workspace.change_config(lambda config: replace(config, machine=name or config.machine or workspace.machine.name))


def as_configured(workspace: Workspace, location: str) -> str:
    """In the config's case, if its disk takes the two for one. `are_same` does not ask another disk that."""
    for address in workspace.config.destinations if os.path.isabs(location) else ():
        is_alike = address.location != location and folded(address.location) == folded(location)
        if is_alike and proof.work_at(workspace, address, lambda at: same_location(at.address.location, location)):
            return address.location
    return location


def remote_address(workspace: Workspace, text: str) -> Address:
    """A remote that was never reached, as after a typing mistake, can simply be replaced."""
    location, current = as_configured(workspace, location_of(text, workspace.places)), workspace.config.remote
    if current and workspace.identities.are_same(current.location, location):
        return current if os.path.isabs(location) else replace(current, location=location)
    if current and workspace.known_of(current).seen:
        name = shell.quote(current.name)
        remedy = f"`syncd move` goes to another; `syncd destination remove {name}` just lets go of this one"
        raise SyncdError(Code.OTHER_REMOTE, f"this machine already has the remote {current.location}", remedy)
    return Address(remote_name(workspace), location, Role.REMOTE)


def remote_name(workspace: Workspace) -> str:
    return remote.name if (remote := workspace.config.remote) else workspace.free_destination_name("origin")


def set_destination(workspace: Workspace, address: Address) -> None:
    """Adds it, or replaces the one of its name."""

    def put(addresses: tuple[Address, ...]) -> tuple[Address, ...]:
        listed = [address if each.name == address.name else each for each in addresses]
        return with_roles(listed if address in listed else [*listed, address])

    workspace.change_config(lambda config: replace(config, destinations=put(config.destinations)))
    workspace.note_once(*cloud_notes(workspace, [address]))


def prepare_git(
    workspace: Workspace, address: Address, confirm: Confirm, confirm_public: Confirm = exposure.never
) -> None:
    """Asks before a repository that is public or may be a team's. An unreachable one is reported later."""
    _approve(workspace, address, read_new(workspace, address, confirm_public), confirm)


def create_if_new(workspace: Workspace, address: Address) -> None:
    """One that was used and is gone may be on an unplugged disk."""
    if os.path.isabs(address.location) and not workspace.known_of(address).seen:
        proof.work_at(workspace, address, lambda _: create_if_absent(address.location, workspace.places))


def read_new(workspace: Workspace, address: Address, confirm_public: Confirm) -> str | None:
    """Creates a local repository, and asks before a public one. Returns its head, if it has one and can be read."""
    create_if_new(workspace, address)
    with workspace.locked():
        pass
    exposure.look_again(workspace, address)
    try:
        head = proof.visit(workspace, address, lambda destination: destination.fetch())
    except SyncdError as error:
        if error.code in _WRONG_MODE:
            raise
        return None
    exposure.require_consent(workspace, address, confirm_public)
    if head:  # a vault notes only the head of its ciphertext
        workspace.known_of(address).fetched.update(head=head)
    return head


def _approve(workspace: Workspace, address: Address, head: str | None, confirm: Confirm) -> None:
    try:
        guard_foreign(workspace, address, head)
    except SyncdError as error:
        if error.code == Code.FOREIGN_REPOSITORY:
            if not confirm(address):
                raise
            workspace.known_of(address).history.update(approved=True)


def connect(workspace: Workspace, address: Address, head: str | None, confirm: Confirm) -> None:
    """For one that `read_new` has read."""
    _approve(workspace, address, head, confirm)
    set_destination(workspace, address)


def already_there(address: Address) -> SyncdError:
    remedy = f"run `syncd destination remove {shell.quote(address.name)}` first"
    return SyncdError(Code.DESTINATION_EXISTS, f"the destination {address.name} is already {address.location}", remedy)


def add_destination(
    workspace: Workspace,
    name: str,
    text: str,
    confirm: Confirm,
    *,
    is_folder: bool,
    confirm_public: Confirm = exposure.never,
) -> Address:
    if not name.strip() or not name.isprintable() or name == proof.STORE:
        raise SyncdError(Code.BAD_NAME, f"`{name}` cannot name a destination", "choose another name")
    typed = str(workspace.places.expand(text)) if is_folder else location_of(text, workspace.places)
    location = as_configured(workspace, typed)
    role = Role.FOLDER if is_folder else Role.MIRROR if workspace.config.remote else Role.REMOTE
    address = Address(name, location, role)
    for other in workspace.config.destinations:
        is_same = workspace.identities.are_same(other.location, location) and (other.role is Role.FOLDER) == is_folder
        if is_same != (other.name == name):
            raise already_there(other)
        address = replace(address, role=other.role) if is_same else address
    is_lost = any(each.role and workspace.identities.are_same(each.value, location) for each in workspace.lost)
    if is_folder:
        proof.work_at(workspace, address, lambda _: make_backup_folder(location))
        if not is_lost:  # naming a folder again is how one that vanished is started anew
            workspace.known_of(address).start_anew()
    else:
        _keep_place_of_lost_remote(workspace, address)
        may_restart = address != workspace.config.remote and not is_lost and os.path.isabs(location)
        if may_restart and proof.work_at(workspace, address, lambda _: is_unmounted(location)):
            workspace.known_of(address).start_anew()  # likewise a mirror
        prepare_git(workspace, address, confirm, confirm_public)
    set_destination(workspace, address)
    return address


def _keep_place_of_lost_remote(workspace: Workspace, address: Address) -> None:
    """The first git destination is the remote, so a mirror that came back first would be merged from."""
    for lost in workspace.lost if not workspace.config.remote else ():
        is_other = lost.name != address.name and not workspace.identities.are_same(lost.value, address.location)
        if lost.role is Role.REMOTE and is_other:
            message = f"the config has lost the remote {lost.name}, and {address.name} would take its place"
            remedy = f"first run `{lost.command}`, or give it up with `syncd accept {shell.quote(lost.name)}`"
            raise SyncdError(Code.DROPPED, message, remedy)


def remove_destination(workspace: Workspace, name: str) -> Address:
    """Deletes nothing there."""
    address = next((each for each in workspace.config.destinations if each.name == name), None)
    if address is None:
        raise SyncdError(Code.NO_SUCH_DESTINATION, f"there is no destination `{name}`", "see `syncd destination list`")
    workspace.change_config(
        lambda config: replace(
            config, destinations=with_roles([each for each in config.destinations if each.name != name])
        )
    )
    if address.role is Role.REMOTE and (remote := workspace.config.remote):
        message = "it was a mirror and is the remote now, so what it holds is merged into this machine's files"
        remedy = "make the same change on each other machine, so that all sync through one remote"
        workspace.note_once(Problem(remote.name, Code.REMOTE_CHANGED, message, remedy))
    return address


def remember_backup_root(workspace: Workspace, given: Given) -> None:
    if (address := take_backup_root(workspace, given)) and address in workspace.extra_destinations:
        workspace.extra_destinations.remove(address)
        set_destination(workspace, address)
