import shutil

import pytest

from tests.support import codes, damage, files_in, git, skill, sync, wait_for

ONE = ".claude/skills/one/SKILL.md"


def empty_object(machine, name):
    """What a power cut leaves."""
    sha = machine.git("rev-parse", name)
    path = machine.store / "objects" / sha[:2] / sha[2:]
    path.unlink()
    path.write_bytes(b"")


def lose_objects(machine):
    shutil.rmtree(machine.store / "objects")


def lose_store(machine):
    shutil.rmtree(machine.store)


def corrupt_pack(machine):
    machine.git("repack", "-adq")
    (pack,) = machine.store.glob("objects/pack/*.pack")
    data = bytearray(pack.read_bytes())
    data[len(data) // 2] ^= 0xFF
    pack.unlink()
    pack.write_bytes(data)


def rebuild(machine, code=0):
    """No rebuild may change a live file, unless something arrives from another machine."""
    before = files_in(machine.skills)
    found = machine.json("doctor", "--rebuild", code=code)
    assert "rebuilt" in codes(found["notes"]) and "conflict" not in codes(found["notes"])
    assert files_in(machine.skills) == before
    machine.git("fsck", "--full")
    assert machine.git("show", "main:claude/skills/one/SKILL.md") == machine.read(ONE).strip()
    return found


def save_offline(machine, remote, *bodies):
    away = remote.rename(remote.with_name("away"))
    for body in bodies:
        machine.add_skill("one", body + "\n")
        machine.run("backup", "-m", body, code=1)
    away.rename(remote)


def subjects(remote):
    return git("--git-dir", remote, "log", "--format=%s", "main").splitlines()


@pytest.fixture
def ready(a, remote):
    a.add_skill("one")
    a.add_skill("two")
    a.run("init", remote)
    return a


@pytest.mark.parametrize(("harm", "code"), [(lose_objects, 1), (lose_store, 1), (corrupt_pack, 3)])
def test_an_unsynced_edit_survives_and_goes_out(ready, remote, harm, code):
    ready.add_skill("one", "Edited.\n")
    harm(ready)
    wreck = files_in(ready.store)
    problem = ready.json("doctor", code=code)["problems"][0]
    assert problem["code"] == "damaged" and "--rebuild" in problem["remedy"]
    rebuild(ready)
    assert [files_in(kept) for kept in ready.data.glob("store.damaged-*")] == ([wreck] if wreck else [])
    assert git("--git-dir", remote, "show", "main:claude/skills/one/SKILL.md").endswith("Edited.")


@pytest.mark.parametrize(
    ("lost", "survivors"),
    [
        ("main:claude/skills/one/SKILL.md", ["Third", "Second", "First"]),
        ("main~:claude/skills/one/SKILL.md", ["Third", "Second", "First"]),
        ("main~:claude", ["Third", "Second", "First"]),
        ("main~2", ["Third", "Second"]),
        ("main", ["Second", "First"]),
    ],
)
def test_unpushed_history_is_salvaged_around_the_damage(ready, remote, lost, survivors):
    pushed = ready.git("rev-parse", "main")
    save_offline(ready, remote, "First", "Second", "Third")
    empty_object(ready, lost)
    rebuild(ready)
    assert [subject for subject in subjects(remote) if subject in ("First", "Second", "Third")] == survivors
    assert ready.git("merge-base", "main", pushed) == pushed


def test_an_unpushed_return_to_an_old_version_is_not_undone(ready, remote):
    ready.add_skill("one", "A mistake.\n")
    ready.run("backup")
    save_offline(ready, remote, "Steps.")
    lose_objects(ready)
    rebuild(ready)
    assert ready.read(ONE) == skill("one")


def test_the_spare_state_tells_an_edit_from_a_version_that_is_behind(ready):
    ready.add_skill("one", "A mistake.\n")
    ready.run("backup")
    ready.add_skill("one")
    (ready.store / "syncd/state").write_bytes(b"")
    empty_object(ready, "main:claude/skills/two/SKILL.md")
    rebuild(ready)


def test_the_other_machines_edits_merge_with_ours(pair):
    a, b = pair
    b.append("notes/MEMORY.md", "- from b\n")
    b.add_skill("two", "From b.\n")
    b.run("sync")
    a.append("notes/MEMORY.md", "- from a\n")
    lose_store(a)
    a.run("doctor", "--rebuild")
    assert a.read("notes/MEMORY.md").endswith("- second\n- from b\n- from a\n")
    assert a.read(".claude/skills/two/SKILL.md") == skill("two", "From b.\n")


def test_a_backup_folder_serves_when_the_remote_is_away_and_keeps_its_artifacts(ready, remote, tmp_path):
    ready.run("destination", "add", "usb", tmp_path / "usb", "--folder")
    ready.add_skill("one", "Edited.\n")
    ready.run("backup", "-m", "Before the damage", "--artifacts", ready.write("out/report.txt", "large\n").parent)
    remote.rename(tmp_path / "away")
    lose_store(ready)
    rebuild(ready, code=3)
    assert "Before the damage" in ready.git("log", "--format=%s", "main")
    assert not any("report.txt" in path for path in ready.stored())


def test_the_live_files_alone_are_enough_and_join_the_remote_later(ready, remote, tmp_path):
    away = remote.rename(tmp_path / "away")
    lose_objects(ready)
    rebuild(ready, code=1)
    away.rename(remote)
    ready.run("sync")
    assert ready.read(ONE) == skill("one")


def test_a_purged_history_is_not_pushed_back(ready, remote):
    clean = ready.git("rev-parse", "main")
    leak = ready.write(".claude/skills/one/leak.txt", "private\n")
    ready.run("backup", "-m", "Leak")
    leak.unlink()
    git("--git-dir", remote, "update-ref", "refs/heads/main", clean)
    ready.run("sync", "--rejoin")
    save_offline(ready, remote, "Later")
    empty_object(ready, "main")
    rebuild(ready)
    assert "Leak" not in subjects(remote)


def test_an_encrypted_remote_serves_too(a, remote):
    a.add_skill("one")
    a.run("init", remote, "--encrypt", "--yes", env={"SYNCD_PASSPHRASE": "several plain words in a row"})
    first = a.git("rev-parse", "main")
    a.add_skill("one", "Edited.\n")
    lose_objects(a)
    rebuild(a)
    assert a.git("rev-parse", "main~") == first


def test_a_running_daemon_goes_on_with_the_new_store(ready, remote):
    daemon = ready.start_daemon("--debounce", "0.1")
    wait_for(lambda: "is running" in ready.read("daemon.out"))
    empty_object(ready, "main:claude/skills/two/SKILL.md")
    rebuild(ready, code=None)
    ready.add_skill("three")
    wait_for(lambda: "three" in git("--git-dir", remote, "ls-tree", "-r", "main"))
    assert daemon.poll() is None


def test_a_sound_store_is_left_alone(ready):
    assert "not-rebuilt" in codes(ready.json("doctor", "--rebuild")["notes"])
    assert not list(ready.data.glob("store.damaged-*"))


@pytest.mark.in_process
@pytest.mark.parametrize("is_store_left", [False, True])
def test_without_the_state_an_edit_that_had_yet_to_arrive_is_not_dropped(pair, is_store_left):
    a, b = pair
    b.append("notes/MEMORY.md", "- from b\n")
    b.run("sync")
    away = (a.home / "notes").rename(a.home / "unplugged")
    a.run("sync", code=3)
    away.rename(a.home / "notes")
    a.append("notes/MEMORY.md", "- from a\n")
    shutil.rmtree(a.store / "syncd" if is_store_left else a.store)
    damage(a.store)
    a.run("doctor", "--rebuild", code=None)
    a.run("sync")
    assert "from a" in a.read("notes/MEMORY.md")
    assert a.git("grep", "from b", "main")


@pytest.mark.in_process
def test_a_deletion_that_waits_for_a_root_to_return_outlasts_a_rebuild(pair):
    a, b = pair
    a.write("notes/old.md", "- old\n")
    sync(a, b)
    (b.home / "notes/old.md").unlink()
    sync(b)
    away = (a.home / "notes").rename(a.home / "unplugged")
    a.run("sync", code=3)
    damage(a.store)
    a.run("doctor", "--rebuild", code=None)
    away.rename(a.home / "notes")
    sync(a, b)
    assert a.read("notes/old.md") is b.read("notes/old.md") is None


@pytest.mark.in_process
def test_what_another_git_removed_from_a_root_that_was_away_is_still_no_deletion(pair):
    a, b = pair
    notes = a.home / "notes"
    for command in ("init -qb main", "add -A", "commit -qm one", "switch -qc feature"):
        git(*command.split(), cwd=notes)
    a.write("notes/new.md", "- on the branch\n")
    a.add_skill("three")
    for command in ("add -A", "commit -qm two"):
        git(*command.split(), cwd=notes)
    sync(a, b)
    git("switch", "-q", "main", cwd=(away := notes.rename(a.home / "unplugged")))
    empty_object(a, "main:claude/skills/three/SKILL.md")
    a.run("doctor", "--rebuild", code=None)
    away.rename(notes)
    sync(a, b)
    assert b.read("notes/new.md")
