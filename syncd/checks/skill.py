"""The errors of a SKILL.md: what makes an agent drop the skill or lose its description."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace

from syncd.checks.findings import HOSTS, Severity, finding
from syncd.checks.findings import Finding as Finding
from syncd.checks.frontmatter import Frontmatter, read_frontmatter
from syncd.checks.loaders import LOADERS, STRICTEST
from syncd.checks.loaders import MAX_NAME as MAX_NAME
from syncd.checks.loading import Failure, Loss, failure_in
from syncd.checks.yaml_fields import Type, Value
from syncd.model import SKILL_FILE

_UNTESTED = next(host for host in HOSTS if host not in LOADERS)
"""Stands for every agent without a loader. Such an agent is taken to lose what three of the four tested ones do."""


def is_skill_file(path: str) -> bool:
    return path[-9:].lower() in ("/skill.md", "skill.md")


def folder_name(path: str) -> str:
    return path.rpartition("/")[0].rpartition("/")[2]


def skill_errors(data: bytes, path: str) -> list[Finding]:
    return errors_in(read_frontmatter(data), path)


def errors_in(frontmatter: Frontmatter, path: str) -> list[Finding]:
    return [found for found in faults_in(frontmatter, path) if found.severity is Severity.ERROR]


def faults_in(frontmatter: Frontmatter, path: str, is_link: bool = False) -> list[Finding]:
    """Each fault is an error for the agents whose loaders fail on it, and a warning if none does."""
    failures = _failures(frontmatter.data, path, is_link)
    hosts: dict[Finding, set[str]] = {found: set() for found in (*frontmatter.findings, *_fields(frontmatter, path))}
    if not failures and not hosts:
        return []
    syntax = [found for found in frontmatter.findings if found.code != "bom"] or frontmatter.findings
    for host, (_, own, is_symptom) in failures.items():
        causes = [found for found in hosts if found.code == own.code] or (syntax if is_symptom else []) or [own]
        for found in causes:
            hosts.setdefault(found, set()).add(host)
    if _losses(failures)[_UNTESTED]:
        max(hosts.values(), key=len).update(host for host in HOSTS if host not in LOADERS)
    return [
        replace(
            found, hosts=tuple(filter(hit.__contains__, HOSTS)), severity=Severity.ERROR if hit else Severity.WARNING
        )
        for found, hit in hosts.items()
    ]


def error_for(readers: Collection[str], data: bytes, path: str, is_link: bool = False) -> Finding | None:
    """The first error that affects one of a skill's readers, with only those as its hosts.

    Where some readers are tested, only they count. Otherwise the error names none.
    """
    judged = _judged_as(readers)
    for found in faults_in(read_frontmatter(data), path, is_link):
        if hit := judged.intersection(found.hosts):
            return replace(found, hosts=tuple(host for host in LOADERS if host in hit))
    return None


def breakage(readers: Collection[str], data: bytes, path: str, *earlier: bytes) -> Finding | None:
    """The error by which some reader loses more of a skill than it did of each of its earlier versions."""
    now = _losses(_failures(data, path))
    worse = {host for host in _judged_as(readers) if now[host]}
    for version in earlier if worse else ():
        before = _losses(_failures(version, path[: -len(SKILL_FILE)] + SKILL_FILE))
        worse = {host for host in worse if now[host] > before[host]}
    return error_for(worse, data, path) if worse else None


def why_dropped(agents: Collection[str], data: bytes, path: str, *, is_link: bool) -> dict[str, str]:
    """For each of the agents that would not offer a skill to its model, why not."""
    if not (failures := _failures(data, path, is_link)):
        return {}
    losses, worst = _losses(failures), max(failures.values(), key=lambda each: each.loss).finding
    dropping = (agent for agent in agents if losses[agent if agent in LOADERS else _UNTESTED] is Loss.ALL)
    return {agent: (error_for([agent], data, path, is_link) or worst).message for agent in dropping}


def explained(error: Finding) -> str:
    return f"{error.message} (affects {', '.join(error.hosts)})" if error.hosts else error.message


def _judged_as(readers: Collection[str]) -> set[str]:
    return (LOADERS.keys() & readers) or {_UNTESTED}


def _failures(data: bytes, path: str, is_link: bool = False) -> dict[str, Failure]:
    if not failure_in(STRICTEST, data, path, is_link):
        return {}
    return {host: failure for host, loader in LOADERS.items() if (failure := failure_in(loader, data, path, is_link))}


def _losses(failures: dict[str, Failure]) -> dict[str, Loss]:
    losses = {host: failures[host].loss if host in failures else Loss.NOTHING for host in LOADERS}
    return losses | {_UNTESTED: sorted(losses.values())[1]}


def _fields(frontmatter: Frontmatter, path: str) -> Iterator[Finding]:
    if frontmatter.root:
        yield from _required(frontmatter, "name", f"add `name: {folder_name(path) or 'my-skill'}`")
        yield from _required(frontmatter, "description", "add a `description:` of what it does and when to use it")
        value = frontmatter.fields.get("name")
        if value and len(value.text.strip()) > MAX_NAME:
            message = f"`name` has {len(value.text.strip()):,} characters"
            yield finding("name-too-long", value.line, message, f"shorten it to {MAX_NAME}")


def is_blank(value: Value) -> bool:
    return value.type is Type.NULL or (value.type is Type.TEXT and not value.text.strip())


def near_miss(frontmatter: Frontmatter, field: str) -> Value | None:
    """The key that was probably meant to be `field`."""
    from difflib import SequenceMatcher

    for key, _ in frontmatter.root.pairs() if frontmatter.root else ():
        text = key.text.lower()
        if abs(len(text) - len(field)) <= 2 and SequenceMatcher(None, text, field).ratio() >= 0.75:
            return key
    return None


def _required(frontmatter: Frontmatter, field: str, fix: str) -> Iterator[Finding]:
    value = frontmatter.fields.get(field)
    if value is None:
        if key := near_miss(frontmatter, field):
            written = key.text.encode("unicode_escape").decode()  # the difference may be an invisible character
            yield finding(f"{field}-missing", key.line, f"there is `{written}` but no `{field}`", f"write `{field}:`")
        else:
            yield finding(f"{field}-missing", 1, f"the frontmatter has no `{field}`", fix)
    elif is_blank(value):
        if frontmatter.lines.get(value.line, "").partition(":")[2].strip().startswith("#"):
            message = f"`{field}` starts with `#`, which makes it a comment"
            yield finding(f"{field}-missing", value.line, message, "put the value in quotes")
        else:
            yield finding(f"{field}-missing", value.line, f"`{field}` is empty", fix)
    elif value.type is not Type.TEXT:
        message = f"`{field}` is read as {value.type}, not as text"
        yield finding(f"{field}-not-string", value.line, message, "put the value in quotes")
