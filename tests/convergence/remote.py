"""The remote that the machines share, and what a new machine would get from it."""

import contextlib
import os
import shutil

from tests.convergence.disk import STRANGERS, Disk
from tests.convergence.node import Node
from tests.support import files_in, git

ORIGIN = "origin"


class Remote:
    def __init__(self, folder, encrypted):
        self.path = folder / "remote.git"
        self._reader = Node("reader", Disk(folder / "reader"), encrypted)
        self._heads = None
        self._files = None

    @contextlib.contextmanager
    def reachable(self, is_reachable):
        away = self.path.with_name("unplugged")
        if not is_reachable:
            os.rename(self.path, away)
        try:
            yield
        finally:
            if not is_reachable:
                os.rename(away, self.path)

    def heads(self):
        return git("--git-dir", self.path, "for-each-ref", "refs/heads")

    def restored(self):
        """The files of a restore on a machine that has nothing. It is repeated only if a branch has moved."""
        if (heads := self.heads()) != self._heads:
            self._heads, self._files = heads, self.read_out(self.path)[1]
        return self._files

    def read_out(self, source):
        """The report and the files of such a restore from any source."""
        copy = self._reader.disk.home / "copy"
        copy.mkdir()
        report = self._reader.call("restore", source, "--to", copy)
        files = {path: file for path, file in files_in(copy).items() if not path.startswith(STRANGERS)}
        shutil.rmtree(copy)
        return report, files
