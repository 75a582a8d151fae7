"""Tells an agent's credentials, settings and transcripts, and its other own files, from the user's."""

from __future__ import annotations

import fnmatch
import functools
import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from syncd.hosts.checkouts import names_in
from syncd.hosts.facts import Agent
from syncd.hosts.homes import Home, usual_places
from syncd.hosts.presets import is_outside, place_of
from syncd.places import Places
from syncd.system import system

WHY = "it holds an agent's credentials, settings or transcripts, which are never saved"

_VARIABLES = r"\.env(\..*)?"
_PRIVATE = (
    rf"{_VARIABLES}|.*\.(env|pem|key)"
    r"|\.?(auth|oauth|credentials?|secrets?|tokens?|sessions?|transcripts?|conversations|chats|threads|history)"
    r"|(.*[._-])?(o?auth|cred|secret|token|account|settings|config|mcp|hooks|permission|session|history)"
    r".*\.(json[c5l]?|toml|ya?ml|db|sqlite3?|enc)([.~-].*)?"
)
"""Names at the top of any agent's home."""
_IN_ANY_FOLDER = (".git", ".gitignore", ".gitattributes", "node_modules", "*.lock", "*.tmp")
_OWN = (
    *("*cache", "*cache.json", "log", "logs", "*.log", "tmp", ".tmp", "*.pid", "*.sock", "telemetry"),
    *("installation_id", "version.json"),
)
_ACTIVE = ("hooks", "plugin", "plugins", "extensions", "tool", "tools", "bin", "cron", "policies", "rules", "profiles")
"""Folders from which some agent runs code or takes permissions."""

NameTest = Callable[[str], object]


def _pattern(globs: Sequence[str], *more: str) -> str:
    return "|".join([*(fnmatch.translate(glob) for glob in globs if not is_outside(glob)), *more])


def _test(pattern: str) -> NameTest:
    return re.compile(pattern, re.IGNORECASE | re.DOTALL).fullmatch


@functools.cache
def private_names(agent: Agent) -> NameTest:
    """Markdown is the user's. So is a workspace, where a name says little."""
    return _test(rf"(?!.*\.md\Z)({_pattern(agent.private, _VARIABLES if agent.inside else _PRIVATE)})")


@functools.cache
def own_names(agent: Agent) -> NameTest:
    return _test(_pattern((*(agent.own or ()), *_IN_ANY_FOLDER, *(() if agent.inside else _OWN))))


def is_inert(home: Home, inner: Path) -> bool:
    """Whether a path in a home is one that a repository may fill: nothing of the agent's, and nothing that it runs."""
    if not inner.parts or private_names(home.agent)(inner.parts[0]) or own_names(home.agent)(inner.parts[0]):
        return False
    is_plain = inner.parts[0].lower() not in _ACTIVE and not any(name.startswith(".") for name in inner.parts)
    return is_plain or inner.suffix == ".md"


class _Top(NamedTuple):
    agent: Agent
    names: tuple[str, ...] | None = ()
    """The way to it from the agent's home. None if it lies elsewhere, and is private as a whole."""


class Private:
    def __init__(self, places: Places | None = None, homes: Sequence[Home] = ()) -> None:
        self._places, self._homes = places, homes

    @functools.cached_property
    def _tops(self) -> dict[str, _Top]:
        """By real path: the homes, and the private things that lie outside them or are linked from them."""
        places, tops = self._places, dict[str, _Top]()
        if not places:
            return tops
        above_user = set(map(str, (user := Path(system.real_path(places.home)), *user.parents)))
        outer = dict.fromkeys(home.agent for home in self._homes if not home.agent.inside)
        usual = [(agent, path) for agent in outer for path in usual_places(agent, places)]
        for agent, folder in dict.fromkeys([*((home.agent, home.path) for home in self._homes), *usual]):
            if os.path.isdir(folder) and (real := system.real_path(folder)) not in above_user:
                if not agent.inside or real not in tops:  # a workspace may be its agent's very home
                    tops[real] = _Top(agent)
                for name in filter(private_names(agent), names_in(folder)):
                    if system.is_link(folder / name) and (to := system.real_path(folder / name)) not in above_user:
                        tops.setdefault(to, _Top(agent, (name,)))
        if not places.is_local:
            tops[system.real_path(places.local_folder)] = _Top(next(iter(outer)), None)
        return tops | {system.real_path(path): _Top(agent, None) for path, agent in self._outside.items()}

    @functools.cached_property
    def _outside(self) -> dict[Path, Agent]:
        """The private things that lie outside their agent's home."""
        if not (places := self._places):
            return {}
        named = ((home, path) for home in self._homes for path in filter(is_outside, home.agent.private))
        return {place_of(path, home.path, places.env, places.home): home.agent for home, path in named}

    @functools.cached_property
    def _tests(self) -> dict[str, NameTest]:
        beside: dict[str, set[str]] = {}
        for path in self._outside:
            folder, name = os.path.split(system.real_place(path))
            beside.setdefault(folder, set()).add(name)
        tests: dict[str, NameTest] = {folder: names.__contains__ for folder, names in beside.items()}
        return tests | {real: private_names(top.agent) for real, top in self._tops.items() if top.names == ()}

    def names_at(self, real: str) -> NameTest | None:
        """For a folder that is an agent's home, or has something private in it, the test of the names there."""
        return self._tests.get(real)

    def holds(self, path: str) -> bool:
        """Whether a local path is private, or any that it leads to through links."""
        return any(map(self._is_private, _hops(path)))

    def is_named(self, path: str) -> bool:
        """Whether it is private by its own place, wherever it leads."""
        return self._is_private(next(_hops(path)))

    def _is_private(self, real: str) -> bool:
        folder, below = real, list[str]()
        while folder not in self._tops:
            folder, name = os.path.split(folder)
            if not name:
                return False
            below.insert(0, name)
        agent, above = self._tops[folder]
        if above is None:
            return True
        names = [*above, *below]
        if not names or (names[0] == agent.shelf and names[2:3] == ["memory"]):
            return False
        return bool(private_names(agent)(names[0])) or names[-1].lower() == ".env"


def _hops(path: str) -> Iterator[str]:
    """A path and each that it links to in turn, with the folders on the way resolved."""
    for _ in range(40):
        yield (path := system.real_place(Path(path)))
        try:
            path = os.path.join(os.path.dirname(path), system.read_link(path))
        except (OSError, ValueError):  # Windows raises the second for a file that OneDrive manages
            return
