"""`validate`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from syncd.api._shared import OPTIONAL, items_of
from syncd.checks.findings import HOSTS, Finding, Severity
from syncd.checks.unrepaired import reasons
from syncd.engine.validate import overridden, repair, select
from syncd.files.databases import spare_callers_own
from syncd.validate.judge import judge

if TYPE_CHECKING:
    from syncd.validate.fix import Fixed


@dataclass
class RepairedFile:
    path: str
    diff: list[str]
    renamed_to: str | None


@dataclass
class NotFixed:
    path: str
    line: int
    code: str
    reason: str


@dataclass
class ValidateResult:
    checked: int
    findings: list[Finding]
    fixed: list[RepairedFile] | None = field(default=None, metadata=OPTIONAL)
    not_fixed: list[NotFixed] | None = field(default=None, metadata=OPTIONAL)
    """Why `fix` left each fault that remains. None if it left none."""

    @property
    def errors(self) -> list[Finding]:
        return [found for found in self.findings if found.severity is Severity.ERROR]


def validate(
    paths: str | Path | Sequence[str | Path] = (),
    *,
    staged: bool = False,
    pushed: Iterable[str] | None = None,
    strict: bool | None = None,
    hosts: Sequence[str] = (),
    config: str | Path | None = None,
    fix: bool = False,
    on_fix: Callable[[RepairedFile], None] | None = None,
) -> ValidateResult:
    """Checks SKILL.md files and looks for secrets: on disk, in git's index, or in a push.

    `pushed` is the lines that a pre-receive hook reads. `on_fix` hears of each repair as it is made, and so also of
    those that come before an error.
    """
    if sum((fix, staged, pushed is not None)) > 1 or (paths and pushed is not None):
        raise ValueError("give only one of fix, staged and pushed, and no paths with pushed")
    names, hosts = items_of(paths), items_of(hosts)
    pushed = pushed.splitlines() if isinstance(pushed, str) else pushed
    if unknown := [host for host in hosts if host not in HOSTS]:
        raise ValueError(f"{unknown[0]!r} is not one of {', '.join(HOSTS)}")
    config = Path(config) if config else None
    repaired: list[RepairedFile] = []

    def record(fixed: Fixed) -> None:
        repaired.append(RepairedFile(fixed.path, fixed.diff, fixed.renamed_to))
        if on_fix:
            on_fix(repaired[-1])

    spare_callers_own()
    if fix:
        names = repair(names, config, record)
    judgement = judge(overridden(each, strict, hosts) for each in select(names, config, staged=staged, pushed=pushed))
    if not fix:
        return ValidateResult(judgement.checked, judgement.findings)
    left = [NotFixed(found.path, found.line, found.code, reason) for found, reason in reasons(judgement.findings)]
    return ValidateResult(judgement.checked, judgement.findings, repaired, left or None)
