"""Finds the agents' homes on this machine, and the known folders in them."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from syncd.hosts.presets import AGENTS, Agent, home_of
from syncd.model import Root, Scope
from syncd.places import Places
from syncd.text import slug


class Home(NamedTuple):
    agent: Agent
    label: str
    """The agent's name for its first home, and `name@folder` for a further one."""
    path: Path

    @property
    def is_first(self) -> bool:
        return self.label == self.agent.name


def homes(places: Places, remembered: Mapping[str, Path]) -> list[Home]:
    """The homes that the config remembers, and the ones that this environment names. They need not exist."""
    found = []
    for agent in AGENTS:
        own = {label: path for label, path in remembered.items() if label.partition("@")[0] == agent.name}
        here = home_of(agent, places.env, places.home)
        if not own or os.path.realpath(here) not in map(os.path.realpath, own.values()):
            label = agent.name
            while label in own:
                label = f"{agent.name}@{slug(here.name)}" if "@" not in label else label + "+"
            own[label] = here
        found += [Home(agent, label, path) for label, path in own.items()]
    return found


def private_folders(places: Places, remembered: Mapping[str, Path]) -> set[str]:
    """Real paths of the folders in which credentials lie beside the wanted files."""
    paths = [home.path for home in homes(places, remembered) if not home.agent.inside]
    paths += [places.home / agent.home for agent in AGENTS if not agent.inside]
    return {os.path.realpath(path) for path in set(paths)}


def roots_of(home: Home) -> Iterator[Root]:
    """The roots that a home can have, whether or not they exist."""
    for preset in home.agent.presets:
        key, path = f"{home.agent.name}/{preset.path}", home.path / preset.path
        shared = home.is_first and not (key == "codex/memories" and is_generated(path))
        yield Root(f"{home.label}/{preset.path}", path, preset.kind, Scope.SHARED if shared else Scope.MACHINE, key)


def is_generated(memories: Path) -> bool:
    """Codex keeps a repository, with no remote, in a memory folder that it rewrites. Two-way sync would bounce."""
    try:
        return b"[remote " not in (memories / ".git/config").read_bytes()
    except OSError:
        return os.path.isdir(memories / ".git")
