"""`doctor`."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass

from syncd.api._shared import enter, without_passwords
from syncd.engine.checkup.result import Checkup
from syncd.engine.doctor import examine, open_workspace
from syncd.model import Problem, Verdict
from syncd.places import Places
from syncd.progress import Progress
from syncd.service import manager_for
from syncd.service.health import examine_service
from syncd.text import hide_passwords


@dataclass
class PassedCheck:
    subject: str
    seen: str


@dataclass
class DoctorResult:
    verdict: Verdict
    passed: list[PassedCheck]
    problems: list[Problem]
    notes: list[Problem]


def doctor(*, rebuild: bool = False, places: Places | None = None, progress: Progress | None = None) -> DoctorResult:
    """Finds what is wrong. It mends nothing, except that `rebuild` first replaces a damaged store."""
    places = enter(places)
    findings = Checkup()
    with contextlib.closing(progress or Progress()) as progress:
        workspace = open_workspace(findings, places, progress)
        if workspace and rebuild:
            from syncd.engine.rebuild import rebuild_store

            findings.notes += rebuild_store(places, progress)
            workspace = open_workspace(Checkup(), places, progress)
        with workspace or contextlib.nullcontext():
            examine(findings, places, workspace)
            examine_service(findings, manager_for(places), workspace)
    return DoctorResult(
        verdict=findings.verdict,
        passed=[PassedCheck(subject, hide_passwords(seen)) for subject, seen in findings.sound],
        problems=without_passwords(dict.fromkeys(findings.problems)),
        notes=without_passwords(dict.fromkeys(findings.notes)),
    )
