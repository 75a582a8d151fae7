"""Starts the daemon's parts, and stops them cleanly."""

from __future__ import annotations

import contextlib
import os
import signal
import threading
import time

from syncd import __version__, durable, git, locks
from syncd.daemon.courier import Courier
from syncd.daemon.logs import announce, log, start_logging
from syncd.daemon.loop import TICK, Loop
from syncd.daemon.notify import Notifier
from syncd.daemon.readiness import Readiness
from syncd.daemon.timers import Timers
from syncd.engine.roots.given import Given
from syncd.engine.workspace import Workspace
from syncd.errors import SyncdError
from syncd.model import Report
from syncd.places import Places

_LAST_PUSH_SECONDS = 3
_STUCK_SECONDS = 1800


def run_daemon(places: Places, debounce: float, poll: float) -> int:
    """Returns the signal that stopped it."""
    with contextlib.ExitStack() as stack:
        local, remote = (stack.enter_context(Workspace(places)) for _ in range(2))
        try:
            stack.enter_context(locks.hold(places.daemon_lock, wait=0.5))  # `status` takes it for an instant
        except locks.Busy:
            message = f"syncd is already running (process {local.notebook('daemon').get('pid', '?')})"
            raise SyncdError("already-running", message, "see `syncd status`, or stop that one first") from None
        local.tolerates_bad_config = remote.tolerates_bad_config = True
        start_logging(places.log)
        durable.make_folder(places.displaced, 0o700)
        local.notebook("daemon").write({"pid": os.getpid(), "started": time.time(), "mode": "watching", "error": None})
        return _serve(local, remote, debounce, poll)


def _serve(local: Workspace, remote: Workspace, debounce: float, poll: float) -> int:
    places, given = local.places, Given.read(local.places)
    readiness, notifier = Readiness(places.env), Notifier(places)

    def on_report(report: Report) -> None:
        readiness.status(f"Last verdict: {report.verdict}")
        notifier.consider(report, remote.config)

    timers = Timers(local.notebook("timers"), lambda job: courier.request(job=job))
    courier = Courier(remote, given, poll, on_report, timers.finished)
    loop, received = Loop(local, given, courier, timers, debounce, poll), []

    def stop(number: int, _: object) -> None:
        received.append(number)
        loop.stopping = True
        loop.wake()

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, stop)
    announce(f"syncd {__version__} is running; its log is {places.log}")
    readiness.ready()
    threading.Thread(target=_vouch, args=(readiness, loop, courier), daemon=True).start()
    loop.start()
    courier.start()
    loop.run()
    readiness.stopping()
    courier.request(stop=True)
    courier.join(_LAST_PUSH_SECONDS)
    git.stop_all()
    courier.join(1)
    notifier.wait(1)
    log.info("stopped")
    return received[0]


def _vouch(readiness: Readiness, loop: Loop, courier: Courier) -> None:
    """From a thread of its own, since one scan can take minutes. A daemon that is stuck gets restarted."""
    while True:
        if time.monotonic() - loop.last_step < _STUCK_SECONDS and (courier.is_alive() or not courier.ident):
            readiness.alive()
        time.sleep(TICK / 2)
