"""Starts the daemon's parts, and stops them cleanly."""

from __future__ import annotations

import contextlib
import os
import threading
import time

from syncd import __version__, git, locks
from syncd.codes import Code
from syncd.daemon.logs import announce, log, start_logging
from syncd.daemon.loop import TICK, Loop
from syncd.daemon.network_worker import NetworkWorker
from syncd.daemon.notify import Notifier
from syncd.daemon.readiness import Readiness
from syncd.daemon.source_checks import SourceChecks
from syncd.daemon.stopping import stop_requests
from syncd.daemon.timers import Timers
from syncd.errors import SyncdError
from syncd.files.displaced import make_shelf
from syncd.model import Report
from syncd.places import Places
from syncd.roots.given import Given
from syncd.state.kinds import DaemonRun
from syncd.store.source_records import SOURCES
from syncd.workspace import Workspace

_LAST_PUSH_SECONDS = 3
_STUCK_SECONDS = 1800


def run_daemon(places: Places, debounce: float, poll: float) -> int:
    """Returns the signal that stopped it."""
    with contextlib.ExitStack() as stack:
        local, remote = (stack.enter_context(Workspace(places)) for _ in range(2))
        try:
            stack.enter_context(locks.hold(places.daemon_lock, wait=0.5))  # `status` takes it for an instant
        except locks.Busy:
            message = f"syncd is already running (process {local.files.daemon.read().pid or '?'})"
            raise SyncdError(Code.ALREADY_RUNNING, message, "see `syncd status`, or stop that one first") from None
        local.tolerates_bad_config = remote.tolerates_bad_config = True
        start_logging(places.log)
        make_shelf(places.displaced)
        local.files.daemon.write(DaemonRun(os.getpid(), time.time(), "watching", spares_local=True))
        return _serve(stack, local, remote, debounce, poll)


def _serve(stack: contextlib.ExitStack, local: Workspace, remote: Workspace, debounce: float, poll: float) -> int:
    places, given = local.places, Given.read(local.places)
    readiness, notifier = Readiness(places.env), Notifier(places)

    def on_report(report: Report) -> None:
        readiness.status(f"Last verdict: {report.verdict}")
        notifier.consider(report, remote.config)
        loop.heed_verdict(report.problems)
        checks.consider(lambda: _has_sources(remote))

    checks = SourceChecks(places, lambda: worker.request(now=True))
    stack.callback(checks.stop)
    timers = Timers(local.files.timers, lambda job: worker.request(job=job))
    worker = NetworkWorker(remote, given, poll, on_report, timers.finished)
    loop, received = Loop(local, given, worker, timers, checks, debounce, poll), []

    def stop(number: int) -> None:
        received.append(number)
        loop.stopping = True
        loop.wake()

    stack.enter_context(stop_requests(places.env, stop))
    announce(f"syncd {__version__} is running; its log is {places.log}")
    readiness.ready()
    threading.Thread(target=_vouch, args=(readiness, loop, worker), daemon=True).start()
    loop.start()
    worker.start()
    loop.run()
    readiness.stopping()
    worker.request(stop=True)
    worker.join(_LAST_PUSH_SECONDS)
    git.stop_all()
    worker.join(1)
    notifier.wait(1)
    log.info("stopped")
    return received[0]


def _has_sources(workspace: Workspace) -> bool:
    store = workspace.store
    with contextlib.suppress(SyncdError, OSError), store:  # the round has said what is wrong with the store
        return workspace.places.has_local() or bool(store.trees.get(store.tree_of(store.ref()), SOURCES))
    return False


def _vouch(readiness: Readiness, loop: Loop, worker: NetworkWorker) -> None:
    """From a thread of its own, since one scan can take minutes. A daemon that is stuck gets restarted."""
    while True:
        if time.monotonic() - loop.last_step < _STUCK_SECONDS and (worker.is_alive() or not worker.ident):
            readiness.alive()
        time.sleep(TICK / 2)
