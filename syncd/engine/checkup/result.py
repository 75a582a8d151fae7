"""What the doctor has found so far."""

from __future__ import annotations

from dataclasses import dataclass, field

from syncd.checks.verdict import decide
from syncd.model import Address, Findings, Outcome, Verdict


@dataclass
class Checkup(Findings):
    sound: list[tuple[str, str]] = field(default_factory=list)
    """Each check that passed: what was looked at, and what was seen."""
    reached: list[Address] = field(default_factory=list)
    has_files: bool = False
    holding: list[Outcome] = field(default_factory=list)
    """The destinations that were seen to hold the snapshot. Each of the others has a problem."""

    def passed(self, subject: str, seen: str) -> None:
        self.sound.append((subject, seen))

    @property
    def verdict(self) -> Verdict:
        return decide(has_files=self.has_files, problems=self.problems, destinations=self.holding)
