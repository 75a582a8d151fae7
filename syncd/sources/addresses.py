"""Makes of what a user types the address of a source, and its name."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from syncd.checks.secrets import redact
from syncd.codes import Code
from syncd.destinations.urls import as_path, parse
from syncd.errors import SyncdError
from syncd.places import Places
from syncd.text import hide_passwords, slug

_SHORT = re.compile(r"[A-Za-z0-9][\w-]*/[\w.-]+", re.ASCII)
_HELPER = re.compile(r"[A-Za-z][\w+.-]*(::|://)", re.ASCII)


def address_of(typed: str, places: Places) -> str:
    """A path under the home begins with `~/`, so that it serves other machines too. A folder outranks `owner/repo`."""
    typed = as_path(typed)
    if not typed.isprintable() or typed.startswith(("-", "ext::", "fd::")):
        raise SyncdError(Code.BAD_LOCATION, "that is no address of a repository", "give a URL, a path or owner/repo")
    if redact(plain := hide_passwords(typed)) != plain:
        remedy = "take it out, and store it in a git credential helper"
        raise SyncdError(Code.SECRET, "the address holds a credential, and would be saved", remedy)
    if parse(typed) or _HELPER.match(typed):
        return typed
    if _SHORT.fullmatch(typed) and not os.path.isdir(typed):
        return f"https://github.com/{typed.removesuffix('.git')}.git"
    return places.tilde(places.expand(typed))


def location_of(address: str, places: Places) -> str:
    """As git takes it."""
    return address if parse(address) or _HELPER.match(address) else str(places.expand(address))


def is_same(one: str, other: str) -> bool:
    return _plainest(one) == _plainest(other)


def _plainest(address: str) -> str:
    return (url.plainest if (url := parse(address)) else address).rstrip("/").removesuffix(".git").rstrip("/")


def names_for(address: str) -> Iterator[str]:
    """The repository's name, and for when that is taken, with its owner's before it."""
    parts = re.split(r"[/\\:]+", _plainest(address))
    yield slug(parts[-1])
    yield slug("-".join(parts[-2:]))
