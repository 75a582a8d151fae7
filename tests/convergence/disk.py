"""One machine's roots, read and written by repository paths."""

import contextlib
import os

from tests.convergence.ledger import is_within
from tests.support import git

MEMORY = "memory"
SKILLS = "claude/skills"
PROJECT_SKILLS = "projects/app-01c27d6604/claude-skills"
STRANGERS = "projects/stranger-"
"""How the paths of other projects begin. Nobody edits those."""


def create_project(folder, name):
    """Checkouts of one name share their first commit, and an origin that gives the id and is never contacted."""
    git("init", "--template=", "--initial-branch=main", folder)
    git("remote", "add", "origin", f"https://example.invalid/me/{name}.git", cwd=folder)
    commit = f"commit refs/heads/main\ncommitter test <test@example.invalid> 0 +0000\ndata {len(name)}\n{name}\n"
    git("fast-import", "--quiet", cwd=folder, input=commit)


class Disk:
    def __init__(self, home):
        self.home = home
        self.memory = "notes"
        self.project = "src/app"

    def create(self):
        for folder in self.roots.values():
            os.makedirs(folder)
        create_project(self.home / self.project, "app")
        return self

    @property
    def roots(self):
        folders = {MEMORY: self.memory, SKILLS: ".claude/skills", PROJECT_SKILLS: f"{self.project}/.claude/skills"}
        return {prefix: f"{self.home}/{folder}" for prefix, folder in folders.items()}

    def local(self, path):
        return next(root + path.removeprefix(prefix) for prefix, root in self.roots.items() if is_within(path, prefix))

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

    def files(self):
        return {path: self.read(path) for path in self.paths()}

    def litter(self):
        return set(self.paths(hidden=True)) - set(self.paths())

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


def _remove_litter(folder):
    """As `rm -r` would, to a folder that shows no files."""
    for parent, _, names in os.walk(folder, topdown=False):
        for name in names:
            assert name.startswith("."), name
            os.unlink(os.path.join(parent, name))
        os.rmdir(parent)
