"""A destination that lies inside a root, or once did. Each of the user's files there is saved or named."""

import pytest

from tests.support import git

pytestmark = pytest.mark.in_process


@pytest.fixture
def notes(a):
    a.write("notes/MEMORY.md", "- x\n")
    a.call("backup", "--memory-dir", a.home / "notes")
    return a.home / "notes"


def saved(machine):
    return {path.removeprefix("memory/") for path in machine.stored() if path.startswith("memory/")} - {"MEMORY.md"}


def problems(machine, *args):
    return [(each["path"], each["code"]) for each in machine.json("backup", *args, code=3)["problems"]]


@pytest.mark.parametrize("is_saved_before", [False, True])
@pytest.mark.parametrize("inner", ["archive/", ""], ids=["inside the root", "the root itself"])
def test_the_users_files_beside_a_backup_are_saved(a, notes, inner, is_saved_before):
    names = {inner + name for name in ("mine.md", ".gitignore", "task-summaries/mine.md")}
    for name in names:
        a.write(notes / name, "one\n")
    if is_saved_before:
        a.call("backup")
    a.call("backup", "--backup-root", notes / inner)
    for name in names:
        a.append(notes / name, "two\n")
    a.call("backup")
    assert saved(a) == names
    assert {a.git("show", f"main:memory/{name}") for name in names} == {"one\ntwo"}


def test_the_users_files_beside_an_encrypted_backup_are_saved(a, notes):
    env = {"SYNCD_PASSPHRASE": " ".join(["plain", "words", "for", "a", "test", "alone"])}
    a.write("notes/archive/mine.md", "one\n")
    a.call("init", a.home / "vault.git", "--encrypt", env=env)
    a.call("backup", "--backup-root", notes / "archive", "-m", "Done", env=env)
    a.append("notes/archive/mine.md", "two\n")
    a.call("backup", env=env)
    assert saved(a) == {"archive/mine.md"}
    assert a.git("show", "main:memory/archive/mine.md") == "one\ntwo"


def test_what_syncd_put_beside_a_backup_is_saved_once_it_is_edited(a, notes):
    a.call("backup", "--backup-root", notes / "archive", "-m", "Done")
    for name in ("task-summaries/SUMMARIES.md", ".gitignore"):
        a.append(f"notes/archive/{name}", "mine\n")
    a.call("backup")
    assert saved(a) == {"archive/task-summaries/SUMMARIES.md", "archive/.gitignore"}


def test_a_file_of_the_users_among_a_backups_own_is_named(a, notes):
    a.write("notes/archive/syncd/ideas.md", "one\n")
    stray = [("memory/archive/syncd/ideas.md", "in-destination")]
    assert problems(a, "--backup-root", notes / "archive") == problems(a) == stray
    a.write("notes/.syncdignore", "ideas.md\n")
    a.call("backup")


def test_a_saved_folder_that_a_backup_takes_over_is_dropped(a, notes):
    a.write("notes/archive/syncd/ideas.md", "one\n")
    a.call("backup")
    assert problems(a, "--backup-root", notes / "archive") == problems(a) == [("memory/archive/syncd", "dropped")]


def test_a_remote_inside_a_root_is_left_out_and_a_file_of_the_users_in_it_is_named(a, notes):
    a.call("init", notes / "remote.git")
    git("--git-dir", notes / "remote.git", "gc", "-q")
    a.call("backup")
    assert saved(a) == set()
    a.write("notes/remote.git/ideas.md", "one\n")
    assert problems(a) == [("memory/remote.git/ideas.md", "in-destination")]


def test_the_files_in_the_work_tree_of_a_remote_are_named(a, notes):
    git("init", "-q", "-b", "other", notes / "remote")
    a.write("notes/remote/config", "one\n")
    a.call("init", notes / "remote", code=None)
    assert problems(a) == [("memory/remote/config", "in-destination")]


def test_a_root_cannot_be_made_a_remote(a, notes):
    assert "not a git repository" in a.call("init", notes, code=1).stderr
