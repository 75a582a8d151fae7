"""What is wrong, as a hook may tell it, and what has been told. An agent waits for this module, so it stays light."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple

from syncd.state.file import Slips

_TOLD = "told"


class Topic(StrEnum):
    """Each is looked at on its own occasions, which say nothing of the others."""

    RUN = "run"
    DESTINATIONS = "destinations"
    FILES = "files"


class Alert(NamedTuple):
    key: str
    title: str
    detail: str = ""
    project: str | None = None
    """The only folder in which the detail may be told."""


class Alerts:
    def __init__(self, data: Path) -> None:
        self._slips = Slips(data / "alerts")

    def put(self, topic: Topic, alerts: Iterable[Alert]) -> None:
        """All that stands under a topic. One that has gone is news again if it comes back."""
        stored, now = self._slips.read(), [list(alert) for alert in alerts]
        if now != stored.get(topic, []):
            with contextlib.suppress(OSError):  # the disk may be what is wrong
                self._slips.write(topic, now)
                standing = {alert.key for alert in _standing(stored | {topic: now})}
                self._slips.write(_TOLD, sorted(_told(stored) & standing))

    def untold(self) -> list[Alert]:
        stored = self._slips.read()
        told = _told(stored)
        return [alert for alert in _standing(stored) if alert.key not in told]

    def mark_told(self, alerts: Iterable[Alert]) -> None:
        self._slips.write(_TOLD, sorted(_told(self._slips.read()).union(alert.key for alert in alerts)))


def _standing(stored: dict[str, Any]) -> list[Alert]:
    found = []
    for topic in Topic:
        with contextlib.suppress(TypeError, ValueError):
            for key, title, detail, project in stored.get(topic, ()):
                found.append(Alert(str(key), str(title), str(detail), None if project is None else str(project)))
    return found


def _told(stored: dict[str, Any]) -> set[str]:
    return set(map(str, stored[_TOLD])) if isinstance(stored.get(_TOLD), list) else set()
