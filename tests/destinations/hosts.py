"""A repository that pushes to a real git host, and ways to give that host rules."""

import os

from syncd.destinations.base import Context
from syncd.destinations.plain import open_plain
from syncd.model import FILE, Address, Entry, Machine, Role, blob_id
from syncd.progress import Progress
from syncd.state.folder import StateFolder
from syncd.store.commits import tree_of, write_commit
from syncd.store.repository import Repository
from syncd.store.trees import Trees
from tests.support import git


def noise(kilobytes):
    return os.urandom(kilobytes * 1000)


def version(path, content):
    return path, blob_id(content)


class Pusher:
    def __init__(self, machine, location):
        self.local = Repository(machine.store, machine.env).create()
        (folder := machine.data / "destination").mkdir()
        address = Address("origin", str(location), Role.REMOTE)
        identity = Machine(machine.name.encode().hex(), machine.name, machine.name)
        self.context = Context(address, self.local, identity, folder, StateFolder(machine.data), 30, Progress())

    def commit(self, files, parents=None, mode=FILE):
        """On top of the last one, unless `parents` are given. None deletes a file."""
        parents = list(filter(None, [self.local.ref()])) if parents is None else parents
        trees, tree = Trees(self.local), None
        for parent in parents:
            tree = trees.edit(tree, dict(trees.walk(Entry(0o40000, tree_of(self.local, parent)))))
        edits = {path: data and Entry(mode, self.local.add("blob", data)) for path, data in files.items()}
        commit = write_commit(self.local, trees.edit(tree, edits), parents, "edit\n", "test")
        self.local.set_ref(commit)
        return commit

    def fetch(self):
        return open_plain(self.context).fetch()

    def push(self):
        """As one visit does."""
        remote = open_plain(self.context)
        remote.fetch()
        remote.push(self.local.ref())


class Host:
    def __init__(self, repository):
        self.repository = repository
        self.git("config", "core.logAllRefUpdates", "always")

    def git(self, *args):
        return git("--git-dir", self.repository, *args)

    def limit(self, kilobytes):
        self.git("config", "receive.maxInputSize", kilobytes * 1000)

    def hook(self, script, name="pre-receive"):
        path = self.repository / "hooks" / name
        path.write_text(f"#!/bin/sh\necho >> {self.repository}/runs\n{script}\n")
        path.chmod(0o755)

    def replay(self, text):
        """A stand-in for a hosting service: a hook that refuses every push in that service's words."""
        (self.repository / "words").write_text(text)
        self.hook("cat words >&2; exit 1")

    def hook_runs(self):
        """Since this was last asked."""
        runs = self.repository / "runs"
        count = len(runs.read_text()) if runs.exists() else 0
        runs.unlink(missing_ok=True)
        return count

    def refs(self):
        return dict(
            line.split()[::-1] for line in self.git("for-each-ref", "--format=%(objectname) %(refname)").splitlines()
        )

    def heads(self):
        """Each commit that `main` has been, oldest first."""
        return self.git("reflog", "--format=%H", "main").split()[::-1]
