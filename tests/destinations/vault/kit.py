"""Machines whose commands run in the test's process, and a host that can look into a vault and rewrite it."""

import os
import subprocess
from pathlib import Path

from tests.support import InProcess, files_in, git

PASSPHRASE = "plum orchard under snow"
KEY = {"SYNCD_PASSPHRASE": PASSPHRASE}
NEW_PASSPHRASE = "seven lanterns on a river"
NEW_KEY = {"SYNCD_PASSPHRASE": NEW_PASSPHRASE}
CHANGE = {"SYNCD_NEW_PASSPHRASE": NEW_PASSPHRASE}
MEMORY = "notes/MEMORY.md"


class QuickMachine(InProcess):
    def start(self, *args, env=None):
        """Sets up the first machine, with a skill and a memory folder."""
        self.add_skill("one")
        self.write(MEMORY, "# Memory\n\n- first\n- second\n")
        return self.json("init", *args, "--machine", self.name, env={"MEMORY_DIR": self.home / "notes"} | (env or {}))

    def join(self, source, env=KEY, code=0):
        return self.json("restore", source, "--machine", self.name, "--yes", env=env, code=code)

    def remember(self, line, code=0):
        self.append(MEMORY, f"- {line}\n")
        return self.json("sync", code=code)

    def live(self):
        return files_in(self.skills), files_in(self.home / "notes")

    def fails(self, *args, env=None):
        """The last problem of a command that must fail."""
        shown = self.json(*args, env=env, code=1)
        return shown.get("error") or shown["problems"][-1]


def everything_in(*places):
    """Every name and byte there, with all git objects inflated, reachable or not."""
    found = []
    for place in places:
        for path in (Path(place), *Path(place).rglob("*")):
            found += [os.fsencode(path.relative_to(place)), path.read_bytes() if path.is_file() else b""]
            if (path / "HEAD").is_file():
                command = ["git", "--git-dir", path, "cat-file", "--batch-all-objects", "--batch"]
                found.append(subprocess.run(command, capture_output=True, check=True).stdout)
    return b"\n".join(found)


class Host:
    """Whoever controls a bare repository."""

    def __init__(self, path):
        self.path = path

    def git(self, *args, **options):
        return git("--git-dir", self.path, *args, **options)

    def refs(self):
        return self.git("for-each-ref")

    def records(self):
        """Each record's files, oldest first."""
        return [
            {name: self._blob(f"{commit}:{name}") for name in self.git("ls-tree", "--name-only", commit).split()}
            for commit in self.git("rev-list", "--reverse", "main").split()
        ]

    def _blob(self, name):
        return subprocess.check_output(["git", "--git-dir", self.path, "cat-file", "blob", name])

    def serve(self, records, after=None):
        """Makes `main` these records, on top of a commit or of nothing."""
        for files in records:
            listing = "".join(f"100644 blob {self._store(data)}\t{name}\n" for name, data in files.items())
            tree = self.git("mktree", input=listing)
            after = self.git("commit-tree", tree, "-m", "record", *(["-p", after] if after else []))
        self.git("update-ref", "refs/heads/main", after)

    def _store(self, data):
        command = ["git", "--git-dir", self.path, "hash-object", "-w", "--stdin"]
        return subprocess.check_output(command, input=data).decode().strip()


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]
