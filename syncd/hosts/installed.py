"""The agents on this machine, each with the folders from which it loads skills and its file of instructions."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import NamedTuple

from syncd.hosts.agents import AGENTS, LIBRARY
from syncd.hosts.facts import Agent
from syncd.hosts.homes import Home, roots_of
from syncd.model import Kind, Root
from syncd.places import Places

_SHARED_FOLDERS = LIBRARY.partition("/")[0]

INSTRUCTION_FILES = {
    f"{agent.name}/{agent.instructions}": f"{agent.home}/{agent.instructions}" for agent in AGENTS if agent.instructions
}
"""The names of the roots that can be shared, each with its usual place in the user's home."""


class Installed(NamedTuple):
    name: str
    """The label of its home."""
    agent: Agent
    folders: tuple[Root, ...]
    """Its own come first. They need not exist."""
    own: Root | None
    """The one that takes its links."""
    instructions: Root | None
    is_first: bool
    """False for a profile or a further home, which is kept apart unless it is named."""


def shared_root(homes: Sequence[Home], name: str) -> Root:
    """One of the folders that many agents read."""
    return next(root for home in homes if home.label == _SHARED_FOLDERS for root in roots_of(home) if root.name == name)


def installed(homes: Sequence[Home], places: Places) -> list[Installed]:
    """A workspace, or a home that a variable adds, counts as part of its agent."""
    here = [home for home in homes if home.label == _SHARED_FOLDERS or os.path.isdir(home.path)]
    roots = {home.label: list(roots_of(home)) for home in here}
    by_name = {root.name: root for each in roots.values() for root in each}
    found = []
    for home in here:
        agent = home.agent
        if agent.name == _SHARED_FOLDERS or agent.inside or home.label == f"{agent.name}/added":
            continue
        is_usual = home.path == places.home / agent.home
        reads = (each for each in agent.reads if not each.is_assumed and (is_usual or not each.needs_usual_home))
        parts = (home.label, f"{home.label}/workspace", f"{home.label}/added")
        loaded = [root for label in parts for root in roots.get(label, ())]
        loaded += [by_name[each.root] for each in reads if each.root in by_name]
        folders = tuple(root for root in loaded if root.kind is Kind.SKILLS)
        own = next((root for root in folders if root.name.startswith((home.label, _SHARED_FOLDERS))), None)
        instructions = by_name.get(f"{home.label}/{agent.instructions}") if home.is_first else None
        found.append(Installed(home.label, agent, folders, own, instructions, home.is_first))
    return found
