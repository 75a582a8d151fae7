"""Following a purge gives what following a plain move gives, but for the dropped files."""

import shutil
import time

import pytest

from syncd.engine import move
from tests.support import sync
from tests.sync.test_purges import DOOR, ONE, STEPS
from tests.sync.test_rewrites import FIRST, MEMORY, head_of, history_of, reset

pytestmark = pytest.mark.in_process


@pytest.fixture
def new(tmp_path):
    return tmp_path / "new.git"


@pytest.fixture
def purge(pair, new):
    """The command that drops a file which has nothing to do with the rest of the story."""
    a, b = pair
    leak = a.write("notes/leak.md", "private\n")
    sync(a, b)
    leak.unlink()
    return "move", new, "--without", "memory/leak.md"


@pytest.mark.parametrize("path", [MEMORY, ONE])
def test_an_idle_follower_that_changed_its_remote_by_hand_undoes_no_removal(pair, remote, new, purge, path):
    a, b = pair
    before = a.read(path)
    a.append(path, "- a wrong fact\n")
    sync(a, b)
    a.write(path, before)
    a.call(*purge)
    b.config.write_text(b.config.read_text().replace(str(remote), str(new)))
    b.call("move", new)
    sync(a)
    assert a.read(path) == b.read(path) == before


@pytest.mark.parametrize("is_interrupted", [False, True])
def test_what_the_mover_deletes_during_the_move_stays_deleted(pair, remote, purge, monkeypatch, is_interrupted):
    a, _ = pair
    a.append(MEMORY, "- a wrong fact\n")
    scratch, leave_notice = a.write("notes/scratch.md", "scratch\n"), move._leave_notice

    def meanwhile(*args, **options):
        monkeypatch.setattr(move, "_leave_notice", leave_notice)
        a.write(MEMORY, FIRST + "- something else\n")
        scratch.unlink()
        if is_interrupted:
            raise KeyboardInterrupt
        return leave_notice(*args, **options)

    monkeypatch.setattr(move, "_leave_notice", meanwhile)
    if is_interrupted:
        assert a.call(*purge, code=None).returncode
    a.call(*purge)
    assert (a.read(MEMORY), scratch.exists()) == (FIRST + "- something else\n", False)


def test_a_followers_removal_of_a_line_beats_a_deletion(pair, new, purge):
    a, b = pair
    plan = a.write("notes/plan.md", STEPS)
    sync(a)
    a.append("notes/plan.md", "A wrong step.\n")
    sync(a, b)
    plan.unlink()
    a.call(*purge)
    b.write("notes/plan.md", STEPS)
    b.call("move", new)
    assert b.read("notes/plan.md") == STEPS


def test_a_conflict_that_a_follower_resolved_stays_resolved(pair, new, purge):
    a, b = pair
    for each in pair:
        each.write(".claude/skills/one/run.py", f"name = {each.name!r}\n")
    sync(a, b, a)
    a.call(*purge)
    assert "run.py" in b.call("conflicts", code=None).stdout
    b.call("resolve", "claude/skills/one/run.py", "--keep", code=None)
    b.call("move", new)
    assert "run.py" not in b.call("conflicts", code=None).stdout


def test_a_follower_that_renamed_a_cleaned_file_to_a_name_once_used_waits(pair, new):
    a, b = pair
    old = a.write("notes/todo.md", "buy milk\n")
    sync(a)
    old.unlink()
    sync(a)
    a.write("notes/draft.md", STEPS + "the door code\n")
    sync(a, b)
    a.write("notes/draft.md", STEPS)
    a.call("move", new, "--without", "memory/draft.md", "--keep-current")
    (b.home / "notes/draft.md").rename(b.home / "notes/todo.md")
    b.append("notes/todo.md", "One more step.\n")
    b.call("move", new, code=1)
    assert "door code" not in history_of(new)


def test_a_follower_that_was_restored_from_a_folder_sends_no_dropped_file(a, b, remote, new, tmp_path):
    a.add_skill("one")
    door = a.write(DOOR, "the door code\n")
    a.call("init", remote)
    a.call("backup", "--backup-root", usb := tmp_path / "usb")
    b.call("restore", usb, "--machine", "b", "--yes")
    door.unlink()
    sync(a)
    a.call("move", new, "--without", a.skills / "one", "--keep-current")
    b.call("move", new, code=1)
    assert "door code" not in history_of(new)


def test_a_follower_that_was_stopped_once_is_still_told_what_is_ignored(pair, new):
    a, b = pair
    a.write("notes/door.md", "the door code\n")
    sync(a, b)
    a.call("move", new, "--without", "memory/door.md")
    copy = b.write("notes/copy.md", "the door code\n")
    b.call("move", new, code=1)
    copy.unlink()
    assert "take /door.md out of `ignore`" in b.call("move", new).stdout


@pytest.mark.parametrize("path", [MEMORY, "notes/scratch.md"])
def test_a_second_follower_undoes_no_deletion_by_the_first(pair, machine, remote, new, purge, path):
    (a, b), c = pair, machine("c")
    sync(a)
    c.call("restore", remote, "--machine", "c", "--yes")
    before = b.read(path)
    b.append(path, "- a wrong fact\n")
    sync(b, c)
    shutil.rmtree(remote)
    a.call(*purge, code=3)
    b.call("move", new)
    if before:
        b.write(path, before)
    else:
        (b.home / path).unlink()
    sync(b)
    c.call("move", new)
    sync(b)
    assert b.read(path) == before


@pytest.mark.parametrize("path", [MEMORY, "notes/topic.md"])
def test_a_stale_rewrite_after_a_purge_is_still_a_conflict(pair, purge, path):
    a, b = pair
    stale = a.read(path) or ""
    b.append(path, "- b's fact\n")
    sync(b)
    a.call(*purge)
    a.write(path, stale + "- a's fact\n")
    sync(a)
    assert "b's fact" in a.call("conflicts", code=None).stdout


@pytest.mark.parametrize("how", ["purge", "--rejoin", "--republish"])
def test_a_return_to_one_side_of_a_merge_is_an_edit(pair, remote, new, purge, how):
    a, b = pair
    b.append(MEMORY, "- a wrong fact\n")
    sync(b)
    time.sleep(1.1)  # history is listed by date, and the version returned to must be the later one
    a.append(MEMORY, "- a's fact\n")
    wanted = a.read(MEMORY)
    sync(a, b)
    merged = head_of(remote)
    b.write(MEMORY, wanted)
    if how == "purge":
        a.call(*purge)
        b.call("move", new)
    else:
        sync(b)
        reset(remote, merged)
        a.add_skill("three")
        sync(a)
        b.call("sync", how)
    assert b.read(MEMORY) == wanted


def test_a_follower_that_edits_the_cleaned_line_sends_no_dropped_version(pair, new):
    a, b = pair
    a.append(MEMORY, "- the door code\n")
    sync(a, b)
    a.write(MEMORY, FIRST + "- taken out\n")
    a.call("move", new, "--without", "memory/MEMORY.md", "--keep-current")
    b.call("move", new)
    b.write(MEMORY, FIRST)
    sync(b)
    assert "door code" not in history_of(new)
