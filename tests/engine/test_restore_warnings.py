"""A restore says when the machine that made the backup had files that it could not save."""

import pytest

from syncd.destinations.vault import wrappings
from tests.destinations.vault.kit import KEY, everything_in

pytestmark = pytest.mark.in_process


def warnings(report):
    return [(each["path"], each["message"]) for each in report["notes"] if each["code"] == "had-unsaved"]


def set_up(a, tmp_path, *args, env=None):
    a.add_skill("one")
    a.call("init", tmp_path / "remote", "--machine", "laptop", *args, env=env)
    a.call("destination", "add", "mirror", tmp_path / "mirror")
    a.call("destination", "add", "folder", tmp_path / "folder", "--folder")
    a.config.write_text(a.config.read_text().replace("50 MB", "1 KB"))


@pytest.mark.parametrize("encrypted", [False, True], ids=["plain", "encrypted"])
def test_every_kind_of_source_tells_of_it_until_it_is_mended(a, b, tmp_path, monkeypatch, encrypted):
    monkeypatch.setattr(wrappings, "_COST", (64, 1, 1))
    env, sources = KEY if encrypted else {}, [tmp_path / name for name in ("remote", "mirror", "folder")]
    set_up(a, tmp_path, *(["--encrypt"] if encrypted else []), env=env)
    large = a.write(".claude/skills/one/large.txt", "x" * 2000)
    a.call("backup", code=3)
    for source in sources:
        report = b.json("restore", source, "--from-machine", "laptop", "--dry-run", env=env)
        ((name, message),) = warnings(report)
        assert name == "laptop" and "had unsaved files" in message and "PARTIAL, with 1 problem" in message
    if encrypted:
        assert not any(word in everything_in(*sources) for word in (b"PARTIAL", b"laptop"))
    assert warnings(b.json("restore", tmp_path / "folder", env=env))

    large.unlink()
    a.call("backup")
    for source in sources:
        assert not warnings(b.json("restore", source, "--dry-run", env=env))


def test_a_failed_destination_alone_is_no_unsaved_file(a, b, tmp_path):
    set_up(a, tmp_path)
    (tmp_path / "mirror").rename(tmp_path / "away")
    a.call("backup", code=3)
    assert not warnings(b.json("restore", tmp_path / "folder"))


def test_only_the_machine_that_is_named_counts(a, b, tmp_path):
    set_up(a, tmp_path)
    a.write(".claude/skills/one/large.txt", "x" * 2000)
    a.call("backup", code=3)
    assert warnings(b.json("restore", tmp_path / "remote"))
    assert warnings(b.json("restore", "--from-machine", "laptop"))
    assert not warnings(b.json("restore", tmp_path / "remote", "--from-machine", "desktop"))
