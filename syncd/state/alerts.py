"""What is wrong, as a hook may tell it, and what has been told. An agent waits for this module, so it stays light."""

from __future__ import annotations

import contextlib
import zlib
from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple

from syncd.state.file import Slips

_TOLD = "told"


class Topic(StrEnum):
    """Each is looked at on its own occasions, which say nothing of the others."""

    RUN = "run"
    """A hook's own work."""
    DAEMON = "daemon"
    DESTINATIONS = "destinations"
    FILES = "files"


def topic_at(cwd: str) -> str:
    """For what only a hook in this folder meets."""
    return f"folder-{short_key(cwd)}"


def short_key(text: str) -> str:
    return f"{zlib.crc32(text.encode('utf-8', 'backslashreplace')):08x}"


class Alert(NamedTuple):
    key: str
    title: str
    detail: str = ""
    project: str | None = None
    """The only folder in which the detail may be told."""


class Alerts:
    def __init__(self, data: Path) -> None:
        self._slips = Slips(data / "alerts")

    def put(self, topic: str, alerts: Iterable[Alert]) -> None:
        """All that stands under a topic. One that has gone is news again if it comes back."""
        stored, now = self._slips.read(), [list(alert) for alert in alerts]
        if now != stored.get(topic, []):
            with contextlib.suppress(OSError):  # the disk may be what is wrong
                self._slips.write(topic, now)
                standing = {alert.key for alert in _standing(stored | {topic: now}, {*stored, topic} - {_TOLD})}
                self._slips.write(_TOLD, sorted(_told(stored) & standing))

    def standing(self) -> list[Alert]:
        return _standing(self._slips.read(), Topic)

    def untold(self, cwd: str) -> list[Alert]:
        stored = self._slips.read()
        told = _told(stored)
        return [alert for alert in _standing(stored, (*Topic, topic_at(cwd))) if alert.key not in told]

    def mark_told(self, alerts: Iterable[Alert]) -> None:
        self._slips.write(_TOLD, sorted(_told(self._slips.read()).union(alert.key for alert in alerts)))


def _standing(stored: dict[str, Any], topics: Iterable[str]) -> list[Alert]:
    found = {}
    for topic in topics:
        with contextlib.suppress(TypeError, ValueError):
            for key, title, detail, project in stored.get(topic, ()):
                found[str(key)] = Alert(str(key), str(title), str(detail), None if project is None else str(project))
    return list(found.values())


def _told(stored: dict[str, Any]) -> set[str]:
    return set(map(str, stored[_TOLD])) if isinstance(stored.get(_TOLD), list) else set()
