"""Remotes that are someone else's, that were rewritten, or that hold what no syncd would send."""

import json
import os
import shutil

import pytest

from syncd.store.records import root_record_path
from tests.remote_edits import Raw, link, push_by_hand
from tests.support import codes, files_in, git, skill, sync

pytestmark = pytest.mark.in_process


def head_of(remote):
    return git("--git-dir", remote, "rev-parse", "main")


def test_a_teams_repository_needs_confirmation_after_a_list_of_the_roots(a, remote):
    a.add_skill("one")
    theirs = push_by_hand(remote, {"src/app.py": "x"})
    refused = a.run("init", remote, code=1)
    assert "claude/skills" in refused.stderr and head_of(remote) == theirs
    assert a.at_terminal("init", remote, typed="n\n")[0] == 1 and head_of(remote) == theirs

    a.run("init", remote, "--yes")
    assert {"src/app.py", "claude/skills/one/SKILL.md"} == set(a.stored())


def test_the_guard_holds_for_a_remote_written_into_the_config(a, remote):
    a.add_skill("one")
    theirs = push_by_hand(remote, {"src/app.py": "x"}, branch="trunk")
    a.write(a.config, f"destinations:\n- name: origin\n  url: {remote}\n")
    assert codes(a.json("backup", code=1)["problems"]) == ["foreign-repository"]
    assert git("ls-remote", remote).split() == [theirs, "HEAD", theirs, "refs/heads/trunk"]


@pytest.mark.parametrize("branch", ["main", "master"])
def test_a_new_remote_with_a_readme_just_works(a, b, remote, branch, tmp_path):
    a.add_skill("one")
    push_by_hand(remote, {"README.md": "hello", "LICENSE": "MIT"}, branch=branch)
    a.run("init", remote)
    b.run("restore", remote)
    git("clone", "-q", remote, tmp_path / "clone")
    assert {"README.md", "claude/skills/one/SKILL.md"} <= set(files_in(tmp_path / "clone"))
    assert files_in(b.skills) == files_in(a.skills)


def test_rejoin_adopts_a_purged_history_and_loses_no_live_file(pair, remote):
    a, b = pair
    a.write("notes/leak.md", "leaked")
    sync(a, b)
    (b.home / "notes/leak.md").unlink()
    b.add_skill("one", "Unpushed.\n")
    b.add_skill("three")
    purged = push_by_hand(remote, {"memory/leak.md": None}, orphan=True)

    assert codes(b.json("sync", code=1)["problems"]) == ["history-rewritten"]
    assert head_of(remote) == purged and "claude/skills/three/SKILL.md" in b.stored()
    before = files_in(b.home / ".claude")
    b.run("sync", "--rejoin")

    assert files_in(b.home / ".claude") == before and b.json("conflicts") == []
    assert "Unpushed" in git("--git-dir", remote, "show", "main:claude/skills/one/SKILL.md")
    assert git("--git-dir", remote, "log", "--format=%s", "main", "--", "memory/leak.md") == ""
    b.run("sync")


def test_rejoin_after_a_reset_keeps_the_newer_files(pair, remote):
    a, _ = pair
    old = head_of(remote)
    a.add_skill("one", "Newer.\n")
    a.run("sync")
    git("--git-dir", remote, "update-ref", "refs/heads/main", old)
    a.run("sync", code=1)
    a.run("sync", "--rejoin")
    assert a.read(".claude/skills/one/SKILL.md") == skill("one", "Newer.\n") and a.json("conflicts") == []


def test_rejoin_keeps_a_return_to_an_earlier_version(pair, remote):
    a, _ = pair
    shutil.rmtree(a.skills / "two")
    a.add_skill("one", "A mistake.\n")
    sync(a)
    reworded = git("--git-dir", remote, "commit-tree", "main^{tree}", "-p", "main~1", "-m", "reworded")
    git("--git-dir", remote, "update-ref", "refs/heads/main", reworded)
    a.add_skill("one")
    a.call("sync", "--rejoin")
    assert a.read(".claude/skills/one/SKILL.md") == skill("one")


def test_republish_onto_a_squashed_history_keeps_a_later_edit(pair, remote):
    a, _ = pair
    push_by_hand(remote, {}, orphan=True)
    a.add_skill("one", "Later.\n")
    assert "conflict" not in a.call("sync", "--republish").stdout
    assert a.read(".claude/skills/one/SKILL.md") == skill("one", "Later.\n")


def test_republish_fills_a_remote_that_was_emptied(pair, remote):
    a, b = pair
    shutil.rmtree(remote)
    git("init", "-q", "--bare", remote)
    a.run("sync", code=1)
    a.run("sync", "--republish")
    assert b.json("sync")["commit"] == head_of(remote)


HOSTILE = {
    "dot-dot": {("claude", "skills", "..", "settings.json"): "x"},
    "slash in a name": {("claude", "skills", "../../planted"): "x"},
    "git folder": {"claude/skills/one/.git/hooks/pre-commit": "x"},
    "git alias": {"claude/skills/one/.G\u200cit/config": "x", "claude/skills/one/GIT~1/config": "x"},
    "absolute link": {"claude/skills/key": link("/etc/passwd")},
    "escaping link": {"claude/skills/key": link("../../../.ssh/id_rsa")},
    "link beside the root": {"claude/skills/key": link("../.credentials.json")},
    "submodule": {"claude/skills/module": Raw("160000", "1" * 40)},
    "left out by the preset": {"claude/skills/synced/x/SKILL.md": "x"},
    "outside the allow-list": {"claude/settings.json": "x"},
    "folder for a file root": {"claude/CLAUDE.md/x": "x"},
    "link for a root": {"claude/rules": link("../memory")},
    "not NFC": {"claude/skills/one/e\u0301.md": "x"},
}


@pytest.mark.parametrize("edits", HOSTILE.values(), ids=HOSTILE)
def test_a_hostile_tree_writes_nothing_and_is_reported(pair, machine, remote, edits):
    a, _ = pair
    c = machine("c")
    before = files_in(a.home / ".claude")
    push_by_hand(remote, edits)
    for each, args in ((a, ["sync"]), (c, ["restore", remote, "--yes"])):
        report = each.json(*args, code=None)
        assert {"unsafe-path", "unsafe-link", "not-allowed"} & set(codes(report["problems"] + report["notes"]))
        assert files_in(each.home / ".claude") == before
        assert not any(path.is_symlink() for path in each.home.rglob("*")) and not (each.home / "planted").exists()
    c.run("restore", remote, "--to", "out", code=None)
    assert files_in(c.home / "out/claude") == before and not any(path.is_symlink() for path in c.home.rglob("*"))


@pytest.mark.parametrize(
    ("name", "place"), [("keys", "~/.ssh"), ("keys", "~/x/../.ssh"), ("keys", "/tmp"), ("../keys", "~/keys")]
)
def test_a_repository_cannot_choose_a_roots_place(pair, machine, remote, name, place):
    a, _ = pair
    record = json.dumps({"path": "keys", "name": name, "place": place, "preset": "claude/skills"})
    push_by_hand(remote, {"keys/authorized_keys": "x", root_record_path("keys"): record})
    c = machine("c")
    assert [problem["path"] for problem in c.json("restore", remote, "--yes", code=3)["problems"]] == ["keys"]
    a.run("sync")
    for each in (a, c):
        assert sorted(os.listdir(each.home)) == [".claude", ".syncd-home", "notes"]
        assert not (each.skills / "authorized_keys").exists()


def test_a_newer_format_is_refused_and_local_saving_goes_on(pair, machine, remote):
    a, _ = pair
    newer = push_by_hand(remote, {".syncd/format": "2\n", "memory/new.md": "x"})
    a.append("notes/MEMORY.md", "- third\n")
    assert "upgrade syncd" in a.run("sync", code=1).stdout
    assert "upgrade syncd" in machine("c").run("restore", remote, code=1).stdout
    assert head_of(remote) == newer and a.read("notes/new.md") is None
    assert "third" in a.git("show", "main:memory/MEMORY.md")


def test_records_that_make_no_sense_are_carried_along(pair, remote):
    a, _ = pair
    junk = {".syncd/roots/x.json": "[" * 5000, ".syncd/aside/y/record.json": '{"version": 3}', ".syncd/later": "x"}
    push_by_hand(remote, junk)
    a.append("notes/MEMORY.md", "- third\n")
    a.run("sync")
    assert set(junk) <= set(a.git("ls-tree", "-r", "--name-only", "main").split())


def test_following_a_purge_keeps_a_deletion(pair, tmp_path):
    a, b = pair
    a.write("notes/leak.md", "private\n")
    sync(a, b)
    shutil.rmtree(a.skills / "two")
    sync(a)
    new = tmp_path / "new.git"
    a.call("move", new, "--without", "memory/leak.md", code=None)
    b.call("sync", code=None)
    b.call("move", new, code=None)
    a.call("sync", code=None)
    assert not (a.skills / "two").exists()


@pytest.mark.parametrize("who", ["a, before the purge", "b, while stopped"])
def test_rejoin_keeps_a_deletion_that_only_one_side_had_heard_of(pair, remote, tmp_path, monkeypatch, who):
    a, b = pair
    a.write("notes/leak.md", "private\n")
    sync(a, b)
    if who[0] == "a":
        shutil.rmtree(a.skills / "two")
        sync(a)
    clone = tmp_path / "purge"
    git("clone", "-q", "-b", "main", remote, clone)
    monkeypatch.setenv("FILTER_BRANCH_SQUELCH_WARNING", "1")
    git("filter-branch", "--index-filter", "git rm --cached --ignore-unmatch memory/leak.md", "main", cwd=clone)
    git("push", "-q", "--force", "origin", "main", cwd=clone)
    if who[0] == "b":
        shutil.rmtree(b.skills / "two")
        b.call("sync", code=None)
    for each in (a, b):
        (each.home / "notes/leak.md").unlink()
        each.call("sync", "--rejoin")
    sync(a)
    assert not (a.skills / "two").exists() and not (b.skills / "two").exists()


def test_a_rejoin_waits_for_a_missing_root_to_be_restored(pair, remote):
    a, _ = pair
    a.append("notes/MEMORY.md", "- third\n")
    sync(a)
    before = git("--git-dir", remote, "rev-parse", "main")
    a.append("notes/MEMORY.md", "- precious\n")
    a.write("notes/new.md", "- new\n")
    sync(a)
    git("--git-dir", remote, "update-ref", "refs/heads/main", before)
    shutil.rmtree(a.home / "notes")
    a.call("sync", code=None)
    a.call("sync", "--rejoin", code=None)
    a.call("restore", code=None)
    a.call("sync", "--rejoin", code=None)
    assert "precious" in a.read("notes/MEMORY.md") and a.read("notes/new.md")


@pytest.mark.parametrize("edited", ["SKILL.md", "helper.md"])
def test_rejoin_keeps_an_edited_skill_whole(pair, remote, tmp_path, edited, monkeypatch):
    a, b = pair
    a.write(".claude/skills/one/helper.md", "help\n")
    sync(a, b)
    shutil.rmtree(b.skills / "one")
    sync(b)
    git("clone", "-qb", "main", remote, clone := tmp_path / "clone")
    monkeypatch.setenv("FILTER_BRANCH_SQUELCH_WARNING", "1")
    git("filter-branch", "--msg-filter", "echo new; cat", cwd=clone)
    git("push", "-qf", "origin", "main", cwd=clone)
    a.append(f".claude/skills/one/{edited}", "More.\n")
    a.call("sync", "--rejoin")
    assert sorted(os.listdir(a.skills / "one")) == ["SKILL.md", "helper.md"]


@pytest.mark.parametrize("is_put_back", [False, True])
def test_a_store_that_was_lost_or_put_back_displaces_no_later_backup(a, b, tmp_path, is_put_back):
    a.add_skill("one")
    a.call("init", env={"BACKUP_ROOT": tmp_path / "usb"})
    shutil.copytree(a.store, image := tmp_path / "image")
    a.add_skill("two")
    a.call("backup")
    for folder in (a.store, a.skills / "two"):
        shutil.rmtree(folder)
    if is_put_back:
        shutil.copytree(image, a.store)
    assert "folder-ahead" in codes(a.json("backup", code=1)["problems"])
    a.call("restore", tmp_path / "usb", "--yes")
    a.call("backup")
    b.call("restore", tmp_path / "usb", "--yes")
    assert files_in(a.skills).keys() == files_in(b.skills).keys() == {"one/SKILL.md", "two/SKILL.md"}


@pytest.mark.parametrize("name", ["artifacts", "artifact-files"])
def test_a_cut_ref_in_the_store_is_mended_and_not_blamed_on_the_remote(pair, tmp_path, name):
    a, b = pair
    a.call("destination", "add", "usb", tmp_path / "usb", "--folder")
    a.call("backup", "--artifacts", a.write("report.txt", "Done.\n"))
    next(a.store.glob(f"refs/syncd/folders/*/{name}")).write_bytes(b"")
    b.add_skill("three")
    sync(b)
    said = a.call("backup", code=1).stdout
    assert "syncd doctor" in said and "empty repository" not in said
    a.call("doctor", "--rebuild", code=None)
    sync(a)
    assert (a.skills / "three").is_dir()


@pytest.mark.parametrize("name", [".DS_Store", "one.lock"])
def test_a_stray_file_among_the_refs_is_no_damage(pair, name):
    a, _ = pair
    a.write(a.store / "refs/syncd" / name, b"\0\0\0\1Bud1")
    assert a.json("doctor")["problems"] == []
