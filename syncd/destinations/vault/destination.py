"""A vault: the destination interface, on top of a plain destination that sees only ciphertext."""

from __future__ import annotations

import contextlib
import struct
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from syncd.codes import Code
from syncd.destinations.base import Context, FileRefused, NotHeld, Overtaken, TooLarge
from syncd.destinations.moves import refuse_purged
from syncd.destinations.remote import GitRemote
from syncd.destinations.urls import is_path
from syncd.destinations.vault import chain, commits, packs, wrappings
from syncd.destinations.vault.accepted import Accepted, Tip
from syncd.destinations.vault.boxes import Purpose, pad, seal, unseal
from syncd.destinations.vault.carrier import Carrier
from syncd.destinations.vault.errors import Locked, NotEncrypted, OtherVault, Tampered
from syncd.destinations.vault.keyring import Keyring
from syncd.destinations.vault.sending import Sender, record_refused
from syncd.errors import SyncdError
from syncd.model import Role
from syncd.store import upkeep
from syncd.store.commits import descends
from syncd.store.repository import Repository, scratch

_STATUS_EPOCH = struct.Struct(">I")
_STATUS_SIZES = struct.Struct(">BI")
_TRIES = 12


class Vault:
    def __init__(
        self,
        context: Context,
        keyring: Keyring,
        *,
        mirror: str | None = None,
        on_new_keys: Callable[[Keyring], None] = lambda keyring: None,
    ) -> None:
        """`mirror` names another machine's copy in a backup folder. `on_new_keys` is told of a later epoch."""
        self._context, self._local, self._role = context, context.local, context.address.role
        self._keyring, self._on_new_keys = keyring, on_new_keys
        self._carrier = Carrier(context, mirror or keyring.mirror_of(context.machine.id))
        self._cipher, self._plain = self._carrier.cipher, self._carrier.plain
        self._accepted = Accepted(context.files, context.folder, mirror)
        self._sender = Sender(context, self._carrier)
        self._is_own_copy = self._role is Role.FOLDER and not mirror
        self._fetched: list[Tip | None] = []
        """What the destination held when it was last asked, if it has been."""
        self.accepts_rewrite = False

    @contextlib.contextmanager
    def _working(self) -> Iterator[None]:
        try:
            with self._carrier.opened():
                yield
        except Locked as error:
            self._take_keys(replace(self._keyring, newer=error.wrappings))
            raise
        except (Tampered, NotEncrypted, OtherVault) as error:
            if self._role is Role.FOLDER:  # the copy is this machine's alone, so `backup` may write it anew
                raise SyncdError(Code.DAMAGED, error.problem.message, "`syncd backup` writes it anew") from None
            raise
        except (FileRefused, TooLarge) as error:
            raise record_refused(error) from None
        except SyncdError as error:
            if error.code == Code.DAMAGED and self._carrier.drop_if_damaged():
                message = "this machine's cache of the vault was damaged, and has been removed"
                raise SyncdError(Code.CACHE_DAMAGED, message, "run the command again") from None
            raise

    def _take_keys(self, keyring: Keyring) -> None:
        self._keyring = keyring
        self._on_new_keys(keyring)

    def fetch(self) -> str | None:
        with self._working():
            tip = self._fetch()
            if tip and tip.epoch < self._keyring.epoch:
                if self._role is Role.MIRROR:
                    return None  # it lacks the current keys, and the push that follows brings them
                if self.accepts_rewrite:
                    self._append(tip, tip.head)
            return tip.head if tip else None

    def _fetch(self) -> Tip | None:
        commit, known = self._plain.fetch(), self._known()
        tip = None
        if commit:
            self._settle_pending(self._cipher, commit)
            tip = known if known and self._can_resume(known, commit) else None
            if not tip or tip.commit != commit:
                self._context.progress.step(f"Decrypting {self._context.address.name}")
                tip = self._read(self._cipher, tip, commit, self._local)
        if self._role is Role.REMOTE and not self.accepts_rewrite:
            if tip:
                refuse_purged(self._local, tip.head, self._context.address.location)
            self._guard(known, tip)
        self._accept(tip)
        return tip

    def _read(self, cipher: Repository, after: Tip | None, commit: str, target: Repository) -> Tip:
        tip = chain.read(cipher, self._keyring, after, commit, target)
        if tip.edits and self._is_own_copy:
            raise Tampered("it has commits that syncd did not make")
        return tip

    def _can_resume(self, known: Tip, commit: str) -> bool:
        if not (self._local.has(known.head) and descends(self._cipher, commit, known.commit)):
            return False
        return wrappings.parse(commits.wrappings_at(self._cipher, known.commit)).is_part_of(self._keyring)

    def _settle_pending(self, cipher: Repository, commit: str) -> None:
        """A key change that was killed after its push is finished here."""
        pending = self._keyring.pending
        if pending and commits.wrappings_at(cipher, commit) == pending.wrappings:
            self._take_keys(pending)

    def _guard(self, known: Tip | None, tip: Tip | None) -> None:
        """Another chain passes only if it gives up nothing: it has every commit and key change that was accepted."""
        if known is None:
            # If it was lost, the keyring stands in for its epoch, as the remote's last known head does for its head.
            if not tip or tip.epoch >= self._keyring.epoch or not self._context.known.was_used:
                return
            cause = "it lacks the last key change"
        elif tip and tip.epoch >= known.epoch and descends(self._local, tip.head, known.head):
            return
        elif tip is None:
            cause = "it has been emptied"
        elif (
            tip.sequence < known.sequence
            and self._local.has(known.head)
            and descends(self._local, known.head, tip.head)
        ):
            cause = f"it was rolled back from record {known.sequence} to record {tip.sequence}"
        else:
            cause = f"its history has forked, and lacks record {known.sequence}"
        raise SyncdError(
            Code.HISTORY_REWRITTEN,
            f"{cause}, so nothing is taken from it or pushed; changes are still saved here",
            "find out why; `syncd sync --republish` pushes our history again, and `syncd sync --rejoin` adopts its own",
        )

    def _known(self) -> Tip | None:
        return self._accepted.tip(self._keyring.vault)

    def _accept(self, tip: Tip | None) -> None:
        self._fetched = [tip]
        self._accepted.keep(self._keyring.vault, tip)
        if tip and self._cipher.ref() != tip.commit:
            self._cipher.set_ref(tip.commit)
            if upkeep.is_untidy(self._cipher):
                upkeep.repack(self._cipher)

    def push(self, commit: str) -> None:
        with self._working():
            tip = self._fetched[0] if self._fetched else self._fetch()
            if tip and self._role is not Role.FOLDER and not descends(self._local, commit, tip.head):
                if tip.epoch < self._keyring.epoch:
                    self._append(tip, tip.head)
                raise Overtaken()
            if tip and self._role is Role.FOLDER and descends(self._local, tip.head, commit):
                commit = tip.head  # a quicker backup beside this one may have brought it further
            if unsent := self._sender.unsent(tip, commit, self._keyring):
                tip = self._append(tip, unsent.head, sealed=unsent)
            if not tip or (tip.head, tip.epoch) != (commit, self._keyring.epoch):
                self._append(tip, commit)

    def _append(self, tip: Tip | None, head: str, keyring: Keyring | None = None, sealed: Tip | None = None) -> Tip:
        self._fetched = []
        new = self._sender.send(sealed, partial(self._seal, tip, head, keyring or self._keyring))
        if keyring:
            self._take_keys(keyring)
        self._accept(new)
        return new

    def _seal(self, tip: Tip | None, head: str, keyring: Keyring, part: int = chain.PART) -> Tip:
        if keyring.newer:  # the passphrase that was replaced must open nothing new, at any destination
            raise Locked(keyring.newer)
        with packs.thin_pack(self._local, head, tip.head if tip else None) as pack:
            return chain.append(self._cipher, keyring, tip, head, pack, part)

    def change_keys(self, keyring: Keyring) -> None:
        """Starts the next epoch here. The chain has room for one successor, so of two racing changes one is locked."""
        with self._working():
            for _ in range(_TRIES):
                tip = self._fetch()
                if tip is None or self._keyring.masters == keyring.masters:
                    self._take_keys(keyring)
                    return
                with contextlib.suppress(Overtaken):
                    self._append(tip, tip.head, keyring)
                    return
            raise Overtaken()

    def send_keys(self) -> None:
        """Brings a copy that holds something up to the current epoch."""
        with self._working():
            if (tip := self._fetch()) and tip.epoch < self._keyring.epoch:
                self._append(tip, tip.head)

    def set_edits_aside(self) -> str | None:
        """Makes `main` the records alone, which every release reads. Returns the branch that has what `main` had."""
        with self._working():
            for _ in range(_TRIES):
                tip = self._fetch()
                if not (tip and tip.edits and isinstance(self._plain, GitRemote)):
                    return None
                clean, branch = commits.without_edits(self._cipher, tip.commit), f"edits-{tip.commit[:10]}"
                with contextlib.suppress(Overtaken):
                    self._plain.replace_main(tip.commit, clean, keep_as=branch)
                    self._accept(replace(tip, commit=clean, edits=()))
                    return branch
            raise Overtaken()

    def confirm(self, commit: str) -> str:
        """Records that others have added are checked too, since one bad record on top would stop a restore."""
        with self._working():
            tip = self._fetch()
            if not tip or not descends(self._local, tip.head, commit):
                raise NotHeld(commit)
            if tip.epoch < self._keyring.epoch:
                raise self._old_keys()
            if is_path(self._context.address.location):  # where the files can be flushed and read back
                self._plain.confirm(tip.commit)
            return tip.head

    @contextlib.contextmanager
    def standalone(self) -> Iterator[Repository]:
        with scratch(self._context.folder, self._local.env) as copy:
            with self._working(), self._plain.standalone() as cipher:
                if commit := cipher.ref():
                    self._settle_pending(cipher, commit)
                    tip = self._read(cipher, None, commit, copy)
                    self._accepted.saw(tip)
                    copy.set_ref(tip.head)
                    if commits.wrappings_at(cipher, commit) != self._keyring.wrappings:
                        raise self._old_keys()
            yield copy

    def lacks_key_change(self) -> bool:
        """As it was last read."""
        return (tip := self._known()) is not None and tip.epoch < self._keyring.epoch

    def _old_keys(self) -> SyncdError:
        message = "it lacks the last key change, so the current passphrase may not open it"
        command = "sync --republish" if self._role is Role.REMOTE else "backup"
        return SyncdError(Code.OLD_KEYS, message, f"run `syncd {command}`")

    def repair(self, commit: str) -> bool:
        if self._role is not Role.FOLDER:
            return False
        with self._working():
            tip = self._seal(None, commit, self._keyring)
            if repaired := self._plain.repair(tip.commit):
                self._accept(tip)
            return repaired

    def publish_status(self, key: str, status: bytes | None) -> None:
        keyring, sealed = self._keyring, None
        name = keyring.opaque(key)
        with self._working():
            if status is not None:
                if keyring.newer:
                    raise Locked(keyring.newer)
                data = pad(_STATUS_SIZES.pack(len(key), len(status)) + key.encode() + status)
                box = seal(keyring.masters[-1], Purpose.STATUS, data, name.encode())
                sealed = _STATUS_EPOCH.pack(keyring.epoch) + box
            self._plain.publish_status(name, sealed)

    def statuses(self) -> dict[str, bytes]:
        """One that does not decrypt is left out: it says nothing about the backup."""
        found = {}
        with self._working():
            for name, sealed in self._plain.statuses().items():
                epoch, box = int.from_bytes(sealed[: _STATUS_EPOCH.size]), sealed[_STATUS_EPOCH.size :]
                if epoch > self._keyring.epoch:
                    continue
                if data := unseal(self._keyring.masters[epoch], Purpose.STATUS, box, name.encode("utf-8", "replace")):
                    key_size, size = _STATUS_SIZES.unpack_from(data)
                    body = data[_STATUS_SIZES.size :]
                    found[body[:key_size].decode("ascii", "replace")] = body[key_size : key_size + size]
        return found
