"""A vault's `keys` file: an epoch's master key, wrapped by the passphrase and to the recovery key."""

from __future__ import annotations

import base64
import hashlib
import os
import re
import struct
import unicodedata
from dataclasses import dataclass

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.kdf.argon2 import Argon2id

from syncd.codes import Code
from syncd.destinations.vault.boxes import OVERHEAD, Purpose, seal, unseal
from syncd.destinations.vault.errors import Tampered, newer_format
from syncd.destinations.vault.keyring import Keyring
from syncd.errors import SyncdError

FORMAT = 1
_MAGIC = b"syncdkey"
# Magic, format, vault id, epoch, Argon2id's memory in KiB, passes, lanes and salt, and an ephemeral X25519 key.
_HEADER = struct.Struct(">8sB16sIIII16s32s")
_KEY = 32
_WRAPPED = _KEY + OVERHEAD
_COST = (64 << 10, 3, 4)
_HIGHEST_COST = (1 << 20, 16, 16)
_RECOVERY_KEY = re.compile(r"SYNCD([A-Z2-7]{56})")


@dataclass(frozen=True)
class Wrappings:
    header: bytes
    vault: bytes
    epoch: int
    cost: tuple[int, int, int]
    salt: bytes
    ephemeral: bytes
    by_passphrase: bytes
    by_recovery_key: bytes
    secrets: bytes
    """The recovery key's public half and the earlier master keys, sealed by this epoch's."""
    successions: bytes
    """An empty box by each earlier master key, which tells its holders that this epoch is no forgery."""

    def is_part_of(self, keyring: Keyring) -> bool:
        """Machines that share no remote can each make their own epoch of one number."""
        masters = keyring.masters[self.epoch :]
        return bool(masters) and unseal(masters[0], Purpose.SECRETS, self.secrets, self.header) is not None

    def follows(self, keyring: Keyring) -> bool:
        box = self.successions[keyring.epoch * OVERHEAD :][:OVERHEAD]
        body = self.header + self.by_passphrase + self.by_recovery_key + self.secrets
        return unseal(keyring.masters[-1], Purpose.SUCCESSION, box, body) is not None


def parse(data: bytes) -> Wrappings:
    if len(data) <= len(_MAGIC) or not data.startswith(_MAGIC) or data[len(_MAGIC)] == 0:
        raise Tampered("its keys file is not one")
    if data[len(_MAGIC)] > FORMAT:
        raise newer_format(data[len(_MAGIC)])
    if len(data) < _HEADER.size:
        raise Tampered("its keys file is cut short")
    _, _, vault, epoch, memory, passes, lanes, salt, ephemeral = _HEADER.unpack_from(data)
    cost = (memory, passes, lanes)
    if memory < 8 * lanes or not all(1 <= value <= most for value, most in zip(cost, _HIGHEST_COST, strict=True)):
        raise Tampered(f"it asks for an absurd key-derivation cost ({memory:,} KiB, {passes:,} passes, {lanes} lanes)")
    fields, at = [], _HEADER.size
    for size in (_WRAPPED, _WRAPPED, OVERHEAD + _KEY * (epoch + 1), OVERHEAD * epoch):
        fields.append(data[at : at + size])
        at += size
    if at != len(data):
        raise Tampered("its keys file has the wrong length")
    return Wrappings(data[: _HEADER.size], vault, epoch, cost, salt, ephemeral, *fields)


def create(passphrase: str) -> Keyring:
    """A new vault."""
    return _new_epoch(os.urandom(16), (), passphrase, None)


def advance(keyring: Keyring, passphrase: str, *, new_recovery_key: bool = False) -> Keyring:
    """A new master key, since history keeps the wrappings that the old passphrase or recovery key opens."""
    return _new_epoch(keyring.vault, keyring.masters, passphrase, None if new_recovery_key else keyring.recovery_public)


def _new_epoch(vault: bytes, earlier: tuple[bytes, ...], passphrase: str, public: bytes | None) -> Keyring:
    if not passphrase.strip():
        raise SyncdError(Code.BAD_PASSPHRASE, "the passphrase is empty", "choose one of several random words")
    if is_recovery_key(passphrase):
        raise SyncdError(
            Code.BAD_PASSPHRASE, "this needs a passphrase, and that is a recovery key", "give a passphrase"
        )
    unshown = ""
    if public is None:
        recovery = X25519PrivateKey.generate()
        public, unshown = recovery.public_key().public_bytes_raw(), _spell(recovery.private_bytes_raw())
    master, salt, ephemeral = os.urandom(_KEY), os.urandom(16), X25519PrivateKey.generate()
    header = _HEADER.pack(_MAGIC, FORMAT, vault, len(earlier), *_COST, salt, ephemeral.public_key().public_bytes_raw())
    # The public half goes into the key and is never published, or a host could wrap a vault of its own to it.
    shared = ephemeral.exchange(X25519PublicKey.from_public_bytes(public)) + public
    body = (
        header
        + seal(_stretch(passphrase, salt, _COST), Purpose.PASSPHRASE, master, header)
        + seal(shared, Purpose.RECOVERY, master, header)
        + seal(master, Purpose.SECRETS, public + b"".join(earlier), header)
    )
    successions = b"".join(seal(each, Purpose.SUCCESSION, b"", body) for each in earlier)
    return Keyring(vault, (*earlier, master), public, body + successions, unshown=unshown)


def unlock(data: bytes, secret: str) -> Keyring:
    """`secret` is the passphrase or the recovery key."""
    keys = parse(data)
    if is_recovery_key(secret):
        master = _by_recovery_key(keys, secret)
    else:
        master = unseal(_stretch(secret, keys.salt, keys.cost), Purpose.PASSPHRASE, keys.by_passphrase, keys.header)
    if master is None:
        what = "recovery key" if is_recovery_key(secret) else "passphrase"
        raise SyncdError(
            Code.WRONG_PASSPHRASE, f"wrong {what}", "try again with the current passphrase or recovery key"
        )
    secrets = unseal(master, Purpose.SECRETS, keys.secrets, keys.header)
    if secrets is None:
        raise Tampered("its keys file was changed")
    public, *earlier = (secrets[at : at + _KEY] for at in range(0, len(secrets), _KEY))
    return Keyring(keys.vault, (*earlier, master), public, data)


def _stretch(passphrase: str, salt: bytes, cost: tuple[int, int, int]) -> bytes:
    typed = unicodedata.normalize("NFKC", passphrase).encode("utf-8", "surrogateescape")
    try:
        return Argon2id(salt=salt, length=_KEY, memory_cost=cost[0], iterations=cost[1], lanes=cost[2]).derive(typed)
    except UnsupportedAlgorithm:
        remedy = "install the `cryptography` wheel, or build it with OpenSSL 3.2 or later"
        raise SyncdError(Code.NO_ARGON2, "this build of `cryptography` has no Argon2id", remedy) from None
    except MemoryError:
        message = f"deriving the key needs {cost[0] >> 10} MiB of memory"
        raise SyncdError(Code.NO_MEMORY, message, "free some memory and try again") from None


def _spell(private: bytes) -> str:
    letters = base64.b32encode(private + hashlib.sha256(private).digest()[:3]).decode()
    return "-".join(["SYNCD", *(letters[at : at + 7] for at in range(0, len(letters), 7))])


def _letters(text: str) -> re.Match[str] | None:
    """Forgives what copying from paper does: case, spacing, and digits that look like letters."""
    return _RECOVERY_KEY.fullmatch(re.sub(r"[\s-]", "", text).upper().translate(str.maketrans("018", "OIB")))


def is_recovery_key(text: str) -> bool:
    return _letters(text) is not None


def _by_recovery_key(keys: Wrappings, text: str) -> bytes | None:
    match = _letters(text)
    assert match
    raw = base64.b32decode(match[1])
    if hashlib.sha256(raw[:_KEY]).digest()[:3] != raw[_KEY:]:
        raise SyncdError(Code.WRONG_PASSPHRASE, "the recovery key has a typing mistake", "check it and try again")
    private = X25519PrivateKey.from_private_bytes(raw[:_KEY])
    try:
        shared = private.exchange(X25519PublicKey.from_public_bytes(keys.ephemeral))
    except ValueError:
        raise Tampered("its keys file holds an invalid public key") from None
    return unseal(shared + private.public_key().public_bytes_raw(), Purpose.RECOVERY, keys.by_recovery_key, keys.header)
