"""The gate: judges a selection of files, wherever they are read from."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Protocol

from syncd.checks.advice import MOST_OF_A_KIND, quoted, text_field, warnings_in
from syncd.checks.findings import Finding, Severity, finding
from syncd.checks.frontmatter import read_frontmatter
from syncd.checks.links import linked_files
from syncd.checks.policy import Policy
from syncd.checks.secrets import find_secrets, redact
from syncd.checks.skill import faults_in, is_skill_file
from syncd.checks.yaml_fields import Value
from syncd.errors import os_problem
from syncd.model import SKILL_FILE, parents

MOST_BYTES = 50_000_000
"""How much of one file is read."""


class Files(Protocol):
    """A disk, an index or a commit. Paths have `/` between names."""

    def read(self, path: str) -> bytes: ...
    def exists(self, path: str) -> bool: ...
    def is_executable(self, path: str) -> bool: ...
    def is_link(self, path: str) -> bool: ...
    def shown(self, path: str) -> str: ...

    def relative(self, path: str) -> str:
        """The path as the config file's patterns see it."""


@dataclass(frozen=True)
class Selection:
    files: Files
    policy: Policy
    skills: Collection[str]
    """The SKILL.md files to check."""
    scanned: Collection[str]
    """The files to search for secrets and shebangs."""
    neighbours: Collection[str] = ()
    """Other SKILL.md files, read only to see whether a name is taken."""
    history: Collection[Finding] = ()
    """Secrets in commits that lead up to these files."""


@dataclass(frozen=True)
class Judgement:
    checked: int = 0
    findings: list[Finding] = field(default_factory=list)

    def count(self, severity: Severity) -> int:
        return sum(found.severity is severity for found in self.findings)


def folder_of(path: str) -> str:
    return path.rpartition("/")[0]


def skills_by_folder(paths: Iterable[str]) -> dict[str, str]:
    """A `skill.md` inside a proper skill is one of its pages, not a misnamed skill."""
    candidates = [path for path in paths if is_skill_file(path)]
    proper = {folder_of(path): path for path in candidates if path.rpartition("/")[2] == SKILL_FILE}
    return {folder_of(path): path for path in candidates if not owner(path, proper)} | proper


def owner(path: str, skills: dict[str, str]) -> str | None:
    """The SKILL.md of the nearest skill that holds a path."""
    return next((skills[folder] for folder in (*parents(path), "") if folder in skills), None)


def judge(selections: Iterable[Selection]) -> Judgement:
    checked = 0
    findings: dict[Finding, None] = {}  # two pushed branches can share a fault
    for selection in selections:
        files, policy = selection.files, selection.policy
        checked += sum(not policy.excludes(files.relative(path)) for path in selection.skills)
        for raw in (*_findings(selection), *selection.history):
            if found := policy.judge(raw):
                findings[replace(found, path=redact(files.shown(found.path)), fix=redact(found.fix))] = None
    return Judgement(checked, sorted(findings, key=lambda found: (found.path, found.line, found.code)))


def secret_findings(data: bytes, path: str, commit: str = "") -> list[Finding]:
    where = f" in commit {commit[:7]}" if commit else ""
    fix = "rewrite that commit without it" if commit else "remove it from the file"
    return [
        finding("secret", secret.line, f"holds {secret.kind}{where}", fix + ", and revoke it if it was shared", path)
        for secret in find_secrets(data, path)
    ]


def _findings(selection: Selection) -> Iterator[Finding]:
    files, policy = selection.files, selection.policy
    skills, scanned = {folder_of(path): path for path in selection.skills}, set(selection.scanned)
    names: dict[str, Value] = {}
    for path in sorted(scanned.union(selection.skills)):
        if policy.excludes(files.relative(path)):
            continue
        try:
            data = files.read(path)
        except OSError as error:
            problem = os_problem(error)
            fix = "restore it, or the file that it links to" if isinstance(error, FileNotFoundError) else problem.remedy
            yield finding("unreadable", 1, f"it cannot be read: {problem.message}", fix, path)
            continue
        if skills.get(folder_of(path)) == path:
            frontmatter = read_frontmatter(data)
            if name := text_field(frontmatter, "name"):
                names[path] = name
            faults = faults_in(frontmatter, path, files.is_link(path))
            said = {(found.code, found.line) for found in faults}
            advice = (each for each in warnings_in(frontmatter, len(data), path) if (each.code, each.line) not in said)
            for found in (*faults, *advice):
                yield replace(found, path=path)
            if frontmatter.root:
                yield from islice(_missing_files(files, path, data, frontmatter.body_start), MOST_OF_A_KIND)
        if path in scanned and not policy.allows_secrets_in(files.relative(path)):
            yield from secret_findings(data, path)
        if data.startswith((b"#!/", b"#! /")) and owner(path, skills) and not files.is_executable(path):
            fix = "run `chmod +x` on it, or `git add --chmod=+x`"
            yield finding("script-not-executable", 1, "it has a shebang but is not executable", fix, path)
    yield from _duplicate_names(selection, names)


def _missing_files(files: Files, path: str, data: bytes, body_start: int) -> Iterator[Finding]:
    folder = path[: -len(SKILL_FILE)]
    for line, target in linked_files(data, body_start):
        if not files.exists(folder + target):
            message = f"it links to {quoted(target)}, which is not in the skill"
            yield finding("missing-file", line, message, "add the file or correct the link", path)


def _duplicate_names(selection: Selection, names: dict[str, Value]) -> Iterator[Finding]:
    files = selection.files
    holders: dict[tuple[str, str], list[str]] = defaultdict(list)
    wanted = {name.text.encode() for name in names.values()}
    for path in selection.neighbours if wanted else ():
        head = files.read(path)
        if any(name in head for name in wanted) and (name := text_field(read_frontmatter(head), "name")):
            holders[_collection(path), name.text].append(path)
    for path, name in names.items():
        others = holders[_collection(path), name.text]
        if others:
            message = f"{redact(files.shown(others[0]))} is also named {quoted(name.text)}, and agents load only one"
            yield finding("duplicate-name", name.line, message, "rename one of them", path)
        others.append(path)


def _collection(path: str) -> str:
    """Copies of one skill for several agents or plugins lie in different `skills` folders, and do not clash."""
    return next((folder for folder in parents(path) if folder.rpartition("/")[2] == "skills"), "")
