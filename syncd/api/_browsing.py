"""What a front reads to offer choices, and to know when to read again. None of it changes anything."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from syncd.api._shared import open_workspace
from syncd.places import Places
from syncd.progress import Progress
from syncd.workspace import Workspace


@dataclass
class NamedPath:
    name: str
    path: str
    """A target for `log`."""


@dataclass
class HistoryFilters:
    machines: list[str]
    agents: list[str]
    projects: list[NamedPath]
    skills: list[NamedPath]


@dataclass
class MemoryFile:
    path: str
    name: str
    """Its path within its root."""
    group: str
    """The name of its project, or else of its root."""
    size: int


def history_filters(*, places: Places | None = None, progress: Progress | None = None) -> HistoryFilters:
    """What `log` can be narrowed to. The lists are empty while nothing is saved."""
    from syncd.engine.history import filters

    machines, agents, projects, skills = set[str](), set[str](), dict[str, str](), dict[str, str]()
    for workspace, head in _histories(places, progress):
        skills |= filters.skills(workspace, head)
        if not workspace.places.is_local:
            machines, agents = filters.makers(workspace, head)
            projects = filters.projects(workspace, head)
    named = ([NamedPath(name, path) for path, name in filters.told_apart(each).items()] for each in (projects, skills))
    return HistoryFilters(sorted(machines, key=str.casefold), sorted(agents, key=str.casefold), *named)


def memory_files(*, places: Places | None = None, progress: Progress | None = None) -> list[MemoryFile]:
    """Every saved text that is memory or instructions, by group and name."""
    from syncd.engine.tracing.memory_files import listed

    found = [MemoryFile(*each) for workspace, head in _histories(places, progress) for each in listed(workspace, head)]
    return sorted(found, key=lambda each: (each.group.casefold(), each.group, each.name.casefold(), each.path))


def change_stamp(*, places: Places | None = None) -> str:
    """Differs after a save, a sync, a new verdict or hold, or an edit of the config. Any thread may call it."""
    import syncd.store.change_stamp

    return syncd.store.change_stamp.change_stamp(places or Places.find())


def _histories(places: Places | None, progress: Progress | None) -> Iterator[tuple[Workspace, str]]:
    """The backup's and that of the local sources, each with its head, if it has one."""
    places = places or Places.find()
    for each in (places, places.local) if places.has_local() else (places,):
        with open_workspace(each, progress, create=False) as workspace:
            if head := workspace.store.peek().head:
                yield workspace, head
