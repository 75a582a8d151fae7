"""A progress bar on a terminal, for work that turns out to be long."""

from __future__ import annotations

import re
import sys
import threading
from typing import TYPE_CHECKING

from syncd.progress import Progress
from syncd.text import visible

if TYPE_CHECKING:
    import rich.progress

_DELAY_SECONDS = 0.4


def progress_for(as_json: bool = False) -> Progress:
    return Bar() if sys.stderr.isatty() and not as_json else Progress()


class Bar(Progress):
    """The work only sets numbers. A thread draws them, and quick work never pays for importing rich."""

    def __init__(self) -> None:
        self._label = ""
        self._done = 0
        self._total: int | None = None
        self._closed = threading.Event()
        self._thread: threading.Thread | None = None

    def step(self, label: str, total: int | None = None) -> None:
        self._label, self._total, self._done = visible(label), total, 0
        if self._thread is None:
            self._closed.clear()
            self._thread = threading.Thread(target=self._draw, daemon=True)
            self._thread.start()

    def advance(self, amount: int = 1) -> None:
        self._done += amount

    def transfer(self, text: str) -> None:
        if counts := re.findall(r"\((\d+)/(\d+)\)", text):
            self._done, self._total = map(int, counts[-1])

    def close(self) -> None:
        """Clears the bar, so that something else can be printed or asked. The next step brings it back."""
        self._closed.set()
        if self._thread:
            self._thread.join()
        self._thread = None

    def _draw(self) -> None:
        if self._closed.wait(_DELAY_SECONDS):
            return
        with _display() as display:
            task = None
            while True:
                if task is not None:
                    display.remove_task(task)
                counted = f"{self._done:,}" if self._done else ""
                counted += f" of {self._total:,}" if self._total else ""
                task = display.add_task(self._label, total=self._total, completed=self._done, counted=counted)
                display.refresh()
                if self._closed.wait(0.1):
                    return


def _display() -> rich.progress.Progress:
    from rich import progress
    from rich.console import Console

    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TextColumn("{task.fields[counted]}"),
        console=Console(stderr=True),
        transient=True,
        auto_refresh=False,
        redirect_stdout=False,
    )
