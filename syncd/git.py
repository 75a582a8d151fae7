"""Runs the `git` program: no prompts, no inherited repository, and a deadline that ends its children too."""

from __future__ import annotations

import contextlib
import errno
import os
import re
import subprocess
import threading
import time
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from pathlib import Path
from typing import IO, NamedTuple

from syncd.codes import Code
from syncd.errors import SyncdError, system_refusal
from syncd.places import current_folder
from syncd.system import shell, system
from syncd.text import hide_passwords

# What git sets for its hooks, and whatever else would point it at another repository or change what it reads there.
_REPOSITORY_VARIABLES = frozenset(
    "GIT_" + name
    for name in (
        *("DIR", "WORK_TREE", "INDEX_FILE", "OBJECT_DIRECTORY", "ALTERNATE_OBJECT_DIRECTORIES", "COMMON_DIR"),
        *("NAMESPACE", "PREFIX", "QUARANTINE_PATH", "GRAFT_FILE", "SHALLOW_FILE", "IMPLICIT_WORK_TREE", "CONFIG"),
        *("DEFAULT_HASH", "DEFAULT_REF_FORMAT", "GLOB_PATHSPECS", "ICASE_PATHSPECS", "NOGLOB_PATHSPECS"),
    )
)
Children = set[subprocess.Popen[bytes]]
_started: Children = set()
owners: ContextVar[tuple[Children, ...]] = ContextVar("owners", default=(_started,))
"""Each of these gets every git that is started in this context, so that another thread can watch or end it."""


Watch = Callable[[], None]
"""Is called several times a second while git runs, and ends it by raising."""


class Result(NamedTuple):
    code: int
    out: bytes
    err: str

    @property
    def text(self) -> str:
        return self.out.decode("utf-8", "surrogateescape").strip()


def is_passphrase(variable: str) -> bool:
    return variable.startswith("SYNCD_") and "PASSPHRASE" in variable


def environment(env: Mapping[str, str]) -> dict[str, str]:
    clean = {
        name: value for name, value in env.items() if name not in _REPOSITORY_VARIABLES and not is_passphrase(name)
    }
    return clean | {
        "LC_ALL": "C",
        "GIT_TERMINAL_PROMPT": "0",
        "GIT_ASKPASS": "",
        "SSH_ASKPASS": "",
        "SSH_ASKPASS_REQUIRE": "never",
        "GCM_INTERACTIVE": "never",
        "GIT_NO_REPLACE_OBJECTS": "1",
        "GIT_OPTIONAL_LOCKS": "0",
    }


def missing() -> SyncdError:
    return SyncdError(
        Code.GIT_MISSING, "git is not installed, or is not on PATH", "install git and run the command again"
    )


def refusal(printed: str) -> SyncdError | None:
    """For a git that failed on this machine's own disks: a cause that is no damage, and has a remedy of its own."""
    if found := re.search("(?:dubious ownership in repository at |unsafe repository \\()'(.*)'", printed):
        message = "git distrusts it, since it belongs to another user or its disk keeps no owners"
        remedy = f"if it is yours, run `git config --global --add safe.directory {shell.quote(found[1])}`"
        return SyncdError(Code.GIT_FAILED, message, remedy)
    for number in (errno.EPERM, errno.EDEADLK):
        if os.strerror(number) in printed and (known := system_refusal(OSError(number, os.strerror(number)))):
            return known
    return None


def start(
    *args: str,
    env: Mapping[str, str],
    cwd: Path | None = None,
    stdin: int | IO[bytes] = subprocess.DEVNULL,
    stderr: int = subprocess.PIPE,
) -> subprocess.Popen[bytes]:
    """Starts git in a session of its own, where ssh finds no terminal to ask on."""
    try:
        process = system.start(
            ["git", *(word for each in system.git_settings for word in ("-c", each)), *args],
            environment(env),
            cwd=cwd or (None if current_folder() else os.sep),
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=stderr,
            bufsize=1 << 16,
        )
    except FileNotFoundError as error:
        raise (missing() if error.filename in ("git", None) else error) from None
    for children in owners.get():
        children -= {each for each in children.copy() if each.returncode is not None}
        children.add(process)
    return process


def run(
    *args: str,
    env: Mapping[str, str],
    cwd: Path | None = None,
    stdin: bytes | None = None,
    patience: float | None = None,
    on_progress: Callable[[str], None] | None = None,
    watch: Watch | None = None,
) -> Result:
    """Runs git to its end, or until it has printed nothing for `patience` seconds."""
    process = start(*args, env=env, cwd=cwd, stdin=subprocess.DEVNULL if stdin is None else subprocess.PIPE)
    try:
        if patience is None:
            out, err = process.communicate(stdin)
        else:
            out, err = _follow(process, stdin, patience, on_progress, watch)
    except BaseException:
        stop(process)
        raise
    return Result(process.returncode, out, hide_passwords(err.decode("utf-8", "replace")))


def _follow(
    process: subprocess.Popen[bytes],
    stdin: bytes | None,
    patience: float,
    on_progress: Callable[[str], None] | None,
    watch: Watch | None,
) -> tuple[bytes, bytes]:
    out, err = bytearray(), bytearray()
    heard = time.monotonic()

    def drain(pipe: IO[bytes], into: bytearray) -> None:
        nonlocal heard
        with pipe:
            while chunk := os.read(pipe.fileno(), 65536):
                into += chunk
                heard = time.monotonic()
                if on_progress and into is err:
                    on_progress(chunk.decode("utf-8", "replace"))

    readers = [
        threading.Thread(target=drain, args=pair, daemon=True)
        for pair in ((process.stdout, out), (process.stderr, err))
    ]
    for reader in readers:
        reader.start()
    if process.stdin:
        with contextlib.suppress(OSError), process.stdin:
            process.stdin.write(stdin or b"")
    while process.poll() is None:
        if time.monotonic() - heard > patience:
            raise SyncdError(
                Code.TIMEOUT,
                f"the server did not answer for {patience:g} seconds",
                "check the network and the server; changes are saved here and go out on the next try",
            )
        if watch:
            watch()
        if readers[0].is_alive():
            readers[0].join(0.2)
        else:
            time.sleep(0.001)
    for reader in readers:
        reader.join(1)  # a shared ssh connection outlives git and keeps the pipe open
    return bytes(out), bytes(err)


def stop(process: subprocess.Popen[bytes]) -> None:
    """Asks first, so that git can remove its lock files. One that is stuck on a dead disk may outlive even a kill."""
    system.end_tree(process)
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(1)


def stop_all(children: Children = _started) -> None:
    for process in children.copy():
        stop(process)
