"""What the benchmarks share: a throw-away home, and the time and peak memory of a whole command."""

import contextlib
import hashlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from tests.support import Machine

SYNCD = str(Path(sys.executable).with_name("syncd"))


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    """The peak of the largest process, children included."""


# A process starts out with its parent's peak memory, so a small one stands between the benchmark and the command.
_LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print("\\n", time.perf_counter() - start, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024), file=sys.stderr)
sys.exit(bool(status))
"""


def measure(command, env, cwd):
    launch = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)]
    result = subprocess.run(launch, env=env, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert result.returncode == 0, (command, result.stdout, result.stderr)
    seconds, peak = result.stderr.split()[-2:]
    return Cost(float(seconds), int(peak) / 1e6)


@contextlib.contextmanager
def machines(*names):
    with tempfile.TemporaryDirectory(prefix="syncd-bench-") as folder:
        made = [Machine(Path(folder, name), name) for name in names]
        try:
            yield made
        finally:
            for machine in made:
                machine.stop_daemons()


def digest(folder):
    """Of every file's path, bytes and executable bit."""
    total = hashlib.sha256()
    for top, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if name != ".git")
        for path in (Path(top, name) for name in sorted(files)):
            total.update(f"{path.relative_to(folder)} {path.stat().st_mode & 0o100}\0".encode() + path.read_bytes())
    return total.hexdigest()


def megabytes_in(folder):
    return sum(path.stat().st_size for path in Path(folder).rglob("*") if path.is_file()) / 1e6


def until(condition, seconds=120):
    """The time until a condition holds, to the millisecond."""
    start = time.perf_counter()
    while not condition():
        assert time.perf_counter() - start < seconds, "it never happened"
        time.sleep(0.001)
    return time.perf_counter() - start
