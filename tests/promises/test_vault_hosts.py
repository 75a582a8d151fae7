"""Promise 2 for a vault whose host limits its pushes, or where someone has edited it on the web."""

import os

from tests.promises.test_stored import MEMORY, files, restore, set_up, sync
from tests.promises.versions import Installation
from tests.remote_edits import push_by_hand
from tests.support import git


def test_an_old_machine_syncs_again_once_a_new_one_has_set_the_edits_aside(old, new, tmp_path, remote):
    a, b = Installation(tmp_path / "a", old), Installation(tmp_path / "b", new)
    set_up(a, remote, encrypted=True)
    restore(b, remote, encrypted=True)
    push_by_hand(remote, {"NOTES.md": "written on the web\n"})
    for machine in (a, b):
        machine.append(MEMORY, f"- from {machine.name}\n")
    a.run("sync", code=1)
    sync(b)
    b.install(old)
    b.run("sync", code=None)  # it reads what the new version noted of the chain
    b.install(new)
    b.run("sync", "--republish")
    sync(a, b)
    assert files(a) == files(b) and {"- from a", "- from b"} <= set(a.read(MEMORY).splitlines())


def test_an_old_machine_reads_a_record_in_small_parts(old, new, tmp_path, remote):
    a, b = Installation(tmp_path / "a", old), Installation(tmp_path / "b", new)
    set_up(a, remote, encrypted=True)
    restore(b, remote, encrypted=True)
    git("--git-dir", remote, "config", "receive.maxInputSize", "100k")
    b.write(".claude/skills/one/weights.bin", os.urandom(500_000))
    sync(b, a)
    assert files(a) == files(b) and "part-0005" in git("--git-dir", remote, "ls-tree", "main")
    a.run("verify")
