"""Finds the known folders that have appeared on this machine."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from syncd.files.layout import folders_above
from syncd.hosts import claude
from syncd.hosts.agent_memory import home_lookouts, home_memory
from syncd.hosts.checkouts import work_trees
from syncd.hosts.homes import homes, roots_of
from syncd.hosts.presets import IN_PROJECT
from syncd.model import Root, Scope
from syncd.roots.ledgers import PLANS
from syncd.roots.manage import as_before_loss, covering_root, free_name, ignored_note
from syncd.roots.plan import is_there
from syncd.roots.projects import plan_projects
from syncd.workspace import Workspace


def undiscovered(workspace: Workspace) -> list[Root]:
    """The folders that exist and that `discover` would add. It writes nothing."""
    plan = plan_projects(workspace, workspace.store.peek()).everywhere()
    workspace.note_once(*plan.warnings, *plan.failures)
    return in_homes(workspace) + plan.uncovered


def in_homes(workspace: Workspace) -> list[Root]:
    if not workspace.config.discover:
        return []
    known = {root.path for root in workspace.config.roots}
    fresh = [root for root in _candidates(workspace) if root.path not in known and is_there(root.path)]
    fresh = [root for root in fresh if not workspace.skips(root.path)]
    new: dict[str, Root] = {}
    # Where one known folder is a link to another, the real one becomes the root.
    for root in sorted(fresh, key=lambda root: os.path.realpath(root.path) != str(root.path)):
        real = os.path.realpath(root.path)
        if covering_root(workspace, root.path) or real in new or real in folders_above(str(workspace.places.home)):
            continue
        if note := ignored_note(workspace, root.path):
            workspace.note_once(note)
            continue
        if before := as_before_loss(workspace, root.path, root):
            root = before
        elif (name := free_name(workspace, root.name, new.values())) != root.name:
            root = replace(root, name=name, scope=Scope.MACHINE)
        new[real] = root
    return list(new.values())


def lookouts(workspace: Workspace) -> list[Path]:
    """The paths whose change or appearance may mean a new root. The daemon stats them every few seconds."""
    user_home, found = workspace.places.home, list[Path]()
    taken = {root.path for root in workspace.config.roots}
    for home in homes(workspace.places, workspace.config.homes):
        found += [home.path, *home_lookouts(home, user_home)]
        found += [
            root.path for root in home_memory(home, user_home) if root.path not in taken and not is_there(root.path)
        ]
    for project in workspace.config.projects:
        found += _project_lookouts(project.path) if os.path.isdir(project.path) else [project.path / ".git"]
    return list(dict.fromkeys(found))


def _project_lookouts(project: Path) -> Iterator[Path]:
    """Never the project's folder itself, which changes with every build."""
    yield project / claude.PROJECT_SETTINGS[0]
    for top, checkout in work_trees(project):
        if checkout:
            yield from (checkout.git_dir / "HEAD", checkout.common / "config", checkout.common / "worktrees")
        if not checkout or top != project:
            yield top / ".git"
        yield top / PLANS
        yield from (top / each.path for each in IN_PROJECT.values() if not os.path.lexists(f"{top}/{each.path}"))


def _candidates(workspace: Workspace) -> Iterator[Root]:
    for home in homes(workspace.places, workspace.config.homes):
        if os.path.isdir(home.path):
            yield from roots_of(home)
