"""Remakes aliases among files that were only copied out."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator
from pathlib import Path

from syncd.codes import Code
from syncd.config.names import name_fault
from syncd.errors import os_problem
from syncd.files import links
from syncd.hosts.presets import PROJECT_PRESETS
from syncd.model import Problem, Root
from syncd.roots.aliases import local_target, place_named
from syncd.roots.project_ids import project_id_of
from syncd.store.alias_records import aliases_in
from syncd.sync.aliases import not_made
from syncd.workspace import Workspace


def copy_aliases(workspace: Workspace, tree: str | None, roots: Collection[Root], to: Path | None) -> Iterator[Problem]:
    """`roots` say where the files went. Under `to`, an alias lies where a root of its name would."""
    for alias in {each[:2]: each for each in aliases_in(workspace.store, tree)}.values():
        place, target = _place(workspace, alias.name, to), local_target(roots, alias.target)
        if not place or not target or not workspace.store.trees.get(tree, alias.target) or not target.exists():
            continue
        try:
            if links.is_vacant(place):
                links.make_alias(place, target)
            elif os.path.realpath(place) != os.path.realpath(target):
                yield not_made(alias, f"{place} is something else, and was left alone", f"the files are in {target}")
        except OSError as error:
            yield os_problem(error, alias.name, Code.UNWRITABLE)


def _place(workspace: Workspace, name: str, to: Path | None) -> Path | None:
    known = place_named(workspace, name)
    if not to:
        return known.path if known and not workspace.skips(known.path) else None
    is_in_project = project_id_of(name) and name.split("/", 2)[2] in PROJECT_PRESETS and not name_fault(name)
    return to / name if known or is_in_project else None
