"""Expected failures: each has a stable code, a cause and a remedy."""

from __future__ import annotations

import errno

from syncd.codes import Code
from syncd.model import Problem


class SyncdError(Exception):
    def __init__(self, code: Code, message: str, remedy: str = "", path: str = "", line: int | None = None) -> None:
        super().__init__(message)
        self.problem = Problem(path, code, message, remedy, line)

    @property
    def code(self) -> Code:
        return self.problem.code


def os_problem(error: OSError, path: str = "", code: Code = Code.IO_ERROR) -> Problem:
    """Puts a system error into words."""
    path = path or str(error.filename or "")
    cause = error.strerror or str(error)
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return Problem(path, Code.DISK_FULL, "the disk is full", "free some space and run the command again")
    if error.errno in (errno.EACCES, errno.EPERM, errno.EROFS):
        return Problem(path, code, cause.lower(), "check its owner and permissions")
    return Problem(path, code, cause.lower(), "check the disk and run the command again")


def problem_of(error: SyncdError | OSError) -> Problem:
    return error.problem if isinstance(error, SyncdError) else os_problem(error)
