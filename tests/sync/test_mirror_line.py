"""A mirror that cannot have `main` itself gets a line of its own, and is never forced."""

import random
import shutil

import pytest

from tests.refusing import WORD, has_word, head_of, leads_to, refuse_word, tree_of
from tests.support import codes, damage, files_in, git, sync

pytestmark = pytest.mark.in_process

MEMORY, BAD = "notes/MEMORY.md", "notes/bad.md"


@pytest.fixture
def mirror(pair, tmp_path):
    mirror = tmp_path / "mirror.git"
    for machine in pair:
        machine.run("destination", "add", "spare", mirror)
    git("--git-dir", mirror, "config", "receive.denyNonFastForwards", "true")
    sync(*pair)
    return mirror


def errors(machine, *args, code):
    return {each["path"]: each for each in machine.json(*args, code=code)["problems"]}


def add_and_delete(machine, code=3):
    machine.write(BAD, WORD)
    machine.add_skill("three")
    found = errors(machine, "backup", "-m", "Add two things", code=code)
    (machine.home / BAD).unlink()
    return found


def go_on_from_both(a, b, mirror, remote):
    """With edits that cross, so that `main` gets a merge."""
    a.append(MEMORY, "- from a\n")
    b.add_skill("four")
    sync(b, a, b)
    assert tree_of(mirror) == tree_of(remote)
    settled = head_of(mirror)
    for machine in (a, b):
        for command in ("sync", "status", "verify"):
            assert machine.json(command)["verdict"] == "OK"
    assert head_of(mirror) == settled and "spare" not in [each["path"] for each in a.json("doctor")["problems"]]


def test_a_mirror_keeps_the_commits_that_the_remote_refused_and_goes_on(pair, mirror, remote):
    a, b = pair
    refuse_word(remote)
    assert list(add_and_delete(a)) == ["origin"]
    old = head_of(mirror)
    sync(a)
    go_on_from_both(a, b, mirror, remote)
    assert leads_to(mirror, old) and leads_to(mirror, head_of(remote)) and not has_word(remote)


def test_a_mirror_that_refuses_what_the_remote_took_gets_all_the_rest(pair, mirror, remote, machine):
    a, b = pair
    refuse_word(mirror)
    error = add_and_delete(a)["spare"]
    assert "memory/bad.md" in error["message"] and "change or delete memory/bad.md" in error["remedy"]
    old = head_of(remote)
    assert "history-kept-here" in codes(a.json("sync")["notes"])
    go_on_from_both(a, b, mirror, remote)
    assert leads_to(remote, old) and not has_word(mirror)
    subjects = [git("--git-dir", each, "log", "--format=%s", "main").split("\n") for each in (mirror, remote)]
    assert len(subjects[0]) == len(subjects[1]) and "Add two things" in subjects[0]

    c = machine("c")
    c.run("restore", mirror, "--machine", "c", "--yes")
    assert files_in(c.skills) == files_in(a.skills) and files_in(c.home / "notes") == files_in(a.home / "notes")


@pytest.mark.soak
def test_a_version_that_lost_a_conflict_is_named_with_the_way_to_settle_it(pair, mirror):
    a, b = pair
    refuse_word(mirror)
    b.add_skill("one", WORD)
    b.run("sync", code=3)
    a.add_skill("one", "Steps of a.\n")
    assert "`syncd resolve claude/skills/one/SKILL.md`" in errors(a, "sync", code=3)["spare"]["remedy"]
    a.run("resolve", "one", "--keep")
    sync(a, b)
    assert tree_of(mirror) == tree_of(a.store) and not has_word(mirror)


@pytest.mark.soak
def test_both_hosts_refuse_the_same_file(pair, mirror, remote):
    a, _ = pair
    refuse_word(remote)
    refuse_word(mirror)
    assert len(add_and_delete(a, code=1)) == 2
    sync(a)
    assert head_of(mirror) == head_of(remote)


@pytest.mark.soak
def test_a_mirror_that_got_its_line_while_the_remote_was_away_goes_on_after_main_is_written_again(pair, mirror, remote):
    a, b = pair
    refuse_word(remote)
    refuse_word(mirror)
    away = remote.rename(remote.with_name("away"))
    add_and_delete(a, code=1)
    assert list(errors(a, "sync", code=3)) == ["origin"]
    assert list(errors(a, "sync", code=3)) == ["origin"]
    away.rename(remote)
    sync(a)
    go_on_from_both(a, b, mirror, remote)


@pytest.mark.soak
def test_a_machine_that_is_behind_finds_its_snapshot_in_the_line(pair, mirror, remote):
    a, b = pair
    refuse_word(mirror)
    add_and_delete(a)
    sync(a, b)
    a.append(MEMORY, "- later\n")
    sync(a)
    later = head_of(mirror)
    remote.rename(remote.with_name("away"))
    assert list(errors(b, "sync", code=3)) == ["origin"]
    b.add_skill("four")
    assert errors(b, "sync", code=1)["spare"]["code"] == "mirror-diverged" and head_of(mirror) == later


def test_a_line_is_no_proof_with_other_files_or_with_damage(pair, mirror):
    a, _ = pair
    refuse_word(mirror)
    add_and_delete(a)
    sync(a)
    true = head_of(mirror)
    raw = git("--git-dir", mirror, "cat-file", "commit", "main")
    older = git("--git-dir", mirror, "rev-parse", "main~2^{tree}")
    false = raw.replace(tree_of(mirror), older)
    false = git("--git-dir", mirror, "hash-object", "-w", "-t", "commit", "--stdin", input=false)
    git("--git-dir", mirror, "update-ref", "refs/heads/main", false)
    assert errors(a, "verify", code=3)["spare"]["code"] == "not-held"
    assert "spare" in errors(a, "sync", code=3)
    git("--git-dir", mirror, "update-ref", "refs/heads/main", true)
    damage(mirror)
    assert "spare" in errors(a, "verify", code=3)


@pytest.mark.parametrize("strict", ["mirror", "remote"])
def test_a_mirror_with_a_line_can_become_the_remote_though_it_lags(pair, mirror, remote, strict):
    a, b = pair
    refuse_word(mirror if strict == "mirror" else remote)
    add_and_delete(a)
    sync(a)
    for each in pair:
        each.run("destination", "remove", "spare")
    b.append(MEMORY, "- from b\n")
    sync(b, a)
    shutil.rmtree(remote)
    for each in pair:
        each.run("move", mirror)
    sync(a)
    assert tree_of(mirror) == tree_of(a.store) == tree_of(b.store)
    assert a.read(MEMORY).endswith("- from b\n") and a.read(BAD) is None and has_word(mirror) == (strict == "remote")


def test_a_line_does_not_go_on_over_a_purge(pair, mirror, tmp_path):
    a, _ = pair
    refuse_word(mirror)
    add_and_delete(a)
    sync(a)
    shutil.rmtree(a.skills / "three")
    sync(a)
    before = head_of(mirror)
    report = errors(a, "move", tmp_path / "new.git", "--without", "three", code=3)
    assert report["spare"]["code"] == "mirror-diverged" and head_of(mirror) == before


@pytest.mark.soak
def test_a_machine_that_was_restored_from_a_line_follows_a_purge(pair, mirror, machine, tmp_path):
    a, c, new = pair[0], machine("c"), tmp_path / "new.git"
    refuse_word(mirror)
    add_and_delete(a)
    sync(a)
    shutil.rmtree(a.skills / "three")
    sync(a)
    c.run("restore", mirror, "--machine", "c", "--yes")
    a.run("move", new, "--without", "three", code=3)
    c.run("move", new)
    assert "three" not in git("--git-dir", new, "log", "--name-only", "--format=", "main")


@pytest.mark.soak
@pytest.mark.parametrize("seed", range(8))
def test_two_machines_and_two_refusing_hosts_end_in_step(pair, mirror, remote, machine, tmp_path, seed):
    a, b = pair
    chance, away, notes = random.Random(seed), remote.with_name("away"), []
    for each in pair:
        each.run("destination", "add", "usb", tmp_path / "usb", "--folder")
    refuse_word(remote, "Remote7word|Either7word")
    refuse_word(mirror, "Mirror7word|Either7word")

    def clean(each, step):
        for number in range(2):
            each.write(f"notes/{each.name}{number}.txt", f"clean {step} {number}\n")

    for step in range(22):
        each, act = chance.choice(pair), chance.choice(["spoil", "spoil", "clean", "clean", "note", "note", "unplug"])
        if act == "spoil":
            word = chance.choice(["Remote7word", "Mirror7word", "Either7word"])
            each.write(f"notes/{each.name}{chance.randrange(2)}.txt", f"{step} {word}\n")
        elif act == "clean":
            clean(each, step)
        elif act == "note":
            notes.append(f"- {chance.getrandbits(60):x} {chance.getrandbits(60):x}\n")
            each.append(MEMORY, notes[-1])
        else:
            remote.rename(away) if remote.exists() else away.rename(remote)
        found = codes(each.json("backup", "-m", f"Step {step}", code=None)["problems"])
        assert set(found) <= {"push-refused", "not-found", "mirror-diverged"}
    if away.exists():
        away.rename(remote)
    for each in pair:
        clean(each, "last")
        each.run("sync", code=None)
    sync(a, b, a)
    for each in pair:
        each.run("verify")
        assert all(note in each.read(MEMORY) for note in notes) and each.json("conflicts") == []
    steps = [git("--git-dir", each, "log", "--format=%s", "--grep=^Step", "main") for each in (remote, mirror)]
    assert tree_of(remote) == tree_of(mirror) and set(steps[0].split("\n")) == set(steps[1].split("\n"))
    (c := machine("c")).run("restore", tmp_path / "usb", "--yes")
    assert files_in(c.home / "notes") == files_in(a.home / "notes")
