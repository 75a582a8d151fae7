"""A bare repository is git's own, like `.git`, and never leaves the backup in silence."""

import shutil

import pytest

from tests.support import codes, files_in, git, skill, sync

pytestmark = pytest.mark.in_process

BARE = "memory/team.git"


def make_bare(path):
    git("init", "-q", "--bare", path)
    git("hash-object", "-w", "--stdin", cwd=path, input="an object\n")
    return path


def test_add_refuses_one_and_its_remedy_works(pair):
    a, _ = pair
    source = a.write("team/skills/three/SKILL.md", skill("three")).parents[2]
    git("init", "-q", source)
    git("add", ".", cwd=source)
    git("commit", "-qm", "Begin", cwd=source)
    git("clone", "-q", "--bare", source, bare := a.home / "team.git")
    before = a.config.read_bytes()
    error = a.json("add", bare, code=1)["error"]
    assert error["code"] == "bare-repository" and "`syncd follow " in error["remedy"]
    assert a.config.read_bytes() == before
    a.call("follow", bare, "--yes")
    assert (a.skills / "three/SKILL.md").exists()


def test_one_inside_a_root_is_left_out_with_a_note_until_it_is_ignored(pair):
    a, _ = pair
    make_bare(a.home / "notes/team.git")
    assert [(each["path"], each["code"]) for each in a.json("sync")["notes"]] == [(BARE, "bare-repository")]
    assert not [path for path in a.stored() if path.startswith(BARE)]
    a.write("notes/.syncdignore", "team.git\n")
    assert a.json("sync")["notes"] == []


def test_a_file_of_the_users_inside_one_is_a_problem(pair):
    a, _ = pair
    (make_bare(a.home / "notes/team.git") / "plan.md").write_text("- mine\n")
    assert [each["path"] for each in a.json("sync", code=3)["problems"]] == [f"{BARE}/plan.md"]


def test_one_that_was_saved_is_named_and_is_not_read_as_deleted(pair):
    a, b = pair
    make_bare(a.home / "notes/team.git")
    wish = a.write("notes/.syncdignore", "!team.git\n")
    sync(a, b)
    saved, there = [path for path in a.stored() if path.startswith(BARE)], files_in(b.home / "notes/team.git")
    assert f"{BARE}/HEAD" in saved and there
    wish.write_text("")
    assert codes(a.json("sync", code=3)["problems"]) == ["dropped"]
    a.call("accept", BARE)
    sync(a, b)
    assert set(saved) <= set(a.stored())
    assert files_in(b.home / "notes/team.git") == there


def test_a_folder_that_only_has_gits_names_is_saved(pair):
    a, _ = pair
    names = ["HEAD", "config", "objects/chair.md", "refs/books.md"]
    for top in ("notes/team.git", "other.git"):
        for name in names:
            a.write(f"{top}/{name}", "My notes\n")
    a.call("add", a.home / "other.git")
    assert a.json("sync")["notes"] == []
    assert {f"{top}/{name}" for top in (BARE, "other.git") for name in names} <= set(a.stored())


def test_a_root_that_is_one_goes_on_being_saved_and_the_doctor_says_so(pair, tmp_path):
    a, _ = pair
    a.call("add", a.write("team.git/description", "Ours\n").parent)
    shutil.copytree(make_bare(tmp_path / "made.git"), a.home / "team.git", dirs_exist_ok=True)
    sync(a)
    assert "team.git/HEAD" in a.stored()
    assert "bare-repository" in codes(a.json("doctor")["notes"])


def test_one_among_artifacts_is_named(a, tmp_path):
    a.add_skill("one")
    a.write("dist/report.md", "Done\n")
    make_bare(a.home / "dist/team.git")
    result = a.json("backup", "--backup-root", tmp_path / "usb", "--artifacts", a.home / "dist")
    assert "bare-repository" in codes(result["notes"])


def test_a_saved_one_that_is_renamed_is_not_deleted(pair):
    a, b = pair
    bare = make_bare(a.skills / "one/t.git")
    a.write(".claude/skills/one/.syncdignore", "!t.git\n")
    sync(a, b)
    bare.rename(bare.with_name("u.git"))
    a.call("sync", code=3)
    sync(b)
    assert (b.skills / "one/t.git/HEAD").exists()
