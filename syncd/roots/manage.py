"""Adds and removes roots."""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from syncd.config import Config
from syncd.config.names import clashing_root, name_fault
from syncd.errors import SyncdError
from syncd.files.layout import Placed, folders_above, prefix_of
from syncd.files.scan import MAX_FILES, count_files, too_many_files
from syncd.hosts.agent_memory import home_memory
from syncd.hosts.homes import homes, private_folders, roots_of
from syncd.hosts.presets import MEMORY_NAMES, PRESETS, USER_PRESETS
from syncd.model import SKILL_FILE, Kind, Root, Scope
from syncd.text import nfc, slug
from syncd.workspace import Workspace


def add_roots(workspace: Workspace, roots: Iterable[Root]) -> None:
    """Passes over a root whose name or folder another process has just taken."""
    roots = list(roots)

    def add(config: Config) -> Config:
        for root in roots:
            if not clashing_root(root.name, config.roots) and all(each.path != root.path for each in config.roots):
                skip = tuple(path for path in config.skip if path != root.path)
                config = replace(
                    config, roots=(*config.roots, root), skip=skip, homes=_with_home(workspace, config, root)
                )
        return config

    if roots:
        workspace.change_config(add)


def _with_home(workspace: Workspace, config: Config, root: Root) -> dict[str, Path]:
    known = homes(workspace.places, config.homes) if root.preset else []
    return dict(config.homes) | {home.label: home.path for home in known if root.path.is_relative_to(home.path)}


def covering_root(workspace: Workspace, path: Path) -> Placed | None:
    """The root whose scan reaches a path."""
    inside = workspace.layout.repository_path(os.path.realpath(path))
    placed = workspace.layout.owner(inside) if inside else None
    if inside and placed and workspace.rules(placed).covers(placed.inner(inside), is_folder=path.is_dir()):
        return placed
    return placed if placed and inside == placed.prefix else None


def free_name(workspace: Workspace, name: str, taken: Iterable[Root] = ()) -> str:
    """`name`, or the first of `name-2`, `name-3` and so on that is free."""
    roots = [*workspace.config.roots, *workspace.extra_roots, *taken]
    if (other := clashing_root(name, roots)) and len(other.name) < len(name):
        name = name.replace("/", "-")
    names = itertools.chain([name], (f"{name}-{number}" for number in range(2, 10_000)))
    return next(each for each in names if not name_fault(each) and not clashing_root(each, roots))


def check_place(workspace: Workspace, path: Path, *, must_exist: bool = True) -> None:
    """Refuses, at once, a folder that must never be a root."""
    places, real = workspace.places, os.path.realpath(path)

    def refuse(code: str, message: str, remedy: str) -> SyncdError:
        return SyncdError(code, message, remedy, str(path))

    if real in folders_above(os.path.realpath(places.home)):
        raise refuse(
            "home-as-root", "the home folder, or one above it, cannot be a root", "add the folders that matter"
        )
    if real in private_folders(places, workspace.config.homes):
        remedy = "`syncd init` adds the skills and memory in it; add any other folder in it by name"
        raise refuse("agent-home", "this is an agent's home, which holds its credentials and transcripts", remedy)
    for own in (places.data, places.config_dir):
        if os.path.realpath(own) in folders_above(real):
            raise refuse("own-folder", "this is syncd's own folder", "choose another folder, or move SYNCD_HOME")
    if not must_exist:
        return
    if not os.path.exists(real):
        raise refuse("root-missing", "there is no such file or folder", "check the path")
    if not os.path.isdir(real) and not os.path.isfile(real):
        raise refuse("special-file", "this is neither a file nor a folder", "check the path")
    if count_files(real, MAX_FILES) > MAX_FILES:
        problem = too_many_files(str(path))
        raise refuse(problem.code, problem.message, problem.remedy)


def known_root_at(workspace: Workspace, path: Path) -> Root | None:
    """The preset root that this path is, so that its allow-list applies however it is added."""
    real = os.path.realpath(path)
    known = homes(workspace.places, workspace.config.homes)
    candidates = (root for home in known for root in (*roots_of(home), *home_memory(home, workspace.places.home)))
    return next((root for root in candidates if os.path.realpath(root.path) == real), None)


def add_root(workspace: Workspace, path: Path, name: str | None, kind: Kind | None, scope: Scope | None) -> Root:
    """Given a folder that is a root already, changes its name, kind or scope."""
    check_place(workspace, path)
    covering = covering_root(workspace, path)
    if covering and covering.real != os.path.realpath(path):
        message = f"it is already saved, as part of the root {covering.root.name}"
        raise SyncdError("inside-root", message, "roots never nest; nothing needs doing", str(path))
    old = covering.root if covering else None
    root = old or known_root_at(workspace, path) or Root("", path, _guess_kind(path))
    others = [each for each in workspace.config.roots if each != old]
    if name:
        name = nfc(name).strip("/")
        if fault := name_fault(name) or (clashing_root(name, others) and "is taken by another root"):
            raise SyncdError("bad-name", f"the name `{name}` {fault}", "choose another with --name")
        preset = name if name in USER_PRESETS else root.preset
        root = replace(
            root, name=name, scope=Scope.SHARED, preset=preset, kind=PRESETS[preset].kind if preset else root.kind
        )
    elif not old:
        wanted = root.name or (nfc(path.name) if not name_fault(nfc(path.name)) else slug(path.name))
        root = replace(root, name=free_name(workspace, wanted))
    root = replace(root, kind=kind or root.kind, scope=scope or root.scope)
    if old:
        workspace.change_config(
            lambda config: replace(config, roots=tuple(root if each == old else each for each in config.roots))
        )
    else:
        add_roots(workspace, [root])
    return root


def _guess_kind(path: Path) -> Kind:
    if path.name in MEMORY_NAMES or "memor" in path.name.lower() or (path / "MEMORY.md").is_file():
        return Kind.MEMORY
    is_skills = "skill" in path.name.lower() or (path / SKILL_FILE).is_file() or any(path.glob(f"*/{SKILL_FILE}"))
    return Kind.SKILLS if is_skills else Kind.FILES


def remove_root(workspace: Workspace, name_or_path: str) -> Root:
    """Deletes nothing: not on this disk, and not in the repository."""
    roots, path = workspace.config.roots, workspace.places.expand(name_or_path)
    root = next((each for each in roots if name_or_path in (each.name, prefix_of(each, workspace.machine))), None)
    root = root or next((each for each in roots if each.path == path), None)
    if root is None:
        names = ", ".join(each.name for each in roots) or "none"
        raise SyncdError("no-such-root", f"there is no root `{name_or_path}`", f"the roots are: {names}")

    def remove(config: Config) -> Config:
        skip = (*config.skip, root.path) if root.path not in config.skip else config.skip
        return replace(config, roots=tuple(each for each in config.roots if each != root), skip=skip)

    with workspace.locked() as state:
        workspace.change_config(remove)
        prefix = prefix_of(root, workspace.machine)
        if state.base and prefix in state.places:
            state.former[prefix] = (state.places[prefix], state.base)
        workspace.forget_base(state, prefix)
        workspace.files.removed_roots.update(names=sorted({*removed_names(workspace), root.name}))
    return root


def removed_names(workspace: Workspace) -> set[str]:
    """The roots that the user took off this machine, and so needs no reminding of."""
    return set(workspace.files.removed_roots.read().names) - {root.name for root in workspace.config.roots}
