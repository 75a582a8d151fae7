"""What a front needs to show an error, or untrusted text. Nothing here is promised."""

from __future__ import annotations

from syncd.api._shared import without_passwords
from syncd.checks.names import redact_name
from syncd.checks.risks import spelt_out
from syncd.checks.secrets import redact
from syncd.codes import Code
from syncd.errors import SyncdError, problem_of
from syncd.model import Problem

__all__ = ["problem_in", "redact", "redact_name", "spelt_out"]


def problem_in(error: BaseException) -> Problem:
    if isinstance(error, SyncdError | OSError):
        problem = problem_of(error)
    elif isinstance(error, KeyboardInterrupt):
        problem = Problem("", Code.INTERRUPTED, "interrupted", "run the command again; it goes on where it stopped")
    else:
        remedy = "this is a bug in syncd; set SYNCD_DEBUG=1 for a traceback to report"
        problem = Problem("", Code.INTERNAL_ERROR, f"{type(error).__name__}: {error}", remedy)
    return without_passwords([problem])[0]
