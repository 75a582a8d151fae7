"""A cloud drive around a repository is warned of, and its conflicted copies are saved and named."""

import json

import pytest

from syncd.checks.conflicted_copies import conflicted_copy_notes
from syncd.destinations.cloud import cloud_around
from tests.support import skill

pytestmark = pytest.mark.in_process


def noted(result, code="cloud-folder"):
    return [each["path"] for each in result.get("notes", ()) if each["code"] == code]


@pytest.mark.parametrize(
    ("folder", "mark", "service"),
    [
        ("Dropbox", None, "Dropbox"),
        ("Dropbox (Acme)", None, "Dropbox"),
        ("Library/CloudStorage/OneDrive-Personal", None, "OneDrive"),
        ("Library/CloudStorage/GoogleDrive-me@example.com/My Drive", None, "Google Drive"),
        ("Library/CloudStorage/Box-Box", None, "a cloud drive"),
        ("Library/Mobile Documents/com~apple~CloudDocs", None, "iCloud Drive"),
        ("OneDrive - Acme", None, "OneDrive"),
        ("files", ".dropbox", "Dropbox"),
        ("files", ".stfolder/note.txt", "Syncthing"),
        ("files", ".sync_0a1b2c3d4e5f.db", "Nextcloud"),
        ("home", ".dropbox/info.json", None),
        ("src/dropbox-client", None, None),
        ("srv/nextcloud", None, None),
    ],
)
def test_a_cloud_folder_is_known_by_its_name_or_its_mark(a, folder, mark, service):
    a.write(f"{folder}/{mark or 'other'}", "")
    assert cloud_around(a.home / folder / "deep/remote.git") == service


def test_a_remote_in_dropbox_is_warned_of_at_setup_and_by_the_doctor_until_it_moves(a, b, remote, tmp_path):
    inside = tmp_path / "Dropbox/agents.git"
    a.add_skill("one")
    assert noted(a.json("init", inside)) == ["origin"]
    assert noted(b.json("restore", inside, "--yes")) == ["origin"]
    assert noted(a.json("sync")) == []
    assert noted(a.json("doctor")) == ["origin"]
    assert noted(a.json("move", remote)) == []
    assert noted(a.json("destination", "add", "cloud", tmp_path / "Dropbox/agents", "--folder")) == []
    a.call("backup")
    assert noted(a.json("doctor")) == []
    assert noted(a.json("move", tmp_path / "OneDrive/agents.git")) == ["origin"]


@pytest.mark.needs("links")
def test_a_mirror_behind_a_link_into_a_cloud_folder_is_warned_of(pair):
    a, _ = pair
    (a.home / "git").symlink_to(a.write("Sync/.stfolder", "").parent)
    shown = a.call("destination", "add", "spare", a.home / "git/spare.git").stdout
    assert "inside Syncthing" in " ".join(shown.split())
    a.call("backup")
    assert "`syncd destination remove spare`" in json.dumps(a.json("doctor")["notes"])


def test_the_data_folder_in_a_cloud_folder_is_warned_of(a):
    a.env["SYNCD_HOME"] = str(a.home / "Dropbox/syncd")
    a.add_skill("one")
    assert noted(a.json("init")) == noted(a.json("doctor")) == ["~/Dropbox/syncd"]
    assert noted(a.json("backup")) == []


def test_a_conflicted_copy_is_saved_and_named_once_and_by_the_doctor_until_it_goes(pair):
    a, _ = pair
    name, folder = "MEMORY (Ann's conflicted copy 2026-10-02).md", "claude/skills/one (conflicted copy 2026-10-02)"
    copy = a.write(f"notes/{name}", "- only here\n")
    a.write(f".{folder}/SKILL.md", skill("one"))
    a.write(f".{folder}/more.md", "more\n")
    assert noted(a.json("sync"), "conflicted-copy") == [folder, f"memory/{name}"]
    assert f"memory/{name}" in a.stored()
    assert noted(a.json("sync"), "conflicted-copy") == []
    assert noted(a.json("doctor"), "conflicted-copy") == [folder, f"memory/{name}"]
    copy.unlink()
    a.call("sync")
    assert noted(a.json("doctor"), "conflicted-copy") == [folder]


def test_conflicted_copies_are_known_by_their_names_and_many_make_one_note():
    copies = [
        "a (conflicted copy 2025-04-10 093612).md",
        "a (In Konflikt stehende Kopie von Achim 2026-11-01).md",
        "a (Case Conflict).md",
        "a.sync-conflict-20261104-120000-ABCDEFG.md",
    ]
    for name in copies:
        assert [note.path for note in conflicted_copy_notes([f"memory/{name}"])] == [f"memory/{name}"]
    assert conflicted_copy_notes(["a 2.md", "a (1).md", "conflicted copy.md", "fix.sync-conflict-notes.md"]) == []
    (note,) = conflicted_copy_notes(copies)
    assert note.message.startswith("it and 3 others")
