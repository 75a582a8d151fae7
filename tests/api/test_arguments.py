"""A lone string or path is one item wherever a sequence is asked for."""

from pathlib import Path

import pytest

from syncd import api
from tests.support import skill


@pytest.mark.parametrize("kind", [str, Path])
def test_one_path_is_not_read_letter_by_letter(a, monkeypatch, kind):
    a.write("work/skills/one/SKILL.md", skill("one"))
    a.write("work/private.txt", "not meant\n")
    a.write("work/out.txt", "a deliverable\n")
    monkeypatch.chdir(a.home / "work")
    places, usb = api.Places.find(a.env), a.home / "usb"
    result = api.backup(skill_dirs=kind("./skills"), artifacts=kind("./out.txt"), backup_root=usb, places=places)
    assert (result.verdict, a.stored()) == ("OK", ["skills/one/SKILL.md"])
    assert api.validate(kind("./skills"), hosts="claude").checked == 1
