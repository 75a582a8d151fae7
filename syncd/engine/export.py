"""`export`: the history as an ordinary git repository, which needs neither syncd nor a key."""

from __future__ import annotations

import os
import shutil
import tempfile
from pathlib import Path

from syncd import durable
from syncd.destinations.folder import copy_history
from syncd.errors import SyncdError
from syncd.roots.manage import covering_root
from syncd.store.repository import Repository
from syncd.workspace import Workspace

_CONFIG = b"[core]\n\trepositoryformatversion = 0\n\tbare = false\n"
# These outrank the user's settings and any .gitattributes among the files, so the bytes come out as they went in.
_ATTRIBUTES = b"* -text -filter -ident -working-tree-encoding\n"


def export(workspace: Workspace, target: Path) -> str:
    """Returns the commit that is checked out."""
    head = workspace.require_history().head
    assert head
    target = Path(os.path.realpath(target))
    if target.exists() and (not target.is_dir() or os.listdir(target)):
        raise SyncdError("not-empty", "it exists, and is not an empty folder", "give a new folder", str(target))
    if placed := covering_root(workspace, target):
        message = f"it lies in the root {placed.root.name}, and would be backed up"
        raise SyncdError("inside-root", message, "give a folder outside every root", str(target))
    durable.make_folder(target.parent)
    # An empty folder that exists may be a mount point or the shell's own, so it is filled rather than replaced.
    existed = target.exists()
    staging = Path(tempfile.mkdtemp(prefix=durable.TEMP_PREFIX, dir=target if existed else target.parent))
    try:
        with Repository(staging / ".git", workspace.store.env).create() as copy, workspace.store.using_git():
            workspace.progress.step("Writing the history")
            copy_history(workspace.store, copy, head, None)
            copy.set_ref(head)
            durable.write(copy.path / "config", _CONFIG, 0o666)
            durable.make_folder(copy.path / "info")
            durable.write(copy.path / "info/attributes", _ATTRIBUTES, 0o666)
            copy.git(f"--work-tree={staging}", "read-tree", "-u", "--reset", head)
        if existed:
            for name in sorted(os.listdir(staging), key=lambda name: name == ".git"):
                os.rename(staging / name, target / name)
        else:
            staging.rename(target)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    return head
