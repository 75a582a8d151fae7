"""Sharing that is killed, or fails, at any step is left wholly done or wholly undone by the next ordinary cycle."""

import hashlib
import os
import re
from pathlib import Path

import pytest

from tests.faults.injection import Disk, succeed
from tests.faults.sweep import Sweep, distinct, extents, in_a_root
from tests.faults.world import World, archived, assert_same, contents, page

pytestmark = pytest.mark.needs("links")

HOMES = ("agents", "claude", "codex", "hermes")
FOLDERS = tuple(f".{home}" for home in HOMES)
INSTRUCTIONS = (".agents/AGENTS.md", ".claude/CLAUDE.md", ".codex/AGENTS.md")
UNSAVED = "node_modules"
_EDITED = (*(f"{folder}/skills/one/SKILL.md" for folder in FOLDERS), *INSTRUCTIONS)
_LATE_LINE = re.compile(rb"(?m)^- written in \S+ after the crash\n")
_PLACES = "".join(f"\n## Notes of {home}\n\n- the first note of {home}\n" for home in HOMES)


def on_disk(machine):
    """By repository path, with temporary files and what is never saved. Either copy's may end up in `.trash`."""
    found = {key: value for home in HOMES for key, value in contents(home, machine.home / f".{home}").items()}
    return {re.sub(r"/\.trash/\w+", "", key): value for key, value in found.items()}


def loaded(machine):
    """Codex reads the library too."""
    reads = {"claude": ["claude"], "codex": ["codex", "agents"], "hermes": ["hermes"]}
    return {
        (agent, path.name)
        for agent, homes in reads.items()
        for home in homes
        for path in machine.home.glob(f".{home}/skills/*")
        if (path / "SKILL.md").is_file()
    }


def assert_backed_up(world, machine):
    """A link's text differs between a disk and a repository."""
    saved, disk = archived(world.remote, HOMES), on_disk(machine)
    saved, disk = (
        {path: "link" if isinstance(value, str) else value for path, value in side.items() if UNSAVED not in path}
        for side in (saved, disk)
    )
    assert_same(saved, disk, "the remote")


def assert_nothing_missing(machine, before):
    """Each version is somewhere in the agents' homes, or in a commit."""
    present = {value[0] for value in on_disk(machine).values() if isinstance(value, tuple)}
    committed = machine.git("rev-list", "--objects", "--all")
    for path, value in before.items():
        if isinstance(value, tuple) and value[0] not in present:
            assert hashlib.sha1(b"blob %d\0%s" % (len(value[0]), value[0])).hexdigest() in committed, f"{path} is lost"


def edit_each_copy(machine):
    """Each real file gets a line in a section of its own, so no two edits clash. Returns the lines."""
    added = []
    for path in (machine.home / name for name in _EDITED):
        if path.is_file() and path == Path(os.path.realpath(path)):
            home = path.relative_to(machine.home).parts[0][1:]
            anchor, data = f"- the first note of {home}\n".encode(), path.read_bytes()
            assert anchor in data, f"{path} is {data}"
            added.append(f"- written in {path.relative_to(machine.home)} after the crash\n".encode())
            saved = path.with_name("saving") if len(added) % 2 else path
            saved.write_bytes(data.replace(anchor, anchor + added[-1]))
            saved.rename(path)
    return added


def without_late_lines(files):
    return {
        path: value if isinstance(value, str) else (_LATE_LINE.sub(b"", value[0]), value[1])
        for path, value in files.items()
    }


def in_any_order(files):
    """An agent that could not join the instructions at once does so at the next cycle, and its rules come last."""
    return {
        path: (sorted(value[0].splitlines()), value[1]) if f".{path}" in INSTRUCTIONS else value
        for path, value in files.items()
    }


def without_the_library(files):
    """An edit keeps a folder that would have been deleted, with what is never saved in it."""
    return {path: value for path, value in files.items() if not path.startswith("agents/") and UNSAVED not in path}


def two_machines(tmp_path):
    """Claude and Codex have the same `one`, and instructions that differ. Hermes has nothing."""
    world = World(tmp_path)
    a, b = world.a, world.b
    for home in ("claude", "codex"):
        a.write(f".{home}/skills/one/SKILL.md", page("one", bottom=_PLACES))
        a.write(f".{home}/skills/one/scripts/run.sh", "echo one\n", 0o755)
    a.write(".claude/skills/two/SKILL.md", page("two"))
    a.write(".claude/CLAUDE.md", f"# Rules\n\n- keep every commit small and whole\n{_PLACES}")
    a.write(".codex/AGENTS.md", f"# Rules\n\n- run the tests before each push\n{_PLACES}")
    succeed(a, "init", world.remote, "--machine", "a")
    succeed(b, "restore", world.remote, "--machine", "b", "--yes")
    (b.home / ".hermes").mkdir()
    b.write(f".claude/skills/one/{UNSAVED}/left/index.js", "module.exports = 'left'\n")
    b.write(f".codex/skills/one/{UNSAVED}/right/index.js", "module.exports = 'right'\n")
    succeed(b, "sync")
    return world


def share(world):
    def check(after):
        assert {"claude/skills/one", "hermes/skills/one", "agents/skills/one/scripts/run.sh"} <= after.keys()
        assert not [path for path in after if path.startswith("codex/skills/one")]
        assert sum(UNSAVED in path and path.startswith("agents/") for path in after) == 2

    return ("share", "one", "--yes"), check


def arrival(world):
    succeed(world.a, "share", "one", "--yes")
    succeed(world.a, "sync")
    world.b.write(".codex/skills/one/SKILL.md", page("one", top="Added on b.\n\n", bottom=_PLACES))
    check_shared = share(world)[1]

    def check(after):
        check_shared(after)
        assert b"Added on b." in after["agents/skills/one/SKILL.md"][0]

    return ("sync",), check


def unshare(world):
    succeed(world.b, "share", "one", "--yes")
    succeed(world.b, "sync")
    world.b.write(".agents/skills/one/SKILL.md", page("one", top="Added on b.\n\n", bottom=_PLACES))

    def check(after):
        assert all(b"Added on b." in after[f"{home}/skills/one/SKILL.md"][0] for home in ("claude", "codex"))
        assert not [path for path in after if path.startswith(("agents/", "hermes/"))]
        assert sum(UNSAVED in path for path in after) == 2

    return ("unshare", "one"), check


def _all_say(*words):
    def check(after):
        (text,) = {after[name[1:]][0] for name in INSTRUCTIONS}
        assert all(text.count(each) == 1 for each in words)

    return check


def share_instructions(world):
    return ("share", "--instructions", "--yes"), _all_say(b"every commit", b"each push")


def pass_on_an_edit(world):
    succeed(world.b, "share", "--instructions", "--yes")
    succeed(world.b, "sync")
    text = world.b.read(".codex/AGENTS.md")
    world.b.write(".codex/AGENTS.md", text.replace("# Rules\n\n", "# Rules\n\n- ask before adding a dependency\n"))
    return ("sync",), _all_say(b"every commit", b"each push", b"a dependency")


class SharingSweep(Sweep):
    def __init__(self, tmp_path, scene, disk):
        world = two_machines(tmp_path)
        command, check = scene(world)
        world.keep()
        super().__init__(world, world.b, command, self._check_claim, self._recover, disk, roots=FOLDERS)
        self.before, had = on_disk(world.b), loaded(world.b)
        self._steps = distinct(self.steps(), FOLDERS)
        self.after = on_disk(world.b)
        self.kept = had & loaded(world.b) if scene is unshare else had
        check(self.after)
        assert not [path for path in self.after if ".syncd" in path]

    def go(self, fault, sample):
        """A sample is of the changes in the agents' homes, since other sweeps sample the store's."""
        steps = [step for step in self._steps if not sample or (step.changes and in_a_root(step, FOLDERS))]
        getattr(self, fault)(steps, sample)

    def strike(self, step, how):
        result = super().strike(step, how)
        assert_nothing_missing(self.machine, self.before)
        return result

    def _check_claim(self):
        assert_same(on_disk(self.machine), self.after, "the disk after an OK")
        if self.command == ("sync",):
            assert_backed_up(self.world, self.machine)

    def _recover(self, edits):
        machine = self.machine
        added = edit_each_copy(machine) if edits else []
        report = succeed(machine, "sync", disk=self.disk).report
        assert (report["verdict"], report["problems"]) == ("OK", [])
        assert not archived(machine.store, ".syncd/aside"), "there is a conflict"
        found = on_disk(machine)
        if self.command == ("sync",) or without_late_lines(found) != self.before:
            sides = map(in_any_order, (without_late_lines(found), self.after))
            if self.command[0] == "unshare" and any(b".agents/skills/" in line for line in added):
                sides = map(without_the_library, sides)
            assert_same(*sides, "the disk")
            if "agents/AGENTS.md" in found:
                assert len({found[name[1:]] for name in INSTRUCTIONS}) == 1, "the instructions differ"
        for line in added:
            times = [value[0].count(line) for value in found.values() if isinstance(value, tuple)]
            assert max(times) == 1, f"{line} stands {max(times)} times in a file"
        assert sum(UNSAVED in path for path in found) == 2, f"what is never saved is lost or doubled: {list(found)}"
        assert self.kept <= loaded(machine), f"no longer loaded: {self.kept - loaded(machine)}"
        assert_backed_up(self.world, machine)


scenes = pytest.mark.parametrize("scene", [share, arrival, unshare, share_instructions, pass_on_an_edit])


@extents(4)
@scenes
def test_sharing_is_killed(tmp_path, scene, sample):
    SharingSweep(tmp_path, scene, Disk.FULL_FEATURED).go("kill", sample)


@extents(2)
@scenes
def test_a_step_of_sharing_fails(tmp_path, scene, sample):
    SharingSweep(tmp_path, scene, Disk.FULL_FEATURED).go("fail", sample)


@pytest.mark.soak
@pytest.mark.timeout(0)
@pytest.mark.parametrize("fault", ["kill", "fail"])
@pytest.mark.parametrize("disk", [Disk.NO_EXCHANGE, Disk.NO_LINKS])
@scenes
def test_sharing_on_a_lesser_disk(tmp_path, scene, disk, fault):
    SharingSweep(tmp_path, scene, disk).go(fault, None)
