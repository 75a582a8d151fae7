"""Expected failures: each has a stable code, a cause and a remedy."""

from __future__ import annotations

import errno
import os
from collections.abc import Sequence
from pathlib import Path

from syncd.codes import Code
from syncd.model import Problem
from syncd.system import system

_MOST_LISTED = 20
_IN_SANDBOX = (
    "Codex's sandbox lets a command write only inside the project; run this outside the sandbox,"
    " or leave it to the hooks and to syncd's MCP tools (`syncd hooks install codex --mcp`), which run outside it"
)


class SyncdError(Exception):
    def __init__(self, code: Code, message: str, remedy: str = "", path: str = "", line: int | None = None) -> None:
        super().__init__(message)
        self.problem = Problem(path, code, message, remedy, line)

    @property
    def code(self) -> Code:
        return self.problem.code


class Ambiguous(SyncdError):
    """A name with several meanings. Each choice can be typed in its place."""

    def __init__(self, target: str, choices: Sequence[str]) -> None:
        listed = ", ".join(choices[:_MOST_LISTED]) + (", …" if len(choices) > _MOST_LISTED else "")
        super().__init__(Code.AMBIGUOUS, f"`{target}` could mean {listed}", "give one in full")
        self.target, self.choices = target, choices


def os_problem(error: OSError, path: str = "", code: Code = Code.IO_ERROR) -> Problem:
    """Puts a system error into words."""
    path = path or str(error.filename or "")
    cause = error.strerror or str(error)
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return Problem(path, Code.DISK_FULL, "the disk is full", "free some space and run the command again")
    if system.is_in_use(error):
        return Problem(path, Code.FILE_IN_USE, "another program has it open", "close it there; syncd tries again")
    if not _is_sandboxed() and (known := system.explain(error)):
        return Problem(path, code, *known)
    if error.errno in (errno.EACCES, errno.EPERM, errno.EROFS):
        return Problem(path, code, cause.lower(), _remedy_for(error.errno))
    return Problem(path, code, cause.lower(), "check the disk and run the command again")


def system_refusal(error: OSError) -> SyncdError | None:
    """None unless the error means something of its own on this system."""
    if not system.explain(error):
        return None
    problem = os_problem(error)
    return SyncdError(problem.code, problem.message, problem.remedy)


def remedy_for_unwritable(path: str | Path) -> str:
    """For a path that exists, and that the system says cannot be written."""
    return _remedy_for(errno.EROFS if system.is_read_only(path) else errno.EACCES)


def _is_sandboxed() -> bool:
    return "CODEX_SANDBOX" in os.environ or "CODEX_SANDBOX_NETWORK_DISABLED" in os.environ


def _remedy_for(number: int) -> str:
    """Codex's sandbox mounts the disk read-only on Linux. Its other kinds refuse a write as permissions would."""
    is_sandboxed = _is_sandboxed()
    if number == errno.EROFS:
        is_codex = is_sandboxed or "CODEX_THREAD_ID" in os.environ
        return _IN_SANDBOX if is_codex else "its disk is mounted read-only; mount it for writing"
    return (
        f"{_IN_SANDBOX}. If it fails there too, check its owner" if is_sandboxed else "check its owner and permissions"
    )


def problem_of(error: SyncdError | OSError) -> Problem:
    return error.problem if isinstance(error, SyncdError) else os_problem(error)
