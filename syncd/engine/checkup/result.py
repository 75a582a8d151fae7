"""What the doctor has found so far."""

from __future__ import annotations

from dataclasses import dataclass, field

from syncd.model import Address, Findings, Verdict


@dataclass
class Checkup(Findings):
    sound: list[tuple[str, str]] = field(default_factory=list)
    """Each check that passed: what was looked at, and what was seen."""
    reached: list[Address] = field(default_factory=list)
    is_held: bool = False
    """Whether some destination was seen to hold a snapshot with something in it."""

    def passed(self, subject: str, seen: str) -> None:
        self.sound.append((subject, seen))

    @property
    def verdict(self) -> Verdict:
        if not self.is_held:
            return Verdict.FAIL
        return Verdict.PARTIAL if self.problems else Verdict.OK
