"""Opens a destination in the mode that this machine has pinned, behind the guards that both modes need."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from syncd.codes import Code
from syncd.config import Config
from syncd.destinations.base import Context, Destination
from syncd.destinations.exposure import Lookout, can_be_public
from syncd.destinations.moves import refuse_moved, refuse_purged
from syncd.destinations.plain import open_plain
from syncd.destinations.previous import take_over
from syncd.destinations.vault import keyring
from syncd.errors import SyncdError
from syncd.model import Role
from syncd.places import Places
from syncd.store.commits import tree_of
from syncd.store.records import check_format
from syncd.store.repository import Repository
from syncd.store.trees import Trees
from syncd.system import shell

if TYPE_CHECKING:
    from syncd.destinations.vault.destination import Vault

_VAULT_MIRROR = re.compile(keyring.MIRROR_PREFIX + "[0-9a-f]{16}")


class Encrypted(SyncdError):
    def __init__(self, location: str) -> None:
        super().__init__(
            Code.ENCRYPTED,
            "it is encrypted and this machine is not, so nothing was sent",
            f"run `syncd restore {shell.quote(location)}` and enter its passphrase",
        )


def open_destination(context: Context, places: Places, config: Config, *, keeps_keys: bool = True) -> Destination:
    """Either the pin or the config is enough to switch encryption on, so losing one of them leaks nothing."""
    if context.address in config.destinations:  # any other is only read
        context = context.creating()
    if config.encryption or keyring.is_encrypted(places):
        return Guarded(context, vault=open_vault(context, places, keeps_keys=keeps_keys))
    return Guarded(context)


def open_vault(context: Context, places: Places, *, keeps_keys: bool = True) -> Vault:
    """Without `keeps_keys`, a key change that it finds is not noted in the keyring."""
    from syncd.destinations.vault.destination import Vault

    def keep(new: keyring.Keyring) -> None:
        # Another process may have unlocked a later epoch meanwhile.
        keyring.update(places, lambda now: new if now.masters == new.masters[: len(now.masters)] else now)

    return Vault(context, keyring.load(places), on_new_keys=keep if keeps_keys else lambda new: None)


def lacks_key_change(context: Context, places: Places) -> bool:
    """Whether a vault, as it was last read, opened with a replaced passphrase. A change starts at the remote."""
    keys = None if context.address.role is Role.REMOTE else keyring.find(places)
    return bool(keys and keys.epoch) and open_vault(context, places).lacks_key_change()


def accept_rewrite(destination: Destination, *, undoing_purges: bool = True) -> None:
    """For --rejoin and --republish: a vault may now have been rolled back, forked or emptied, but never forged."""
    if isinstance(destination, Guarded):
        destination.undoes_purges = undoing_purges
        if destination.vault:
            destination.vault.accepts_rewrite = True


def is_vault_mirror(name: str) -> bool:
    return _VAULT_MIRROR.fullmatch(name) is not None


def _refuse_unusable(repository: Repository, head: str) -> None:
    """A destination proves nothing if a restore from it would be turned away."""
    refuse_moved(repository, head)
    check_format(repository, tree_of(repository, head))


class Guarded:
    """Keeps plaintext from a vault and from the public, all from a moved remote, and dropped files from the next."""

    def __init__(self, context: Context, vault: Vault | None = None, *, is_moved_to: bool = False) -> None:
        """A remote that `is_moved_to` is judged by the move, which knows the previous one."""
        self._context, self.vault, self._is_moved_to = context, vault, is_moved_to
        self._inner: Destination = vault or open_plain(context)
        self._lookout = Lookout(context) if not vault and can_be_public(context.address) else None
        self.undoes_purges = False

    def _reading(self) -> contextlib.AbstractContextManager[None]:
        return self._lookout.reading() if self._lookout else contextlib.nullcontext()

    def _pushing(self, *, is_status: bool = False) -> contextlib.AbstractContextManager[None]:
        return self._lookout.pushing(is_status=is_status) if self._lookout else contextlib.nullcontext()

    def fetch(self) -> str | None:
        with self._reading():
            head, local = self._inner.fetch(), self._context.local
            if self._lookout:
                self._lookout.saw(head)
        if head:
            names = Trees(local).listing(tree_of(local, head))
            if not self.vault and keyring.is_vault(names):
                raise Encrypted(self._context.address.location)
            refuse_moved(local, head)
            if self._context.address.role is Role.REMOTE and not self.undoes_purges:
                refuse_purged(local, head, self._context.address.location)
        if self._context.address.role is Role.REMOTE and not self._is_moved_to:
            take_over(self._context, head, self._inner.statuses, undoes_purges=self.undoes_purges)
        return head

    def push(self, commit: str) -> None:
        self._refuse_encrypted_folder()
        with self._pushing():
            self._inner.push(commit)

    def repair(self, commit: str) -> bool:
        self._refuse_encrypted_folder()
        if repaired := self._inner.repair(commit):
            self._context.known.statuses.remove()  # the new copy has no status yet
        return repaired

    def _refuse_encrypted_folder(self) -> None:
        """A machine that has lost its data folder must not go on to the same disk in plaintext.

        Nor does a plain copy there prove anything, since a restore passes over it.
        """
        address = self._context.address
        if not self.vault and address.role is Role.FOLDER:
            copies = Path(address.location, "syncd").glob(keyring.MIRROR_PREFIX + "*.git")
            if any(is_vault_mirror(copy.stem) for copy in copies):
                raise Encrypted(address.location)

    def confirm(self, commit: str) -> str:
        self._refuse_encrypted_folder()
        with self._reading():
            head, local = self._inner.confirm(commit), self._context.local
        if head != commit and local.has(head):
            _refuse_unusable(local, head)
        return head

    @contextlib.contextmanager
    def standalone(self) -> Iterator[Repository]:
        self._refuse_encrypted_folder()
        with self._reading(), self._inner.standalone() as copy:
            if head := copy.ref():
                _refuse_unusable(copy, head)
            yield copy

    def publish_status(self, key: str, status: bytes | None) -> None:
        with self._pushing(is_status=True):
            self._inner.publish_status(key, status)

    def statuses(self) -> dict[str, bytes]:
        return self._inner.statuses()
