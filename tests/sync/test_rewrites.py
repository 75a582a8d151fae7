"""After a purge or a reset of the remote, edits stay, deletions stand, and every copy is judged anew."""

import shutil

import pytest

from tests.remote_edits import push_by_hand
from tests.support import codes, files_in, git, sync

pytestmark = pytest.mark.in_process
MEMORY = "notes/MEMORY.md"
FIRST = "# Memory\n\n- first\n- second\n"


def head_of(remote):
    return git("--git-dir", remote, "rev-parse", "main")


def reset(remote, commit):
    git("--git-dir", remote, "update-ref", "refs/heads/main", commit)


def history_of(repository):
    return git("--git-dir", repository, "log", "--all", "-p", "-m")


def empty(remote):
    shutil.rmtree(remote)
    git("init", "-q", "--bare", remote)


def squash(remote):
    reset(remote, git("--git-dir", remote, "commit-tree", "main^{tree}", "-m", "Squashed"))


@pytest.fixture
def purge(pair, remote, tmp_path, monkeypatch):
    """Both machines have a file in their history. Returns a function that drops it from the remote's."""
    a, b = pair
    leak = a.write("notes/leak.md", "private\n")
    sync(a)
    leak.unlink()
    sync(a, b)
    monkeypatch.setenv("FILTER_BRANCH_SQUELCH_WARNING", "1")

    def run(remote=remote):
        git("clone", "-q", remote, clone := tmp_path / "purge")
        git("filter-branch", "--index-filter", "git rm --cached --ignore-unmatch memory/leak.md", "main", cwd=clone)
        git("push", "--force", "origin", "main", cwd=clone)

    return run


@pytest.mark.parametrize("way", ["--rejoin", "--republish"])
@pytest.mark.parametrize(("dropped", "added"), [("- first\n", "- from a\n"), ("- wrong\n", "")])
def test_a_line_deleted_before_a_purge_is_heard_of_stays_deleted(pair, purge, way, dropped, added):
    a, b = pair
    b.append(MEMORY, "- wrong\n")
    sync(b, a)
    purge()
    a.append(MEMORY, added)
    a.call("sync", "--rejoin")
    b.write(MEMORY, b.read(MEMORY).replace(dropped, ""))
    b.call("sync", way)
    assert b.read(MEMORY) == (FIRST + "- wrong\n" + added).replace(dropped, "")


def test_republish_onto_a_reworded_commit_keeps_what_was_deleted_since(pair, remote):
    a, _ = pair
    a.append(MEMORY, "- wrong\n")
    scratch = a.write("notes/scratch.md", "scratch\n")
    sync(a)
    reset(remote, git("--git-dir", remote, "commit-tree", "main^{tree}", "-p", "main^", "-m", "Reworded"))
    a.write(MEMORY, FIRST + "- right\n")
    scratch.unlink()
    a.call("sync", "--republish")
    assert (a.read(MEMORY), scratch.exists()) == (FIRST + "- right\n", False)


def test_following_a_purge_brings_back_nothing_that_had_been_there_twice(pair, purge, tmp_path):
    a, b = pair
    shutil.rmtree(a.skills / "two")
    sync(a)
    a.call("rollback", "two")
    a.append(MEMORY, "- wrong\n")
    sync(a, b)
    shutil.rmtree(a.skills / "two")
    a.write(MEMORY, FIRST)
    a.call("move", tmp_path / "new.git", "--without", "memory/leak.md")
    b.call("move", tmp_path / "new.git")
    assert (b.read(MEMORY), (b.skills / "two").exists()) == (FIRST, False)


def test_a_purge_leaves_a_hold_on_incoming_deletions_standing(pair, purge, remote, tmp_path):
    a, _ = pair
    push_by_hand(remote, {"claude/skills": None})
    report = a.json("move", tmp_path / "new.git", "--without", "memory/leak.md", code=3)
    assert codes(report["problems"]) == ["incoming-deletions-held"]
    assert a.stored() == ["memory/MEMORY.md"]
    assert len(files_in(a.skills)) == 2


def test_a_root_that_is_added_again_after_a_rejoin_keeps_what_the_new_history_lacks(pair, remote):
    a, _ = pair
    early = head_of(remote)
    a.append(MEMORY, "- newest\n")
    a.write("notes/new.md", "only here\n")
    sync(a)
    a.call("remove", "memory")
    reset(remote, early)
    a.call("sync", "--rejoin")
    a.call("add", a.home / "notes", "--name", "memory", "--kind", "memory")
    sync(a)
    assert (a.read(MEMORY), a.read("notes/new.md")) == (FIRST + "- newest\n", "only here\n")


def test_a_rejoin_waits_for_a_conflict_that_it_would_drop(pair, remote):
    a, b = pair
    early = head_of(remote)
    a.add_skill("one", "Steps of A.\n")
    b.add_skill("one", "Steps of B.\n")
    sync(a, b, a)
    reset(remote, early)
    assert "syncd resolve claude/skills/one/SKILL.md" in a.call("sync", "--rejoin", code=1).stdout
    a.call("resolve", "one", "--other")
    a.call("sync", "--rejoin")
    assert "Steps of A." in a.read(".claude/skills/one/SKILL.md")


@pytest.mark.parametrize("kind", [["--folder"], []], ids=["folder", "mirror"])
def test_a_copy_that_ends_in_commits_which_were_given_up_is_no_proof(pair, machine, remote, tmp_path, kind):
    a, _ = pair
    a.call("destination", "add", "nas", tmp_path / "nas", *kind)
    sync(a)
    good = head_of(remote)
    shutil.rmtree(a.skills / "two")
    sync(a)
    reset(remote, good)
    a.call("sync", "--rejoin", code=0 if kind else 3)
    assert {a.json(each, code=None)["verdict"] for each in ("verify", "doctor", "status")} == {
        "OK" if kind else "PARTIAL"
    }
    (c := machine("c")).call("restore", tmp_path / "nas", "--yes")
    assert (c.skills / "two").exists() == bool(kind)


def test_a_copy_that_has_yet_to_follow_a_purge_is_not_restored_from(pair, tmp_path):
    a, b = pair
    leak = a.write("notes/leak.md", "private\n")
    for each in pair:
        each.call("destination", "add", "nas", tmp_path / "nas", "--folder")
    sync(a, b)
    leak.unlink()
    a.call("move", tmp_path / "new.git", "--without", "memory/leak.md")
    (problem,) = a.json("restore", tmp_path / "nas", code=3)["problems"]
    assert (problem["code"], leak.exists()) == ("history-rewritten", False)
    a.call("restore", tmp_path / "nas", "--from-machine", "b", "--to", tmp_path / "out")
    assert (tmp_path / "out/memory/leak.md").read_text() == "private\n"


def test_no_command_vouches_for_a_remote_that_has_moved(pair, tmp_path):
    a, b = pair
    sync(a, b)
    a.call("move", tmp_path / "new.git")
    assert {b.json(each, code=None)["verdict"] for each in ("doctor", "sync", "status", "verify")} == {"FAIL"}


def holds_the_leak(repository):
    return bool(git("--git-dir", repository, "log", "--branches", "--full-history", "--", "memory/leak.md"))


@pytest.mark.parametrize("way", ["--rejoin", "--republish"])
def test_what_the_other_machine_deleted_after_a_purge_stays_deleted(pair, purge, way):
    a, b = pair
    a.append(MEMORY, "- wrong\n")
    a.add_skill("bad")
    sync(a, b)
    purge()
    a.call("sync", "--rejoin")
    a.write(MEMORY, FIRST)
    shutil.rmtree(a.skills / "bad")
    sync(a)
    b.call("sync", way)
    assert (b.read(MEMORY), (b.skills / "bad").exists()) == (FIRST, False)


def test_a_rejoin_that_has_to_wait_sends_nothing_to_a_mirror(pair, purge, tmp_path):
    a, _ = pair
    a.call("destination", "add", "mirror", mirror := tmp_path / "mirror.git")
    purge()
    a.add_skill("three")
    a.call("sync", code=1)
    shutil.rmtree(a.skills)
    assert "unsaved" in codes(a.json("sync", "--rejoin", code=1)["problems"])
    assert not holds_the_leak(mirror)


def test_a_conflict_that_the_new_history_has_settled_stops_no_rejoin(pair, purge):
    a, b = pair
    a.add_skill("one", "Steps of A.\n")
    b.add_skill("one", "Steps of B.\n")
    sync(b, a, b)
    purge()
    b.call("sync", "--rejoin")
    b.call("resolve", "one", "--other")
    sync(b)
    assert a.json("sync", "--rejoin")["notes"] == []
    assert files_in(a.skills) == files_in(b.skills)


def test_artifacts_carry_no_purged_history_along(pair, purge, tmp_path):
    a, _ = pair
    a.call("destination", "add", "nas", nas := tmp_path / "nas", "--folder")
    a.call("backup", "--artifacts", a.write("report.txt", "Done.\n"))
    a.call("move", tmp_path / "new.git", "--without", "memory/leak.md")
    assert not holds_the_leak(*(nas / "syncd").glob("*.git"))
    a.call("restore", nas, "--to", tmp_path / "out")
    assert (tmp_path / "out/artifacts/report.txt").exists()


def test_a_restore_from_a_folder_undoes_no_purge_that_was_made_by_hand(pair, purge, remote, tmp_path):
    a, b = pair
    for each in pair:
        each.call("destination", "add", "nas", tmp_path / "nas", "--folder")
    sync(a, b)
    purge()
    a.call("sync", "--rejoin")
    b.append(MEMORY, "- more\n")
    b.call("sync", code=3)
    a.call("restore", tmp_path / "nas", code=3)
    sync(a)
    assert not holds_the_leak(remote)


@pytest.mark.parametrize("way", ["--rejoin", "--republish"])
def test_a_return_to_a_merged_version_outlasts_a_reset_to_before_it(pair, remote, way):
    a, b = pair
    a.append(MEMORY, "- from a\n")
    b.append(MEMORY, "- from b\n")
    sync(a, b)
    good = b.read(MEMORY)
    b.append(MEMORY, "- wrong\n")
    sync(b, a)
    early = head_of(remote)
    b.write(MEMORY, good)
    sync(b)
    reset(remote, early)
    a.add_skill("three")
    sync(a)
    b.call("sync", way)
    assert b.read(MEMORY) == good


@pytest.mark.parametrize("way", ["--rejoin", "--republish"])
def test_a_new_skill_stays_though_the_other_machine_once_had_and_deleted_it(pair, purge, way):
    a, b = pair
    a.add_skill("pdf")
    sync(a)
    shutil.rmtree(a.skills / "pdf")
    sync(a)
    purge()
    b.add_skill("pdf")
    b.call("sync", way)
    assert "claude/skills/pdf/SKILL.md" in b.stored()


def test_a_default_folder_starts_anew_after_a_purge(a, remote, tmp_path):
    a.env["MEMORY_DIR"] = str(a.write("work/notes/MEMORY.md", FIRST).parent)
    leak = a.write("work/notes/leak.md", "private\n")
    a.call("backup")
    a.call("init", remote)
    leak.unlink()
    a.call("move", new := tmp_path / "new.git", "--without", "memory/leak.md")
    a.call("backup")
    a.call("restore", a.home / "work/superagent-backup")
    sync(a)
    assert not holds_the_leak(new)


@pytest.mark.parametrize("way", ["--rejoin", "--republish"])
def test_an_undo_that_another_machine_made_after_a_reset_stays(pair, remote, way):
    a, b = pair
    a.append(MEMORY, "- wrong\n")
    sync(a, b)
    early = head_of(remote)
    b.write(MEMORY, b.read(MEMORY).replace("- first", "- from b\n- first"))
    sync(b)
    reset(remote, early)
    a.write(MEMORY, FIRST)
    sync(a)
    b.call("sync", way)
    assert b.read(MEMORY) == "# Memory\n\n- from b\n- first\n- second\n"


@pytest.mark.parametrize("way", ["move", "rejoin"])
def test_a_root_that_has_become_a_link_is_still_named_afterwards(a, remote, tmp_path, way):
    a.write(".agents/skills/one/SKILL.md", a.add_skill("one").read_text())
    leak = a.write("notes/leak.md", "private\n")
    a.write(MEMORY, FIRST)
    a.call("init", remote, env={"MEMORY_DIR": a.home / "notes"})
    leak.unlink()
    sync(a)
    shutil.rmtree(a.skills)
    a.skills.symlink_to(a.home / ".agents/skills")
    a.add_skill("one", "New.\n")
    a.call("sync", code=3)
    if way == "move":
        a.call("move", tmp_path / "new.git", "--without", "memory/leak.md", code=3)
    else:
        reset(remote, "main^")
        a.call("sync", "--rejoin", code=3)
    report = a.json("backup", code=3)
    assert codes(report["problems"]) == ["dropped"] and "root-elsewhere" not in codes(report["notes"])


def test_a_folder_that_was_a_link_during_a_rejoin_undoes_nothing_when_it_returns(pair, remote):
    a, b = pair
    shutil.copytree(a.skills, a.home / ".agents/skills")
    sync(a)
    kept = a.skills.rename(a.home / "skills.bak")
    a.skills.symlink_to(a.home / ".agents/skills")
    b.add_skill("one", "From b.\n")
    b.add_skill("three")
    sync(b)
    wanted = files_in(b.skills)
    a.call("sync", code=3)
    squash(remote)
    a.call("sync", "--rejoin", code=3)
    b.call("sync", "--rejoin")
    a.skills.unlink()
    kept.rename(a.skills)
    sync(a, b)
    assert files_in(a.skills) == files_in(b.skills) == wanted


@pytest.mark.parametrize("way", ["move", "rejoin"])
def test_a_folder_that_missed_a_purge_is_brought_up_to_date_though_the_store_was_lost(a, b, remote, tmp_path, way):
    a.write(MEMORY, FIRST)
    leak = a.write("notes/leak.md", "private\n")
    a.call("init", remote, env={"MEMORY_DIR": a.home / "notes"})
    a.call("backup", "--backup-root", usb := tmp_path / "usb")
    leak.unlink()
    sync(a)
    if way == "move":
        a.call("move", tmp_path / "new.git", "--without", "memory/leak.md")
    else:
        squash(remote)
        a.call("sync", "--rejoin")
    shutil.rmtree(a.store)
    a.call("backup", "--backup-root", usb)
    b.call("restore", usb, "--yes")
    assert files_in(b.home / "notes").keys() == {"MEMORY.md"}


@pytest.mark.parametrize("way", ["move", "rejoin"])
def test_what_was_saved_from_a_root_that_has_gone_since_is_brought_along(pair, machine, remote, tmp_path, way):
    a, b = pair
    a.write("notes/leak.md", "private\n")
    sync(a, b)
    if way == "move":
        a.call("move", remote := tmp_path / "new.git", "--without", "memory/leak.md")
    else:
        squash(remote)
    b.write("drafts/plan.md", "- half done\n")
    b.call("add", b.home / "drafts")
    b.call("backup", code=1)
    b.call("remove", "drafts")
    b.call(*(["move", remote] if way == "move" else ["sync", "--rejoin"]))
    machine("c").call("restore", remote, "--to", tmp_path / "out")
    assert (tmp_path / "out/drafts/plan.md").read_text() == "- half done\n"


@pytest.mark.parametrize("there", [None, "- plan\n- from the web\n"], ids=["purged", "edited"])
def test_a_root_that_has_gone_brings_nothing_into_what_was_rewritten(pair, remote, there):
    a, _ = pair
    a.write("drafts/plan.md", "- plan\n")
    a.call("add", a.home / "drafts")
    sync(a)
    push_by_hand(remote, {"drafts/plan.md": there} if there else {"drafts": None}, orphan=True)
    a.write(path := "drafts/plan.md" if there else "drafts/new.md", "- plan\n- never pushed\n")
    a.call("backup", code=1)
    a.call("remove", "drafts")
    problems = a.json("sync", "--rejoin", code=3)["problems"]
    assert [each["path"] for each in problems] == [path]
    assert not git("--git-dir", remote, "grep", "never pushed", "main", check=False)


def test_a_rejoin_waits_while_old_copies_are_held(pair, remote, tmp_path):
    a, b = pair
    shutil.copytree(a.home / "notes", tmp_path / "old")
    a.append(MEMORY, "- newest\n")
    sync(a, b)
    (a.home / "notes").rename(tmp_path / "aside")
    shutil.copytree(tmp_path / "old", a.home / "notes")
    a.call("sync", code=3)
    squash(remote)
    assert "unsaved" in codes(a.json("sync", "--rejoin", code=1)["problems"])
    a.call("restore", code=None)
    a.call("sync", "--rejoin")
    assert a.read(MEMORY) == FIRST + "- newest\n"


def test_moving_to_the_remote_in_use_republishes_nothing(pair, remote, purge):
    purge()
    purged = head_of(remote)
    assert codes(pair[0].json("move", remote, code=1)["problems"]) == ["history-rewritten"]
    assert head_of(remote) == purged


def test_a_mirror_that_was_reset_gets_nothing_while_the_remote_is_away(pair, remote, tmp_path):
    a, mirror = pair[0], tmp_path / "mirror.git"
    a.call("destination", "add", "m", mirror)
    clean = head_of(remote)
    a.write("notes/leak.md", "private\n")
    sync(a)
    for each in (remote, mirror):
        reset(each, clean)
    remote.rename(tmp_path / "away")
    assert "remote-stopped" in codes(a.json("backup", code=1)["problems"])
    assert head_of(mirror) == clean


def test_following_a_move_republishes_nothing_that_was_purged_since(pair, purge, tmp_path):
    a, b = pair
    a.call("move", new := tmp_path / "new.git")
    purge(new)
    purged = head_of(new)
    b.append(MEMORY, "- from b\n")
    assert codes(b.json("move", new, code=1)["problems"]) == ["history-rewritten"]
    assert head_of(new) == purged
    for each in (b, a):
        each.call("sync", "--rejoin")
    assert a.read(MEMORY) == FIRST + "- from b\n"


def test_an_emptied_mirror_is_filled_while_the_remote_only_refuses_pushes(pair, remote, tmp_path):
    a, mirror = pair[0], tmp_path / "mirror.git"
    a.call("destination", "add", "m", mirror)
    sync(a)
    a.write(remote / "hooks/pre-receive", "#!/bin/sh\necho over quota\nexit 1\n", 0o755)
    git("--git-dir", mirror, "update-ref", "-d", "refs/heads/main")
    a.add_skill("three")
    assert a.json("backup", code=3)["commit"] == head_of(mirror)


def test_following_a_move_republishes_nothing_that_was_purged_before_it(pair, purge, tmp_path):
    a, b = pair
    purge()
    a.call("sync", "--rejoin")
    a.call("move", new := tmp_path / "new.git")
    assert "history was rewritten" in b.call("move", new, code=1).stdout
    b.call("sync", "--rejoin")
    assert "+private" not in history_of(new)


def test_a_rejoin_onto_an_emptied_remote_sends_no_old_history(pair, purge, remote):
    empty(remote)
    assert "no history to adopt" in pair[0].call("sync", "--rejoin", code=1).stdout
    assert history_of(remote) == ""
