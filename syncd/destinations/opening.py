"""Opens a destination in the mode that this machine has pinned, behind the guards that both modes need."""

from __future__ import annotations

import contextlib
import json
import re
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING

from syncd.config import Config
from syncd.destinations.base import Context, Destination
from syncd.destinations.plain import open_plain
from syncd.destinations.vault import keyring
from syncd.errors import SyncdError
from syncd.model import Role
from syncd.places import Places
from syncd.store.commits import read_commit
from syncd.store.repository import Repository
from syncd.store.trees import Trees

if TYPE_CHECKING:
    from syncd.destinations.vault.destination import Vault

MOVED_NOTICE = ".syncd/moved"
_VAULT_MIRROR = re.compile(keyring.MIRROR_PREFIX + "[0-9a-f]{16}")


class Moved(SyncdError):
    def __init__(self, location: str, last: str | None) -> None:
        super().__init__(
            "moved",
            f"it has moved to {location}, so nothing is pushed; changes are still saved here",
            f"if you made that move, follow it with `syncd move {location}`",
        )
        self.location, self.last = location, last
        """`last` is the commit before the notice."""


class Encrypted(SyncdError):
    def __init__(self, location: str) -> None:
        super().__init__(
            "encrypted",
            "it is encrypted and this machine is not, so nothing was sent",
            f"run `syncd restore {location}` and enter its passphrase",
        )


def open_destination(context: Context, places: Places, config: Config) -> Destination:
    """Either the pin or the config is enough to switch encryption on, so losing one of them leaks nothing."""
    if config.encryption or keyring.is_encrypted(places):
        return Guarded(context, vault=open_vault(context, places))
    return Guarded(context)


def open_vault(context: Context, places: Places) -> Vault:
    from syncd.destinations.vault.destination import Vault

    def keep(new: keyring.Keyring) -> None:
        # Another process may have unlocked a later epoch meanwhile.
        keyring.update(places, lambda now: new if now.masters == new.masters[: len(now.masters)] else now)

    return Vault(context, keyring.load(places), on_new_keys=keep)


def accept_rewrite(destination: Destination) -> None:
    """For --rejoin and --republish: a vault may now have been rolled back, forked or emptied, but never forged."""
    if isinstance(destination, Guarded) and destination.vault:
        destination.vault.accepts_rewrite = True


def is_vault_mirror(name: str) -> bool:
    return _VAULT_MIRROR.fullmatch(name) is not None


class Guarded:
    """Keeps plaintext away from a vault, and everything away from a remote that has moved."""

    def __init__(self, context: Context, vault: Vault | None = None) -> None:
        self._context, self.vault = context, vault
        self._inner: Destination = vault or open_plain(context)

    def fetch(self) -> str | None:
        head, local = self._inner.fetch(), self._context.local
        if head:
            commit, trees = read_commit(local, head), Trees(local)
            if not self.vault and trees.get(commit.tree, keyring.MARKER) and not trees.get(commit.tree, ".syncd"):
                raise Encrypted(self._context.address.location)
            if notice := trees.file(commit.tree, MOVED_NOTICE):
                raise Moved(_new_location(local.read(notice.sha)), next(iter(commit.parents), None))
        return head

    def push(self, commit: str) -> None:
        self._refuse_encrypted_folder()
        self._inner.push(commit)

    def repair(self, commit: str) -> bool:
        self._refuse_encrypted_folder()
        return self._inner.repair(commit)

    def _refuse_encrypted_folder(self) -> None:
        """A machine that has lost its data folder must not go on to the same disk in plaintext."""
        address = self._context.address
        if not self.vault and address.role is Role.FOLDER:
            copies = Path(address.location, "syncd").glob(keyring.MIRROR_PREFIX + "*.git")
            if any(is_vault_mirror(copy.stem) for copy in copies):
                raise Encrypted(address.location)

    def confirm(self, commit: str) -> None:
        self._inner.confirm(commit)

    def standalone(self) -> AbstractContextManager[Repository]:
        return self._inner.standalone()

    def publish_status(self, key: str, status: bytes | None) -> None:
        self._inner.publish_status(key, status)

    def statuses(self) -> dict[str, bytes]:
        return self._inner.statuses()


def _new_location(notice: bytes) -> str:
    """It ends up in a remedy that someone may paste into a shell, so anything unusual is left out."""
    with contextlib.suppress(ValueError, KeyError, TypeError, RecursionError):
        if re.fullmatch(r"[\w/][\w@%+=:,./~-]{0,500}", location := json.loads(notice)["to"]):
            return str(location)
    return "NEW_REMOTE"
