"""A machine that joins with files of its own, through the commands."""

import shutil

import pytest

from tests.support import codes, fake_token, files_in, skill, sync

pytestmark = pytest.mark.in_process

NOTES = "notes/MEMORY.md"


@pytest.fixture
def joiner_with_a_deleted_skill(pair, machine):
    """A new machine with a copy of the skill `one`, which the others have since deleted."""
    (a, _), c = pair, machine("c")
    a.write(".claude/skills/one/run.sh", "echo one\n")
    sync(a)
    shutil.copytree(a.skills, c.skills)
    shutil.rmtree(a.skills / "one")
    sync(a)
    return c


def join(machine, remote, command):
    extra = ["--yes"] if command == "restore" else []
    env = {"MEMORY_DIR": machine.home / "notes"} if (machine.home / "notes").exists() else {}
    machine.call(command, remote, "--machine", machine.name, *extra, env=env, code=None)
    return machine.json("sync", code=None)


JOINERS_EDITS = {
    "indent": (
        ".claude/skills/one/clean.py",
        "for path in paths:\n    if is_old(path):\n        print(path)\n    remove(path)\n",
        "for path in paths:\n    if is_old(path):\n        print(path)\n        remove(path)\n",
    ),
    "order": (
        ".claude/skills/one/SKILL.md",
        skill("one", "- Drop the table\n- Take a backup\n"),
        skill("one", "- Take a backup\n- Drop the table\n"),
    ),
    "section": (
        NOTES,
        "## Allowed\n- run tests\n- push to main\n\n## Forbidden\n- edit secrets\n",
        "## Allowed\n- run tests\n\n## Forbidden\n- edit secrets\n- push to main\n",
    ),
}


@pytest.mark.parametrize("command", ["restore", "init"])
@pytest.mark.parametrize("edit", JOINERS_EDITS)
def test_a_joiners_edit_that_moves_or_indents_lines_is_kept(pair, machine, remote, command, edit):
    (a, _), c, (path, old, new) = pair, machine("c"), JOINERS_EDITS[edit]
    a.write(path, old)
    sync(a)
    c.add_skill("one")
    c.write(path, new)
    after = join(c, remote, command)
    assert c.read(path) == new or "conflict" in codes(after["notes"])


@pytest.mark.parametrize("command", ["restore", "init"])
@pytest.mark.parametrize("edited", ["SKILL.md", "run.sh"])
def test_a_joiners_edited_copy_of_a_deleted_skill_stays_whole(joiner_with_a_deleted_skill, remote, command, edited):
    c = joiner_with_a_deleted_skill
    c.append(f".claude/skills/one/{edited}", "more\n")
    join(c, remote, command)
    assert sorted(each.name for each in (c.skills / "one").iterdir()) == ["SKILL.md", "run.sh"]


def test_a_skill_installed_again_in_a_root_that_was_emptied_stays(pair):
    a, b = pair
    for name in ("one", "two"):
        shutil.rmtree(a.skills / name)
    a.call("sync", code=None)
    a.call("accept", "--all")
    sync(a, b)
    assert not (b.skills / "one").exists()
    b.add_skill("one")
    b.add_skill("three")
    b.call("sync", code=None)
    assert (b.skills / "one/SKILL.md").exists()


def test_the_remedy_of_stays_deleted_brings_the_skill_back(joiner_with_a_deleted_skill, remote):
    c = joiner_with_a_deleted_skill
    notes = c.json("restore", remote, "--machine", "c", "--yes", code=None)["notes"]
    (note,) = (each for each in notes if each["code"] == "stays-deleted")
    c.call(*note["remedy"].split("`")[1].split()[1:])
    assert sorted(each.name for each in (c.skills / "one").iterdir()) == ["SKILL.md", "run.sh"]


def test_a_joiners_file_that_is_first_held_for_a_secret_brings_no_line_back(pair, machine, remote):
    (a, _), c = pair, machine("c")
    a.write("notes/topic.md", "topic\n")
    old = a.read(NOTES)
    a.write(NOTES, old.replace("- second\n", ""))
    sync(a)
    c.write(NOTES, f"{old}- token {fake_token()}\n")
    join(c, remote, "restore")
    c.write(NOTES, old)
    after = c.json("sync", code=None)
    sync(a)
    assert "- second" not in a.read(NOTES) or "conflict" in codes(after["notes"])


def test_a_joiners_skill_stays_whole_while_its_edit_is_held_for_a_secret(pair, machine, remote):
    a, _ = pair
    a.write(".claude/skills/two/run.sh", "echo hi\n")
    sync(a)
    c = machine("c")
    shutil.copytree(a.skills, c.skills)
    shutil.rmtree(a.skills / "two")
    sync(a)
    c.add_skill("two", f"Mine.\n{fake_token()}\n")
    c.call("restore", remote, "--machine", "c", "--yes", code=None)
    c.add_skill("two", "Mine.\n")
    c.call("sync", code=None)
    assert c.read(".claude/skills/two/run.sh")


@pytest.mark.parametrize("later", ["", "echo 2\n"])
def test_an_unedited_file_that_outlived_its_skill_is_no_edit_of_it(pair, machine, remote, later):
    a, _ = pair
    script = a.write(".claude/skills/one/run.sh", "echo 1\n")
    sync(a)
    shutil.copytree(a.skills, (c := machine("c")).skills)
    (a.skills / "one/SKILL.md").unlink()
    a.append(script, later)
    sync(a)
    c.call("init", remote)
    assert files_in(c.skills) == files_in(a.skills)


def own_messages(machine):
    log = machine.git("log", "--no-merges", f"--grep=^Syncd-Machine: {machine.name} ", "--format=%B%x00", "main")
    return [each.strip().partition("\n\nSyncd-")[0] for each in log.split("\0") if each.strip()]


@pytest.mark.parametrize("options", [[], ["--encrypt"]])
@pytest.mark.parametrize("way", ["init", "restore"])
def test_a_joiners_commit_names_only_what_the_backup_lacked(a, b, remote, way, options):
    key = {"SYNCD_PASSPHRASE": "plum orchard under snow"} if options else {}
    for number in range(6):
        a.add_skill(f"known-{number}")
    a.call("init", remote, "--machine", "a", *options, env=key)
    shutil.copytree(a.skills, b.skills)
    a.add_skill("known-0", "Later steps.\n")
    shutil.rmtree(a.skills / "known-1")
    sync(a)
    b.add_skill("new")
    b.call(way, remote, "--machine", "b", "--yes", *(options if way == "init" else ()), env=key)
    assert own_messages(b) == ["Add skill new\n\nChanged:\n- claude/skills/new"]


@pytest.mark.parametrize("way", ["init", "restore"])
def test_a_joiners_edit_of_a_known_skill_is_no_addition(pair, machine, remote, way):
    c = machine("c")
    shutil.copytree(pair[0].skills, c.skills)
    c.append(".claude/skills/one/SKILL.md", "Check twice.\n")
    c.call(way, remote, "--machine", "c", "--yes")
    assert own_messages(c) == ["Update skill one: Check twice.\n\nChanged:\n- claude/skills/one"]


def test_a_joiner_with_nothing_new_claims_no_addition(pair, machine, remote):
    c = machine("c")
    shutil.copytree(pair[0].skills, c.skills)
    c.call("init", remote, "--machine", "c")
    assert own_messages(c) == ["Save 2 files that the backup already has"]


@pytest.mark.parametrize("way", ["init", "restore"])
def test_a_joiner_claims_no_removal_and_no_update_that_is_set_aside(a, b, remote, way):
    a.add_skill("one")
    a.write(".claude/CLAUDE.md", "- first\n- second\n- third\n")
    a.call("init", remote, "--machine", "a")
    b.add_skill("one", "Other steps.\n")
    b.write(".claude/CLAUDE.md", "- second\n")
    b.call(way, remote, "--machine", "b", "--yes")
    assert own_messages(b) == ["Bring another version of skill one\n\nChanged:\n- claude/skills/one"]
