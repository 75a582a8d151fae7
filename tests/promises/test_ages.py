"""A machine on a release shares memory with one that keeps its age."""

from tests.promises.versions import Installation
from tests.support import git
from tests.sync.test_ages import NOTE, TEXT, age, restored_age, write


def test_a_release_carries_ages_along_unseen_and_its_edits_are_new(old, a, machine, remote, tmp_path):
    b = Installation(tmp_path / "b", old)
    write(a, NOTE, TEXT, 120)
    write(a, "notes/other.md", "- other\n", 90)
    a.call("init", remote, env={"MEMORY_DIR": a.home / "notes"})
    b.run("restore", remote, "--yes")
    assert "Written" not in b.run("log").stdout + b.run("log", "--json").stdout

    write(a, "notes/both.md", "- same\n", 50)
    write(b, "notes/both.md", "- same\n", 20)
    a.call("sync")
    (b.home / "notes/other.md").rename(b.home / "notes/moved.md")
    for text in ("- edited\n", TEXT):  # back to the very bytes that were 120 days old
        b.write(NOTE, text)
        b.run("sync")
    a.call("sync")
    assert "aside" not in git("--git-dir", remote, "ls-tree", "-r", "main")
    assert age(a, "notes/moved.md") == 90
    assert restored_age(machine("c"), remote) == 0
