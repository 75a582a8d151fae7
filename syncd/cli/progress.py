"""A progress bar on a terminal, for work that turns out to be long."""

from __future__ import annotations

import sys
import threading
from typing import TYPE_CHECKING

from syncd.progress import Counting, Progress

if TYPE_CHECKING:
    import rich.progress

_DELAY_SECONDS = 0.4


def progress_for(as_json: bool = False) -> Progress:
    return Bar() if sys.stderr.isatty() and not as_json else Progress()


class Bar(Counting):
    """A thread draws the numbers, and quick work never pays for importing rich."""

    def __init__(self) -> None:
        super().__init__()
        self._closed = threading.Event()
        self._thread: threading.Thread | None = None

    def step(self, label: str, total: int | None = None) -> None:
        super().step(label, total)
        if self._thread is None:
            self._closed.clear()
            self._thread = threading.Thread(target=self._draw, daemon=True)
            self._thread.start()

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
                label, done, total = self.reading()
                counted = (f"{done:,}" if done else "") + (f" of {total:,}" if total else "")
                task = display.add_task(label, total=total, completed=done, counted=counted)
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
