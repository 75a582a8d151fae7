"""Promise 2, where a host has refused a file and commits were written again without it."""

import pytest

from tests.promises.test_stored import MEMORY, files, restore, set_up, sync
from tests.promises.versions import Installation
from tests.refusing import WORD, has_word, refuse_word


@pytest.mark.parametrize("refusing", ["remote", pytest.param("mirror", marks=pytest.mark.soak)])
def test_a_release_goes_on_after_a_refused_file(old, new, tmp_path, remote, refusing):
    a, b, c = Installation(tmp_path / "a", new), Installation(tmp_path / "b", old), Installation(tmp_path / "c", old)
    mirror = tmp_path / "mirror.git"
    set_up(a, remote)
    restore(b, remote)
    for machine in (a, b):
        machine.run("destination", "add", "spare", mirror)
    a.run("destination", "add", "usb", tmp_path / "usb", "--folder")
    refuse_word(strict := remote if refusing == "remote" else mirror)
    a.write("notes/bad.md", WORD)
    a.add_skill("seven")
    a.run("sync", code=3)
    (a.home / "notes/bad.md").unlink()
    sync(a)

    # The release cannot continue a mirror's line. It takes one for proof if that has `main` behind it.
    b.append(MEMORY, "- from b\n")
    b.run("sync", code=3)
    sync(a)
    code = 0 if refusing == "remote" else 3
    b.run("sync", code=code)
    assert files(a) == files(b) and a.read(MEMORY).endswith("- from b\n") and not has_word(strict)
    restore(c, mirror)
    assert files(c) == files(a)

    a.install(old)
    a.add_skill("eight")
    assert [each["name"] for each in a.json("sync", code=3)["destinations"] if each["error"]] == ["spare"]
    assert a.json("log", "seven")
