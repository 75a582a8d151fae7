"""What each screen reads. None of it changes anything."""

from __future__ import annotations

import contextlib
import functools
import threading
from collections.abc import Callable
from typing import Generic, TypeVar, get_args, get_type_hints

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from syncd import api
from syncd.api.showing import problem_in, redact_name
from syncd.codes import Code
from syncd.errors import SyncdError
from syncd.web.render import page, query_of

T = TypeVar("T")
Query = dict[str, str]
Values = dict[str, object]
ROUTES: list[Route] = []

_ENTRIES, _FILES, _LINES, _MATCHES, _SKILLS, _CARDS = 30, 20, 300, 200, 50, 20
_MISSING = (Code.UNKNOWN_TARGET, Code.NOT_THERE, Code.NO_CONFLICT)
_HOLDS = (
    *(Code.DELETIONS_HELD, Code.INCOMING_DELETIONS_HELD, Code.OLD_COPY_HELD, Code.ROOT_MISSING, Code.DROPPED),
    *(Code.BROKEN_SKILL, Code.BROKEN_ELSEWHERE, Code.SECRET, Code.OUTSIDE_LINK),
)
# Operations in one process must not overlap: one could close a database that the other has locked.
_READING = threading.Lock()


class Window(Generic[T]):
    """One screenful of a list. With `is_cut`, `items` begin at it, and have one more if there are more."""

    def __init__(self, items: list[T], query: Query, size: int, *, is_cut: bool = False, total: int = 0) -> None:
        self.total = total if is_cut else len(items)
        self.skip = _number(query, "skip") if is_cut or _number(query, "skip") < len(items) else 0
        rest = items if is_cut else items[self.skip :]
        self.items, self.size = rest[:size], size
        self.has_more = len(rest) > size or self.skip + size < self.total


def _screen(route: str, template: str) -> Callable[[Callable[[Query, Request], Values]], None]:
    def register(read: Callable[[Query, Request], Values]) -> None:
        def respond(request: Request) -> Response:
            jobs = request.app.state.jobs
            # Taken first, so that a change during the reading brings another.
            live = {"stamp": jobs.stamp(), "job": jobs.latest}
            try:
                with _READING:
                    values = read(query_of(request), request)
                return page(request, template, live | values)
            except Exception as error:
                problem = problem_in(error)
                return page(request, "error.html", live | {"problem": problem}, _status_for(problem.code))

        ROUTES.append(Route(route, respond))

    return register


def warm_up() -> None:
    """Reads what a process keeps of history and skills, before the first visit to their screens needs it."""
    for read in (api.history_filters, functools.partial(api.log, limit=1), api.memory_files, api.skills):
        with _READING, contextlib.suppress(Exception):  # the screen will say what is wrong
            read()


def _status_for(code: Code) -> int:
    return 500 if code is Code.INTERNAL_ERROR else 404 if code in _MISSING else 200


def _number(query: Query, name: str) -> int:
    given = query.get(name, "")
    return int(given) if given.isdecimal() and len(given) < 10 else 0


def _target(query: Query, *names: str) -> api.Exact | None:
    return next((api.Exact(query[name]) for name in names if query.get(name)), None)


def _grid() -> api.SkillsResult:
    """A skill whose name is a secret is shown only as a hold."""
    grid = api.skills()
    return api.SkillsResult(grid.agents, [each for each in grid.skills if redact_name(each.name) == each.name])


def _one(found: list[T], code: Code, message: str) -> T:
    if not found:
        raise SyncdError(code, message, "it may have changed on another machine; choose a screen from the menu")
    return found[0]


@_screen("/", "home.html")
def _home(query: Query, request: Request) -> Values:
    return {"status": api.status(), "holds": _HOLDS}


@_screen("/history", "history.html")
def _history(query: Query, request: Request) -> Values:
    filters = api.history_filters()
    target = _target(query, "path", "project")
    if name := query.get("skill"):
        paths = [each.path for each in filters.skills if each.name == name]
        target = api.Exact(paths[0]) if paths else None
    machine, agent = query.get("machine") or None, query.get("agent") or None
    entries = []
    if target or not name:
        entries = api.log(target, limit=_ENTRIES + 1, machine=machine, agent=agent, skip=_number(query, "skip"))
    return {"filters": filters, "target": target, "window": Window(entries, query, _ENTRIES, is_cut=True)}


@_screen("/history/change", "change.html")
def _change(query: Query, request: Request) -> Values:
    commit = api.Exact(query.get("commit", ""))
    changed = api.diff(commit, limit=_FILES, skip=_number(query, "skip"))
    entry = _one(api.log(commit, limit=1) if changed.span == "commit" else [], Code.UNKNOWN_TARGET, "no such change")
    return {"entry": entry, "window": Window(changed.files, query, _FILES, is_cut=True, total=changed.total)}


@_screen("/conflicts", "conflicts.html")
def _conflicts(query: Query, request: Request) -> Values:
    by_path: dict[str, list[api.ConflictInfo | api.HoldInfo]] = {}
    for conflict in api.conflicts():
        by_path.setdefault(conflict.path, []).append(conflict)
    waiting = list(by_path.values())
    waiting += ([hold] for hold in api.holds())
    waiting.sort(key=lambda group: group[0].path != query.get("path"))
    return {"window": Window(waiting, query, _CARDS)}


@_screen("/conflicts/edit", "edit.html")
def _edit(query: Query, request: Request) -> Values:
    """A draft is shown even if its conflict has gone or cannot be read, so that what was typed is never lost."""
    draft = request.app.state.actions.draft(query)
    try:
        found = [each for each in api.conflicts() if each.path == query.get("path") and each.combined is not None]
        _one(found, Code.NO_CONFLICT, "there is no conflict to edit here")
    except Exception as error:
        if not draft:
            raise
        return {"conflicts": [], "draft": draft, "problem": problem_in(error)}
    return {"conflicts": found, "draft": draft}


@_screen("/memory", "memory.html")
def _memory(query: Query, request: Request) -> Values:
    files = api.memory_files()
    if wanted := query.get("q", "").strip():
        found = api.search(wanted, memory_only=True, limit=_number(query, "skip") + _MATCHES + 1)
        window = Window(found[_number(query, "skip") :], query, _MATCHES, is_cut=True)
        return {"files": files, "chosen": None, "window": window, "notes": found.notes}
    if not files:
        return {"files": files, "chosen": None}
    named = [each for each in files if each.path == query.get("path", each.path)]
    chosen = _one(named, Code.UNKNOWN_TARGET, "there is no such memory file")
    around = {"skip": str((_number(query, "line") - 1) // _LINES * _LINES)}
    lines = Window(api.blame(api.Exact(chosen.path)), around | query, _LINES)
    return {"files": files, "chosen": chosen, "window": lines}


@_screen("/memory/origins", "origins.html")
def _origins(query: Query, request: Request) -> Values:
    """For a search's matches in one file. They come later, since each file costs a walk through history."""
    wanted = query.get("lines", "").split(",")
    return {"lines": [each for each in api.blame(api.Exact(query.get("path", ""))) if str(each.line) in wanted]}


@_screen("/skills", "skills.html")
def _skills(query: Query, request: Request) -> Values:
    grid, wanted, show = _grid(), query.get("q", "").strip().casefold(), query.get("show")
    rows = sorted((each for each in grid.skills if wanted in each.name.casefold()), key=lambda each: not each.flags)
    if show == "findings":
        faults = api.skill_findings([each.name for each in rows])
        rows = [each for each in rows if each.flags or faults.get(each.name)]
    elif show:
        rows = [each for each in rows if each.is_shared == (show == "shared")]
    window = Window(rows, query, _SKILLS)
    findings = api.skill_findings([each.name for each in window.items])
    return {"grid": grid, "window": window, "findings": findings, "waiting": api.waiting_updates()}


@_screen("/skills/one", "skill.html")
def _skill(query: Query, request: Request) -> Values:
    grid, name = _grid(), query.get("name", "")
    skill = _one([each for each in grid.skills if each.name == name], Code.UNKNOWN_TARGET, "there is no such skill")
    values: Values = {"grid": grid, "skill": skill, "findings": api.skill_findings([name]).get(name, []), "saved": None}
    try:
        return values | {"saved": api.show(api.Exact(skill.path)) if skill.path else None}
    except SyncdError:  # it has never been saved
        return values


@_screen("/skills/review", "review.html")
def _review(query: Query, request: Request) -> Values:
    waiting, name = api.waiting_updates(), query.get("source")
    review = _one([each for each in waiting.sources if each.source.name == name], Code.NOT_THERE, "no update waits")
    if not review.offered:
        errors = [each for each in waiting.problems if each.path == name]
        raise SyncdError(**vars(_one(errors, Code.NOT_THERE, "no update waits")))
    updates = [each for each in waiting.updates if each.source == name]
    order = get_args(get_type_hints(api.RiskFlag)["code"])
    flags = sorted((flag for each in updates for flag in each.flags), key=lambda flag: order.index(flag.code))
    # A finding does not name its source, so only what is known to be another's is left out.
    others = {word for each in waiting.sources for word in (each.source.name, *each.source.skills)}
    others -= {name, *review.source.skills, *(each.skill for each in updates)}
    problems, notes = (
        [each for each in found if each.path.partition("/")[0] not in others]
        for found in (waiting.problems, waiting.notes)
    )
    return {"review": review, "updates": updates, "flags": flags, "problems": problems, "notes": notes}
