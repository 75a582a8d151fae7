"""Runs the daemon as a service: one class for each service manager, and what is asked of them."""

from __future__ import annotations

import sys

from syncd.places import Places
from syncd.service.base import Manager
from syncd.service.launchd import Launchd
from syncd.service.systemd import Systemd

_MANAGERS: dict[str, type[Manager]] = {"systemd": Systemd, "launchd": Launchd}


def manager_for(places: Places, name: str | None = None) -> Manager:
    """The one named, else the one that has syncd installed, else this system's."""
    if name:
        return _MANAGERS[name](places)
    managers = [kind(places) for kind in ((Launchd, Systemd) if sys.platform == "darwin" else (Systemd, Launchd))]
    return next((manager for manager in managers if manager.path.exists()), managers[0])
