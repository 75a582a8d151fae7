"""Makes a root of each plan's folder. It is bound to a branch when first seen, so a switch never copies it."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

from syncd.checks.paths import unsafe_because
from syncd.files.contents import read_or_none
from syncd.hosts.checkouts import Checkout, checkout_at, has_cloned_link, names_in
from syncd.hosts.presets import PRESETS
from syncd.model import Kind, Root
from syncd.roots.folder_marks import FolderMarks
from syncd.roots.plan import RootPlan, is_there
from syncd.text import nfc

PRESET = "project/ledger"
PLANS = PRESETS[PRESET].path
LEDGER_FILE = "progress.md"
NO_BRANCH = "HEAD"
"""For a detached work tree, and a project without git. No branch can have this name."""


def ledger_parts(name: str) -> tuple[str, str, str] | None:
    """The project's id, the branch and the plan in the name of a ledger's root."""
    parts = name.split("/")
    is_ledger = len(parts) == 5 and parts[0] == "projects" and parts[2] == "ledgers"
    return (parts[1], unquote(parts[3]), parts[4]) if is_ledger else None


def ledger_file(root: Root) -> Path:
    return root.path if root.path.name == LEDGER_FILE else root.path / LEDGER_FILE


def plan_ledgers(plan: RootPlan, project_id: str, folder: Path, checkout: Checkout | None) -> None:
    """For one work tree."""
    trees, env = plan.workspace.store.trees, plan.workspace.places.env
    here = [name for name in names_in(folder / PLANS) if name == LEDGER_FILE or os.path.isdir(folder / PLANS / name)]
    if not here and not trees.get(plan.tree, f"projects/{project_id}/ledgers"):
        return
    branch = checkout.branch(env) if checkout else NO_BRANCH
    one_name = re.sub("[%/]", lambda char: f"%{ord(char[0]):02X}", nfc(branch or NO_BRANCH))
    shelf = f"projects/{project_id}/ledgers/{one_name}"
    # A detached work tree is in the middle of a rebase or a bisection as often as not, so nothing is placed in it.
    is_work_tree = branch is not None and (checkout is None or checkout.git_dir != checkout.path)
    stored = trees.children(trees.get(plan.tree, shelf)) if is_work_tree else {}
    arriving = [name for name in stored if not unsafe_because(name) and name not in map(nfc, here)]
    for name in (name for name in here + arriving if not name.startswith(".")):
        root = Root(f"{shelf}/{nfc(name)}", folder / PLANS / name, Kind.MEMORY, preset=PRESET, project=folder)
        bound = plan.by_path.get(root.path)
        if bound is None:
            if not has_cloned_link(root.path, folder, env):
                plan.offer(root)
        elif checkout and branch and bound.name != root.name and _has_branched_off(plan, bound, root, checkout):
            plan.change(bound, root, carries=True)


def _has_branched_off(plan: RootPlan, bound: Root, here: Root, checkout: Checkout) -> bool:
    """Whether the plan has gone on, on the branch that is now checked out and not on the one that it is bound to."""
    parts = ledger_parts(bound.name)
    if not parts or bound.scope is not here.scope or not plan.is_free(here.name):
        return False
    if plan.in_base(bound) and not plan.in_repository(bound) and plan.in_repository(here):
        return True  # another machine has found so
    try:
        if ledger_file(bound).stat().st_mtime_ns < (checkout.git_dir / "HEAD").stat().st_mtime_ns:
            return False
    except OSError:
        return False
    data = read_or_none(ledger_file(bound), plan.workspace.config.max_file_size) or b""
    from syncd.summaries.ledger import parse_ledger

    ends = [task.commits[1] for task in parse_ledger(data).completed if task.commits]

    def is_on(ref: str) -> bool:
        return checkout.git("merge-base", "--is-ancestor", ends[-1], ref, env=plan.workspace.places.env).code == 0

    return bool(ends) and is_on("HEAD") and not is_on(f"refs/heads/{parts[1]}")


def release_ledgers(plan: RootPlan, marks: FolderMarks, folders: dict[str, Path]) -> None:
    """Lets go of the ledgers that have left this disk unfinished. `folders` has the projects that exist, by id."""
    for root in [root for root in plan.by_name.values() if root.preset == PRESET and not is_there(root.path)]:
        if not plan.in_base(root) and not plan.in_repository(root):
            plan.change(root, None)
        elif is_left_behind(marks, root):
            main = _main_that_ended(plan, marks, root, folders)
            plan.change(root, replace(root, project=main) if main else None)


def is_left_behind(marks: FolderMarks, root: Root) -> bool:
    """Whether a ledger is absent, and its work tree is not known to be the one that held it and so deleted it."""
    is_absent = root.preset == PRESET and root.project is not None and not is_there(root.path)
    return is_absent and not marks.is_same_work_tree(root)


def _main_that_ended(plan: RootPlan, marks: FolderMarks, root: Root, folders: dict[str, Path]) -> Path | None:
    """A linked work tree that is removed ends its plan only if the branch was deleted too, in that same repository."""
    parts = ledger_parts(root.name)
    main = checkout_at(folders[parts[0]]) if parts and parts[0] in folders else None
    if not (parts and main and root.project and plan.in_base(root)) or is_there(root.project):
        return None
    was_linked = root.project not in (project.path for project in plan.workspace.config.projects)
    if not was_linked or not marks.is_same_repository(root, main.path):
        return None
    return None if main.has_commit(f"refs/heads/{parts[1]}", plan.workspace.places.env) else main.path


def mark_ledgers(plan: RootPlan, marks: FolderMarks) -> None:
    """Those that are on the disk, or have just been given a place."""
    placed = {change.new for change in plan.changes}
    for root in plan.by_name.values():
        if root.preset == PRESET and (root in placed or is_there(root.path)):
            marks.see_ledger(root)
