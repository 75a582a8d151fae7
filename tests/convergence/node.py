"""One machine: a disk, and the `syncd` command called in this process."""

import contextlib
import io
import json
import subprocess
import tarfile

from tests.convergence.disk import MEMORY
from tests.convergence.internals import Daemon, system_id_from
from tests.support import Machine

_PASSPHRASE = "granite-otter-violin-meadow-compass"


def problems_about(name, report, code=None):
    """The problems that name a root or a destination, under this code or any. A config lost with its copy names all."""
    problems = [each for each in report["problems"] if code in (None, each["code"])]
    return [each for each in problems if name in f"{each['path']} {each['message']}" or each["path"] == "config.yaml"]


class Node:
    def __init__(self, name, disk, encrypted):
        self.name = name
        self.disk = disk
        self.encrypted = encrypted
        self.online = True
        self.unsaved = set()
        """Paths edited since the last whole scan."""
        self.removed = set()
        """Those of them that were deleted or renamed."""
        self.in_doubt = False
        """Whether syncd has had cause to doubt its base since the last OK."""
        self._daemon = None
        self.boot("host")

    def boot(self, system):
        """Starts anew at the disk's home, under the /etc/machine-id of that system."""
        self.stop_daemon()
        self.system = system
        self.machine = Machine(self.disk.home, self.name)
        if self.encrypted:
            self.machine.env["SYNCD_PASSPHRASE"] = _PASSPHRASE
        self._system_id = self.machine.write("machine-id", f"{self.disk.home.name}-{system}\n")

    def call(self, *args, **options):
        """What the command prints with --json, and its exit code under `exit`."""
        with system_id_from(self._system_id):
            result = self.machine.call(*args, "--json", **{"code": None} | options)
        printed = json.loads(result.stdout)
        return printed | {"exit": result.returncode} if isinstance(printed, dict) else printed

    def call_in_project(self, *args, **options):
        return self.call(*args, cwd=self.disk.home / self.disk.project, **options)

    def init(self, remote):
        flags = ["--encrypt"] if self.encrypted else []
        memory = {"MEMORY_DIR": self.disk.roots[MEMORY]}
        return self.call_in_project("init", remote, "--machine", self.name, *flags, env=memory)

    def restore(self, remote):
        place = f"{MEMORY}={self.disk.roots[MEMORY]}"
        return self.call_in_project("restore", remote, "--machine", self.name, "--map", place)

    def add_memory(self):
        self.call("add", self.disk.roots[MEMORY], "--name", MEMORY, "--kind", "memory", code=0)

    def backup(self):
        return self.call("backup")

    def id(self):
        return next(each["id"] for each in self.call("status")["machines"] if each["this_machine"])

    def stored(self):
        """The files on the store's `main`, as plain git reads them."""
        command = ["git", "--git-dir", self.machine.store, "archive", "main"]
        with tarfile.open(fileobj=io.BytesIO(subprocess.check_output(command))) as tar:
            return {each.name: (tar.extractfile(each).read(), bool(each.mode & 0o100)) for each in tar if each.isfile()}

    def conflicts(self):
        """The path and the bytes of each version that `syncd conflicts` shows as set aside."""
        listed = self.call("conflicts", code=0)
        stored = self.stored() if listed else {}
        return sorted((each["path"], stored[each["stored_at"]][0]) for each in listed)

    @contextlib.contextmanager
    def daemon(self):
        with system_id_from(self._system_id):
            self._daemon = self._daemon or Daemon(self.machine.env)
            yield self._daemon

    def stop_daemon(self):
        if self._daemon:
            self._daemon.stop()
        self._daemon = None
