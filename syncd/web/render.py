"""Turns results into HTML, in which users' text stays text."""

from __future__ import annotations

import sys
import time
from collections.abc import Mapping
from datetime import date, datetime
from pathlib import Path
from urllib.parse import parse_qsl, urlencode

import jinja2
from markupsafe import Markup, escape
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from syncd import api, text
from syncd.api.showing import redact, redact_name, spelt_out
from syncd.codes import Code
from syncd.dates import day_name, moment
from syncd.model import Problem
from syncd.places import Places
from syncd.web import diffs

_REFUSALS = {
    404: ("There is no such page", "Choose a screen from the menu."),
    410: ("This plan has expired", "Go back, and choose the action again. History shows what was done."),
    413: ("That is too much text for the page", "Go back to keep your text, and use `syncd resolve --edit`."),
}


def page(request: Request, name: str, values: Mapping[str, object], status: int = 200) -> Response:
    query = query_of(request)
    common = {
        "path": request.url.path,
        "query": query,
        "most": lambda usual: sys.maxsize if query.get("whole") else usual,  # how much of a long list is shown
        "stamp": "",
        "job": None,
    }
    return HTMLResponse(_TEMPLATES.get_template(name).render({**common, **values}), status)


def failure(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    message, remedy = _REFUSALS.get(error.status_code, ("The page cannot take this request", "Go back, and reload."))
    return page(request, "error.html", {"problem": Problem("", Code.USAGE, message, remedy)}, error.status_code)


def fields_of(encoded: bytes) -> dict[str, str]:
    """The reverse of `_encoded`. Starlette's own parser would spoil a name that is not UTF-8."""
    return dict(parse_qsl(encoded.decode("latin-1"), keep_blank_values=True, errors="surrogateescape"))


def query_of(request: Request) -> dict[str, str]:
    return fields_of(request.scope["query_string"])


def _encoded(fields: Mapping[str, object]) -> str:
    return urlencode({name: value for name, value in fields.items() if value}, errors="surrogateescape")


def _link(screen: str, fields: Mapping[str, object] | None = None, /, **more: object) -> str:
    return f"{screen}?{_encoded({**(fields or {}), **more})}".removesuffix("?")


def _shown(value: object) -> object:
    """Every value passes through here. What a browser would hide or reorder is spelt out."""
    if isinstance(value, Markup):
        return value
    shown = "\t".join(map(text.visible, str(value).split("\t")))
    return shown if shown.isascii() else spelt_out(shown)


def _prose(message: str) -> Markup:
    """A message of syncd's, with its `commands` set as code."""
    message = redact(message)  # it may name a file that is held for its name
    first = message.partition(" ")[0]
    if first.isalpha() and first != "syncd":  # and so no path
        message = message[0].upper() + message[1:]
    parts = [escape(_shown(part)) for part in message.split("`")]
    if len(parts) % 2 == 0:
        return Markup("`").join(parts)
    return Markup().join(Markup("<code>{}</code>").format(part) if at % 2 else part for at, part in enumerate(parts))


def _tilde(location: str | Path) -> str:
    return redact_name(Places.find().tilde(Path(location)) if Path(location).is_absolute() else str(location))


def _day(when: float | date) -> str:
    day = when if isinstance(when, date) else moment(when).date()
    return f"{day_name(day, date.today())}, {day.day} {day:%B %Y}"


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("syncd.web"),
    autoescape=True,
    finalize=_shown,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.globals |= {
    "link": _link,
    "action": lambda given=None, **fields: _encoded(vars(given) if given else fields),
    "diffs": diffs,
    "zip": zip,
}
_TEMPLATES.filters |= {
    "prose": _prose,
    "count": text.count,
    "size": text.size,
    "some": text.some_of,
    "without_file_list": text.without_file_list,
    "tilde": _tilde,
    "redacted": redact_name,
    "day": _day,
    "age": lambda seconds: text.age(time.time() - seconds),
    "clock": lambda seconds, form="%H:%M": datetime.strftime(moment(seconds), form),
    "number": "{:,}".format,
    # For a text area, whose content goes back to a file and so must not be spelt out.
    "verbatim": lambda content: escape(content.encode(errors="replace").decode()),
}
_TEMPLATES.tests |= {
    "problem": lambda value: isinstance(value, Problem),
    "conflict": lambda value: isinstance(value, api.ConflictInfo),
    "backup": lambda value: isinstance(value, api.BackupResult),
}
