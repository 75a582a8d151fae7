"""Turns encryption on, brings a vault's keys to this machine, and changes them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from syncd.codes import Code
from syncd.destinations.base import Context
from syncd.destinations.folder import mirrors_in
from syncd.destinations.opening import is_vault_mirror, open_vault
from syncd.destinations.plain import create_if_absent
from syncd.destinations.vault import carrier, keyring, wrappings
from syncd.destinations.vault.errors import Locked, OtherVault
from syncd.destinations.vault.keyring import Keyring
from syncd.engine.passphrases import Passphrases
from syncd.errors import SyncdError, problem_of
from syncd.model import Address, Problem, Role
from syncd.state.lost_settings import UNKNOWN
from syncd.sync.lanes import side_by_side
from syncd.sync.proof import Target, work_at
from syncd.workspace import Workspace

T = TypeVar("T")
_SHORT_PASSPHRASE = 12


def _at(workspace: Workspace, address: Address, work: Callable[[Context], T]) -> T:
    """Works at a destination under its deadline, and names the one that does not answer."""
    try:
        return work_at(workspace, address, work)
    except SyncdError as error:
        if error.code == Code.TIMEOUT:
            error.problem = replace(error.problem, path=address.name)
        raise


def wrappings_in(workspace: Workspace, address: Address, mirror: str = "", *, must_exist: bool = False) -> bytes | None:
    """The newest `keys` file of a git destination, or of one copy in a backup folder. None if it is empty.

    Unless it `must_exist`, so is a repository that the host would make for the first push.
    """
    workspace.progress.step(f"Fetching from {address.name}")
    return _at(workspace, address, lambda at: carrier.Carrier(at if must_exist else at.creating(), mirror).wrappings())


def opens(held: Keyring, data: bytes) -> bool:
    keys = wrappings.parse(data)
    return data == held.wrappings or (keys.epoch < held.epoch and keys.is_part_of(held))


def keyring_for(files: list[bytes], held: Sequence[Keyring | None], passphrases: Passphrases) -> Keyring:
    """Keys for the newest of these `keys` files that can be opened. A passphrase that was given is always checked."""
    vaults = {wrappings.parse(data).vault for data in files}
    newer = [each.newer for each in held if each and each.newer and each.vault in vaults]
    files = sorted({*files, *newer}, key=lambda data: -wrappings.parse(data).epoch)
    fitting = next((each for each in held if each and not each.newer and opens(each, files[0])), None)
    if fitting and not passphrases.is_given:
        return fitting
    failure = None
    for secret in passphrases.attempts():
        for data in [fitting.wrappings, *files] if fitting and fitting.wrappings != files[0] else files:
            try:
                found = wrappings.unlock(data, secret)
            except SyncdError as error:
                if error.code != Code.WRONG_PASSPHRASE:
                    raise
                failure = error
                continue
            # A replaced passphrase still opens a stale copy, and must not go on to seal anything.
            if not any(wrappings.parse(other).follows(found) for other in files):
                return fitting if fitting and opens(fitting, data) else found
    assert failure
    raise failure


def create(workspace: Workspace, passphrases: Passphrases) -> Keyring:
    return wrappings.create(_judged(workspace, passphrases.choose()))


def _judged(workspace: Workspace, passphrase: str) -> str:
    if len(passphrase) < _SHORT_PASSPHRASE:
        message = "the passphrase is short, and whoever holds a copy can guess at it without limit"
        workspace.notes.append(Problem("", Code.SHORT_PASSPHRASE, message, "`syncd key passwd` changes it"))
    return passphrase


def install(workspace: Workspace, keys: Keyring) -> None:
    """The pin comes first: on its own it keeps encryption on, and the config on its own only stops everything."""
    keyring.install(workspace.places, keys)
    workspace.change_config(lambda config: replace(config, encryption=True))


def refuse_plain_remote(workspace: Workspace, other_than: Address | None = None) -> None:
    remote = workspace.config.remote
    if keyring.is_encrypted(workspace.places) or not remote or remote == other_than:
        return
    if workspace.known_of(remote).seen:
        message = f"this machine's remote, {remote.location}, holds plaintext history"
        raise SyncdError(Code.NOT_ENCRYPTED, message, "go to an empty one with `syncd move NEW_REMOTE --encrypt`")


def refuse_swap(workspace: Workspace, address: Address, data: bytes) -> None:
    """A remote that this machine has used does not get to choose its keys."""
    held = keyring.find(workspace.places)
    if held and wrappings.parse(data).vault != held.vault and workspace.known_of(address).seen:
        raise OtherVault()


def turn_on(workspace: Workspace, address: Address | None, passphrases: Passphrases) -> None:
    """For `init --encrypt`: joins the vault that the remote holds, or makes one. Safe to repeat."""
    address, held = address or workspace.config.remote, keyring.find(workspace.places)
    was_plain = not keyring.is_encrypted(workspace.places)
    is_new = address is not None and _is_to_be_created(workspace, address)
    data = wrappings_in(workspace, address) if address and not is_new else None
    if address and data:
        refuse_swap(workspace, address, data)
        install(workspace, keyring_for([data], [held], passphrases))
    else:
        refuse_plain_remote(workspace)
        keys = held or create(workspace, passphrases)
        if address:
            create_repository(workspace, address)
        install(workspace, keys)
    if was_plain:
        used = [each for each in workspace.config.destinations if workspace.known_of(each).checks.read().commit]
        workspace.notes += [old_copy(each, "the history in plaintext") for each in used]


def old_copy(address: Address, what: str) -> Problem:
    remedy = {
        Role.REMOTE: "delete it once every machine has followed",
        Role.MIRROR: "put an empty repository in its place",
        Role.FOLDER: "delete the old copies inside its `syncd` folder, which `syncd backup` then fills anew",
    }[address.role]
    return Problem(address.location, Code.OLD_COPY, f"still holds {what}", remedy)


def _is_to_be_created(workspace: Workspace, address: Address) -> bool:
    """One that was used and is gone may be on an unplugged disk."""
    path = Path(address.location)
    if not path.is_absolute() or workspace.known_of(address).seen:
        return False
    return _at(workspace, address, lambda _: not (path / "HEAD").exists() and not (path / ".git").exists())


def create_repository(workspace: Workspace, address: Address) -> None:
    if _is_to_be_created(workspace, address):
        create_if_absent(address.location, workspace.places)
        carrier.tune(Path(address.location))


def require_encryption(workspace: Workspace) -> None:
    if not (workspace.config.encryption or keyring.is_encrypted(workspace.places)):
        remedy = "`syncd move NEW_REMOTE --encrypt` turns it on, and `syncd restore SOURCE` joins a vault"
        raise SyncdError(Code.NOT_ENCRYPTED, "encryption is off on this machine", remedy)


def _require_remote(workspace: Workspace) -> None:
    """It has the last word on the keys, so they are left alone while the config may have lost it."""
    lost = {each.name for each in workspace.lost if each.role is Role.REMOTE or each == UNKNOWN}
    if problem := next((each for each in workspace.dropped if each.path in lost), None):
        raise SyncdError(problem.code, problem.message, problem.remedy, problem.path)


def unlock(workspace: Workspace, passphrases: Passphrases, *, other_vault: bool = False) -> Keyring:
    require_encryption(workspace)
    _require_remote(workspace)
    held = keyring.find(workspace.places)
    files = _published(workspace, held)
    if held and not other_vault:
        if any(wrappings.parse(data).vault != held.vault for data in files) and workspace.config.remote:
            raise OtherVault()
        # Keys that were replaced are never taken back, whatever a destination offers.
        parsed = {data: wrappings.parse(data) for data in files if data != held.wrappings}
        files = [data for data, keys in parsed.items() if keys.vault == held.vault and keys.epoch >= held.epoch]
        # Only a remote can say which of two machines' own changes counts.
        files = [data for data in files if workspace.config.remote or parsed[data].follows(held)]
        files += [held.newer] if held.newer else []
        files = files or [held.wrappings]
    if not files:
        raise SyncdError(Code.NO_VAULT, "no destination holds a vault", "make one with `syncd init --encrypt`")
    found = keyring_for(files, [], passphrases)
    same = held is not None and held.masters == found.masters
    install(workspace, held if held and same else found)
    return found


def _copies_in(workspace: Workspace, address: Address) -> list[str]:
    """The names of the vaults in a backup folder. A git destination has one, with no name."""
    if address.role is not Role.FOLDER:
        return [""]
    mirrors = _at(workspace, address, lambda _: mirrors_in(Path(address.location)))
    return [each.stem for each in mirrors if is_vault_mirror(each.stem)]


def _published(workspace: Workspace, held: Keyring | None) -> list[bytes]:
    """The remote has the last word. Without it, any copy will do."""
    files: list[bytes] = []
    failure = None
    for address in sorted(workspace.destinations, key=lambda each: each.role is not Role.REMOTE):
        try:
            copies = _copies_in(workspace, address)
        except SyncdError as error:
            copies, failure = [], failure or error
        for copy in copies:
            try:
                files += filter(None, [wrappings_in(workspace, address, copy, must_exist=True)])
            except SyncdError as error:
                failure = failure or error
        if files and address.role is Role.REMOTE:
            return files
    if failure and not (held and held.newer) and all(held and opens(held, data) for data in files):
        raise failure
    return files


def change_passphrase(workspace: Workspace, passphrases: Passphrases) -> list[Problem]:
    """The old passphrase is not asked for: this machine holds the key that it guards, and it may be forgotten."""
    held = _current(workspace)
    return _change(workspace, held, wrappings.advance(held, _judged(workspace, passphrases.choose(replacing=True))))


def replace_recovery_key(workspace: Workspace, passphrases: Passphrases) -> list[Problem]:
    """It takes the passphrase, which must wrap the new master key as well."""
    held = _current(workspace)
    failure = None
    for secret in passphrases.attempts():
        try:
            wrappings.unlock(held.wrappings, secret)
        except SyncdError as error:
            failure = error
        else:
            return _change(workspace, held, wrappings.advance(held, secret, new_recovery_key=True))
    assert failure
    raise failure


def _current(workspace: Workspace) -> Keyring:
    require_encryption(workspace)
    _require_remote(workspace)
    keyring.load(workspace.places)
    with workspace.locked():
        pass
    if remote := workspace.config.remote:
        _at(workspace, remote, lambda context: open_vault(context, workspace.places).fetch())
    held = keyring.load(workspace.places)
    if held.newer:
        raise Locked(held.newer)
    return held


def _change(workspace: Workspace, held: Keyring, new: Keyring) -> list[Problem]:
    """The remote decides whether the change happens. Returns the other destinations that have not got it yet."""
    places, remote = workspace.places, workspace.config.remote
    new = replace(new, unshown=new.unshown or held.unshown)

    def propose(now: Keyring) -> Keyring:
        if now.masters != held.masters or now.newer:
            raise SyncdError(Code.KEYS_CHANGED, "the keys were changed meanwhile", "run the command again")
        return replace(now, pending=new) if remote else new

    def change_at(context: Context) -> None:
        keyring.update(places, propose)
        open_vault(context, places).change_keys(new)

    if remote:
        _at(workspace, remote, change_at)
    else:
        keyring.update(places, propose)
    lost = {each.name for each in workspace.lost if each.role}
    others = [Target(workspace, address) for address in workspace.destinations if address != remote]
    behind = filter(None, side_by_side(others, _send_keys).values())
    return [*(each for each in workspace.dropped if each.path in lost), *behind]


def _send_keys(target: Target) -> Problem | None:
    workspace = target.workspace
    assert target.address
    try:
        _at(workspace, target.address, lambda context: open_vault(context, workspace.places).send_keys())
    except (SyncdError, OSError) as error:
        message = f"it still has the old keys, because {problem_of(error).message}"
        return Problem(target.name, Code.OLD_KEYS, message, "the next backup that reaches it changes them")
    return None
