"""What each conversation has been told so far. Hooks import this while an agent waits, so it stays light."""

from __future__ import annotations

import contextlib
import time
from typing import NamedTuple

from syncd.places import Places
from syncd.state import recent_writes
from syncd.state.file import Slips, StateFile
from syncd.store.head import glance_at_main

_MOST_KEPT = 100


class Seen(NamedTuple):
    """Either is empty before the first commit."""

    head: str
    base: str
    """The tree of what the disk held."""
    is_new: bool = False
    """Whether the conversation has been told nothing yet."""


def now(places: Places) -> Seen:
    head = glance_at_main(places.store)
    state: StateFile[dict[str, object]] = StateFile(places.store / "syncd" / "state")
    return Seen(head, str(state.get("base") or ""))


def at_start(places: Places, read_after: float | None) -> Seen:
    """The daemon, or another session's hook, may have written since the agent read the disk."""
    held = now(places)  # first, so that no write falls between the two
    earlier = recent_writes.first_since(places.data, read_after) if read_after else None
    return Seen(*(earlier or (held.head, held.base)), is_new=True)


def last_seen(places: Places, key: str) -> Seen | None:
    with contextlib.suppress(KeyError, TypeError, ValueError):
        _, head, base, is_new = _slips(places).read()[key]
        return Seen(str(head), str(base), bool(is_new))
    return None


def remember(places: Places, key: str, seen: Seen) -> None:
    slips = _slips(places)
    slips.write(key, [int(time.time()), *seen])
    known = slips.read()
    for old in sorted(known, key=lambda each: str(known[each]))[:-_MOST_KEPT]:
        slips.remove(old)


def _slips(places: Places) -> Slips:
    return Slips(places.data / "conversations")
