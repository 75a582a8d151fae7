"""Runs work in a forked child that is killed at one of its I/O steps."""

import itertools
import os
import signal
import subprocess
import traceback

_STEPS = ("write", "fsync", "rename", "replace", "link", "unlink", "mkdir", "rmdir", "chmod")


def run_until_killed(work, step):
    """Says whether the child died. False means that the work had fewer steps."""
    if child := os.fork():
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert code in (0, -signal.SIGKILL), "the cycle raised an error"
        return code != 0
    code = 1
    try:
        _arm(step)
        work()
        code = 0
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(code)


def _arm(fatal):
    from syncd.files import system

    steps = itertools.count()

    def counted(function):
        def call(*args, **options):
            if next(steps) == fatal:
                os.kill(os.getpid(), signal.SIGKILL)
            return function(*args, **options)

        return call

    places = [*((os, name) for name in _STEPS), (system, "exchange"), (system, "rename_new")]
    for owner, name in (*places, (subprocess.Popen, "__init__")):
        setattr(owner, name, counted(getattr(owner, name)))
