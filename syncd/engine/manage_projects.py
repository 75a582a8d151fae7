"""Takes in the project that a command runs in, and adds or removes the one that the user names."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path

from syncd.codes import Code
from syncd.config import Config
from syncd.engine.history.project_names import project_names
from syncd.errors import Ambiguous, SyncdError, problem_of
from syncd.files.layout import prefix_of
from syncd.hosts.checkouts import checkout_around, checkout_at, is_cut_off, work_trees
from syncd.model import Problem, Root
from syncd.roots.manage import covering_root, removed_names, skipped_projects
from syncd.roots.projects import ProjectPlace, describe_projects, has_signs, plan_projects, projects_around
from syncd.sync.base import Base
from syncd.sync.projects import update_projects
from syncd.system import shell, system
from syncd.text import did_you_mean
from syncd.workspace import Workspace


def adopt_current(workspace: Workspace, cwd: Path) -> None:
    """Not under the lock."""
    if not workspace.config.discover:
        return
    try:
        # The memory beside a gate may be among what was missed, so here a failure lowers the verdict.
        failures = update_projects(workspace, lambda plan: plan.take(projects_around(plan, cwd))).failures
        workspace.notes = [note for note in workspace.notes if note not in failures]
        workspace.problems += failures
    except (SyncdError, OSError) as error:
        cause = problem_of(error)
        message = f"this project's folders could not be added: {cause.message}"
        workspace.problems.append(Problem(workspace.places.tilde(cwd), Code.PROJECT_UNREADABLE, message, cause.remedy))


def add_project(workspace: Workspace, folder: Path) -> tuple[ProjectPlace, list[Root]]:
    """Any folder can be a project. One inside a repository means that repository, unless it has known folders."""
    real, home = Path(system.real_path(folder)), Path(system.real_path(workspace.places.home))
    if not os.path.isdir(real):
        raise SyncdError(Code.NO_SUCH_PROJECT, "there is no such folder", "check the path", str(folder))
    if home.is_relative_to(real):
        message = "the home folder, or one above it, cannot be a project"
        raise SyncdError(Code.HOME_AS_PROJECT, message, "name the project's own folder", str(folder))
    if is_cut_off(real):
        remedy = "run `git worktree repair` with its path in its project, or delete its .git file"
        raise SyncdError(Code.NO_SUCH_PROJECT, "it is a work tree that git has lost track of", remedy, str(folder))
    checkout, named = checkout_around(real, home), real
    if checkout and (checkout.path == real or not has_signs(real)):
        real = checkout.main
    meant = (named, checkout.path, real) if checkout and real == checkout.main else (named,)
    ended = [entry for entry, place in skipped_projects(workspace).items() if Path(place) in meant]
    workspace.change_config(lambda config: replace(config, skip=tuple(e for e in config.skip if e not in ended)))
    plan = update_projects(workspace, lambda plan: plan.take([real]), adds=True)
    for failure in plan.failures:
        raise SyncdError(failure.code, failure.message, failure.remedy, str(folder))
    if not (project := plan.projects.get(real)):
        remedy = "take its repository off `skip` in the config; if that was lost, see `syncd status`"
        raise SyncdError(Code.NO_SUCH_PROJECT, "it is skipped", remedy, str(folder))
    place = next(each for each in describe_projects(workspace, plan.tree) if each.path == project.path)
    return place, [root for root in workspace.config.roots if root.name in place.roots]


def project_named(workspace: Workspace, target: str) -> ProjectPlace:
    """One on this machine, by its folder or a name. It is asked for once no root goes by the target."""
    tree = workspace.store.tree_of(workspace.store.peek().head)
    here = {each.path: each for each in describe_projects(workspace, tree, deleted=True) if each.path}
    real, names = system.real_path(workspace.places.expand(target)), project_names(workspace, tree)
    ids = names.get(target.removeprefix("projects/"), set())
    meant = [path for path, each in here.items() if system.real_path(path) == real or each.id in ids]
    if len(meant) > 1:
        raise Ambiguous(target, [workspace.places.tilde(path) for path in meant])
    if meant:
        return here[meant[0]]
    hint = did_you_mean(target, [*(root.name for root in workspace.config.roots), *names])
    if ids:
        hint = "that project is not on this machine, so nothing needs doing"
    elif placed := covering_root(workspace, Path(real)):
        hint = f"it lies in the root {placed.root.name}; `syncd skip {shell.quote(target)}` leaves it out"
    raise SyncdError(
        Code.NO_SUCH_ROOT, f"there is no root or project `{target}`", hint or "`syncd status -v` lists them"
    )


def remove_project(workspace: Workspace, project: ProjectPlace) -> list[Root]:
    """Deletes nothing. It goes on `skip`, from where `add_project` takes it back. Returns the roots that it had."""
    folder, roots = project.path, [root for root in workspace.config.roots if root.name in project.roots]
    assert folder

    def remove(config: Config) -> Config:
        return replace(
            config,
            roots=tuple(each for each in config.roots if each not in roots),
            projects=tuple(each for each in config.projects if each.path != folder),
            skip=tuple(dict.fromkeys((*config.skip, folder))),
        )

    with workspace.locked() as state:
        workspace.change_config(remove)
        for root in roots:
            Base(workspace.store.trees, state).shelve(prefix_of(root, workspace.machine))
        workspace.files.removed_roots.update(names=sorted({*removed_names(workspace), *project.roots}))
    return roots


def project_holding(workspace: Workspace, path: Path) -> tuple[str, Path] | None:
    """Adopts the project that a folder lies in. Returns its id, and the top of the work tree that has the folder."""
    if checkout_at(path):  # a repository of its own, which is no part of any around it
        return None
    plan = plan_projects(workspace, workspace.store.peek())
    around = projects_around(plan, path.parent)
    if not around:
        return None
    plan = update_projects(workspace, lambda plan: plan.take(around[:1]))
    project = plan.projects.get(around[0])
    tops = [top for top, _ in work_trees(around[0]) if path.parent.is_relative_to(top)]
    return (project.id, max(tops)) if project and project.id and tops else None
