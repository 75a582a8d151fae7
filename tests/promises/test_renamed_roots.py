"""A root is renamed while a machine on a release goes on using its old name."""

import json

from tests.promises.versions import Installation
from tests.support import codes


def test_a_machine_on_a_release_loses_nothing_and_its_edits_are_named(old, a, remote, tmp_path):
    b = Installation(tmp_path / "b", old)
    a.write("notes/MEMORY.md", "- first\n")
    a.call("init", remote, env={"MEMORY_DIR": a.home / "notes"})
    b.run("restore", remote, "--yes")
    b.append("notes/MEMORY.md", "- second\n")
    b.run("sync")
    a.call("sync")
    a.call("add", a.home / "notes", "--name", "renamed")
    a.call("sync")
    b.append("notes/MEMORY.md", "- third\n")
    b.run("sync")
    assert b.read("notes/MEMORY.md") == "- first\n- second\n- third\n"
    assert codes(json.loads(a.call("sync", "--json").stdout)["notes"]) == ["root-renamed"]
    b.run("add", b.home / "notes", "--name", "renamed")
    b.run("sync")
    a.call("sync")
    assert a.read("notes/MEMORY.md") == b.read("notes/MEMORY.md") == "- first\n- second\n- third\n"
