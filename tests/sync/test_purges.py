"""A machine that lags behind a purge sends none of it back."""

import shutil
from unittest import mock

import pytest

from syncd.sync.cycle import Cycle
from tests.support import files_in, git, skill, sync
from tests.sync.test_rewrites import FIRST, MEMORY, empty, head_of, history_of, reset

pytestmark = pytest.mark.in_process
ONE, DOOR = ".claude/skills/one/SKILL.md", ".claude/skills/one/door.txt"
STEPS = "".join(f"Step {n} of many.\n" for n in range(8))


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
    assert "syncd resolve" in b.call("move", new, code=1).stderr  # the edit also drops a line that had just arrived
    b.call("resolve", "memory/MEMORY.md", "--keep")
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


@pytest.fixture
def encrypted_pair(a, b, remote):
    for machine in (a, b):
        machine.env["SYNCD_PASSPHRASE"] = "a long enough passphrase"
    a.write(MEMORY, FIRST)
    a.call("init", remote, "--encrypt", "--machine", "a", env={"MEMORY_DIR": a.home / "notes"})
    b.call("restore", remote, "--machine", "b", "--yes")
    return a, b


def purge_by_reset(a, b, remote):
    before = head_of(remote)
    leak = a.write("notes/leak.md", "private\n")
    sync(a, b)
    leak.unlink()
    reset(remote, before)
    a.call("sync", "--rejoin")


def test_a_later_failure_does_not_make_a_follower_forget_a_rewrite(pair, remote, tmp_path):
    a, b = pair
    purge_by_reset(a, b, remote)
    b.call("sync", code=1)
    shutil.rmtree(remote)
    b.call("sync", code=1)
    a.call("move", new := tmp_path / "new.git", code=3)
    assert "--rejoin" in b.call("move", new, code=1).stdout
    assert "+private" not in history_of(new)


def test_a_stopped_machine_fills_no_mirror_once_the_old_remote_is_gone(pair, remote, tmp_path):
    a, b = pair
    leak = a.write("notes/leak.md", "private\n")
    sync(a, b)
    leak.unlink()
    a.call("move", new := tmp_path / "new.git", "--without", "memory/leak.md")
    git("init", "--bare", "-b", "main", mirror := tmp_path / "mirror.git")
    b.call("destination", "add", "mirror", mirror, code=None)
    b.call("sync", code=1)
    shutil.rmtree(remote)
    b.call("sync", code=1)
    assert "+private" not in history_of(mirror)
    b.call("move", new)
    assert head_of(mirror) == head_of(new)


def test_an_encrypted_follower_stops_at_an_old_remote_that_was_rewritten(encrypted_pair, remote, tmp_path):
    a, b = encrypted_pair
    purge_by_reset(a, b, remote)
    a.call("move", new := tmp_path / "new.git")
    assert "--rejoin" in b.call("move", new, code=1).stdout
    sync(a)
    assert "+private" not in a.git("log", "-p", "main")


def test_an_encrypted_follower_is_told_to_follow_a_purge_at_the_same_address(encrypted_pair, remote):
    a, b = encrypted_pair
    a.append(MEMORY, "- the door code\n")
    sync(a, b)
    a.write(MEMORY, FIRST)
    empty(remote)
    a.call("move", remote, "--without", a.home / MEMORY, "--keep-current")
    assert "syncd move" in (told := b.call("sync", code=1).stdout) and "--republish" not in told
    b.call("move", remote)
    assert b.read(MEMORY) == FIRST


def rename_with_its_name(machine):
    (machine.skills / "one").rename(machine.skills / "uno")
    machine.write(".claude/skills/uno/SKILL.md", skill("uno", STEPS + "Know the door code.\n"))


def test_a_purge_names_the_earlier_name_of_a_skill(pair, tmp_path):
    a, _ = pair
    a.add_skill("one", STEPS + "Know the door code.\n")
    sync(a)
    rename_with_its_name(a)
    sync(a)
    a.add_skill("uno", STEPS)
    move = ("move", new := tmp_path / "new.git", "--keep-current", "--without", a.skills / "uno")
    assert "--without claude/skills/one/SKILL.md" in a.call(*move, code=1).stderr
    a.call(*move, "--without", "claude/skills/one/SKILL.md")
    assert "door code" not in history_of(new)


def test_a_follower_that_renamed_a_purged_skill_waits(pair, tmp_path):
    a, b = pair
    a.add_skill("one", STEPS + "Know the door code.\n")
    sync(a, b)
    a.add_skill("one", STEPS)
    a.call("move", new := tmp_path / "new.git", "--without", a.skills / "one", "--keep-current")
    rename_with_its_name(b)
    assert "uno/SKILL.md" in b.call("move", new, code=1).stderr
    shutil.rmtree(b.skills / "uno")
    b.call("move", new)
    assert "door code" not in history_of(new)


def test_a_purge_that_keeps_a_skill_waits_for_its_conflicts(pair, tmp_path):
    a, b = pair
    door = a.write(DOOR, "the door code\n")
    a.write(script := ".claude/skills/one/run.py", "x = 1\n")
    sync(a, b)
    a.write(script, "x = 2\n")
    b.write(script, "x = 3\n")
    sync(a, b, a)
    door.unlink()
    move = ("move", new := tmp_path / "new.git", "--without", a.skills / "one", "--keep-current")
    assert "syncd resolve claude/skills/one/run.py" in a.call(*move, code=1).stderr
    a.call("resolve", "claude/skills/one/run.py", "--keep")
    a.call(*move)
    assert "door code" not in history_of(new)


def test_a_follower_waits_for_its_own_conflict_in_a_kept_skill(pair, remote, tmp_path):
    a, b = pair
    door = a.write(DOOR, "the door code\n")
    a.write(script := ".claude/skills/one/run.py", "x = 1\n")
    sync(a, b)
    a.write(script, "x = 2\n")
    sync(a)
    door.unlink()
    hook = remote / "hooks/pre-receive"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text("#!/bin/sh\nexit 1\n")
    hook.chmod(0o755)
    b.write(script, "x = 3\n")
    b.call("sync", code=1)
    hook.unlink()
    a.call("move", new := tmp_path / "new.git", "--without", a.skills / "one", "--keep-current")
    b.write(script, "x = 2\n")
    assert "syncd resolve claude/skills/one/run.py" in b.call("move", new, code=1).stderr
    b.call("resolve", "claude/skills/one/run.py", "--keep", code=None)
    b.call("move", new)
    assert "door code" not in history_of(new)


def test_a_cleaned_skill_that_a_follower_deleted_returns_whole(pair, tmp_path):
    a, b = pair
    a.add_skill("one", "Know the door code.\n")
    a.write(".claude/skills/one/reference.md", "Details.\n")
    sync(a, b)
    a.add_skill("one")
    a.call("move", new := tmp_path / "new.git", "--without", a.skills / "one", "--keep-current")
    shutil.rmtree(b.skills / "one")
    b.call("move", new)
    assert files_in(b.skills / "one") == files_in(a.skills / "one")


def test_a_follower_that_deleted_a_file_of_a_kept_skill_keeps_it_deleted(pair, tmp_path):
    a, b = pair
    a.add_skill("one", "Know the door code.\n")
    a.write(reference := ".claude/skills/one/reference.md", "Details.\n")
    sync(a, b)
    a.add_skill("one")
    a.call("move", new := tmp_path / "new.git", "--without", a.skills / "one", "--keep-current")
    (b.home / reference).unlink()
    b.call("move", new)
    sync(a)
    assert (a.read(reference), b.read(reference), "door code" in history_of(new)) == (None, None, False)


def test_a_follower_that_deleted_cleaned_files_quotes_nothing_of_them(pair, tmp_path):
    a, b = pair
    a.write(ONE, "---\nname: one\ndescription: Has the door code. Use when at the door.\n---\n\n# The door code\n")
    a.write(note := "notes/door.md", "# The door code\n\n- the door code\n")
    sync(a, b)
    a.add_skill("one")
    a.write(note, "- ask\n")
    targets = ("--without", a.skills / "one", "--without", a.home / note)
    a.call("move", new := tmp_path / "new.git", *targets, "--keep-current")
    shutil.rmtree(b.skills / "one")
    (b.home / note).unlink()
    b.append(MEMORY, "- more\n")
    b.call("move", new)
    assert "+- more" in history_of(new) and "door code" not in history_of(new)


def test_a_notice_does_not_make_a_follower_forget_a_rewrite(pair, remote, tmp_path):
    a, b = pair
    purge_by_reset(a, b, remote)
    b.call("sync", code=1)
    a.call("move", new := tmp_path / "new.git")
    b.call("sync", code=1)
    shutil.rmtree(remote)
    b.call("move", new, code=1)
    assert "+private" not in history_of(new)


def test_a_stopped_machine_starts_no_move_once_the_old_remote_is_gone(pair, remote, tmp_path):
    a, b = pair
    purge_by_reset(a, b, remote)
    b.call("sync", code=1)
    shutil.rmtree(remote)
    new = tmp_path / "new.git"
    assert "new address in the config" in b.call("move", new, code=1).stderr
    assert not git("--git-dir", new, "for-each-ref")
    b.config.write_text(b.config.read_text().replace(str(remote), str(new)))
    b.call("move", new)
    assert head_of(new) == b.git("rev-parse", "main")


def test_a_rename_that_was_pushed_does_not_stop_an_idle_follower(pair, tmp_path):
    a, b = pair
    draft = a.write("notes/draft.md", STEPS + "the door code\n")
    sync(a)
    draft.unlink()
    final = a.write("notes/final.md", STEPS)
    sync(a, b)
    final.unlink()
    a.call("move", new := tmp_path / "new.git", "--without", "memory/draft.md")
    b.call("move", new)
    assert b.read("notes/final.md") is None


@pytest.mark.parametrize("edits_config", [True, False])
def test_a_follower_that_changed_its_remote_by_hand_keeps_its_work_and_takes_the_cleaned_file(
    pair, remote, tmp_path, edits_config
):
    a, b = pair
    a.append(MEMORY, "- kept\n- the door code\n")
    a.write("notes/old.md", "old\n")
    sync(a, b)
    a.write(MEMORY, FIRST + "- kept\n")
    sync(a)
    a.call("move", new := tmp_path / "new.git", "--without", a.home / MEMORY, "--keep-current")
    (b.home / "notes/old.md").unlink()
    if edits_config:
        b.config.write_text(b.config.read_text().replace(str(remote), str(new)))
        assert "syncd move" in b.call("sync", code=1).stdout
    else:
        b.call("destination", "remove", "origin")
        assert "syncd move" in b.call("init", new, code=1).stdout
    b.call("move", new)
    assert (b.read(MEMORY), b.read("notes/old.md")) == (FIRST + "- kept\n", None)


def test_a_skill_that_was_broken_and_renamed_can_be_purged(pair, tmp_path):
    a, _ = pair
    a.write(ONE, skill("uno", STEPS + "door code\n").replace("\n---\n\n", "\n\n", 1))
    a.call("sync", code=3)
    (a.skills / "one").rename(a.skills / "uno")
    a.add_skill("uno", STEPS + "door code\n")
    sync(a)
    a.add_skill("uno", STEPS)
    move = ["move", new := tmp_path / "new.git", "--keep-current", "--without", "claude/skills/uno"]
    assert "`--without claude/skills/one/SKILL.md`" in a.call(*move, code=1).stderr
    a.call(*move, "--without", "claude/skills/one/SKILL.md")
    assert "door code" not in history_of(new)


def test_a_purge_by_hand_is_noticed_after_a_pull_that_was_interrupted(pair, remote):
    a, b = pair
    clean, sync_disk = head_of(remote), Cycle.sync_disk
    a.write("notes/leak.md", "the door code\n")
    sync(a)

    def interrupted(self, state, *args, **options):
        if state.head != clean:
            raise KeyboardInterrupt
        return sync_disk(self, state, *args, **options)

    with mock.patch.object(Cycle, "sync_disk", interrupted):
        assert b.call("sync", code=None).returncode
    reset(remote, clean)
    b.call("sync", code=1)
    assert "door code" not in history_of(remote)


def test_a_purged_file_that_an_ignore_file_takes_in_is_not_sent_again(pair, tmp_path):
    a, _ = pair
    a.write("notes/.syncdignore", "*\n!*.md\n!.syncdignore\n")
    leak = a.write("notes/leak.md", "the door code\n")
    sync(a)
    a.call("move", new := tmp_path / "new.git", "--without", leak)
    assert "door code" not in history_of(new)


def test_a_purge_drops_the_quote_in_a_rollbacks_subject(pair, tmp_path):
    a, _ = pair
    a.append(MEMORY, "- the door code\n")
    a.append(ONE, "One more step.\n")
    sync(a)
    a.call("rollback", "one")
    a.write(MEMORY, FIRST)
    a.call("move", new := tmp_path / "new.git", "--without", a.home / MEMORY, "--keep-current")
    assert "door code" not in history_of(new)


def test_a_rollback_goes_on_back_after_a_purge(pair, tmp_path):
    a, _ = pair
    leak = a.write("notes/leak.md", "the door code\n")
    sync(a)
    leak.unlink()
    for version in "1234":
        a.add_skill("one", f"Version {version}.\n")
        a.call("backup", "-m", f"Write version {version}")
    for _ in range(2):
        a.call("rollback", "one")
    a.call("move", tmp_path / "new.git", "--without", leak)
    a.call("rollback", "one")
    assert a.read(ONE) == skill("one", "Version 1.\n")


@pytest.mark.parametrize("command", ["sync", "move", "restore"])
def test_a_mirror_from_before_a_purge_is_not_merged_as_the_remote(pair, tmp_path, command):
    a, _ = pair
    a.call("destination", "add", "nas", nas := tmp_path / "nas.git")
    leak = a.write("notes/leak.md", "the door code\n")
    sync(a)
    leak.unlink()
    a.call("move", tmp_path / "new.git", "--without", leak, code=3)
    a.call("destination", "remove", "origin" if command == "sync" else "nas")
    if command == "restore":
        a.call("destination", "remove", "origin")
    result = a.call(command, *([] if command == "sync" else [nas]), code=1)
    assert "is not merged" in result.stdout + result.stderr and not leak.exists()
    if command == "sync":
        a.call("destination", "remove", "nas")
    a.call("move", third := tmp_path / "third.git")
    assert "door code" not in history_of(third)
