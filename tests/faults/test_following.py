"""An update that is killed, or fails, at any step is left wholly done or wholly undone by the next ordinary cycle."""

import pytest

from tests.faults.injection import Disk, succeed
from tests.faults.sweep import Sweep, distinct, extents, in_a_root
from tests.faults.test_sharing import FOLDERS, assert_backed_up, assert_nothing_missing, on_disk
from tests.faults.world import World, archived, assert_same
from tests.sources.team import LIBRARY, STEPS, Team, changes, edit

pytestmark = pytest.mark.needs("links")

UPDATE = ("update", "--yes")
LATE_LINE = b"Written after the crash.\n"
RECORDS = ".syncd/sources"


def update_waits(tmp_path):
    """`b` has edited the skill that changes and the one that is renamed, and has saved only the first edit."""
    world, team = World(tmp_path), Team(tmp_path / "team")
    team.add("changed").add("old-name", STEPS.replace("step", "turn")).add("removed", "Soon gone.\n")
    team.write("skills/changed/dropped.md", "Dropped.\n").write("skills/old-name/notes.md", "A note.\n").commit()
    b = world.b
    b.add_skill("own")
    succeed(b, "follow", team.url, "--yes")
    edit(b, "changed", "First", "My first")
    succeed(b, "init", world.remote, "--machine", "b")
    edit(b, "old-name", "Second", "My second")
    team.replace("changed", "Third", "Their third").remove("skills/changed/dropped.md")
    team.write("skills/changed/scripts/run.sh", "echo\n", 0o755)
    team.rename("old-name", "new-name").remove("skills/removed").add("added", "Unlike any other.\n").commit()
    waiting = changes(succeed(b, "update", "--check").report)
    assert waiting == {"changed": "changed", "new-name": "renamed", "removed": "removed", "added": "added"}
    return world.keep()


def edit_late(machine):
    """The edited skills, under whichever names they have now. Returns how many files got a line."""
    pages = [machine.home / LIBRARY / name / "SKILL.md" for name in ("changed", "old-name", "new-name")]
    pages = [page for page in pages if page.is_file()]
    for page in pages:
        page.write_bytes(page.read_bytes() + LATE_LINE)
    return len(pages)


def without_late_lines(files):
    return {
        path: value if isinstance(value, str) else (value[0].replace(LATE_LINE, b""), value[1])
        for path, value in files.items()
    }


class UpdateSweep(Sweep):
    def __init__(self, tmp_path, disk):
        world = update_waits(tmp_path)
        super().__init__(world, world.b, UPDATE, self._check_claim, self._recover, disk, roots=FOLDERS)
        self.before = self._state()
        self._steps = distinct(self.steps(), FOLDERS)
        self.after = files, _ = self._state()
        assert b"My first step.\n\nSecond step.\n\nTheir third" in files["agents/skills/changed/SKILL.md"][0]
        assert b"My second" in files["agents/skills/new-name/SKILL.md"][0]
        assert {path.split("/")[2] for path in files} == {"own", "changed", "new-name", "added"}

    def _state(self):
        return without_late_lines(on_disk(self.machine)), archived(self.machine.store, RECORDS)

    def go(self, fault, sample):
        """A sample is of the changes in the agents' homes, since other sweeps sample the store's."""
        steps = [step for step in self._steps if not sample or (step.changes and in_a_root(step, FOLDERS))]
        getattr(self, fault)(steps, sample)

    def strike(self, step, how):
        result = super().strike(step, how)
        assert_nothing_missing(self.machine, self.before[0])
        # A skill that cannot be read is refused as a whole, and the others go on.
        self._left_some = result.code == 3 and not step.changes and in_a_root(step, FOLDERS)
        return result

    def _check_claim(self):
        assert_same(on_disk(self.machine), self.after[0], "the disk after an OK")

    def _recover(self, edits):
        machine = self.machine
        added = edit_late(machine) if edits else 0
        report = succeed(machine, "sync", disk=self.disk).report
        assert (report["verdict"], report["problems"]) == ("OK", [])
        assert_backed_up(self.world, machine)
        files, records = self._state()
        if is_undone := records == self.before[1]:
            assert_same(files, self.before[0], "the disk with the old record")
        if is_undone or self._left_some:
            succeed(machine, *UPDATE, disk=self.disk)
            files, records = self._state()
        assert_same(records, self.after[1], "the record")
        assert_same(files, self.after[0], "the disk with the new record")
        assert not archived(machine.store, ".syncd/aside"), "there is a conflict"
        kept = [path for path, value in on_disk(machine).items() if isinstance(value, tuple) and LATE_LINE in value[0]]
        assert len(kept) == min(added, 2), f"{added} files were edited, and the line is in {kept}"


@extents(12)
def test_an_update_is_killed(tmp_path, sample):
    UpdateSweep(tmp_path, Disk.FULL_FEATURED).go("kill", sample)


@extents(5)
def test_a_step_of_an_update_fails(tmp_path, sample):
    UpdateSweep(tmp_path, Disk.FULL_FEATURED).go("fail", sample)


@pytest.mark.soak
@pytest.mark.timeout(0)
@pytest.mark.parametrize("fault", ["kill", "fail"])
@pytest.mark.parametrize("disk", [Disk.NO_EXCHANGE, Disk.NO_LINKS])
def test_an_update_on_a_lesser_disk(tmp_path, disk, fault):
    UpdateSweep(tmp_path, disk).go(fault, None)
