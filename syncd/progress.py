"""How long work tells a terminal or the page where it is."""

from __future__ import annotations

import re
from typing import NamedTuple

from syncd.text import visible


class Progress:
    """Shows nothing. The command line has a subclass that draws a bar."""

    def step(self, label: str, total: int | None = None) -> None:
        pass

    def advance(self, amount: int = 1) -> None:
        pass

    def transfer(self, text: str) -> None:
        """Takes what git prints while it sends or receives."""

    def close(self) -> None:
        pass


class Reading(NamedTuple):
    label: str = ""
    done: int = 0
    total: int | None = None


class Counting(Progress):
    """The work only sets numbers, which another thread reads."""

    def __init__(self) -> None:
        self._label = ""
        self._done = 0
        self._total: int | None = None

    def step(self, label: str, total: int | None = None) -> None:
        self._label, self._total, self._done = visible(label), total, 0

    def advance(self, amount: int = 1) -> None:
        self._done += amount

    def transfer(self, text: str) -> None:
        if counts := re.findall(r"\((\d+)/(\d+)\)", text):
            self._done, self._total = map(int, counts[-1])

    def reading(self) -> Reading:
        return Reading(self._label, self._done, self._total)
