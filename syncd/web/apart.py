"""Runs an operation that writes in a process of its own.

The screens then go on while it waits for a lock or a remote. And they cannot close a database that it has open, which
would drop its locks.
"""

from __future__ import annotations

import contextlib
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from typing import TypeVar

from syncd.api.showing import problem_in
from syncd.codes import Code
from syncd.model import Problem
from syncd.progress import Counting, Reading

T = TypeVar("T")
_REPORT_SECONDS = 0.2


def run_apart(
    operation: Callable[..., T], on_progress: Callable[[Reading], None] = lambda reading: None
) -> T | Problem:
    """The operation is given `progress`. A problem stands for whatever kept it from returning."""
    command = [sys.executable, "-P", "-m", __name__]  # multiprocessing's child would import from the current folder
    try:
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
            assert child.stdin and child.stdout
            with child.stdin:
                pickle.dump(operation, child.stdin)
            while isinstance(message := pickle.load(child.stdout), Reading):
                on_progress(message)
    except (EOFError, pickle.UnpicklingError):
        return Problem("", Code.INTERRUPTED, "it was stopped before it ended", "see what History says, and try again")
    except Exception as error:
        return problem_in(error)
    outcome: T | Problem = message
    return outcome


def _work() -> None:
    pipe = open(os.dup(1), "wb")  # noqa: SIM115
    os.dup2(2, 1)  # so that no git or ssh holds the pipe
    progress, ended = Counting(), threading.Event()

    def send(message: object) -> None:
        with contextlib.suppress(OSError):  # the work outlasts a page that has gone
            pickle.dump(message, pipe)
            pipe.flush()

    def report() -> None:
        while not ended.wait(_REPORT_SECONDS):
            send(progress.reading())

    reporter = threading.Thread(target=report)
    reporter.start()
    try:
        outcome = pickle.load(sys.stdin.buffer)(progress=progress)
    except (Exception, KeyboardInterrupt) as error:
        outcome = problem_in(error)
    ended.set()
    reporter.join()
    send(outcome)


if __name__ == "__main__":
    _work()
