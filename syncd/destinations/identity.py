"""Which repository or folder an address means."""

from __future__ import annotations

import hashlib
from pathlib import Path

from syncd.disks import Disks
from syncd.model import Address
from syncd.places import Places
from syncd.text import hide_passwords


class Identities:
    def __init__(self, places: Places, disks: Disks) -> None:
        self._places, self._disks = places, disks

    def folder_for(self, address: Address) -> Path:
        """A new name or password changes nothing."""
        key = hide_passwords(address.location).rstrip("/").encode("utf-8", "surrogateescape")
        return self._places.data / "destinations" / hashlib.sha256(key).hexdigest()[:16]
