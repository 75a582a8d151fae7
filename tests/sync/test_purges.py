"""A machine that lags behind a purge sends none of it back."""

import shutil

import pytest

from tests.support import skill, sync
from tests.sync.test_rewrites import FIRST, MEMORY, empty, head_of, history_of, reset

pytestmark = pytest.mark.in_process
ONE, DOOR = ".claude/skills/one/SKILL.md", ".claude/skills/one/door.txt"


def test_a_follower_that_is_behind_takes_the_cleaned_file_at_the_same_address(pair, remote):
    a, b = pair
    a.append(MEMORY, "- the door code\n")
    sync(a, b)
    a.write(MEMORY, FIRST)
    sync(a)
    empty(remote)
    a.call("move", remote, "--without", a.home / MEMORY, "--keep-current")
    b.call("move", remote)
    assert b.read(MEMORY) == FIRST
    assert "door code" not in history_of(remote)


def test_a_follower_whose_edit_clashes_in_a_cleaned_file_waits_and_sends_nothing(pair, tmp_path):
    a, b = pair
    a.append(MEMORY, "\n## Door\n\n- the door code\n")
    sync(a, b)
    a.write(MEMORY, cleaned := FIRST.replace("first", "first on a"))
    a.call("move", new := tmp_path / "new.git", "--without", a.home / MEMORY, "--keep-current")
    b.write(MEMORY, b.read(MEMORY).replace("first", "first on b"))
    assert "keep a copy" in b.call("move", new, code=1).stderr
    assert "first on b" in b.read(MEMORY)
    b.call("rollback", "memory/MEMORY.md", code=None)
    b.call("move", new)
    assert b.read(MEMORY) == cleaned
    assert "door code" not in history_of(new)


@pytest.mark.parametrize("first", [("doctor", "--rebuild"), ("backup",)])
def test_a_new_store_neither_takes_nor_trusts_a_folder_that_missed_a_purge(a, remote, tmp_path, first):
    a.write(MEMORY, FIRST)
    a.call("init", remote, env={"MEMORY_DIR": a.home / "notes", "BACKUP_ROOT": (usb := tmp_path / "usb")})
    before = head_of(remote)
    leak = a.write("notes/leak.md", "private\n")
    sync(a)
    leak.unlink()
    away = usb.rename(tmp_path / "away")
    reset(remote, before)
    a.call("sync", "--rejoin", code=3)
    shutil.rmtree(a.store)
    away.rename(usb)
    a.call(*first, code=None)
    a.call("sync")
    assert "+private" not in history_of(remote)
    assert head_of(next(usb.glob("syncd/*.git"))) == head_of(remote)


def test_a_follower_that_missed_two_purges_meets_both(pair, tmp_path):
    a, b = pair
    for name in ("one", "two"):
        a.write(f"notes/{name}.md", f"private {name}\n")
        sync(a, b)
    for name in ("one", "two"):
        a.call("move", new := tmp_path / f"{name}.git", "--without", a.home / f"notes/{name}.md")
    b.call("move", new)
    assert "private" not in history_of(new)


def test_a_rejoin_does_not_pass_over_a_recorded_purge(pair, remote):
    a, b = pair
    a.append(MEMORY, "- the door code\n")
    sync(a, b)
    a.write(MEMORY, FIRST)
    empty(remote)
    a.call("move", remote, "--without", a.home / MEMORY, "--keep-current")
    assert "syncd move" in b.call("sync", "--rejoin", code=1).stdout
    assert "door code" not in history_of(remote)


def rename_the_skill(b):
    (b.skills / "one").rename(b.skills / "uno")


def edit_the_deleted_file(b):
    b.append(DOOR, "more\n")


def break_the_skill(b):
    b.write(ONE, b.read(ONE).replace("---\n", "", 1))


@pytest.mark.parametrize("work", [rename_the_skill, edit_the_deleted_file, break_the_skill])
def test_a_follower_stops_if_its_unpushed_work_holds_what_was_dropped(pair, tmp_path, work):
    a, b = pair
    door = a.write(DOOR, "the door code\n")
    a.add_skill("one", "Steps.\nKnow the door code.\n")
    sync(a, b)
    door.unlink()
    a.write(ONE, skill("one"))
    a.call("move", new := tmp_path / "new.git", "--without", a.skills / "one", "--keep-current")
    work(b)
    assert "keep a copy" in b.call("move", new, code=1).stderr
    assert "door code" not in history_of(new)


def test_a_follower_that_a_purge_had_stopped_stays_so_when_the_old_remote_is_gone(pair, remote, tmp_path):
    a, b = pair
    before = head_of(remote)
    leak = a.write("notes/leak.md", "private\n")
    sync(a, b)
    leak.unlink()
    reset(remote, before)
    a.call("sync", "--rejoin")
    b.call("sync", code=1)
    shutil.rmtree(remote)
    a.call("move", new := tmp_path / "new.git", code=3)
    b.call("move", new, code=1)
    assert "+private" not in history_of(new)


@pytest.mark.parametrize("how", ["broken", "ignored and deleted"])
def test_no_version_is_kept_that_the_disk_has_lost(pair, tmp_path, how):
    a, b = pair
    door = a.write(DOOR, "the door code\n")
    sync(a, b)
    if how == "broken":
        break_the_skill(a)
    else:
        a.write(".claude/skills/.syncdignore", "door.txt\n")
    door.unlink()
    result = a.call("move", new := tmp_path / "new.git", "--without", a.skills / "one", "--keep-current", code=1)
    assert ("not the one on the disk" in result.stderr, history_of(new)) == (True, "")


def test_a_move_stops_once_if_its_own_pull_changes_the_cleaned_file(pair, tmp_path):
    a, b = pair
    a.append(MEMORY, "- open up with the door code\n")
    sync(a, b)
    b.write(MEMORY, b.read(MEMORY).replace("open up", "open the gate"))
    sync(b)
    a.write(MEMORY, FIRST)
    result = a.call("move", new := tmp_path / "new.git", "--without", a.home / MEMORY, "--keep-current", code=1)
    assert ("another machine has changed it" in result.stderr, history_of(new)) == (True, "")


def test_a_followers_commit_message_quotes_nothing_that_was_dropped(pair, tmp_path):
    a, b = pair
    a.append(MEMORY, "- the door code\n")
    sync(a, b)
    a.write(MEMORY, FIRST)
    a.call("move", new := tmp_path / "new.git", "--without", a.home / MEMORY, "--keep-current")
    b.write(MEMORY, edited := FIRST.replace("- first\n", ""))
    b.call("move", new)
    sync(a)
    assert (a.read(MEMORY), "door code" in history_of(new)) == (edited, False)


def test_a_copy_of_the_uncleaned_version_is_not_kept(pair, tmp_path):
    a, _ = pair
    a.append(MEMORY, "- the door code\n")
    a.write("notes/old.md", a.read(MEMORY))
    sync(a)
    a.write(MEMORY, FIRST)
    without = ["--without", "memory/MEMORY.md", "--without", "memory/old.md", "--keep-current"]
    assert "clean or delete it too" in a.call("move", new := tmp_path / "new.git", *without, code=1).stderr
    assert history_of(new) == ""


def test_a_follower_that_moved_the_dropped_line_stops(pair, tmp_path):
    a, b = pair
    steps = "".join(f"Step {number}.\n" for number in range(8))
    a.add_skill("one", steps + "Know the door code.\n")
    sync(a, b)
    a.add_skill("one", steps)
    a.write(".claude/skills/one/cafe\u0301.md", "A decomposed name is no unsaved change.\n")
    a.call("move", new := tmp_path / "new.git", "--without", a.skills / "one", "--keep-current")
    b.add_skill("one", "Know the door code.\n" + steps)
    b.call("move", new, code=1)
    assert "door code" not in history_of(new)
