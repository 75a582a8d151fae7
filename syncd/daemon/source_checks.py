"""Checks the sources a few times a day, in a child process, so that none can delay a backup or grow the daemon."""

from __future__ import annotations

import subprocess
import sys
import time
from collections.abc import Callable

from syncd.daemon.logs import log
from syncd.places import Places
from syncd.system import system

EVERY = 6 * 3600
_AFTER_A_FAILURE = 1800
_LONGEST = 1800


class SourceChecks:
    """It goes by the wall clock, so that a check which falls due during sleep comes on waking."""

    def __init__(self, places: Places, on_done: Callable[[], None]) -> None:
        self._places, self._on_done = places, on_done
        self._child: subprocess.Popen[bytes] | None = None
        self._began, self._pause = 0.0, 0.0
        self._wanted = False

    def consider(self, has_sources: Callable[[], bool]) -> None:
        """After a round with the remote, so that an update which another machine has taken is not taken again."""
        self._wanted = self._wanted or (not self._child and self._has_passed(self._pause) and has_sources())

    def tick(self) -> None:
        if self._child and self._has_passed(_LONGEST):
            self.stop()
        if self._child and (code := self._child.poll()) is not None:
            log.info("checked the sources for updates%s", "; not all answered" if code else "")
            self._child, self._pause = None, _AFTER_A_FAILURE if code else EVERY
            self._on_done()
        elif self._wanted and not self._child:
            self._began, self._pause, quiet = time.time(), _AFTER_A_FAILURE, subprocess.DEVNULL
            try:
                command = [sys.executable, "-P", "-m", __name__]
                self._child = system.start(command, self._places.env, stdin=quiet, stdout=quiet, stderr=quiet)
            finally:
                self._wanted = False

    def _has_passed(self, seconds: float) -> bool:
        return abs(time.time() - self._began) >= seconds

    def stop(self) -> None:
        if self._child:
            system.end_tree(self._child)


def _check() -> int:
    import signal

    from syncd.engine.sources import Sources
    from syncd.workspace import Workspace

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that its git is ended too
    with Workspace(Places.find()) as workspace, Sources(workspace) as sources:
        return any(review.error for review in sources.check())


if __name__ == "__main__":
    sys.exit(int(_check()))
