"""`skip`: leaves a path out on purpose."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from pathlib import Path

from syncd.codes import Code
from syncd.engine.manage_roots import remove_root
from syncd.errors import SyncdError
from syncd.files.contents import append, read_or_none
from syncd.files.link_rules import is_in_store
from syncd.hosts.presets import IN_PROJECT, in_project
from syncd.model import IGNORE_FILE
from syncd.roots.discover import undiscovered
from syncd.system import system
from syncd.text import nfc
from syncd.workspace import Workspace


def skip(workspace: Workspace, path: Path) -> list[Path]:
    """Deletes nothing, on this disk or in the repository. Returns the files that now list the path."""
    path = Path(system.spelt(path))
    place, layout = system.real_place(path), workspace.layout
    roots = (
        root for root in workspace.config.roots if place in (system.real_place(root.path), system.real_path(root.path))
    )
    files = [workspace.places.config]
    if root := next(roots, None):
        remove_root(workspace, root.name)
    elif not os.path.lexists(path):
        raise SyncdError(Code.NO_SUCH_PATH, "there is no such file or folder", "check the path", str(path))
    elif layout.is_kept_local(system.real_path(path)):  # its name must stay out of an ignore file, which is saved
        raise SyncdError(Code.LOCAL_SOURCE, "it is followed with --local, and so is left out already", "", str(path))
    elif (inside := layout.repository_path(place)) and (placed := layout.owner(inside)) and inside != placed.prefix:
        file, inner = Path(placed.real, IGNORE_FILE), placed.inner(inside)
        is_ignored = workspace.rules(placed).is_ignored(inner, is_folder=os.path.isdir(place))
        return [file if is_ignored else _ignore(workspace, file, inner)]
    elif path not in workspace.config.skip:
        workspace.change_config(lambda config: replace(config, skip=(*config.skip, path)))
        above = layout.reached_as(path.parent)  # through a link
        if above and (placed := layout.owner(above)) and not is_in_store(placed.real):
            files.append(_ignore(workspace, Path(placed.real, IGNORE_FILE), placed.inner(f"{above}/{nfc(path.name)}")))
        if folder := _next_root_around(workspace, Path(place)):
            files.append(_ignore(workspace, folder / IGNORE_FILE, nfc(Path(place).relative_to(folder).as_posix())))
    return files


def _next_root_around(workspace: Workspace, place: Path) -> Path | None:
    """A folder that a backup would discover, now or once it runs in that project, and save with all that it holds."""
    folders = {Path(system.real_path(root.path)) for root in undiscovered(workspace)}
    return next((folder for folder in place.parents if folder in folders or _is_a_projects(folder)), None)


def _is_a_projects(folder: Path) -> bool:
    return any(folder.match(IN_PROJECT[name].path) for top in folder.parents[:3] for name in in_project(top))


def _ignore(workspace: Workspace, file: Path, inner: str) -> Path:
    """The config's `skip` binds discovery only, so a path inside a root goes into that root's ignore file."""
    before = read_or_none(file, workspace.config.max_file_size) or b""
    if b"\0" in before or inner.splitlines() != [inner] or re.search("[\ud800-\udfff]", inner):
        message = f"this name cannot be added to {file}, which must be UTF-8 with a pattern on each line"
        raise SyncdError(Code.BAD_PATTERN, message, "add a pattern for it by hand", inner)
    pattern = "/" + re.sub(r"[\\*?\[]| $", lambda match: "\\" + match[0], inner)
    append(file, (b"" if before[-1:] in b"\n" else b"\n") + pattern.encode() + b"\n")
    return file
