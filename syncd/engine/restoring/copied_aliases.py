"""Remakes aliases among files that were only copied out."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from pathlib import Path

from syncd.codes import Code
from syncd.config.names import name_fault
from syncd.engine.restoring.copy_out import write_out
from syncd.errors import os_problem
from syncd.files import links
from syncd.hosts.presets import PROJECT_PRESETS
from syncd.model import Change, Kind, Problem, Root
from syncd.roots.aliases import local_target, place_named
from syncd.roots.project_ids import project_id_of
from syncd.store.alias_records import Alias, aliases_in
from syncd.sync.aliases import not_made
from syncd.sync.copies import Links
from syncd.system import system
from syncd.workspace import Workspace


def copy_aliases(workspace: Workspace, tree: str | None, roots: Collection[Root], to: Path | None) -> Iterator[Problem]:
    """`roots` say where the files went. Under `to`, an alias lies where a root of its name would."""
    for alias in {each[:2]: each for each in aliases_in(workspace.store, tree)}.values():
        place, target = _place(workspace, alias.name, to), local_target(roots, alias.target)
        if not place or not target or not workspace.store.trees.get(tree, alias.target) or not target.exists():
            continue
        if workspace.left_out_of(tree).refuses(alias.name):
            continue
        try:
            if not system.is_link(place) and not links.can_link(str(place), to_folder=target.is_dir()):
                yield from _copy(workspace, tree, alias, place)
            elif links.is_vacant(place):
                links.make_alias(place, target)
            elif system.real_path(place) != system.real_path(target):
                yield not_made(alias, f"{place} is something else, and was left alone", f"the files are in {target}")
        except OSError as error:
            yield os_problem(error, alias.name, Code.UNWRITABLE)


def _copy(workspace: Workspace, tree: str | None, alias: Alias, place: Path) -> Iterator[Problem]:
    files = Links(workspace.store.trees, tree, workspace.layout).copy_of(alias.target)
    changes = {alias.name + path.removeprefix(alias.target): Change(None, entry) for path, entry in files}
    copied = write_out(workspace, {alias.name: Root(alias.name, place, Kind.FILES)}, changes)
    yield from copied.problems
    if copied.differing:
        yield not_made(alias, f"{place} is something else, and was left alone", f"see {alias.target}")


def _place(workspace: Workspace, name: str, to: Path | None) -> Path | None:
    known = place_named(workspace, name)
    if not to:
        return known.path if known and not workspace.skips(known.path) else None
    is_in_project = project_id_of(name) and name.split("/", 2)[2] in PROJECT_PRESETS and not name_fault(name)
    return to / name if known or is_in_project else None
