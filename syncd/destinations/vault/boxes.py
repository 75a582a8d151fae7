"""The one construction that seals everything: AES-256-GCM under a key that is used once."""

from __future__ import annotations

import os
from enum import Enum

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

_SALT, _TAG = 32, 16
OVERHEAD = _SALT + _TAG
BLOCK = 1024
# Each box has a key of its own, drawn from a fresh salt, so machines that race share no counter to repeat.
_NONCE = bytes(12)


class Purpose(Enum):
    RECORD = b"syncd 1 record"
    STATUS = b"syncd 1 status"
    PASSPHRASE = b"syncd 1 passphrase"
    RECOVERY = b"syncd 1 recovery"
    SECRETS = b"syncd 1 secrets"
    SUCCESSION = b"syncd 1 succession"


def seal(secret: bytes, purpose: Purpose, data: bytes, context: bytes) -> bytes:
    salt = os.urandom(_SALT)
    return salt + _cipher(secret, salt, purpose).encrypt(_NONCE, data, context)


def unseal(secret: bytes, purpose: Purpose, box: bytes, context: bytes) -> bytes | None:
    try:
        return _cipher(secret, box[:_SALT], purpose).decrypt(_NONCE, memoryview(box)[_SALT:], context)
    except InvalidTag:
        return None


def pad(data: bytes) -> bytes:
    """Adds zeros, so that the box is a whole number of blocks."""
    return data + bytes(-(len(data) + OVERHEAD) % BLOCK)


def _cipher(secret: bytes, salt: bytes, purpose: Purpose) -> AESGCM:
    return AESGCM(HKDF(SHA256(), 32, salt, purpose.value).derive(secret))
