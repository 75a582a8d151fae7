"""A short text that differs once this machine's state does, so that a front knows when to read again."""

from __future__ import annotations

import contextlib
import hashlib
import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from syncd import locks
from syncd.places import Places
from syncd.state.alerts import Alerts
from syncd.state.folder import DestinationFiles, StateFolder
from syncd.store.repository import MAIN

_CHECKSUM_BYTES = 8


def change_stamp(places: Places) -> str:
    """It leaves out the times of verdicts and proofs, which an idle daemon renews."""
    digest = hashlib.blake2b(digest_size=8)
    for part in _parts(places):
        try:
            digest.update(ascii(part()).encode())
        except OSError as error:
            digest.update(ascii(error.errno).encode())
    return digest.hexdigest()


def _parts(places: Places) -> Iterator[Callable[[], object]]:
    files = StateFolder(places.data)
    yield places.config.read_bytes
    for store in (places.store, places.local.store):
        yield (store / MAIN).read_bytes
        yield partial(_checksum, store / "syncd" / "state")
    for file in (files.sources, files.daemon, files.lost_settings, files.removed_roots):
        yield partial(_checksum, file.path)
    yield partial(locks.is_held, places.daemon_lock)
    yield Alerts(places.data).standing
    yield lambda: (last := files.verdicts.read().last) and replace(last, time=0)
    yield lambda: replace(files.store_checks.read(), confirmed=None)
    with contextlib.suppress(OSError):
        for name in sorted(os.listdir(places.data / "destinations")):
            yield partial(_destination, files.of_destination(places.data / "destinations" / name))


def _destination(known: DestinationFiles) -> object:
    machines = [each[:3] for each in known.statuses.read().machines]
    return replace(known.checks.read(), confirmed=None), known.history.read(), known.exposure.read(), machines


def _checksum(path: Path) -> bytes:
    """A state file begins with that of its content."""
    with open(path, "rb", buffering=0) as file:
        return file.read(_CHECKSUM_BYTES)
