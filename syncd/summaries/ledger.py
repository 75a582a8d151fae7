"""Reads the ledger in which an agent records its way through a plan."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass

from syncd.merge.encoding import readable
from syncd.merge.markdown import Outline
from syncd.summaries.message import Source, Summary
from syncd.summaries.plain import without_markup

_LONGEST_LINE = 4000
_PLAN = re.compile(r"(?:SDD|ledger).{0,40}?(?:plan|计划)(?:文件)? ?[:：] ?(.+)", re.IGNORECASE)
_TASK = r"(?:Task|任务) ?#?([0-9]{1,9})"
_COMPLETE = re.compile(
    rf"{_TASK} ?[:：] ?(?:completed?|已?完成)(?:\.?$| ?[(（](.*)| ?[,，;—–] ?(.*)| - (.*))", re.IGNORECASE
)
_COMMITS = re.compile(r"(?:(?:commits?|提交) ?)?\b([0-9a-f]{7,40})\.{2,3}([0-9a-f]{7,40})\b", re.IGNORECASE)
_RULING = re.compile(r"(?:^|[:：—–(（;-] ?)(?:Ruling|裁决|裁定) ?[:：]")
_TITLE = re.compile(rf"{_TASK}(?![0-9a-z]|\.[0-9])[ :：.、—–-]*(.*)", re.IGNORECASE)


@dataclass(frozen=True)
class Completed:
    number: int
    commits: tuple[str, str] | None
    """The two ends of the task's range of commits."""
    details: str
    """What else the line says, such as the tests that ran."""


@dataclass(frozen=True)
class Ledger:
    plan: str | None = None
    completed: tuple[Completed, ...] = ()
    rulings: tuple[str, ...] = ()


def parse_ledger(data: bytes) -> Ledger:
    plan = None
    completed, rulings = [], []
    for raw in (readable(data) or "").split("\n"):
        line = without_markup(raw if len(raw) <= _LONGEST_LINE else raw[:_LONGEST_LINE].rpartition(" ")[0])
        if task := _COMPLETE.match(line):
            completed.append(_completed(task))
        elif _RULING.search(line):
            rulings.append(line)
        elif plan is None and (header := _PLAN.search(line)):
            plan = header[1].strip("\"'<> ") or None
    return Ledger(plan, tuple(completed), tuple(rulings))


def newly_completed(old: bytes, new: bytes) -> list[Completed]:
    return _since(parse_ledger(old), parse_ledger(new))


def task_title(plan: bytes, number: int | str) -> str | None:
    """The title in the plan's heading for a task."""
    lines = (readable(plan) or "").split("\n")
    for index in Outline(lines).headings:
        found = _TITLE.match(without_markup(lines[index]))
        if found and str(int(found[1])) == str(number) and (title := found[2].strip("# ")):
            return title
    return None


def ledger_summary(old: bytes, new: bytes, read_plan: Callable[[str], bytes | None]) -> Summary | None:
    """None unless a task was completed. The path given to `read_plan` is the ledger's own, and untrusted."""
    before, after = parse_ledger(old), parse_ledger(new)
    tasks = _since(before, after)
    if not tasks:
        return None
    plan = (read_plan(after.plan) if after.plan and "\0" not in after.plan else None) or b""
    titles = [_titled(task, plan, after.plan) for task in tasks[-20:]]
    body = []
    for task, title in zip(tasks[-20:], titles, strict=True):
        if len(tasks) > 1:
            body.append(title)
        if task.commits:
            body.append("Commits: " + "..".join(task.commits))
        if task.details:
            body.append(task.details)
    known = set(before.rulings)
    body += [ruling for ruling in after.rulings if ruling not in known]
    more = f" (and {len(tasks) - 1} more)" if len(tasks) > 1 else ""
    return Summary(titles[-1] + more, Source.LEDGER, body=tuple(body))


def _completed(found: re.Match[str]) -> Completed:
    details = re.sub(r"[)）][.。]?$", "", found[2]) if found[2] else found[3] or found[4] or ""
    commits = _COMMITS.search(details)
    if commits:
        details = details[: commits.start()] + details[commits.end() :].lstrip(",，; ")
    ends = (commits[1].lower(), commits[2].lower()) if commits else None
    return Completed(int(found[1]), ends, details.strip(",，; "))


def _since(before: Ledger, after: Ledger) -> list[Completed]:
    """Rewording a line completes nothing; doing a task again, with other commits, does."""
    same_plan = before.plan in (None, after.plan)
    known = {(task.number, task.commits) for task in before.completed if same_plan}
    fresh = {(task.number, task.commits): task for task in after.completed}
    return [task for key, task in fresh.items() if key not in known]


def _titled(task: Completed, plan: bytes, plan_path: str | None) -> str:
    if title := task_title(plan, task.number):
        return f"Task {task.number}: {title}"
    name = re.split(r"[/\\]", plan_path or "")[-1].removesuffix(".md")
    return f"Complete task {task.number}" + (f" of {name}" if name else "")
