"""The six tools: their arguments, their results, and the operation that each one calls."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, ClassVar

from msgspec import Meta, Struct

from syncd import api
from syncd.mcp import bounds
from syncd.mcp.bounds import Json

_TARGET = "A skill's name, a file's name, a path from a result, or a path on this disk."
Target = Annotated[str, Meta(min_length=1, max_length=2000, pattern=r"^[^\x00]*$", description=_TARGET)]
Within = Annotated[str, Meta(max_length=2000, pattern=r"^[^\x00]*$", description=f"Only this. {_TARGET}")]
Limit = Annotated[int, Meta(ge=1, le=200, description="At most so many.")]
Offset = Annotated[int, Meta(ge=0, le=1_000_000_000, description="The `next_offset` of the last result, to go on.")]


@dataclass
class BackupOutput(api.ViewedBackup):
    cut: list[str] = field(kw_only=True)


@dataclass
class StatusOutput(api.ViewedStatus):
    cut: list[str] = field(kw_only=True)


@dataclass
class Page:
    next_offset: int | None
    cut: list[str]


@dataclass
class SearchOutput(Page):
    matches: list[api.SearchMatch]
    total: int
    notes: list[api.Problem]


@dataclass
class LogOutput(Page):
    entries: list[api.LogEntry]


@dataclass
class BlameOutput(Page):
    lines: list[api.BlamedLine]
    total: int


@dataclass
class ShowOutput(Page):
    path: str
    commit: str
    deleted: bool
    size: int
    text: str | None


class Tool(Struct, forbid_unknown_fields=True):
    """Its fields are the arguments, and its docstring is what the model reads."""

    output: ClassVar[type]
    is_read_only: ClassVar[bool] = True

    def run(self, view: api.ProjectView, agent: str | None) -> Json:
        raise NotImplementedError


class Backup(Tool):
    """Save the user's skills and memory now, and have every destination confirm them. Call it at the end of a task.
    Only the verdict OK means that all is safe: after PARTIAL or FAIL, tell the user the problems."""

    output = BackupOutput
    is_read_only = False
    summary: Annotated[str, Meta(max_length=8000, description="What was done. Its first line is the subject.")] = ""

    def run(self, view: api.ProjectView, agent: str | None) -> Json:
        return whole(view.backup(self.summary, agent=agent))


class Status(Tool):
    """Say whether the user's skills and memory are safe, and what needs attention. It uses no network."""

    output = StatusOutput

    def run(self, view: api.ProjectView, agent: str | None) -> Json:
        return whole(view.status())


class Search(Tool):
    """Find lines in the user's shared skills and memory and in this project's, whatever their case."""

    output = SearchOutput
    text: Annotated[str, Meta(min_length=1, max_length=2000, description="The words to find.")]
    target: Within = ""
    history: Annotated[bool, Meta(description="Also find lines that are gone.")] = False
    regex: Annotated[bool, Meta(description="The text is a regular expression.")] = False
    limit: Limit = 50
    offset: Offset = 0

    def run(self, view: api.ProjectView, agent: str | None) -> Json:
        found = view.search(self.text, bounds.unescaped(self.target) or None, history=self.history, regex=self.regex)
        cut = set[str]()
        beside = bounds.fitted({"total": len(found), "notes": found.notes}, cut, 3000)
        return {**_paged("matches", found, self.offset, self.limit, cut), **beside}


class Log(Tool):
    """List the tasks and commits that changed the shared skills and memory or this project's, newest first."""

    output = LogOutput
    target: Within = ""
    limit: Limit = 20
    offset: Offset = 0

    def run(self, view: api.ProjectView, agent: str | None) -> Json:
        found = view.log(bounds.unescaped(self.target) or None, limit=self.offset + self.limit + 1)
        return _paged("entries", found, self.offset, self.limit, set())


class Blame(Tool):
    """Say for each line of a memory file or a skill when, on which machine, by which agent and in which task it first
    appeared. `offset` is the number of lines to pass over."""

    output = BlameOutput
    target: Target
    limit: Limit = 200
    offset: Offset = 0

    def run(self, view: api.ProjectView, agent: str | None) -> Json:
        found = view.blame(bounds.unescaped(self.target))
        return {**_paged("lines", found, self.offset, self.limit, set()), "total": len(found)}


class Show(Tool):
    """Read a file as it was saved, or a skill's SKILL.md. Given a commit's id, read its message and its patch."""

    output = ShowOutput
    target: Target
    at: Annotated[str, Meta(max_length=200, description="A commit, or a date such as 2026-12-01 or yesterday.")] = ""
    line: Annotated[int, Meta(ge=1, le=1_000_000_000, description="The line to begin at.")] = 1
    offset: Offset = 0

    def run(self, view: api.ProjectView, agent: str | None) -> Json:
        found = view.show(bounds.unescaped(self.target), at=self.at or None)
        about = {name: getattr(found, name) for name in ("path", "commit", "deleted", "size")}
        result: Json = bounds.fitted(about, set(), 3000)
        if found.text is None:
            return result | {"text": None, "next_offset": None, "cut": ["it is a binary file, and is not given"]}
        rest = "".join(found.text.split("\n", self.line - 1)[self.line - 1 :])
        text = bounds.piece(rest[self.offset :])
        return result | {"text": bounds.escaped(text), **_ending(self.offset + len(text), len(rest), set())}


TOOLS = {each.__name__.lower(): each for each in (Backup, Status, Search, Log, Blame, Show)}


def whole(result: api.ViewedBackup | api.ViewedStatus) -> Json:
    cut = set[str]()
    value: Json = bounds.fitted(result, cut)
    return value | {"cut": _told(cut, "the user sees all with `syncd status`")}


def _paged(name: str, found: Sequence[object], offset: int, limit: int, cut: set[str]) -> Json:
    items = bounds.page(found[offset : offset + limit], cut)
    return {name: items, **_ending(offset + len(items), len(found), cut)}


def _ending(end: int, length: int, cut: set[str]) -> Json:
    told = _told(cut, "`show` gives a file from any `line`, and a commit, in full")
    if end >= length:
        return {"next_offset": None, "cut": told}
    return {"next_offset": end, "cut": [*told, f"there is more: call again, the same but for `offset`: {end}"]}


def _told(cut: set[str], remedy: str) -> list[str]:
    return [f"shortened: {', '.join(f'`{name}`' for name in sorted(cut))}; {remedy}"] if cut else []
