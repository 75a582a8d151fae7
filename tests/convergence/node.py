"""One machine: its disk by repository paths, and the engine called in this process."""

import contextlib
import os

from syncd.engine import setup
from syncd.engine.backup import backup
from syncd.engine.conflicts import conflicts
from syncd.engine.keys import turn_on
from syncd.engine.passphrases import Passphrases
from syncd.places import Places
from syncd.roots.discover import discover
from syncd.roots.given import Given, take_roots
from syncd.workspace import Workspace
from tests.convergence.edits import MEMORY, SKILLS
from tests.support import Machine

_FOLDERS = {MEMORY: "notes", SKILLS: ".claude/skills"}


class Node:
    def __init__(self, home, encrypted):
        self.name, self.home, env = home.name, home, Machine(home, home.name).env
        self.places = Places.find(env | ({"SYNCD_PASSPHRASE": "-".join([home.parent.name] * 3)} if encrypted else {}))
        self.roots = {prefix: str(home / folder) for prefix, folder in _FOLDERS.items()}
        self.online = True
        self.unsaved = set()
        """Paths edited since the last whole scan."""
        self.daemon = None
        """A workspace that lives long, as the daemon's does, while commands change the store under it."""
        for folder in self.roots.values():
            os.makedirs(folder)

    def join(self, remote):
        """What `syncd init` does."""
        with Workspace(self.places, name=self.name) as workspace:
            address = setup.remote_address(workspace, str(remote))
            if "SYNCD_PASSPHRASE" in self.places.env:
                turn_on(workspace, address, Passphrases(self.places, None))
            setup.name_machine(workspace, self.name)
            discover(workspace)
            take_roots(workspace, Given(memory=self.home / _FOLDERS[MEMORY]))
            setup.prepare_git(workspace, address, lambda _: False)
            setup.set_destination(workspace, address)
        self.daemon = Workspace(self.places)

    def command(self):
        return Workspace(self.places)

    def sync(self):
        with self.command() as workspace:
            return backup(workspace, Given())

    def conflicts(self):
        """The path and the bytes of each version that `syncd conflicts` shows as set aside."""
        with self.command() as workspace:
            found = conflicts(workspace, workspace.store.peek())
            return sorted((each.aside.path, workspace.store.read(each.aside.version.sha)) for each in found)

    def local(self, path):
        prefix = MEMORY if path.startswith(MEMORY) else SKILLS
        return self.roots[prefix] + path.removeprefix(prefix)

    def paths(self, *, hidden=False):
        """Hidden names are the temporary files that a killed cycle leaves."""
        return sorted(
            f"{prefix}{folder.removeprefix(root)}/{name}"
            for prefix, root in self.roots.items()
            for folder, _, names in os.walk(root)
            for name in names
            if hidden or not name.startswith(".")
        )

    def read(self, path):
        with open(self.local(path), "rb") as file:
            return file.read(), bool(os.fstat(file.fileno()).st_mode & 0o100)

    def files(self, *, hidden=False):
        return {path: self.read(path) for path in self.paths(hidden=hidden)}

    def change(self, before, after):
        for path in before.keys() - after.keys():
            os.unlink(local := self.local(path))
            with contextlib.suppress(OSError):
                while (local := os.path.dirname(local)) not in self.roots.values():
                    os.rmdir(local)
        for path, (data, executable) in after.items():
            if os.path.isdir(local := self.local(path)):
                _remove_litter(local)
            os.makedirs(os.path.dirname(local), exist_ok=True)
            with open(local, "wb") as file:
                file.write(data)
            os.chmod(local, 0o755 if executable else 0o644)
        self.unsaved |= {*before, *after}


def _remove_litter(folder):
    """As `rm -r` would, to a folder that shows no files."""
    for parent, _, names in os.walk(folder, topdown=False):
        for name in names:
            assert name.startswith("."), name
            os.unlink(os.path.join(parent, name))
        os.rmdir(parent)
