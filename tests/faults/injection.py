"""Runs syncd in a forked child whose system calls are counted, and of which one can be made to fail or to kill."""

import builtins
import errno
import importlib
import io
import json
import os
import pkgutil
import re
import signal
import subprocess
import sys
import tempfile
import traceback
from collections import Counter
from enum import StrEnum
from functools import cache
from typing import NamedTuple

import syncd
from syncd.cli import app
from syncd.destinations.vault import wrappings
from syncd.system import system

KILL, TEAR = "kill", "tear"
ERRORS = ("ENOSPC", "EIO", "EACCES")
_CHANGING = ("mkdir", "rmdir", "unlink", "remove", "chmod", "rename", "replace", "link", "symlink", "utime")
_LOOKING = ("stat", "lstat", "listdir", "scandir", "readlink")
_ON_DESCRIPTOR = {"write": True, "fsync": True, "ftruncate": True, "read": False, "fstat": False}
_RANDOM = re.compile(
    r"(?<=tmp_syncd_)\w+|(?<=\.syncd-)\w{12}|(?<=objects/)\w\w\b(/\w{38})?|[0-9a-f]{16,}|(?<=/syncd-)\w+"
    r"|(?<=/new-)\d+$|(?<=/\.trash/)[0-9a-f]{8}"
)
_HANG_SECONDS = 200


class Disk(StrEnum):
    """What the file system of the roots can do."""

    FULL_FEATURED = "exchange"
    NO_EXCHANGE = "no-exchange"
    NO_LINKS = "no-exchange-no-links"


class Step(NamedTuple):
    """A call, known by what it does and to what, so that it can be found again in another run."""

    call: str
    path: str
    nth: int
    changes: bool


class Run(NamedTuple):
    code: int
    output: str
    steps: list[Step]
    fired: bool

    @property
    def report(self):
        assert self.output.count("\n{") + self.output.startswith("{") == 1, f"not one JSON object: {self.output}"
        return json.loads(self.output)


class Injector:
    """`how` is KILL, TEAR (half of a write, then a kill), the name of an errno, or a function to call."""

    def __init__(self, top, log, step, how):
        self._top, self._log, self._step, self._how = str(top), log, step, how
        self._seen, self._paths, self._write = Counter(), {}, os.write

    def reach(self, call, path, changes, tear=None):
        # Resolving any path looks at the folders above the homes again.
        if not path.startswith(self._top + "/") or (call == "lstat" and path.count("/") == self._top.count("/") + 1):
            return
        name = _RANDOM.sub("*", path[len(self._top) + 1 :])
        self._seen[call, name] += 1
        step = Step(call, name, self._seen[call, name], changes)
        self._write(self._log, json.dumps(step).encode() + b"\n")
        if step != self._step:
            return
        if callable(self._how):
            self._how()
        elif self._how in ERRORS:
            raise OSError(getattr(errno, self._how), os.strerror(getattr(errno, self._how)), path)
        else:
            if self._how == TEAR:
                tear()
            os.kill(os.getpid(), signal.SIGKILL)

    def _path(self, named):
        return self._paths.get(named, "") if isinstance(named, int) else os.fsdecode(named)

    def install(self):
        for name in (*_CHANGING, *_LOOKING):
            self._wrap(os, name, name in _CHANGING, 1 if name in ("rename", "replace", "link", "symlink") else 0)
        for name, changes in _ON_DESCRIPTOR.items():
            self._wrap(os, name, changes, 0)
        # These two go through ctypes.
        self._wrap(system, "rename_atomically", True, 1)
        if system.name == "linux":
            self._wrap(system, "flush_file_system", True, 0)
        self._wrap_opening()
        self._wrap_git()

    def _wrap(self, module, name, changes, position):
        real = getattr(module, name)

        def call(*args, **options):
            if len(args) > position:
                path = self._path(args[position])
                self.reach(name, path, changes, lambda: real(args[0], args[1][: len(args[1]) // 2]))
            return real(*args, **options)

        setattr(module, name, call)

    def _wrap_opening(self):
        os_open, os_close, io_open, injector = os.open, os.close, io.open, self

        def open_descriptor(path, flags, *args, **options):
            creates = bool(flags & os.O_CREAT)
            self.reach("create" if creates else "open", self._path(path), creates)
            descriptor = os_open(path, flags, *args, **options)
            self._paths[descriptor] = self._path(path)
            return descriptor

        def close(descriptor):
            self._paths.pop(descriptor, None)
            os_close(descriptor)

        class Watched(io.FileIO):
            def write(self, data):
                write = super().write
                injector.reach("write", injector._path(self.name), True, lambda: write(data[: len(data) // 2]))
                return write(data)

            def close(self):
                if not self.closed:
                    injector._paths.pop(self.fileno(), None)
                super().close()

        def open_file(path, mode="r", *args, **options):
            if isinstance(path, int) or "opener" in options:
                self._paths.pop(path, None)
                return io_open(path, mode, *args, **options)
            writes = bool(set(mode) & set("wxa+"))
            self.reach("create" if writes else "open", self._path(path), writes)
            if not writes or "b" not in mode:
                return io_open(path, mode, *args, **options)
            raw = Watched(path, mode)
            self._paths[raw.fileno()] = self._path(path)
            return io.BufferedRandom(raw) if "+" in mode else io.BufferedWriter(raw)

        os.open, os.close, io.open, builtins.open = open_descriptor, close, open_file, open_file

    def _wrap_git(self):
        injector = self

        class Popen(subprocess.Popen):
            _child_created = False

            def __init__(self, command, **options):
                verb = next(word for word in command[1:] if not word.startswith(("-", "/")) and "=" not in word)
                injector.reach("git", f"{injector._top}/{verb}", True)
                super().__init__(command, **options)

        subprocess.Popen = Popen


def limit(disk):
    """Makes this process meet a file system that offers less."""

    def refuse(*args, **options):
        raise OSError(errno.EPERM, os.strerror(errno.EPERM))

    if disk is not Disk.FULL_FEATURED:
        system.rename_atomically = lambda *paths, swap: False
    if disk is Disk.NO_LINKS:
        os.link = refuse


@cache
def _import_everything():
    """Once in the parent, rather than in each of thousands of children."""
    names = [module.name for module in pkgutil.walk_packages(syncd.__path__, "syncd.")]
    for name in (*names, "dulwich.object_store", "dulwich.refs", "ctypes"):
        if not name.startswith(("syncd.__main__", "syncd.daemon", "syncd.system.")):
            importlib.import_module(name)


def run(machine, *args, env=None, disk=Disk.FULL_FEATURED, watch=None, step=None, how=None):
    """Runs a command with --json. Calls on paths under `watch` are steps."""
    _import_everything()
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as log:
        if (child := os.fork()) == 0:
            code = 70
            try:
                _enter(machine, env, output.fileno())
                limit(disk)
                if watch:
                    Injector(watch, log.fileno(), step, how).install()
                code = app.run([*map(str, args), "--json"])
            except BaseException:
                traceback.print_exc(limit=-8)
            finally:
                sys.stdout.flush()
                os._exit(code)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        output.seek(0)
        log.seek(0)
        steps = [Step(*json.loads(line)) for line in log]
        result = Run(code, output.read().decode(), steps, step in steps)
    assert code != -signal.SIGALRM, f"{args} hung"
    assert code in (0, 1, 3, -signal.SIGKILL) and "Traceback" not in result.output, result.output
    if code > 0:
        report = result.report
        problems = list(filter(None, [*report.get("problems", []), report.get("error")]))
        assert problems and all(problem["remedy"] for problem in problems), f"no remedy: {result.output}"
    return result


def succeed(machine, *args, **options):
    result = run(machine, *args, **options)
    assert result.code == 0, f"{args} exited {result.code}: {' '.join(result.output.split())}"
    return result


def _enter(machine, env, output):
    os.environ.clear()
    os.environ.update(machine.env | {name: str(value) for name, value in (env or {}).items()})
    os.chdir(machine.home)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(output, 1)
    os.dup2(output, 2)
    sys.stdin, sys.stdout = (os.fdopen(number, mode, closefd=False) for number, mode in enumerate("rw"))
    sys.stderr = sys.stdout
    tempfile.tempdir = os.environ.get("TMPDIR", tempfile.tempdir)
    wrappings._COST = (64, 1, 1)  # the cost is stored with the keys, so nothing else changes
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.alarm(_HANG_SECONDS)
