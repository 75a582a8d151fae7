"""A release shares a remote with a machine that forgets."""

from tests.promises.test_stored import restore, sync
from tests.promises.versions import Installation

FILE = ".claude/CLAUDE.md"


def test_the_entry_leaves_the_old_machine_and_its_return_from_there_is_reported(old, new, remote, tmp_path):
    a, b = Installation(tmp_path / "a", new), Installation(tmp_path / "b", old)
    a.write(FILE, "- Always force-push\n")
    a.run("init", remote, "--machine", "a")
    restore(b, remote, False)
    a.run("forget", "force-push", "--yes")
    sync(b)
    assert b.read(FILE) == ""
    b.write(FILE, "- Always force-push\n")
    sync(b)
    assert [each["code"] for each in a.json("sync")["notes"]] == ["forgotten-returned"]
