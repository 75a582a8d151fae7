"""Takes a change from its button to its plan, and from there to its result."""

from __future__ import annotations

import dataclasses
import functools
import re
import secrets
import threading
from dataclasses import dataclass, field
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from syncd import api
from syncd.model import Problem
from syncd.web.apart import run_apart
from syncd.web.render import fields_of, page

_MOST_REMEMBERED = 100
_LARGEST_FORM = 32_000_000
_SCREEN = re.compile(r"/(\w[\w/]*)?(\?[!-~]*)?", re.ASCII)
_FIELDS = {each.name for each in dataclasses.fields(api.Action)}


@dataclass
class Pending:
    action: api.Action
    back: str
    """The screen that it came from."""
    plan: api.ActionPlan | Problem
    result: api.ActionResult | Problem | None = None
    lock: threading.Lock = field(default_factory=threading.Lock)


class Actions:
    def __init__(self) -> None:
        self.pending: dict[str, Pending] = {}

    async def plan(self, request: Request) -> Response:
        form = fields_of(await _body(request))
        given: dict[str, Any] = fields_of(form.get("action", "").encode(errors="replace"))
        given |= {"text": form["text"]} if "text" in form else {}
        if "kind" not in given or not _FIELDS.issuperset(given):
            raise HTTPException(400)
        action, back, key = api.Action(**given), form.get("back", ""), secrets.token_urlsafe(12)
        plan = await run_in_threadpool(run_apart, functools.partial(api.plan_action, action))
        self.pending[key] = Pending(action, back if _SCREEN.fullmatch(back) else "/", plan)
        if len(self.pending) > _MOST_REMEMBERED:
            del self.pending[next(iter(self.pending))]
        return RedirectResponse(f"/actions/{key}", 303)

    def show(self, request: Request) -> Response:
        pending = self._named(request)
        with pending.lock:  # while it is carried out, "nothing has been changed yet" is untrue
            return page(request, "action.html", {"pending": pending, "key": request.path_params["id"]})

    def apply(self, request: Request) -> Response:
        """A second click gets the result of the first."""
        pending = self._named(request)
        with pending.lock:
            if pending.result is None and isinstance(pending.plan, api.ActionPlan) and pending.plan.seal:
                pending.result = run_apart(functools.partial(api.apply_action, pending.action, pending.plan.seal))
        return RedirectResponse(f"/actions/{request.path_params['id']}", 303)

    def draft(self, query: dict[str, str]) -> api.Action | None:
        """The edit that the query names. The browser's Back names none, and gets the last one sent from there."""
        if "draft" in query:
            return named.action if (named := self.pending.get(query["draft"])) else None
        wanted = ("edit", query.get("path"), query.get("seen"))
        sent = [each.action for each in list(self.pending.values())]
        return next((each for each in reversed(sent) if (each.choice, each.target, each.seen) == wanted), None)

    def _named(self, request: Request) -> Pending:
        if not (pending := self.pending.get(request.path_params["id"])):
            raise HTTPException(410)
        return pending


async def _body(request: Request) -> bytes:
    length = request.headers.get("content-length", "")
    if not length.isdecimal() or int(length) > _LARGEST_FORM:
        raise HTTPException(413 if length else 411)
    return await request.body()
