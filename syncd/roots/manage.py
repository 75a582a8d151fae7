"""What may be a root, under which name, and how one gets into the config."""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from syncd.codes import Code
from syncd.config import Config
from syncd.config.names import clashing_root, name_fault
from syncd.errors import SyncdError
from syncd.files.layout import Placed, folders_above
from syncd.files.scan import MAX_FILES, TOO_MANY, count_files
from syncd.hosts import private
from syncd.hosts.agent_memory import home_memory
from syncd.hosts.checkouts import checkout_around
from syncd.hosts.homes import Home, homes, private_folders, roots_of
from syncd.hosts.left_out import is_bare_repository
from syncd.hosts.presets import IN_PROJECT
from syncd.model import Problem, Root
from syncd.state.kinds import Setting
from syncd.system import shell, system
from syncd.workspace import Workspace


def add_roots(workspace: Workspace, roots: Iterable[Root]) -> None:
    """Passes over a root whose name or folder another process has just taken."""
    roots = list(roots)

    def add(config: Config) -> Config:
        for root in roots:
            is_taken = any(system.is_same_name(each.path, root.path) for each in config.roots)
            if not is_taken and not clashing_root(root.name, config.roots):
                skip = tuple(path for path in config.skip if not system.is_same_name(path, root.path))
                config = replace(
                    config, roots=(*config.roots, root), skip=skip, homes=_with_home(workspace, config, root)
                )
        return config

    if roots:
        workspace.change_config(add)
        untrue = {(workspace.places.tilde(root.path), Code.NOT_COVERED) for root in workspace.config.roots}
        workspace.notes[:] = [note for note in workspace.notes if (note.path, note.code) not in untrue]


def _with_home(workspace: Workspace, config: Config, root: Root) -> dict[str, Path]:
    known = [home for home in homes(workspace.places, config.homes) if not home.is_derived] if root.preset else []
    return dict(config.homes) | {home.label: home.path for home in known if root.path.is_relative_to(home.path)}


def covering_root(workspace: Workspace, path: Path, *, strict: bool = False) -> Placed | None:
    """The root whose scan reaches a path, or reports a bad ignore file on the way. With `strict`, that is raised."""
    if not (found := _root_around(workspace, path)):
        return None
    placed, inner = found
    try:
        return placed if not inner or workspace.rules(placed).covers(inner, is_folder=path.is_dir()) else None
    except (SyncdError, OSError):
        if strict:
            raise
        return placed


def ignored_note(workspace: Workspace, path: Path) -> Problem | None:
    """For a place that the user ignores in a root. As a new root of its own, it would escape that pattern."""
    if not (found := _root_around(workspace, path)) or covering_root(workspace, path):
        return None
    placed, inner = found
    if not workspace.rules(placed).is_ignored(inner, is_folder=path.is_dir()):
        return None
    place, message = workspace.places.tilde(path), f"not backed up, because the root {placed.root.name} ignores it"
    return Problem(
        place, Code.NOT_COVERED, message, f"run `syncd add {shell.quote(place)}`, or list it under `skip` in the config"
    )


def _root_around(workspace: Workspace, path: Path) -> tuple[Placed, str] | None:
    inside = workspace.layout.repository_path(system.real_path(path))
    placed = workspace.layout.owner(inside) if inside else None
    return (placed, placed.inner(inside)) if inside and placed else None


def is_left_out(workspace: Workspace, home: Home, path: Path) -> bool:
    """Whether the user wants nothing new from a place that an agent loads, or from a folder above it."""
    if home.path in path.parents and workspace.ignores(path.relative_to(home.path).as_posix()):
        return True
    return bool(workspace.config.skip) and any(map(workspace.skips, (path, *path.parents)))


def skips_project(workspace: Workspace, folder: Path) -> bool:
    """A repository's subfolders and work trees are skipped with it."""
    if not (skipped := set(skipped_projects(workspace).values())):
        return False
    checkout = checkout_around(folder, Path(system.real_path(workspace.places.home)))
    places = (folder, checkout.path, checkout.main) if checkout else (folder,)
    return not skipped.isdisjoint(map(system.real_path, places))


def skipped_projects(workspace: Workspace) -> dict[Path, str]:
    """With their real paths. A known root's place stands for that root alone, though it may lead to a repository."""
    skip = [path for path in workspace.config.skip if not is_place_in_project(path)]
    known = {root.path for root in _known_roots(workspace)} if skip else ()
    return {path: system.real_path(path) for path in skip if path not in known}


def is_place_in_project(path: Path) -> bool:
    return any(path.match(preset.path) for preset in IN_PROJECT.values())


def lost_roots(workspace: Workspace) -> list[Root]:
    """Those that a deleted or cut config had. Their names are kept for them."""
    lost = (each for each in workspace.lost if each.kind is Setting.ROOT)
    return [Root(each.name, Path(each.value), each.root_kind, each.scope) for each in lost]


def as_before_loss(workspace: Workspace, path: Path, known: Root | None = None) -> Root | None:
    """The lost root that a folder was, unless its name has been given to another. `known` is its preset root."""
    for lost in lost_roots(workspace):
        if system.real_path(lost.path) == system.real_path(path):
            root = replace(known or lost, name=lost.name, kind=lost.kind, scope=lost.scope)
            return None if clashing_root(root.name, workspace.config.roots) else root
    return None


def free_name(workspace: Workspace, name: str, taken: Iterable[Root] = ()) -> str:
    """`name`, or the first of `name-2`, `name-3` and so on that is free."""
    roots = [*workspace.config.roots, *workspace.extra_roots, *lost_roots(workspace), *taken]
    if (other := clashing_root(name, roots)) and len(other.name) < len(name):
        name = name.replace("/", "-")
    names = itertools.chain([name], (f"{name}-{number}" for number in range(2, 10_000)))
    return next(each for each in names if not name_fault(each) and not clashing_root(each, roots))


def check_place(workspace: Workspace, path: Path, *, must_exist: bool = True, is_mapped: bool = False) -> None:
    """Refuses, at once, a folder that must never be a root.

    With `is_mapped` it is the user's choice for a saved root, and may be any that release 5ccf9f5 took.
    """
    places, real = workspace.places, system.real_path(path)

    def refuse(code: Code, message: str, remedy: str) -> SyncdError:
        return SyncdError(code, message, remedy, str(path))

    if real in folders_above(system.real_path(places.home)):
        raise refuse(
            Code.HOME_AS_ROOT, "the home folder, or one above it, cannot be a root", "add the folders that matter"
        )
    if real in private_folders(places, workspace.homes, studied=is_mapped):
        remedy = "`syncd init` adds the skills and memory in it; add any other folder in it by name"
        raise refuse(Code.AGENT_HOME, "this is an agent's home, which holds its credentials and transcripts", remedy)
    if workspace.layout.is_kept_local(real):
        remedy = "to back it up, unfollow its source with --keep, and put the folder in its link's place in the library"
        raise refuse(Code.LOCAL_SOURCE, "it is followed with --local, and so is never saved", remedy)
    if not is_mapped and workspace.layout.is_private(str(path)):
        raise refuse(Code.NEVER_SAVED, private.WHY, "copy what you want to keep into a folder that is saved")
    for own in (places.data, places.config_dir):
        if system.real_path(own) in folders_above(real):
            raise refuse(Code.OWN_FOLDER, "this is syncd's own folder", "choose another folder, or move SYNCD_HOME")
    if not must_exist:
        return
    if not os.path.exists(real):
        raise refuse(Code.ROOT_MISSING, "there is no such file or folder", "check the path")
    if not os.path.isdir(real) and not os.path.isfile(real):
        raise refuse(Code.SPECIAL_FILE, "this is neither a file nor a folder", "check the path")
    if count_files(real, MAX_FILES) > MAX_FILES:
        raise refuse(Code.ROOT_TOO_LARGE, TOO_MANY.message, TOO_MANY.remedy)


def refuse_bare_repository(path: Path) -> None:
    """For a new root. One that is saved already goes on being saved."""
    if is_bare_repository(path):
        remedy = f"`syncd follow {shell.quote(path)}` brings its skills; to save its files, clone it and add the clone"
        raise SyncdError(Code.BARE_REPOSITORY, "this is a bare git repository", remedy, str(path))


def known_root_at(workspace: Workspace, path: Path) -> Root | None:
    """The preset root that this path is, so that its allow-list applies however it is added."""
    real = system.real_path(path)
    return next((root for root in _known_roots(workspace) if system.real_path(root.path) == real), None)


def _known_roots(workspace: Workspace) -> Iterator[Root]:
    for home in workspace.homes:
        yield from (*roots_of(home), *home_memory(home, workspace.places.home))


def removed_names(workspace: Workspace) -> set[str]:
    """The roots that the user took off this machine, and so needs no reminding of."""
    return set(workspace.files.removed_roots.read().names) - {root.name for root in workspace.config.roots}
