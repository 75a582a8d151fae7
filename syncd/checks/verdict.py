"""The one function that decides a verdict."""

from __future__ import annotations

from collections.abc import Sequence

from syncd.model import Outcome, Problem, Verdict


def decide(*, has_files: bool, problems: Sequence[Problem], destinations: Sequence[Outcome]) -> Verdict:
    """OK has to be earned: by a snapshot with something in it, no problem, and proof from every destination."""
    holding = [outcome.holds_snapshot for outcome in destinations]
    if not has_files or not any(holding):
        return Verdict.FAIL
    return Verdict.OK if all(holding) and not problems else Verdict.PARTIAL
