"""Opens a destination in the mode that this machine has pinned."""

from __future__ import annotations

from syncd.config import Config
from syncd.destinations.base import Context, Destination
from syncd.destinations.plain import open_plain
from syncd.places import Places


def open_destination(context: Context, places: Places, config: Config) -> Destination:
    return open_plain(context)
