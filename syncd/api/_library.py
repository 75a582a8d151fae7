"""`skills`, `share` and `unshare`."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import syncd.engine.share
from syncd.api._shared import items_of, open_workspace, without_passwords
from syncd.checks.findings import Finding
from syncd.engine.diffs import file_diff
from syncd.library.request import Proposal, Request, agent_named
from syncd.model import Problem
from syncd.places import Places
from syncd.progress import Progress
from syncd.roots.library import Library

if TYPE_CHECKING:
    from syncd.library.inventory import Row

_Flag = Literal["dangling", "dropped", "differs", "twice"]


@dataclass
class SkillPlace:
    agent: str
    path: Path
    via: Literal["library", "link", "copy", "own", "other"]
    flag: _Flag | None
    detail: str


@dataclass
class SkillInfo:
    name: str
    agents: list[str]
    """Those that load it."""
    source: str
    """The source that it is followed from, or else the root that has the real folder."""
    state: _Flag | Literal["shared", "managed", "own"]
    """Its first flag, if it has one."""
    flags: list[_Flag]
    manager: str | None
    places: list[SkillPlace]
    path: str | None = None
    """In the backup, and so a target for `log` and `show`. None if it is not saved."""
    description: str | None = None
    is_shared: bool = False
    is_local: bool = False
    """It is followed with `--local`, so `share` and `unshare` do not take it."""


@dataclass
class SkillsResult:
    agents: list[str]
    skills: list[SkillInfo]


@dataclass
class ShareStep:
    action: Literal["move", "copy", "collapse", "replace", "link", "unlink", "return", "join", "leave"]
    path: str


@dataclass
class ShareResult:
    commit: str | None
    """None for a plan, and if there was nothing to do."""
    has_changes: bool
    """It may have some without a step, such as for agents that come later."""
    steps: list[ShareStep]
    readers: list[str]
    """The agents that read the library themselves, and so need no link."""
    diffs: list[str]
    """Between copies that differ, or of the shared instructions."""
    problems: list[Problem]
    notes: list[Problem]


def skills(*, agent: str | None = None, places: Places | None = None, progress: Progress | None = None) -> SkillsResult:
    """Every skill against every installed agent, or against one."""
    from syncd.library.inventory import Inventory
    from syncd.sources.followed import Homes

    with open_workspace(places, progress, create=False) as workspace, Homes(workspace) as homes:
        library = Library(workspace, adds=True)
        agents = [agent_named(library.agents, agent)] if agent else library.agents
        rows = Inventory(library, workspace.store.peek(), homes.real_folders()).rows(agents, whole_library=not agent)
    return SkillsResult([each.name for each in agents], list(map(_skill, rows)))


def skill_findings(
    names: str | Iterable[str] | None = None, *, places: Places | None = None, progress: Progress | None = None
) -> dict[str, list[Finding]]:
    """What `validate` says of each skill, by its name in `skills`; with None, of all. An unknown name is left out."""
    from syncd.engine.skill_findings import findings_in
    from syncd.library.inventory import Inventory

    with open_workspace(places, progress, create=False) as workspace:
        inventory = Inventory(Library(workspace, adds=True), workspace.store.peek(), {})
        folders = inventory.real_folders(None if names is None else items_of(names))
    return {name: findings_in(reals) for name, reals in folders.items()}


def share(
    skills: str | Iterable[str] = (),
    *,
    all: bool = False,
    instructions: bool = False,
    agents: str | Iterable[str] = (),
    source: str | None = None,
    dry_run: bool = False,
    confirm: Callable[[ShareResult], bool] = lambda plan: True,
    places: Places | None = None,
    progress: Progress | None = None,
) -> ShareResult:
    """Gives skills, or one file of instructions, to all agents or those named. `source` settles copies that differ.

    `confirm` gets the plan. The store is locked meanwhile, so to ask a person, show them a dry run first.
    """
    request = Request(items_of(skills), all, instructions, items_of(agents), source)
    return _run(request, dry_run, confirm, places, progress, undoes=False)


def unshare(
    skills: str | Iterable[str] = (),
    *,
    all: bool = False,
    instructions: bool = False,
    agents: str | Iterable[str] = (),
    dry_run: bool = False,
    places: Places | None = None,
    progress: Progress | None = None,
) -> ShareResult:
    """Takes skills from the agents named, or else returns them to where they came from."""
    request = Request(items_of(skills), all, instructions, items_of(agents))
    return _run(request, dry_run, lambda plan: True, places, progress, undoes=True)


def _run(
    request: Request,
    dry_run: bool,
    confirm: Callable[[ShareResult], bool],
    places: Places | None,
    progress: Progress | None,
    *,
    undoes: bool,
) -> ShareResult:
    with open_workspace(places, progress, create=not dry_run) as workspace:
        if dry_run:
            return _result(syncd.engine.share.dry_run(workspace, request, undoes=undoes))
        work, commit = syncd.engine.share.carry_out(
            workspace, request, lambda work: confirm(_result(work)), undoes=undoes
        )
        return replace(_result(work), commit=commit)


def _skill(row: Row) -> SkillInfo:
    flags: list[_Flag] = [flag.value for flag in row.flags]
    return SkillInfo(
        name=row.name,
        agents=list(dict.fromkeys(way.agent for way in row.ways if way.loads)),
        source=row.source,
        state=flags[0] if flags else "shared" if row.is_shared else "managed" if row.manager else "own",
        flags=flags,
        manager=row.manager,
        places=[
            SkillPlace(way.agent, way.place, way.via.value, way.flag.value if way.flag else None, way.detail)
            for way in row.ways
        ],
        path=row.path,
        description=row.description,
        is_shared=row.is_shared,
        is_local=row.is_local,
    )


def _result(work: Proposal) -> ShareResult:
    library, diffs = work.library, []
    for old_path, new_path, changes in work.differences:
        for inner, change in sorted(changes.items()):
            old, new = (work.objects.read(each.sha) if each else b"" for each in change)
            paths = [f"{path}/{inner}".removesuffix("/") for path in (old_path, new_path)]
            diffs.append("\n".join(file_diff(paths[1], change, old, new, old_path=paths[0])))
    return ShareResult(
        commit=None,
        has_changes=bool(work.edits),
        steps=[ShareStep(step.action.value, step.path) for step in work.steps],
        readers=[agent.name for agent in library.agents if library.is_read_by(agent) and not work.request.instructions],
        diffs=diffs,
        problems=without_passwords(dict.fromkeys(work.findings.problems)),
        notes=without_passwords(dict.fromkeys(work.findings.notes)),
    )
