"""Two machines, a remote and a backup folder, with every kind of change waiting, and what must be true afterwards."""

import io
import os
import shutil
import subprocess
import tarfile
from collections import Counter
from pathlib import Path

from tests.faults.injection import run, succeed
from tests.support import Machine, skill

ROOTS = {"memory": "notes", "claude/skills": ".claude/skills"}
PASSPHRASE = "the first of several long phrases"


def page(name, top="", bottom=""):
    return skill(name, f"{top}Start of {name}.\n\nMiddle of {name}.\n\nEnd of {name}.\n{bottom}")


class World:
    """`b` is the machine that meets the faults."""

    def __init__(self, folder, *, encrypted=False):
        self.top, self._kept, self.encrypted = folder / "world", folder / "kept", encrypted
        self.remote, self.folder = self.top / "remote.git", self.top / "backup"
        (self.top / "tmp").mkdir(parents=True, exist_ok=True)
        self.a, self.b = self.machine("a"), self.machine("b")

    def machine(self, name):
        machine = Machine(self.top / name, name)
        machine.env["TMPDIR"] = str(self.top / "tmp")
        if self.encrypted:
            machine.env["SYNCD_PASSPHRASE"] = PASSPHRASE
        return machine

    def in_step(self):
        a, b = self.a, self.b
        for name in ("one", "two", "gone"):
            a.write(f".claude/skills/{name}/SKILL.md", page(name))
        a.write(".claude/skills/one/run.sh", "echo one\n")
        (a.skills / "alias").symlink_to("one")
        a.write("notes/MEMORY.md", "# Memory\n\n- first\n- second\n")
        for name in ("theirs-gone", "ours-gone"):
            a.write(f"notes/{name}.md", f"- {name}\n")
        options = ["--encrypt"] * self.encrypted
        succeed(a, "init", self.remote, "--machine", "a", *options, env={"MEMORY_DIR": a.home / "notes"})
        succeed(b, "restore", self.remote, "--machine", "b", "--yes")
        succeed(b, "destination", "add", "disk", self.folder, "--folder")
        succeed(b, "sync")
        return self

    def diverge(self):
        a, b = self.a, self.b
        a.append("notes/MEMORY.md", "- appended on a\n")
        a.write("notes/new/deep.md", "- created on a\n")
        a.write(".claude/skills/one/SKILL.md", page("one", top="Added on a.\n\n"))
        (a.skills / "one/run.sh").chmod(0o755)
        (a.home / "notes/theirs-gone.md").unlink()
        shutil.rmtree(a.skills / "gone")
        (a.skills / "alias").unlink()
        (a.skills / "alias").symlink_to("two")
        (a.home / "notes/link.md").symlink_to("MEMORY.md")
        succeed(a, "sync")
        b.append("notes/MEMORY.md", "- appended on b\n")
        b.write("notes/local.md", "- created on b\n")
        b.write(".claude/skills/two/SKILL.md", page("two", top="Added on b.\n\n"))
        (b.home / "notes/ours-gone.md").unlink()
        return self

    def keep(self):
        subprocess.run(["cp", "-a", self.top, self._kept], check=True)
        return self

    def reset(self):
        """At the same path, so that each machine keeps its identity."""
        shutil.rmtree(self.top)
        subprocess.run(["cp", "-a", self._kept, self.top], check=True)

    @property
    def mirror(self):
        (path,) = (self.folder / "syncd").glob("*.git")
        return path

    def held_by(self, destination, **env):
        """What a destination gives back with no help from any machine, or None if it gives nothing."""
        if not self.encrypted:
            return archived(self.mirror if destination == self.folder else destination)
        shutil.rmtree(self.top / "stranger", ignore_errors=True)
        stranger = self.machine("stranger")
        result = run(stranger, "restore", destination, "--to", stranger.home / "out", env=env)
        return None if result.code else laid_out(stranger.home / "out")

    def assert_backed_up(self, machine):
        for destination in (self.remote, self.folder):
            assert_same(self.held_by(destination), live(machine), destination.name)


def assert_same(found, wanted, what):
    assert found is not None, f"{what} cannot be read"
    differing = {path: (found.get(path), wanted.get(path)) for path in found | wanted}
    differing = {path: pair for path, pair in differing.items() if pair[0] != pair[1]}
    assert not differing, f"{what} differs (found, wanted): {differing}"


def contents(prefix, folder):
    """A link is its text, and a file is its bytes and whether it is executable."""
    return {
        f"{prefix}/{path.relative_to(folder)}": (
            os.readlink(path) if path.is_symlink() else (path.read_bytes(), bool(path.stat().st_mode & 0o100))
        )
        for above, folders, files in os.walk(folder)
        for path in (Path(above, name) for name in folders + files)
        if path.is_symlink() or path.is_file()
    }


def live(machine):
    """By repository path. Temporary files are included, so every comparison also finds those."""
    return {key: value for name, place in ROOTS.items() for key, value in contents(name, machine.home / place).items()}


def laid_out(folder):
    return {key: value for name in ROOTS for key, value in contents(name, folder / name).items()}


def archived(repository, folders=tuple(ROOTS)):
    result = subprocess.run(["git", "--git-dir", repository, "archive", "main"], capture_output=True)
    if result.returncode:
        return None
    with tarfile.open(fileobj=io.BytesIO(result.stdout)) as archive:
        return {
            each.name: each.linkname if each.issym() else (archive.extractfile(each).read(), bool(each.mode & 0o100))
            for each in archive
            if each.name.startswith(folders) and not each.isdir()
        }


def set_aside(machine):
    """All the versions that conflicts hold, as one text."""
    files = archived(machine.store, ".syncd/aside")
    return b"\n".join(content for path, (content, _) in files.items() if path.endswith("/version"))


def edit_everything(machine):
    """Adds a line to each file, in place and by rename in turn. Returns the lines by repository path."""
    added = {}
    for name, place in ROOTS.items():
        for key, value in sorted(contents(name, machine.home / place).items()):
            path = machine.home / place / key.removeprefix(name + "/")
            if isinstance(value, tuple) and not path.name.startswith(".syncd-"):
                added[key] = b"- edit %d after the crash\n" % len(added)
                saved = path.with_name("saving") if len(added) % 2 else path
                saved.write_bytes(value[0] + added[key])
                saved.chmod(path.stat().st_mode)
                saved.rename(path)
    return added


def assert_merged(found, wanted, added):
    """`wanted` is the result with no crash. An edit keeps a file that would have been deleted."""
    assert found.keys() == wanted.keys() | added.keys(), f"paths differ: {found.keys() ^ (wanted | added).keys()}"
    for path, value in found.items():
        if path not in added:
            assert value == wanted[path], f"{path} is {value}"
        elif path not in wanted:
            assert value[0].count(added[path]) == 1, f"{path} is {value}"
        else:
            lines = [Counter(filter(None, text.splitlines())) for text in (value[0], wanted[path][0] + added[path])]
            assert lines[0] == lines[1] and value[1] == wanted[path][1], f"{path} is {value}"
