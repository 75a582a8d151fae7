"""Runs an operation that writes in a process of its own.

The screens then go on while it waits for a lock or a remote. And they cannot close a database that it has open, which
would drop its locks.
"""

from __future__ import annotations

import contextlib
import multiprocessing
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from syncd.api.failure import problem_in
from syncd.codes import Code
from syncd.model import Problem
from syncd.progress import Counting, Reading

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

T = TypeVar("T")
_REPORT_SECONDS = 0.2


def run_apart(
    operation: Callable[..., T], on_progress: Callable[[Reading], None] = lambda reading: None
) -> T | Problem:
    """The operation is given `progress`. A problem stands for whatever kept it from returning."""
    context = multiprocessing.get_context("spawn")
    try:
        ours, theirs = context.Pipe(duplex=False)
        with ours:
            with theirs:
                child = context.Process(target=_work, args=(operation, theirs))
                child.start()
            try:
                while isinstance(message := ours.recv(), Reading):
                    on_progress(message)
            finally:
                threading.Thread(target=child.join, daemon=True).start()
    except EOFError:
        return Problem("", Code.INTERRUPTED, "it was stopped before it ended", "try again; nothing is lost")
    except OSError as error:
        return problem_in(error)
    outcome: T | Problem = message
    return outcome


def _work(operation: Callable[..., object], pipe: Connection) -> None:
    progress, ended = Counting(), threading.Event()

    def report() -> None:
        with contextlib.suppress(OSError):  # the work outlasts a page that has gone
            while not ended.wait(_REPORT_SECONDS):
                pipe.send(progress.reading())

    reporter = threading.Thread(target=report)
    reporter.start()
    try:
        outcome = operation(progress=progress)
    except (Exception, KeyboardInterrupt) as error:
        outcome = problem_in(error)
    ended.set()
    reporter.join()
    with contextlib.suppress(OSError):
        pipe.send(outcome)
